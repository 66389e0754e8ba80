import numpy as np
import pytest
from twins import (
    KERNELS,
    KernelFunction,
    classification,
    gradient_at,
    kernel_matrix,
    solver_of,
    violation_at,
)

from mltk._solvers.dual import Outcome


@pytest.mark.parametrize("name", ["rbf", "poly", "sigmoid"])
def test_the_error_bound_covers_every_float32_gradient(level, worker, name):
    X, problem = classification(900)
    solver = solver_of(problem, KERNELS[name].gram(X).centred, worker)
    solver.optimise_until(1)
    direct = gradient_at(problem, kernel_matrix(KERNELS[name], X, X), solver.variables.beta)
    error = abs(solver.variables.gradient - direct)
    assert error.max() > 1e-8
    assert (error <= [solver.gradient.error_bound(v) for v in range(900)]).all()


def test_only_the_doubtful_gradients_are_recomputed(worker):
    X, problem = classification(2000)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker)
    solver.optimise_until(1)
    solver.gradient.use_float64()
    count = solver.gradient.recompute_inexact(1e-6)
    direct = gradient_at(problem, kernel_matrix(KERNELS["rbf"], X, X), solver.variables.beta)
    assert 0 < count < 1000
    assert np.count_nonzero(abs(solver.variables.gradient - direct) < 1e-12) >= count


def test_a_float32_success_that_float64_refutes_is_not_the_end(worker):
    X, problem = classification(1200, C=3000)
    function = KernelFunction("rbf", gamma=0.01)
    K, settings = kernel_matrix(function, X, X), {"tol": 1e-3}
    solver = solver_of(problem, function.gram(X).centred, worker, **settings)
    solver.optimise_until(1)
    assert violation_at(problem, K, np.array(solver.variables.beta)) > 1e-3

    assert solver.solve() == Outcome.CERTIFIED
    true_violation = violation_at(problem, K, np.array(solver.variables.beta))
    assert true_violation <= 1e-3
    assert solver.active.violation == pytest.approx(true_violation, abs=2e-6)


@pytest.mark.parametrize("max_steps", [0, 1, 300])
def test_an_early_stop_reports_the_true_violation(worker, max_steps):
    X, problem = classification(900)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker, max_steps=max_steps)
    assert solver.solve() == Outcome.STEP_LIMIT
    assert solver.stopping.n_steps == max_steps
    K = kernel_matrix(KERNELS["rbf"], X, X)
    expected = violation_at(problem, K, np.array(solver.variables.beta))
    assert solver.active.violation == pytest.approx(expected, abs=2e-6)


def test_a_tolerance_below_rounding_is_not_certified(worker):
    X, problem = classification(200)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker, tol=1e-18)
    assert solver.solve() == Outcome.IMPRECISE
    assert solver.active.violation < 1e-12
