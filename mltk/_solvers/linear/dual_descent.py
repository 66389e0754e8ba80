"""Dual coordinate descent for the L2 penalty: the fastest method on wide, well-scaled data."""

from collections.abc import Iterator

from .dual_sweeps import DualSweeps
from .problem import Iterate, Problem

PROGRESS = 0.03  # a round ends when the active variables' gap has fallen to this share
PASSES_PER_ROUND = 8
VISITS_PER_CALL = 100  # the fixed cost of a sweep
MOST_ROUNDS = 25


def descent_rounds(problem: Problem, start: Iterate, tol: float) -> Iterator[Iterate]:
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
