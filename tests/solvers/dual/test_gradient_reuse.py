from dataclasses import replace

import numpy as np
import pytest
from twins import (
    KERNELS,
    classification,
    gradient_at,
    kernel_matrix,
    solver_of,
    started,
    violation_at,
)

from mltk._solvers.dual import Outcome
from mltk._solvers.dual.gradient_reuse import resume, save_product


@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize("costs", [np.geomspace(0.01, 100, 9), [1e-14, 1e-13, 1, 1.01]], ids=len)
def test_the_error_bound_and_the_certificate_hold_all_along_a_path(worker, name, costs):
    X, unit = classification(900, C=1)
    kernel, K = KERNELS[name].gram(X).centred, kernel_matrix(KERNELS[name], X, X)
    saved, beta, before = None, np.zeros(900), costs[0]
    for C in costs:
        problem = replace(unit, lower=C * unit.lower, upper=C * unit.upper)
        problem = started(problem, beta, C / before)
        solver = solver_of(problem, kernel, worker)
        resume(saved, solver)
        solver.gradient.update()
        error = abs(solver.variables.gradient - gradient_at(problem, K, problem.start))
        bounds = np.array(solver.gradient.errors)
        assert (error <= bounds + solver.gradient.base_error + 1e-10).all()
        assert solver.solve() == Outcome.CERTIFIED
        saved = save_product(solver)
        beta, before = np.array(solver.variables.beta), C
        assert violation_at(problem, K, beta) <= 1e-3


def test_a_scaled_solution_has_its_gradient_before_any_update(worker):
    X, problem = classification(300, C=1)
    kernel = KERNELS["rbf"].gram(X).centred
    solver = solver_of(problem, kernel, worker)
    solver.solve()
    saved = save_product(solver)
    start = 3 * np.array(solver.variables.beta)
    problem = replace(problem, lower=3 * problem.lower, upper=3 * problem.upper, start=start)
    solver = solver_of(problem, kernel, worker)
    resume(saved, solver)
    expected = gradient_at(problem, kernel_matrix(KERNELS["rbf"], X, X), start)
    np.testing.assert_allclose(solver.variables.gradient, expected, atol=1e-10)
