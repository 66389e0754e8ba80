"""Each kind of SVM as a `ProblemBatch` of problems, on rows that all have weight."""

import numpy as np

from ..arrays import Floats, Indices
from .problem import ROUNDING, Outcome, ProblemBatch, Solutions

# The smallest decision values that are still resolved, as shares of the variables' sum (up to 1).
LEAST_MARGIN = 1e-7
LEAST_OFFSET = 1e-3
LEAST_RESOLUTION = 100  # a margin must be this many times the error of the gradients

CUT_SHORT = [Outcome.STEP_LIMIT, Outcome.UNRESOLVED]  # these do not show that there is no margin
ONLY_PAIR = np.array([[0, 1]], dtype=np.intp)  # a single problem, whose second class is empty


def c_classification(
    rows: Indices, starts: Indices, pairs: Indices, weights: Floats, C: float | Floats
) -> ProblemBatch:
    """C-SVC between pairs of the classes rows[starts[c] : starts[c + 1]], with b = y * alpha."""
    n = len(pairs)
    costs, sums, scale_range = np.full(n, C, dtype=float), np.zeros((n, 1)), np.ones((n, 2))
    return ProblemBatch(rows, np.ones(len(rows)), weights, starts, pairs, costs, sums, scale_range)


def nu_classification(
    rows: Indices, starts: Indices, pairs: Indices, weights: Floats, nu: float
) -> ProblemBatch:
    """nu-SVC: the nearest points of the classes' reduced hulls. Finish with `to_unit_margin`."""
    totals = class_totals(starts, weights)[pairs]
    half = np.minimum(nu * totals.sum(axis=1) / 2, totals.min(axis=1))
    ones, sums = np.ones(len(pairs)), np.column_stack([half, -half])
    scale_range = np.column_stack([LEAST_MARGIN * np.minimum(1, half), ones])
    return ProblemBatch(rows, np.zeros(len(rows)), weights, starts, pairs, ones, sums, scale_range)


def class_totals(starts: Indices, weights: Floats) -> Floats:
    """The weight of each class."""
    return np.array([part.sum() for part in np.split(weights, starts[1:-1])])


def largest_feasible_nu(totals: Floats) -> float:
    """For nu-SVC between every two classes of these total weights, with room for rounding."""
    least, most = totals[totals > 0].min(), totals.max()
    return float(2 * least / (least + most) * (1 + ROUNDING))


def to_unit_margin(batch: ProblemBatch, solutions: Solutions) -> Floats:
    """Turn nu-SVC's solutions into those of the C-SVCs with the same boundaries; return their C."""
    half, sizes = batch.sums[:, 0], np.diff(batch.starts)
    margin = (solutions.second_threshold - solutions.first_threshold) / 2
    least = LEAST_MARGIN / 10 * np.minimum(1, half)
    is_unresolved = margin < np.maximum(least, LEAST_RESOLUTION * solutions.accuracy)
    is_collapsed = is_unresolved & ~np.isin(solutions.outcome, CUT_SHORT)
    C = 1 / np.where(half > 0, np.maximum(abs(margin), least), 1)
    # Against a class without rows, the other one always wins.
    constant = np.sign(sizes[batch.pairs]) @ [1, -1]
    intercept = np.where(half > 0, solutions.intercept * C, constant)
    solutions.first_threshold[:] = solutions.second_threshold[:] = intercept
    solutions.shift[:] *= C
    solutions.objective[:] *= C * C
    solutions.outcome[is_collapsed & (half > 0)] = Outcome.COLLAPSED
    by_class = np.ones((len(sizes), len(sizes) - 1))
    first, second = batch.pairs.T
    by_class[first, second - 1] = by_class[second, first] = C
    for factors, beta in zip(
        by_class, np.split(solutions.beta, batch.starts[1:-1], 1), strict=True
    ):
        beta *= factors[:, None]
    return np.asarray(C)


def epsilon_regression(
    rows: Indices, y: Floats, weights: Floats, C: float, epsilon: float
) -> ProblemBatch:
    """epsilon-SVR. Each row has a variable that pushes the prediction up, then one for down."""
    return _regression(rows, y, weights, C, epsilon, [0.0])


def nu_regression(rows: Indices, y: Floats, weights: Floats, C: float, nu: float) -> ProblemBatch:
    """nu-SVR: the tube's width is the multiplier of a second sum."""
    half = nu * C * float(weights.sum()) / 2
    return _regression(rows, y, weights, C, 0, [half, -half])


def one_class(rows: Indices, weights: Floats, nu: float) -> ProblemBatch:
    """The point of the rows' reduced hull that is nearest to the origin."""
    total = nu * float(weights.sum())
    return _single(rows, np.zeros(len(rows)), weights, 1, [total], LEAST_OFFSET * min(1, total), 1)


def _regression(
    rows: Indices, y: Floats, weights: Floats, C: float, epsilon: float, sums: list[float]
) -> ProblemBatch:
    signs = np.array([1.0, -1.0])
    linear, bounds = (y[:, None] - epsilon * signs).ravel(), (weights[:, None] * signs).ravel()
    with np.errstate(over="ignore"):
        spread = float(y.std())
    return _single(rows.repeat(2), linear, bounds, C, sums, spread, spread)


def _single(
    rows: Indices, linear: Floats, bounds: Floats, C: float, sums: list[float], *scale_range: float
) -> ProblemBatch:
    starts = np.array([0, len(rows), len(rows)], dtype=np.intp)
    costs, totals, scales = (np.array([each], dtype=float) for each in (C, sums, scale_range))
    return ProblemBatch(rows, linear, bounds, starts, ONLY_PAIR, costs, totals, scales)
