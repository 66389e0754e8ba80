"""Feasible points to start from. One end of every variable's box must be zero."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .problem import Floats, Indices, Problem

ROUNDING = 1e-13  # a variable this near to a bound is on it, or it would count as free
GOLDEN_RATIO = 0.6180339887498949


def cold_started(problem: Problem) -> Problem:
    """Fill whole boxes until the sums hold, spread over the data in case that is sorted."""
    start = np.zeros(len(problem.rows))
    for members, total in _groups(problem):
        order = members[np.argsort(np.arange(len(members)) * GOLDEN_RATIO % 1)]
        _move_sum(problem, start, order, total)
    return replace(problem, start=start)


def warm_started(problem: Problem, guess: Floats, growth: float = 1.0) -> Problem:
    """Start near `guess`, which may be anything. The boxes were `growth` times smaller for it."""
    reach = problem.lower + problem.upper
    with np.errstate(all="ignore"):
        start = np.where(np.sign(guess) == np.sign(reach), guess, 0)
        if any(problem.sums):
            for members, total in _groups(problem):
                start[members] *= total / start[members].sum()
        elif (start / reach * max(1, growth) >= 1 - ROUNDING).any():
            start *= growth  # with nothing at a bound, larger boxes would change nothing
        start = np.where(start / reach >= 1 - ROUNDING, reach, start)
    if not np.isfinite(start).all():
        return cold_started(problem)
    for members, total in _groups(problem):
        missing = total - math.fsum(start[members].tolist())
        if abs(missing) > np.spacing(abs(start).max(initial=0)):
            values = start[members]
            is_bounded = (values == 0) | (values == reach[members])
            order = members[np.lexsort((reach[members] * np.sign(missing) > 0, is_bounded))]
            _move_sum(problem, start, order, missing)
    return replace(problem, start=start)


def _groups(problem: Problem) -> Iterator[tuple[Indices, float]]:
    groups = np.zeros(len(problem.rows)) if problem.groups is None else problem.groups
    for group, total in enumerate(problem.sums):
        yield np.flatnonzero(groups == group), total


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
