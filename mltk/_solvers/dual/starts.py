"""Feasible points to start from. One end of every variable's box must be zero."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from .problem import Problem

ROUNDING = 1e-13  # a variable this near to a bound is on it, or it would count as free
SMALL_AMOUNT = 1e-6  # of the largest variable
GOLDEN_RATIO = 0.6180339887498949


def cold_started(problem: Problem) -> Problem:
    """Fill whole boxes until the sums hold, spread over the data in case that is sorted."""
    start = np.zeros(len(problem.rows))
    for group, total in enumerate(problem.sums):
        members = np.flatnonzero(_group_numbers(problem) == group)
        order = members[np.argsort(np.arange(len(members)) * GOLDEN_RATIO % 1)]
        _move_sum(problem, start, order, total)
    return replace(problem, start=start)


def warm_started(problem: Problem, guess: Floats, growth: float = 1.0) -> Problem:
    """Start near `guess`, which may be anything. The boxes were `growth` times smaller for it."""
    used = np.flatnonzero(guess != 0)
    bound, groups = problem.lower[used] + problem.upper[used], _group_numbers(problem)[used]
    with np.errstate(all="ignore"):
        values = np.where(np.sign(guess[used]) == np.sign(bound), guess[used], 0)
        if any(problem.sums):
            for group, total in enumerate(problem.sums):
                values[groups == group] *= total / values[groups == group].sum()
        elif (values / bound * max(1, growth) >= 1 - ROUNDING).any():
            values *= growth  # with nothing at a bound, larger boxes would change nothing
        values = np.where(values / bound >= 1 - ROUNDING, bound, values)
    if not np.isfinite(values).all():
        return cold_started(problem)
    start = np.zeros(len(guess))
    start[used] = values
    for group, total in enumerate(problem.sums):
        _restore_sum(problem, start, used[groups == group], group, total)
    return replace(problem, start=start)


def _restore_sum(problem: Problem, point: Floats, used: Indices, group: int, total: float) -> None:
    """Give a group its sum. `used` are its variables that may be other than zero."""
    values = point[used]
    missing, size = total - math.fsum(values.tolist()), abs(values).max(initial=0)
    if abs(missing) <= np.spacing(size):
        return
    # Left to one variable, a large amount would disturb every gradient near it.
    is_free = (values != 0) & (values != problem.lower[used] + problem.upper[used])
    heavy = used[is_free & (np.sign(values) != np.sign(missing))]
    if SMALL_AMOUNT * size < abs(missing) < abs(point[heavy].sum()):
        point[heavy] *= 1 + missing / point[heavy].sum()
        missing = total - math.fsum(point[used].tolist())
    order = used[np.lexsort((np.sign(values) == np.sign(missing), ~is_free))]
    if abs(missing) >= abs(point[used][point[used] * missing < 0].sum()):
        order = np.r_[order, np.setdiff1d(np.flatnonzero(_group_numbers(problem) == group), used)]
    _move_sum(problem, point, order, missing)


def _group_numbers(problem: Problem) -> NDArray[np.uint8]:
    return np.zeros(len(problem.rows), np.uint8) if problem.groups is None else problem.groups


def _move_sum(problem: Problem, point: Floats, order: Indices, amount: float) -> None:
    """Add `amount` to the point's sum, taking one variable after another to its bound."""
    bounds = (problem.upper if amount > 0 else problem.lower)[order]
    room, wanted = abs(bounds - point[order]), abs(amount)
    n_whole = np.searchsorted(np.cumsum(room), wanted * (1 + ROUNDING), side="right")
    rest = wanted - room[:n_whole].sum()
    point[order[:n_whole]] = bounds[:n_whole]
    if n_whole < len(order) and rest > ROUNDING * wanted:
        last = order[n_whole]
        moved = point[last] + math.copysign(rest, amount)
        point[last] = min(problem.upper[last], max(problem.lower[last], moved))
