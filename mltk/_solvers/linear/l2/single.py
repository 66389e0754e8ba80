"""The L2 penalty on one weight vector. Dual coordinate descent is fastest on wide, scaled data."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Floats
from ..design import ColumnGram, dot
from ..problem import LinearProblem, PrimalDual
from ..systems import is_narrow, is_short
from .dual_sweeps import DualSweeps
from .multipliers import MOST_STIFFNESS, Schedule, easy_stiffness
from .newton import newton_steps
from .ridge_system import SingleSystem

PROGRESS = 0.03  # a round ends when the active variables' gap has fallen to this share
PASSES_PER_ROUND = 8
VISITS_PER_CALL = 100  # a sweep has a fixed cost of this many visits to a row
MOST_ROUNDS = 25
TALL = 4  # with more rows per column, Newton's method is the faster on a squared loss
FIRST_STIFFNESS = 0.5  # a plain loss starts at this stiffness, in units of one over the margin


def l2_steps(
    problem: LinearProblem, w: Floats, duals: Floats | None, tol: float, shared: ColumnGram | None
) -> Iterator[PrimalDual]:
    """Newton steps, after coordinate descent if that suits the shape and for as long as it pays."""
    design = problem.design
    if duals is not None:
        duals = problem.best_multiple(duals)
    is_tall = design.n_rows > TALL * design.n_columns
    if not (is_narrow(design) or is_short(design) or (is_tall and problem.is_squared)):
        if duals is None and w.any():
            duals = problem.best_multiple(problem.losses_at(w).duals)
        best = problem.certify(w, np.zeros(design.n_rows) if duals is None else duals)
        yield best
        for iterate in _descent_rounds(problem, best, tol):
            yield iterate
            best, duals = min(best, iterate, key=lambda each: each.objective), iterate.duals
        w = best.w
    yield from newton_steps(
        problem, SingleSystem(problem, shared), _schedule(problem), w, duals, tol
    )


def _schedule(problem: LinearProblem) -> Schedule:
    """A plain loss starts so soft that most rows are curved."""
    easy = easy_stiffness(problem.design, problem.costs)
    if problem.is_squared:
        return Schedule(easy, 2)
    margin = dot(problem.costs, abs(problem.misses_at_zero())) / problem.costs.sum() or 1.0
    return Schedule(min(easy, FIRST_STIFFNESS / margin), MOST_STIFFNESS / margin)


def _descent_rounds(problem: LinearProblem, start: PrimalDual, tol: float) -> Iterator[PrimalDual]:
    """The iterate after each round of sweeps. Ends when they crawl."""
    sweeps, iterate = DualSweeps(problem, start.duals), start
    gaps: list[float] = []
    while not is_crawling(gaps, tol):
        sweeps.unshrink()
        n_variables, goal, dual_objective = sweeps.n_active, 0.0, iterate.objective - iterate.gap
        visits_left = PASSES_PER_ROUND * (n_variables + VISITS_PER_CALL)
        while visits_left > 0:
            visits_left -= sweeps.n_active + VISITS_PER_CALL
            gap, gain = sweeps.sweep()
            dual_objective, goal = dual_objective + gain, goal or PROGRESS * gap
            # Once many variables are shrunk, they are due another look before the close work.
            if gap <= tol * dual_objective or (gap <= goal and 2 * sweeps.n_active < n_variables):
                break
        iterate = problem.certify(sweeps.weights, sweeps.duals)
        gaps.append(iterate.relative_gap)
        yield iterate


def is_crawling(gaps: list[float], tol: float) -> bool:
    """Whether, at the pace of the last two rounds, `tol` would take too many."""
    if len(gaps) < 3:
        return False
    pace = min(gaps[-1] / gaps[-3], 1) ** 0.5
    return len(gaps) >= MOST_ROUNDS or not gaps[-1] * pace ** (MOST_ROUNDS - len(gaps)) <= tol
