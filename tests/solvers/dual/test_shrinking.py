from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from twins import (
    KERNELS,
    KernelFunction,
    Problem,
    classification,
    general,
    gradient_at,
    kernel_matrix,
    solver_of,
    started,
    violation_at,
)

from mltk._solvers.dual import Outcome

# Every problem here has unequal bounds, and the polynomial kernel's diagonal is not constant.
PROBLEMS = {
    "float64": lambda: classification(480),
    "float32": lambda: classification(1500),
    "two groups": lambda: general(480, n_groups=2),
}


def prepare(worker, X, problem, name, **settings):
    function = KERNELS[name]
    solver = solver_of(problem, function.gram(X).centred, worker, **settings)
    return solver, kernel_matrix(function, X, X)


def descend_without_reconstructing(solver, goal):
    solver.gradient.update()
    while solver.active.measure() > goal:
        solver.take_round()


def dropped(solver):
    return np.array(solver.active.order[solver.active.size :])


@pytest.mark.parametrize("kind", PROBLEMS)
@pytest.mark.parametrize("name", ["rbf", "poly"])
def test_bounded_variables_are_dropped_and_their_gradients_rebuilt(level, worker, kind, name):
    X, problem = PROBLEMS[kind]()
    solver, K = prepare(worker, X, problem, name)
    descend_without_reconstructing(solver, 1e-3)
    beta, gone = np.array(solver.variables.beta), dropped(solver)
    direct = gradient_at(problem, K, beta)

    assert solver.active.n_shrinks >= 2
    assert len(gone) > len(beta) / 2
    assert ((beta == problem.lower) | (beta == problem.upper))[gone].all()
    assert abs(solver.variables.gradient - direct)[gone].max() > 1e-2  # really left behind

    solver.gradient.reconstruct()
    assert solver.active.size == len(beta)
    assert_allclose(solver.variables.gradient, direct, atol=2e-3 if kind == "float32" else 1e-10)


def test_nothing_is_dropped_without_shrinking(worker):
    solver, _ = prepare(worker, *classification(480), "rbf", shrinking=False)
    descend_without_reconstructing(solver, 1e-3)
    assert solver.active.size == 480


def test_a_wrongly_dropped_variable_comes_back(worker):
    # Variables 2 and 3 violate nothing at the start. Solving for 0 and 1 makes violators of them.
    X = np.array([[1.0], [-1.0], [-3.0], [3.0]])
    problem = Problem(
        rows=np.arange(4),
        linear=np.array([1.0, -1.0, -1.5, 1.5]),
        lower=np.array([0.0, -2.0, 0.0, -0.5]),
        upper=np.array([1.0, 0.0, 3.0, 0.0]),
    )
    solver, K = prepare(worker, X, problem, "linear", tol=1e-9)
    descend_without_reconstructing(solver, 1e-9)
    assert list(dropped(solver)) == [2, 3]
    assert violation_at(problem, K, np.array(solver.variables.beta)) > 1

    assert solver.solve() == Outcome.CERTIFIED
    assert solver.variables.beta[2] > 0
    assert violation_at(problem, K, np.array(solver.variables.beta)) <= 1e-9


@pytest.mark.parametrize("kind", PROBLEMS)
@pytest.mark.parametrize("name", ["rbf", "poly"])
def test_shrinking_does_not_change_the_optimum(worker, kind, name):
    X, problem = PROBLEMS[kind]()
    gradients = []
    for shrinking in (True, False):
        solver, K = prepare(worker, X, problem, name, tol=1e-8, shrinking=shrinking)
        assert solver.solve() == Outcome.CERTIFIED
        # The gradient is unique at the optimum even where the variables are not.
        gradients.append(gradient_at(problem, K, np.array(solver.variables.beta)))
    assert_allclose(*gradients, atol=1e-6)


def test_a_smooth_kernel_takes_few_rounds(worker):
    """It takes 45 to 75, as rounding has it. Blocks of only the worst violators need about 200."""
    X, y = make_classification(8000, 4, flip_y=0.2, random_state=0)
    problem = Problem(np.arange(len(y)), 2.0 * y - 1, y - 1.0, y + 0.0)
    kernel = KernelFunction("rbf", gamma=0.02).gram(X).centred
    solver = solver_of(problem, kernel, worker, shrinking=False)
    for _ in range(110):
        if solver.active.measure() > 0.01:
            solver.take_round()
    assert solver.active.measure() <= 0.01


@pytest.mark.parametrize("n_guessed", [0, 40, 300, 900])
def test_a_wrong_guess_at_the_support_still_ends_at_the_optimum(worker, n_guessed):
    X, problem = classification(900)
    guess = (problem.lower + problem.upper) / 3 * (np.arange(900) * 7 % 900 < n_guessed)
    problem = started(replace(problem, is_support_known=True), guess)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker)
    assert solver.solve() == Outcome.CERTIFIED
    beta = np.array(solver.variables.beta)
    assert abs(beta.sum()) < 1e-10
    assert violation_at(problem, kernel_matrix(KERNELS["rbf"], X, X), beta) <= 1e-3
