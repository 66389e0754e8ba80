import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import KernelFunction, kernel_matrix

from mltk._solvers.kernels.compact import integers
from mltk._solvers.kernels.compact.integer_tiles import IntegerTiler
from mltk.compare import kkt_violations
from mltk.svm import SVC, OneClassSVM


@pytest.fixture(autouse=True)
def cheap_integers(monkeypatch):
    """Choose integers at every level, also where they are slower."""
    monkeypatch.setattr(integers, "integer_cost", lambda bits: bits / 32)
    monkeypatch.setitem(integers.LEAST_FEATURES, 16, 128)


def pixels(n_rows, n_features=131, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(256, size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.7)
    X[1], X[2] = 0, 255
    return X.astype(float)


def reals(n_rows, n_features=131):
    return np.random.default_rng(0).normal(size=(n_rows, n_features))


def awkward(n_rows):
    """Rows that strain the integers' range: equal sizes, one large value, none, and an outlier."""
    X = reals(n_rows, 300)
    X[3], X[4], X[5], X[6], X[7] = 2, -2, 0, np.median(X, axis=0), 30 * X[7]
    X[8, 299], X[9] = 60, X[10] + 1e-4
    return X


def rbf_for(X):
    return KernelFunction("rbf", gamma=1 / X.var(axis=0).sum())


def form_of(kernel):
    """The bits of its integers, and whether they serve float64 too, as its costs declare them."""
    if not isinstance(kernel.tiler, IntegerTiler):
        return None
    bits = round(32 * kernel.tiler.work / len(kernel.tiler.targets.centre) / 8) * 8
    return bits, kernel.precise_entry_work == kernel.entry_work


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, -128), (255, 0), (127.5, -1)])
def test_a_lattice_gives_float64_accuracy(level, worker, storage, scale, shift):
    X, Z = pixels(133) / scale + shift, pixels(1101, seed=1) / scale + shift
    kernel, K = rbf_for(X).cross(storage(X), storage(Z)), kernel_matrix(rbf_for(X), X, Z)
    assert form_of(kernel) == (8, True)
    for n_outputs, n_sources in [(1, 1101), (3, 1), (2, 19), (1, 40), (1, 120)]:
        rng = np.random.default_rng(n_sources)
        sources, weights = rng.permutation(1101)[:n_sources], rng.random((n_outputs, n_sources))
        product = kernel.matmul(worker, np.arange(133), sources, weights)
        assert_allclose(product, K[:, sources] @ weights.T, rtol=1e-14)


def test_the_largest_distance_between_bytes_does_not_overflow(worker):
    X = np.random.default_rng(0).integers(256, size=(128, integers.MOST_FEATURES)).astype(float)
    X[0], X[1] = 0, 255
    kernel = KernelFunction("rbf", gamma=1 / X[1].sum() / 255).cross(X, X)
    assert form_of(kernel) == (8, True)
    assert_allclose(kernel.block(worker, np.arange(2)), np.exp(np.eye(2) - 1), rtol=1e-14)


@pytest.mark.parametrize(
    ("X", "form"),
    [
        (pixels(510) / 255, (8, True)),
        ((pixels(510).astype(np.float32) / 255).astype(float), (8, False)),
        (reals(510) + 100, (16, False)),
        (awkward(510), (16, False)),
    ],
)
def test_errors_stay_within_the_stated_bound(level, worker, X, form):
    kernel, rows = rbf_for(X).gram(X).centred, np.r_[:140, 509]
    assert form_of(kernel) == form
    exact = kernel_matrix(rbf_for(X), X[rows], X[rows])
    bound = np.outer(kernel.roundoff, kernel.magnitude)[np.ix_(rows, rows)]
    for precise, roundoff in [(False, 2.0**-24), (True, 2.0**-53)]:
        assert (abs(kernel.block(worker, rows, precise) - exact) <= roundoff * bound).all()
    assert np.median(bound) < 10_000


@pytest.mark.parametrize("stray", [100.5, 100 + 1e-9, 256, -1])
def test_one_value_off_the_lattice_is_not_rounded_away(worker, stray):
    X = pixels(600)
    X[599, 7] = stray
    rows, function = np.arange(590, 600), rbf_for(X)
    for kernel in (function.gram(X).centred, function.cross(X, pixels(600))):
        assert form_of(kernel) != (8, True)
    expected = kernel_matrix(function, X[rows], X[rows])
    assert_allclose(function.gram(X).centred.block(worker, rows), expected, rtol=1e-14)


@pytest.mark.parametrize("X", [pixels(1200) / 255, reals(1200)])
def test_a_fit_is_certified_and_the_same_for_any_storage_and_threads(X):
    y = X[:, :9].sum(axis=1) > np.median(X[:, :9].sum(axis=1))
    one, two = (
        SVC(C=30, gamma=rbf_for(X).gamma, tol=1e-6, cache_size=5, n_threads=n).fit(form(X), y)
        for n, form in [(1, np.asarray), (2, sp.csr_array)]
    )
    assert_array_equal(one.dual_coef_, two.dual_coef_.toarray())
    assert kkt_violations(one, X, y).max() <= 1e-6
    K = kernel_matrix(rbf_for(X), X[:200], one.support_vectors_)
    expected = K @ one.dual_coef_[0] + one.intercept_
    assert_allclose(one.decision_function(X[:200]), expected, atol=1e-11)


@pytest.mark.parametrize("X", [pixels(700), reals(700)])
def test_a_gamma_of_zero_makes_every_kernel_value_one(X):
    kernel = KernelFunction("rbf", gamma=0.0).gram(X).centred
    assert np.isfinite(kernel.roundoff).all()
    model = OneClassSVM(gamma=0.0, cache_size=1).fit(X)
    assert model.offset_[0] == pytest.approx(0.5 * len(X), abs=1e-3)
