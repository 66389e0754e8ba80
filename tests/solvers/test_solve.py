from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, LinearConstraint, minimize
from sklearn.svm import SVR, OneClassSVM
from twins import KERNELS, classes, general, groups_of, kernel_matrix, violation_at

from mltk._solvers.decomposition import Solver
from mltk._solvers.problem import Outcome, Problem, Settings
from mltk._solvers.solve import solve


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # older SciPy's SLSQP
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("name", ["linear", "poly", "rbf"])
def test_tiny_problems_match_a_general_qp_solver(worker, name, n_groups, seed):
    X, problem = general(6 + 3 * seed, n_groups, seed)
    K = kernel_matrix(KERNELS[name], X, X)
    Q = K[np.ix_(problem.rows, problem.rows)]
    sums = (groups_of(problem) == np.arange(n_groups)[:, None]).astype(float)
    oracle = minimize(
        lambda b: (b @ Q @ b / 2 - problem.linear @ b, Q @ b - problem.linear),
        problem.start,
        jac=True,
        method="SLSQP",
        bounds=Bounds(problem.lower, problem.upper),
        constraints=LinearConstraint(sums, sums @ problem.start, sums @ problem.start),
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    solution = solve(problem, KERNELS[name].among(X), Settings(tol=1e-8), worker)
    assert solution.outcome is Outcome.CERTIFIED
    assert solution.objective == pytest.approx(-oracle.fun, abs=1e-6)
    assert_allclose(K[:, solution.rows] @ solution.beta, K[:, problem.rows] @ oracle.x, atol=1e-4)


@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("size", [2, 127, 129, 700])
@pytest.mark.parametrize("max_block_size", [64, 2048])
def test_general_problems_end_feasible_and_optimal(level, worker, size, n_groups, max_block_size):
    X, problem = general(size, n_groups, seed=size)
    settings = Settings(tol=1e-6, max_block_size=max_block_size)
    solver = Solver(problem, KERNELS["rbf"].among(X).centred, settings, worker)
    assert solver.run() is Outcome.CERTIFIED
    beta, groups = np.array(solver.variables.beta), groups_of(problem)
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    assert_allclose(np.bincount(groups, beta), np.bincount(groups, problem.start), atol=1e-10)
    assert violation_at(problem, kernel_matrix(KERNELS["rbf"], X, X), beta) <= 1e-6


def decision(function, X, solution):
    return kernel_matrix(function, X, X[solution.rows]) @ solution.beta + solution.thresholds[0]


def test_regression_is_only_a_formulation(worker):
    X, _ = classes(400)
    y, signs = np.sin(X[:, 0]) + X[:, 1], np.tile([1.0, -1.0], 400)
    problem = Problem(
        np.arange(400).repeat(2), y.repeat(2) - 0.1 * signs, signs.clip(max=0), signs.clip(min=0)
    )
    solution = solve(problem, KERNELS["rbf"].among(X), Settings(tol=1e-6), worker)
    expected = SVR(gamma=0.3, tol=1e-6).fit(X, y).predict(X)
    assert_allclose(decision(KERNELS["rbf"], X, solution), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["rbf", "linear"])
def test_novelty_detection_is_only_a_formulation(worker, name):
    X = classes(600)[0] + 3
    zeros, start = np.zeros(600), np.clip(0.2025 * 600 - np.arange(600), 0, 1)
    problem = Problem(np.arange(600), zeros, zeros, zeros + 1, start)
    solution = solve(problem, KERNELS[name].among(X), Settings(tol=1e-6), worker)
    oracle = OneClassSVM(kernel=name, gamma=0.3, nu=0.2025, tol=1e-6).fit(X)
    assert_allclose(decision(KERNELS[name], X, solution), oracle.decision_function(X), atol=1e-3)
    alpha, K = oracle.dual_coef_[0], kernel_matrix(KERNELS[name], *[oracle.support_vectors_] * 2)
    assert solution.objective == pytest.approx(-alpha @ K @ alpha / 2)


def test_without_free_variables_the_threshold_is_the_middle_of_the_gap(worker):
    problem = Problem(np.arange(2), np.array([5.0, -1.0]), np.array([0, -0.1]), np.array([0.1, 0]))
    solution = solve(problem, KERNELS["rbf"].among(np.zeros((2, 1))), Settings(), worker)
    assert list(solution.beta) == [0.1, -0.1]
    assert solution.thresholds == (2.0,)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"start": np.full(10, 9.0)}, ValueError, "outside its bounds"),
        ({"upper": np.ones(9)}, ValueError, "per variable"),
        ({"rows": np.arange(10)}, IndexError, "no row"),
    ],
)
def test_an_inconsistent_problem_is_refused(worker, change, error, message):
    X, problem = general(10)
    with pytest.raises(error, match=message):
        Solver(replace(problem, **change), KERNELS["rbf"].among(X).centred, Settings(), worker)
