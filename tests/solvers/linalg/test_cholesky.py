import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from mltk._solvers.linalg import DenseCholesky, PackedCholesky, subtract_product


def filling_from(H):
    def fill(first, band):
        band[:] = 0
        band[:, : len(H) - first] = H[first : first + len(band), first:]

    return fill


@pytest.mark.parametrize("size", [1, 31, 128, 129, 333])
def test_solutions_match_lapack(level, worker, size):
    rng = np.random.default_rng(size)
    A, diagonal, rights = (
        rng.normal(size=(size, 40)),
        rng.uniform(1, 2, size),
        rng.random((2, size)),
    )
    cholesky = PackedCholesky(worker, size + 5)
    assert cholesky.factorise(filling_from(A @ A.T), diagonal)
    expected = scipy.linalg.solve(A @ A.T + np.diag(diagonal), rights.T, assume_a="pos").T
    assert_allclose(cholesky.solve(rights), expected, atol=1e-11)


@pytest.mark.parametrize("bad", [-1, 0, np.nan, np.inf])
def test_a_matrix_that_is_not_positive_definite_is_reported(worker, bad):
    diagonal = np.r_[np.ones(150), bad]
    assert not PackedCholesky(worker, 151).factorise(filling_from(np.zeros((151, 151))), diagonal)


@pytest.mark.parametrize("n_entries", [100, 1e4, 2.5e7])
def test_the_largest_size_is_the_last_that_fits(n_entries):
    size = PackedCholesky.largest_size(n_entries)
    assert PackedCholesky.n_entries(size) <= n_entries < PackedCholesky.n_entries(size + 1)


@pytest.mark.parametrize("depth", [0, 193, 3100])
@pytest.mark.parametrize("is_contiguous", [True, False])
def test_a_weighted_product_of_chosen_columns(level, worker, depth, is_contiguous):
    rng = np.random.default_rng(depth)
    M, weights, out = rng.normal(size=(depth + 1, 170)), rng.random(depth), rng.random((7, 160))
    lefts = rng.permutation(170)[:7]
    rights = np.arange(5, 165) if is_contiguous else rng.permutation(170)[:160]
    expected = out - (M[:depth, lefts].T * weights) @ M[:depth, rights]
    subtract_product(worker, out, M.ravel(), np.arange(depth) * 170, lefts, rights, weights)
    assert_allclose(out, expected, atol=1e-10)


def padded_square(H):
    return np.pad(H, [(0, 0), (0, -len(H) % 64)])


@pytest.mark.parametrize("size", [1, 9, 32, 33, 150])
def test_a_dense_factor_solves_for_the_variables_that_are_left(level, worker, size):
    rng = np.random.default_rng(size)
    A, ridge, right = rng.normal(size=(size, 40)), rng.uniform(1, 2, size), rng.random(size)
    cholesky = DenseCholesky(padded_square(np.triu(A @ A.T)), 3, ridge, worker)
    H, kept = 3 * A @ A.T + np.diag(ridge), np.ones(size, dtype=bool)
    for dropped in rng.permutation(size)[:6]:
        expected = np.zeros(size)
        expected[kept] = np.linalg.solve(H[np.ix_(kept, kept)], right[kept])
        assert_allclose(cholesky.solve(right), expected, atol=1e-11)
        cholesky.leave_out(dropped)
        kept[dropped] = False


def test_a_dense_factor_points_downhill_when_rounding_hides_the_ridge(worker):
    rng = np.random.default_rng(0)
    A, right = 1e12 * rng.normal(size=(70, 3)), rng.normal(size=70)
    assert 0 < right @ DenseCholesky(padded_square(A @ A.T), 1, 1, worker).solve(right) < np.inf
