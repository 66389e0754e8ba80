import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, KernelFunction, classes, in_domain, kernel_matrix

from mltk._solvers.kernels import Usage
from mltk._solvers.kernels.held.symmetry import scan
from mltk._solvers.kernels.tiled.whole_matrix import compute_matrix
from mltk.svm import SVC

MB = 1 << 20


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("shape", "density"), [((1, 3), 1), ((101, 800), 1), ((70, 300), 0.05)])
def test_the_whole_matrix_matches_numpy(level, worker, name, shape, density):
    rng = np.random.default_rng(0)
    X = in_domain(name, rng.normal(size=shape) * (rng.random(shape) < density)) / 30
    gram = KERNELS[name].gram(X)
    K = compute_matrix(gram.centred, worker) + gram.row_terms + gram.row_terms[:, None]
    assert_allclose(K + gram.constant, kernel_matrix(KERNELS[name], X, X), 1e-12, 1e-14)


def test_the_whole_matrix_is_exact_between_close_points_far_from_the_rest(worker):
    X = classes(90, 20)[0] / 3
    X[::3, :2] += 1e7
    K = compute_matrix(KERNELS["rbf"].gram(X).centred, worker)
    assert_allclose(K, kernel_matrix(KERNELS["rbf"], X, X), atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "usage", "is_stored"),
    [
        ((100, 3000), Usage(spare_bytes=200 * MB), True),
        ((500, 20), Usage(spare_bytes=200 * MB, n_classes=100), True),
        ((500, 20), Usage(spare_bytes=MB, n_classes=100), False),
        ((3000, 5), Usage(spare_bytes=200 * MB), False),
    ],
)
def test_a_matrix_is_stored_if_it_fits_and_pays(shape, usage, is_stored):
    gram = KERNELS["rbf"].gram(classes(*shape)[0], usage)
    assert bool(gram.stored_bytes) == is_stored
    assert gram.stored_bytes <= usage.spare_bytes


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_storing_changes_the_model_only_within_tol_and_threads_not_at_all(kernel):
    X, y = classes(300, 900, n_classes=6)
    one, two, tiled, sparse = (
        SVC(kernel=kernel, tol=1e-9, **params).fit(form(X), y)
        for params, form in [
            ({"n_threads": 1}, np.asarray),
            ({"n_threads": 2}, np.asarray),
            ({"cache_size": 0.5}, np.asarray),
            ({}, sp.csr_array),
        ]
    )
    assert_array_equal(one.dual_coef_, two.dual_coef_)
    for other in (tiled, sparse):
        assert_allclose(one.decision_function(X), other.decision_function(X), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 17, 192, 401])
def test_the_scan_finds_any_asymmetry_and_any_value_that_is_not_finite(level, worker, dtype, size):
    rng = np.random.default_rng(size)
    K = rng.normal(size=(size, size)).astype(dtype)
    K = K + K.T
    assert scan(K, worker)[0] == 0
    for i, j in [(0, size - 1), (size - 1, size // 2), *rng.integers(size, size=(5, 2))]:
        changed = K.copy()
        changed[i, j] += 20
        asymmetry, sizes = scan(changed, worker)
        assert asymmetry == abs(changed - changed.T).max()
        assert_array_equal(sizes, abs(changed).max(axis=1))
        changed[i, j] = rng.choice([np.nan, np.inf, -np.inf])
        assert np.isnan(scan(changed, worker)[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_slightly_asymmetric_matrix_stays_within_its_stated_bound(worker, dtype):
    X, rows = classes(70)[0], np.arange(70)
    noise = np.random.default_rng(0).normal(size=(70, 70)) * 2e-7
    K = (kernel_matrix(KERNELS["rbf"], X, X) + noise).astype(dtype)
    kernel, mean = KernelFunction("precomputed").gram(K).centred, (K + K.T.astype(float)) / 2
    bound = 2.0**-24 * np.outer(kernel.roundoff, kernel.magnitude)
    assert kernel.suits_float32
    for precise, tolerance in [(True, 0), (False, bound)]:
        assert (abs(kernel.block(worker, rows, precise) - mean) <= tolerance).all()
        assert (
            abs(kernel.matmul(worker, rows, rows, np.eye(70), precise) - mean) <= tolerance
        ).all()
