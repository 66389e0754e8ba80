import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import (
    KERNELS,
    KernelFunction,
    general,
    gradient_at,
    groups_of,
    kernel_matrix,
    violation_at,
)

from mltk._solvers.dual.interior.hessians import DenseHessian, LowRankHessian
from mltk._solvers.dual.interior.low_rank import kernel_diagonal, pivoted_cholesky
from mltk._solvers.dual.interior.mehrotra import solve_by_interior_point
from mltk._solvers.dual.interior.subproblem import Subproblem


def factor_of(function, X, worker, max_rank):
    kernel, rows = function.gram(X).centred, np.arange(len(X))
    diagonal = kernel_diagonal(kernel, worker, rows)
    return pivoted_cholesky(kernel, worker, rows, diagonal, 1e-12 * abs(diagonal), max_rank)


@pytest.mark.parametrize("size", [4, 60, 250])
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize(("name", "is_dense"), [("rbf", True), ("poly", True), ("poly", False)])
def test_general_problems_end_feasible_and_optimal(worker, name, is_dense, n_groups, size):
    X, problem = general(size, n_groups, seed=size)
    K, groups = kernel_matrix(KERNELS[name], X, X), groups_of(problem).astype(np.intp)
    if is_dense:
        hessian = DenseHessian(KERNELS[name].gram(X).centred, worker, np.arange(len(X)))
    else:
        hessian = LowRankHessian(worker, factor_of(KERNELS[name], X, worker, len(X)), len(X))
    gradient = gradient_at(problem, K, problem.start)
    boxes = problem.lower, problem.upper
    part = Subproblem(
        problem.rows, groups, *boxes, problem.start, gradient, K.diagonal()[problem.rows]
    )
    beta, n_iterations = solve_by_interior_point(part, hessian, lambda _: 1e-7)
    assert n_iterations < 25
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    assert_allclose(np.bincount(groups, beta), problem.sums, atol=1e-12)
    assert violation_at(problem, K, beta) <= 1.1e-7


def test_the_factor_of_a_polynomial_kernel_has_a_row_per_monomial(level, worker):
    X = np.random.default_rng(0).normal(size=(300, 4))
    function = KernelFunction("poly", gamma=0.5, degree=4, coef0=1)
    factor = factor_of(function, X, worker, 100)[:, :300]
    assert 70 <= len(factor) <= 75  # rounding may add a few
    assert_allclose(factor.T @ factor, kernel_matrix(function, X, X), atol=1e-6)
    assert factor_of(function, X, worker, 69) is None


def test_an_indefinite_kernel_has_no_factor(worker):
    X = np.random.default_rng(0).normal(size=(100, 4))
    assert factor_of(KernelFunction("sigmoid", gamma=1), X, worker, 100) is None
