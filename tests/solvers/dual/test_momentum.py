import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import (
    KernelFunction,
    Problem,
    general,
    groups_of,
    kernel_matrix,
    solver_of,
    violation_at,
)

from mltk._solvers.dual import Outcome


@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("size", [450, 1500], ids=["f64", "f32"])
def test_a_zigzagging_problem_ends_feasible_and_optimal(level, worker, size, n_groups):
    X, boxes = general(size, n_groups)
    lower, upper, start = 100 * boxes.lower, 100 * boxes.upper, 100 * boxes.start
    sums = tuple(np.bincount(groups_of(boxes), start))
    problem = Problem(boxes.rows, boxes.linear, lower, upper, sums, boxes.groups, start)
    function = KernelFunction("rbf", gamma=0.4)
    solver = solver_of(problem, function.gram(X).centred, worker)
    assert solver.solve() == Outcome.CERTIFIED
    assert solver.stopping.n_steps > 4 * size  # so many steps come with extrapolations

    beta = np.array(solver.variables.beta)
    assert violation_at(problem, kernel_matrix(function, X, X), beta) <= 1e-3
    assert ((lower <= beta) & (beta <= upper)).all()
    assert_allclose(np.bincount(groups_of(problem), beta), sums, atol=1e-9)
