import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import (
    KernelFunction,
    Problem,
    general,
    groups_of,
    kernel_matrix,
    smo_steps,
    solver_of,
    violation_at,
)

from mltk._solvers.dual import Outcome


@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_valley_in_which_pair_steps_zigzag_is_solved(level, worker, degree, n_groups):
    function = KernelFunction("poly", gamma=1, degree=degree)
    X, boxes = general(60, n_groups)
    lower, upper, start = 1e5 * boxes.lower, 1e5 * boxes.upper, 1e5 * boxes.start
    sums = tuple(np.bincount(groups_of(boxes), start))
    problem = Problem(boxes.rows, boxes.linear, lower, upper, sums, boxes.groups, start)
    solver = solver_of(problem, function.gram(X).centred, worker, max_steps=5000)
    assert solver.solve() == Outcome.CERTIFIED

    K, beta = kernel_matrix(function, X, X), np.array(solver.variables.beta)
    assert violation_at(problem, K, beta) <= 1e-3
    assert ((lower <= beta) & (beta <= upper)).all()
    assert_allclose(np.bincount(groups_of(problem), beta), sums, rtol=1e-13)
    if level == "baseline":  # once is enough
        assert violation_at(problem, K, smo_steps(problem, K, 5000)) > 1e-2
