"""When a linear solver stops, and with which weights."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..arrays import Floats
from ..reporting import ProgressMeter
from .problem import PrimalDual
from .task import LinearOptions

PATIENCE = 60  # iterations in which neither objective improves beyond rounding
ROUNDING = 1e-14


class Solution(NamedTuple):
    """Where a problem ended. `gap` is relative."""

    w: Floats
    duals: Floats | None
    gap: float
    n_iter: int


def converge(
    iterates: Iterator[PrimalDual],
    certify: Callable[[Floats, Floats], PrimalDual],
    options: LinearOptions,
    progress: ProgressMeter | None,
) -> Solution:
    """Follow a solver until its gap, recomputed from scratch, is within `tol`.

    The best weights and the best duals that it met are also tried as a pair. If the solver gives
    out, they are the result.
    """
    primal = dual = iterate = next(iterates)
    if not math.isfinite(iterate.objective + iterate.gap):
        raise OverflowError
    n_iter, last_progress, share_done = 0, 0, 0.0
    while True:
        if iterate.relative_gap <= options.tol:
            final = iterate if iterate.is_certified else certify(iterate.w, iterate.duals)
            if final.relative_gap <= options.tol:
                break
        if primal is not dual and dual.objective - dual.gap >= (1 - options.tol) * primal.objective:
            final = certify(primal.w, dual.duals)
            if final.relative_gap <= options.tol:
                break
        is_finite = math.isfinite(iterate.objective + iterate.gap)
        if n_iter >= options.max_iter or n_iter - last_progress >= PATIENCE or not is_finite:
            final = certify(primal.w, dual.duals)
            break
        if progress is not None:
            step = max(0, _share_done(iterate.relative_gap, options.tol) - share_done)
            share_done += step
            progress.advance(step, f"duality gap={iterate.relative_gap:.2g}")
        iterate, n_iter = next(iterates), n_iter + 1
        primal_gain = primal.objective - iterate.objective
        dual_gain = dual.gap - iterate.gap + (iterate.objective - dual.objective)
        if max(primal_gain, dual_gain) > ROUNDING * primal.objective:
            last_progress = n_iter
        primal = iterate if primal_gain > 0 else primal
        dual = iterate if 0 < dual_gain < math.inf else dual
    if progress is not None:
        progress.advance(1 - share_done)
    # No objective is negative, so the gap never exceeds the objective itself.
    gap = final.relative_gap if final.relative_gap < 1 else 1.0
    return Solution(final.w, final.duals if options.keeps_duals else None, gap, n_iter)


def _share_done(gap: float, tol: float) -> float:
    """The relative gap falls from 1 to `tol` at a fairly steady rate."""
    return math.log(gap) / math.log(tol) if 0 < tol < gap < 1 else 0
