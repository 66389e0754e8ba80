from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, LinearConstraint, minimize
from twins import KERNELS, general, groups_of, kernel_matrix, solver_of, violation_at

from mltk._solvers.dual import Options, Outcome
from mltk._solvers.dual.formulations import ONLY_PAIR, c_classification
from mltk._solvers.dual.solve import solve_all


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # older SciPy's SLSQP
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("name", ["linear", "poly", "rbf"])
def test_tiny_problems_match_a_general_qp_solver(worker, name, n_groups, seed):
    X, problem = general(6 + 3 * seed, n_groups, seed)
    gram = KERNELS[name].gram(X)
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
    # With a fixed sum, the terms that centring splits off are linear and constant ones.
    total = sum(problem.sums)
    centred = replace(problem, linear=problem.linear - total * gram.row_terms[problem.rows])
    solver = solver_of(centred, gram.centred, worker, tol=1e-8)
    assert solver.solve() == Outcome.CERTIFIED
    objective = solver.gradient.objective() - gram.constant * total**2 / 2
    assert objective == pytest.approx(-oracle.fun, abs=1e-6)
    beta = np.array(solver.variables.beta)
    assert_allclose(K[:, problem.rows] @ beta, K[:, problem.rows] @ oracle.x, atol=1e-4)


@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("size", [2, 127, 129, 700])
@pytest.mark.parametrize("max_block_size", [64, 2048])
def test_general_problems_end_feasible_and_optimal(level, worker, size, n_groups, max_block_size):
    X, problem = general(size, n_groups, seed=size)
    settings = {"tol": 1e-6, "max_block_size": max_block_size}
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker, **settings)
    assert solver.solve() == Outcome.CERTIFIED
    beta, groups = np.array(solver.variables.beta), groups_of(problem)
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    assert_allclose(np.bincount(groups, beta), np.bincount(groups, problem.start), atol=1e-10)
    assert violation_at(problem, kernel_matrix(KERNELS["rbf"], X, X), beta) <= 1e-6


def test_without_free_variables_the_threshold_is_the_middle_of_the_gap():
    batch = c_classification(np.arange(2), np.arange(3), ONLY_PAIR, np.ones(2), C=0.1)
    batch, gram = replace(batch, linear=np.array([5.0, 1.0])), KERNELS["rbf"].gram(np.zeros((2, 1)))
    [solutions] = solve_all(gram, [batch], Options())
    assert solutions.beta.tolist() == [[0.1, -0.1]]
    assert solutions.intercept.tolist() == [2.0]
