from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, kernel_matrix

from mltk._solvers.kernels import plan
from mltk._solvers.kernels.compact.binary_kernel import BinaryKernel
from mltk.svm import SVC

RBF = KERNELS["rbf"]


def bits(n_rows, n_features=40, seed=0):
    """Features from never set to always set, and an empty row."""
    shares = np.linspace(0, 1, n_features) ** 3
    X = (np.random.default_rng(seed).random((n_rows, n_features)) < shares).astype(float)
    X[n_rows // 2] = 0
    return X


@pytest.mark.parametrize("name", ["rbf", "laplacian", "chi2"])
@pytest.mark.parametrize(("precise", "roundoff"), [(True, 2.0**-53), (False, 2.0**-24)])
def test_values_and_products_match_numpy(level, worker, name, precise, roundoff):
    X, Z = 0.7 * bits(21), 0.7 * bits(1100, seed=1)
    K, kernel = kernel_matrix(KERNELS[name], X, Z), KERNELS[name].cross(sp.csr_array(X), Z)
    assert isinstance(kernel, BinaryKernel)
    for n_outputs, n_sources in [(1, 1100), (1, 97), (3, 1), (2, 131), (1, 257)]:
        rng = np.random.default_rng(n_sources)
        sources = rng.permutation(1100)[:n_sources]
        weights = 1e50 * rng.normal(size=(n_outputs, n_sources))
        error = kernel.matmul(worker, np.arange(21), sources, weights, precise)
        error -= K[:, sources] @ weights.T
        assert abs(error).max() < roundoff * kernel.roundoff[0] * abs(weights).sum(axis=1).min()

    chosen = np.random.default_rng(0).integers(1100, size=530)
    block = KERNELS[name].gram(Z).centred.block(worker, chosen, precise)
    expected = kernel_matrix(KERNELS[name], Z[chosen], Z[chosen])
    assert_allclose(block, expected, rtol=50 * roundoff)


@pytest.mark.parametrize("gamma", [1e-9, 0.01, 1, 1e6])
@pytest.mark.parametrize(("longest", "is_binary"), [(127, True), (128, False)])
def test_every_distance_up_to_the_limit_of_a_byte(level, worker, gamma, longest, is_binary):
    ramp = np.tri(longest + 20, longest, -20)  # enough empty rows that the centre is zero
    X, function = np.kron(np.eye(2), ramp), replace(RBF, gamma=gamma)
    kernel = function.gram(X).centred
    assert isinstance(kernel, BinaryKernel) == is_binary
    K = kernel.block(worker, np.arange(len(X)))
    assert_allclose(K, kernel_matrix(function, X, X), rtol=1e-12, atol=1e-140)


def test_any_two_values_that_are_equally_far_apart_are_binary(worker):
    X = (2 * bits(300) - 1) * np.resize([1, -1], 40) + np.arange(40)
    kernel = RBF.gram(X).centred
    assert isinstance(kernel, BinaryKernel)
    assert_allclose(kernel.block(worker, np.arange(300)), kernel_matrix(RBF, X, X), rtol=1e-13)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("feature", "value"), [(20, -1), (20, 2), (0, 0.5), (20, 1 + 1e-15)])
def test_one_other_value_is_noticed(storage, feature, value):
    X, odd = bits(300), bits(300)
    odd[-1, feature] = value
    for pair in [(odd, odd), (X, odd), (odd, X)]:
        assert not isinstance(RBF.cross(*map(storage, pair)), BinaryKernel)


def test_the_model_is_that_of_the_tiles_for_any_storage_and_threads(monkeypatch):
    X = bits(2500)
    y = X @ np.random.default_rng(1).normal(size=40) > np.random.default_rng(2).normal(size=2500)
    with_zeros = sp.csr_array(X + 1)
    with_zeros.data -= 1
    model = SVC(gamma=0.1, tol=1e-7, n_threads=1).fit(X, y)
    values = model.decision_function(X)
    other = SVC(gamma=0.1, tol=1e-7, n_threads=3).fit(with_zeros, y)
    assert_array_equal(other.dual_coef_.toarray(), model.dual_coef_)

    monkeypatch.setattr(plan, "as_binary", lambda points: None)
    assert_allclose(model.decision_function(X), values, atol=1e-11)
    assert_allclose(SVC(gamma=0.1, tol=1e-7).fit(X, y).decision_function(X), values, atol=1e-6)


def test_a_gamma_beyond_float32_still_tells_equal_rows_from_others(level, worker):
    X, rows = bits(700), np.arange(50)
    found = replace(RBF, gamma=1e40).gram(X).centred.block(worker, rows, precise=False)
    assert_allclose(found, (X[rows, None] == X[rows]).all(axis=2), atol=1e-7)
