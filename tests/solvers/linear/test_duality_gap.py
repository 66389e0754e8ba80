"""The duality gap, the losses behind it, and the rule that ends a fit."""

from itertools import islice, repeat

import numpy as np
import pytest
from linear_oracle import optimum

from mltk._solvers.linear import LinearOptions, LinearTask
from mltk._solvers.linear.convergence import PATIENCE, converge
from mltk._solvers.linear.design import Design
from mltk._solvers.linear.l1.interior_point import interior_steps
from mltk._solvers.linear.problem import PrimalDual, beyond_rounding


def classification(worker, n_rows, n_features, C=1.0, **form):
    """A problem, its rows times their signs, and the signs."""
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n_rows, n_features)), np.r_[0, rng.uniform(1, 2, n_rows - 1)]
    y = (X[:, 0] + rng.normal(size=n_rows) > 0).astype(np.intp)
    problem = LinearTask(y, weights, np.ones(2), **form).problem(Design(X, 1, worker), 0, C, 0)
    return problem, (2 * y - 1)[:, None] * np.c_[X, np.ones(n_rows)], 2.0 * y - 1


@pytest.mark.parametrize("form", [{}, {"is_squared": False}, {"is_l1": True}])
def test_the_gap_is_the_primal_objective_less_the_dual(level, worker, form):
    problem, A, signs = classification(worker, 21, 4, **form)
    rng, costs = np.random.default_rng(1), problem.costs
    w, duals = rng.normal(size=5), problem.feasible(3 * rng.normal(size=21))
    found, sizes = problem.certify(w, duals), signs * duals
    assert (sizes >= 0).all()
    sizes /= abs(sizes @ A).max() if problem.is_l1 else 1
    primal = costs @ np.maximum(1 - A @ w, 0) ** (1 + problem.is_squared)
    primal += abs(w).sum() if problem.is_l1 else w @ w / 2
    dual = sizes.sum() - problem.is_squared * (sizes[1:] ** 2 / (4 * costs[1:])).sum()
    dual -= 0 if problem.is_l1 else ((sizes @ A) ** 2).sum() / 2
    assert (found.objective, found.gap) == pytest.approx((primal, primal - dual))


def test_only_the_rounding_of_a_sum_is_forgiven(worker):
    design = Design(np.array([[1e18, 1e18, 1], [1e18, 0, 1], [0, 1e40, 1]]), 0, worker)
    duals, sums = np.array([1.0, -1, 0]), np.array([200, 1e5, 1e-9, 0])
    assert beyond_rounding(design, 1e80, sums, duals) == pytest.approx([0, 1e5, 1e-9, 0], rel=0.01)


@pytest.mark.parametrize("shape", [(40, 6), (12, 150)])
@pytest.mark.parametrize("C", [0.3, 100])
def test_interior_points_reach_the_optimum_with_exact_zeros(worker, shape, C):
    problem, A, _ = classification(worker, *shape, C, is_l1=True)
    end = next(x for x in islice(interior_steps(problem, 1), 30) if x.relative_gap < 1e-7)
    expected = optimum(A[None], np.ones((1, len(A))), problem.costs, True, 2)
    assert end.objective == pytest.approx(expected, rel=1e-5)
    assert not end.w[abs(problem.combine(end.duals)) < 0.99].any()


def test_a_gap_from_running_sums_is_not_believed():
    claimed = PrimalDual(np.zeros(1), np.zeros(1), objective=2, gap=0)
    end = converge(repeat(claimed), lambda *_: claimed._replace(gap=1), LinearOptions(), None)
    assert (end.gap, end.n_iter) == (0.5, PATIENCE)
