import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import (
    KERNELS,
    KernelFunction,
    in_domain,
    kernel_matrix,
)

from mltk._solvers.kernels import Usage, choice, choose
from mltk._solvers.kernels.tiled.tiles import Layout
from mltk._solvers.rows import centre_of

FLOAT32_ROUNDOFF = 2.0**-24


@pytest.fixture(params=list(Layout), ids=lambda layout: layout.name)
def layout(request, monkeypatch):
    monkeypatch.setattr(choice, "layout_costs", lambda X, centre: {request.param: 1})
    return request.param


def rows(n_rows, n_features=13, density=0.6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)
    X[n_rows // 2] = 0
    return X


def times(kernel, worker, sources, weights, precise=True):
    return kernel.matmul(worker, np.arange(kernel.n_targets), sources, weights, precise)


def whole(kernel, worker, n_sources, precise=True):
    return times(kernel, worker, np.arange(n_sources), np.eye(n_sources), precise)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("precise", "tolerance"), [(True, 1e-14), (False, 3e-6)])
def test_tiles_match_numpy(level, layout, worker, name, storage, precise, tolerance):
    # Ragged tiles, and more than one slab at every width.
    X, Z = in_domain(name, rows(53)), in_domain(name, rows(2100, seed=1))
    K = kernel_matrix(KERNELS[name], X, Z)
    kernel = KERNELS[name].cross(storage(X), storage(Z))
    assert kernel.tiler.layout == layout
    for n_outputs, n_sources in [(1, 2100), (3, 1), (2, 131)]:
        rng = np.random.default_rng(n_outputs)
        sources, weights = (
            rng.permutation(2100)[:n_sources],
            rng.normal(size=(n_outputs, n_sources)),
        )
        size = (1 + abs(K[:, sources])) @ abs(weights.T)
        error = times(kernel, worker, sources, weights, precise) - K[:, sources] @ weights.T
        assert abs(error / size).max() < tolerance

    chosen = np.random.default_rng(0).integers(2100, size=270)
    block = KERNELS[name].cross(storage(Z), storage(Z)).block(worker, chosen, precise)
    expected = kernel_matrix(KERNELS[name], Z[chosen], Z[chosen])
    assert block.dtype == (np.float64 if precise else np.float32)
    assert_allclose(block, expected, rtol=tolerance, atol=10 * tolerance)


@pytest.mark.parametrize("n_features", [1, 7, 64, 65, 3000])
def test_any_number_of_features(level, layout, worker, n_features):
    function = KernelFunction("rbf", gamma=1 / n_features)
    X, Z = rows(7, n_features), rows(300, n_features, seed=1)
    K = whole(function.cross(X, Z), worker, 300)
    assert_allclose(K, kernel_matrix(function, X, Z), rtol=1e-13)


def test_exp_is_accurate_over_its_whole_range_and_then_zero(level, worker):
    x = np.sqrt(np.linspace(0, 800, 20_001))[:, None]
    kernel, exact = KernelFunction("rbf").cross(x, np.zeros((1, 1))), np.exp(-(x**2))
    for precise, roundoff, least in [(True, 2.0**-53, 2.0**-899), (False, 2.0**-24, 2.0**-63)]:
        K = whole(kernel, worker, 1, precise)
        # The rounding of the argument grows with it.
        assert (abs(K - exact) <= roundoff * (8 + 8 * x**2) * exact + least).all()
        assert K[0] == 1
        assert not K[exact < least / 4].any()


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 8])
def test_polynomial_degrees(level, worker, degree):
    function, X = KernelFunction("poly", gamma=0.1, degree=degree, coef0=-0.5), rows(20)
    K = whole(function.cross(X, X), worker, 20)
    assert_allclose(K, kernel_matrix(function, X, X), atol=1e-13)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("distance", [1e2, 1e5, 1e9, 1e30])
@pytest.mark.parametrize("name", ["rbf", "laplacian", "chi2"])
def test_close_points_far_from_the_rest_stay_exact(layout, worker, storage, distance, name):
    X = rows(90)
    X[::3, :2] += distance
    X[1::3, 1] -= distance
    X = in_domain(name, X)
    K = whole(KERNELS[name].cross(storage(X), storage(X)), worker, 90)
    assert_allclose(K, kernel_matrix(KERNELS[name], X, X), atol=1e-12)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("spread", [0.01, 1, 12])
def test_float32_errors_stay_within_the_stated_bound(level, layout, worker, name, spread):
    X = rows(400) * spread
    X[200:] = X[:200] + rows(200, seed=1) / 10  # close pairs, where the RBF's errors are largest
    kernel = KERNELS[name].gram(in_domain(name, X)).centred
    assert kernel.suits_float32
    error = abs(kernel.block(worker, np.arange(400), precise=False) - whole(kernel, worker, 400))
    bound = FLOAT32_ROUNDOFF * np.outer(kernel.roundoff, kernel.magnitude)
    assert (error <= bound).all()
    assert error.any()


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_keeping_a_float32_copy_changes_no_value(level, layout, worker, storage):
    X = storage(rows(150) + 3)
    kernel = KERNELS["rbf"].cross(X, X)
    converted_each_time = whole(kernel, worker, 150, precise=False)
    kernel.tiler.targets.keep_rounded()
    assert_array_equal(whole(kernel, worker, 150, precise=False), converted_each_time)


def test_padding_beside_a_far_point_stays_finite(level, layout, worker):
    X = np.array([[0.0], [0.0], [1e3]])
    assert_allclose(whole(KERNELS["rbf"].cross(X, X), worker, 3)[2], [0, 0, 1])


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_float32_tiles_take_weights_beyond_float32(worker, scale):
    X, weights = rows(30), np.random.default_rng(0).random((1, 30)) * scale
    product = times(KERNELS["rbf"].cross(X, X), worker, np.arange(30), weights, precise=False)
    assert_allclose(product, kernel_matrix(KERNELS["rbf"], X, X) @ weights.T, rtol=1e-5)


@pytest.mark.parametrize("name", KERNELS)
def test_float32_is_not_used_on_badly_scaled_data(name):
    assert not KERNELS[name].gram(abs(rows(30)) * 1e12).centred.suits_float32


def test_centring_the_linear_kernel_only_takes_out_row_terms(worker):
    X = rows(40) + 5
    kernel = KERNELS["linear"].gram(X)
    centred = whole(kernel.centred, worker, 40)
    assert abs(centred).max() < 40 < (X @ X.T).min()
    assert_allclose(
        centred + kernel.row_terms + kernel.row_terms[:, None] + kernel.constant, X @ X.T
    )


@pytest.mark.parametrize(
    ("n_features", "density", "expected"),
    [(10, 1.0, Layout.DENSE), (200, 0.05, Layout.SPARSE), (20_000, 0.001, Layout.INVERTED)],
)
def test_layout_and_centre_follow_the_values_not_the_storage(n_features, density, expected):
    X = rows(200, n_features, density)
    X[:, 3] += 1000
    centre = centre_of(X)
    assert centre[3] == pytest.approx(1000, abs=1)
    assert_array_equal(centre_of(sp.csr_array(X)), centre)
    for rows_of_X in (X, sp.csr_array(X)):
        assert choose(KERNELS["rbf"], rows_of_X, Usage()).layout == expected


@pytest.mark.parametrize("n_rows", range(1, 8))
def test_the_centre_of_a_few_wide_rows_is_their_median(n_rows):
    X = rows(n_rows, 2000)
    assert_array_equal(centre_of(X), np.sort(X, axis=0)[n_rows // 2])


def test_a_row_outside_the_data_is_refused(worker):
    kernel = KERNELS["rbf"].cross(rows(5), rows(6))
    with pytest.raises(IndexError, match="no row 6"):
        times(kernel, worker, np.array([6]), np.ones((1, 1)))


@pytest.mark.parametrize(("name", "message"), [("plain", "plain"), ("mmx", "MLTK_SIMD")])
def test_the_environment_chooses_the_instruction_set(name, message):
    code = "from mltk._solvers.simd.dispatch import current_level; print(current_level())"
    run = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"MLTK_SIMD": name},
        capture_output=True,
        text=True,
    )
    assert message in (run.stderr if run.returncode else run.stdout).splitlines()[-1]
    assert bool(run.returncode) == (name == "mmx")
