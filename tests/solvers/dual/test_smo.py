from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import KERNELS, general, kernel_matrix, smo_steps, solver_of

from mltk._solvers.dual import Outcome


@pytest.mark.parametrize("n_groups", [1, 2])
@pytest.mark.parametrize("name", ["rbf", "poly"])
@pytest.mark.parametrize(("size", "tolerance"), [(77, 1e-10), (600, 1e-3)], ids=["f64", "f32"])
def test_pair_steps_match_numpy(level, worker, n_groups, name, size, tolerance):
    # Only 77 variables have room, so that one block holds them. The larger size brings float32.
    X, problem = general(size, n_groups)
    is_fixed = np.arange(size) >= 77
    lower, upper, start = np.where(is_fixed, 0, [problem.lower, problem.upper, problem.start])
    problem = replace(problem, lower=lower, upper=upper, start=start)

    solver = solver_of(problem, KERNELS[name].gram(X).centred, worker, max_steps=12)
    assert solver.solve() == Outcome.STEP_LIMIT
    assert solver.stopping.n_steps == 12
    expected = smo_steps(problem, kernel_matrix(KERNELS[name], X, X), 12)
    assert np.count_nonzero(expected != start) > 12
    assert_allclose(solver.variables.beta, expected, atol=tolerance)
