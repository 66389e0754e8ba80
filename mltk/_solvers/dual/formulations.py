"""Each kind of SVM as a `Problem`.

`cost` and `weights` have a number for every row of the data, of which a problem takes some.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Indices
from .problem import Outcome, Problem, Solution
from .starts import ROUNDING, cold_started

# The smallest decision values that are still resolved, as shares of the variables' sum (up to 1).
LEAST_MARGIN = 1e-7
LEAST_OFFSET = 1e-3


def c_classification(positive: Indices, negative: Indices, cost: Floats) -> Problem:
    """C-SVC between two sets of rows, with b = y * alpha."""
    rows = np.concatenate([positive, negative])
    signs = np.ones(len(rows))
    signs[len(positive) :] = -1
    bound = signs * cost[rows]
    return Problem(rows, linear=signs, lower=np.minimum(bound, 0), upper=np.maximum(bound, 0))


def nu_classification(positive: Indices, negative: Indices, weights: Floats, nu: float) -> Problem:
    """nu-SVC: the nearest points of the classes' reduced hulls. Finish with `with_unit_margin`."""
    boxes = c_classification(positive, negative, weights)
    totals = float(weights[positive].sum()), float(weights[negative].sum())
    half = min(nu * sum(totals) / 2, *totals)
    problem = replace(
        boxes,
        linear=np.zeros(len(boxes.rows)),
        sums=(half, -half),
        groups=(boxes.linear < 0).astype(np.uint8),
        scale_range=(LEAST_MARGIN * min(1, half), 1),
    )
    return cold_started(problem)


def largest_feasible_nu(class_totals: Floats) -> float:
    """For nu-SVC between every two classes of these total weights, with room for rounding."""
    least, most = class_totals.min(), class_totals.max()
    return float(2 * least / (least + most) * (1 + ROUNDING))


def with_unit_margin(solution: Solution) -> tuple[Solution, float]:
    """A nu-SVC solution as that of the C-SVC which has the same boundary, and that one's C."""
    if len(solution.thresholds) == 1:
        return solution, 1.0
    margin = (solution.thresholds[1] - solution.thresholds[0]) / 2
    least = LEAST_MARGIN / 10 * min(1, abs(solution.beta).sum() / 2)
    C = 1 / max(abs(margin), least)
    is_collapsed = margin < least and solution.outcome is not Outcome.STEP_LIMIT
    return replace(
        solution,
        beta=solution.beta * C,
        thresholds=(solution.intercept * C,),
        shift=solution.shift * C,
        objective=solution.objective * C * C,
        outcome=Outcome.COLLAPSED if is_collapsed else solution.outcome,
    ), C


def epsilon_regression(rows: Indices, y: Floats, cost: Floats, epsilon: float) -> Problem:
    """epsilon-SVR. Each row has a variable that pushes the prediction up, then one for down."""
    signs = np.tile([1.0, -1.0], len(rows))
    doubled = rows.repeat(2)
    bound = signs * cost[doubled]
    with np.errstate(over="ignore"):
        spread = float(y[rows].std())
    return Problem(
        doubled,
        linear=y[doubled] - epsilon * signs,
        lower=np.minimum(bound, 0),
        upper=np.maximum(bound, 0),
        scale_range=(spread, spread),
    )


def nu_regression(rows: Indices, y: Floats, cost: Floats, nu: float) -> Problem:
    """nu-SVR: the tube's width is the multiplier of a second sum."""
    half = nu * float(cost[rows].sum()) / 2
    groups = np.tile(np.array([0, 1], dtype=np.uint8), len(rows))
    problem = epsilon_regression(rows, y, cost, epsilon=0)
    return cold_started(replace(problem, sums=(half, -half), groups=groups))


def one_class(rows: Indices, weights: Floats, nu: float) -> Problem:
    """The point of the rows' reduced hull that is nearest to the origin."""
    zeros, total = np.zeros(len(rows)), nu * float(weights[rows].sum())
    scale_range = (LEAST_OFFSET * min(1, total), 1)
    problem = Problem(rows, zeros, zeros, weights[rows], sums=(total,), scale_range=scale_range)
    return cold_started(problem)
