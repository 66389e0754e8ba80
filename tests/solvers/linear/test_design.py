"""The design matrix and its Gram matrices, against NumPy on the explicit matrix."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from mltk._solvers.linear.design import ColumnGram, Design, row_products, transposed
from mltk._solvers.linear.systems import mirrored


@pytest.fixture(params=["dense", "csr", "wide indices", "ones"])
def matrices(request, level, worker):
    """A design, and the same as an array with its constant column."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(150, 37)) * (rng.random((150, 37)) < 0.3)
    A[3] = 0
    A = 1.0 * (A != 0) if request.param == "ones" else A
    X = A if request.param == "dense" else sp.csr_array(A)
    if request.param == "wide indices":
        X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return Design(X, 2.5, worker), np.c_[A, np.full(150, 2.5)]


def test_products_of_chosen_rows(matrices):
    rng, chosen = np.random.default_rng(1), np.arange(1, 150, 2)
    design, A = matrices[0].take(chosen), matrices[1][chosen]
    w, weights = rng.random(38), rng.random(75) * (rng.random(75) < 0.7)
    assert_allclose(design.multiply(w), A @ w)
    assert_allclose(design.combine(weights), weights @ A)
    assert_allclose(design.normal_product(weights, w), A.T * weights @ A @ w)
    assert_allclose(design.row_norms(), (A**2).sum(axis=1))
    assert_allclose(design.weighted_row_norms(w), A**2 @ w)
    assert_allclose(design.column_norms(weights), weights @ A**2)
    assert_allclose(mirrored(row_products(design, w)), A * w @ A.T, atol=1e-12)


@pytest.mark.parametrize(("precise", "atol"), [(True, 1e-11), (False, 1e-2)])
def test_a_gram_matrix_follows_rows_that_enter_and_leave(matrices, precise, atol):
    (design, A), rng = matrices, np.random.default_rng(1)
    shared, weights = ColumnGram(design), np.ones(150)
    first = shared.update(weights)
    gram = ColumnGram(design, shared, precise)
    for share in (0.1, 0.3, 1):
        weights = np.where(rng.random(150) < share, rng.integers(3, size=150), weights)
        assert_allclose(mirrored(gram.update(weights)), A.T * weights @ A, atol=atol)
    assert_allclose(mirrored(first), A.T @ A, atol=1e-11)


def test_the_transposed_copy_includes_the_constant(matrices):
    (design, A), values = matrices, np.random.default_rng(1).random(151)
    assert_allclose(transposed(design).multiply(values), values[:150] @ A)
