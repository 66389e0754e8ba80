import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from twins import first_problem, groups_of, started

from mltk._solvers.dual import formulations


def problems(rng):
    rows, y, weights = np.arange(50), rng.normal(size=50), rng.uniform(0.1, 3, 50)
    nu = rng.uniform(0.01, 0.5)
    two_classes = rows, np.array([0, 20, 50]), formulations.ONLY_PAIR, weights
    batches = [
        formulations.c_classification(*two_classes, C=1),
        formulations.nu_classification(*two_classes, nu),
        formulations.epsilon_regression(rows, y, weights, C=1, epsilon=0.1),
        formulations.nu_regression(rows, y, weights, C=1, nu=nu),
        formulations.one_class(rows, weights, nu),
    ]
    return map(first_problem, batches)


def assert_feasible(problem):
    assert ((problem.lower <= problem.start) & (problem.start <= problem.upper)).all()
    assert_allclose(np.bincount(groups_of(problem), problem.start), problem.sums, atol=1e-11)


@pytest.mark.parametrize("seed", range(10))
def test_any_guess_becomes_a_feasible_start(seed):
    rng = np.random.default_rng(seed)
    for problem in problems(rng):
        guess = rng.normal(size=len(problem.rows)) * 10.0 ** rng.integers(-3, 3)
        guess[rng.integers(50)] = rng.choice([0, np.nan, np.inf])
        assert_feasible(started(problem, guess, rng.choice([0.1, 1, 7])))


@pytest.mark.parametrize("seed", range(5))
def test_a_cold_start_is_feasible_with_one_free_variable_per_sum(seed):
    for problem in problems(np.random.default_rng(seed)):
        if any(problem.sums):
            problem = started(problem)
            assert_feasible(problem)
            is_free = (problem.lower < problem.start) & (problem.start < problem.upper)
            assert_array_equal(np.bincount(groups_of(problem), is_free), 1)
