"""Newton's method for the L2 penalty (Keerthi and DeCoste, 2005), within the method of multipliers.

The scale of the features hardly affects it. A squared loss on well-scaled data needs no smoothing.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..arrays import Floats
from .design import dot
from .multipliers import MOST_STIFFNESS, Schedule, easy_stiffness, remaining_error
from .problem import Iterate, Problem
from .systems import Accuracy, ColumnGram, NewtonSystem

STEPS_PER_REFRESH = 16
FIRST_STIFFNESS = 0.5  # of a plain loss, in units of one over the margin


def newton_steps(
    problem: Problem, w: Floats, duals: Floats | None, tol: float, shared: ColumnGram | None = None
) -> Iterator[Iterate]:
    """The start, and the iterate after each step."""
    design, system = problem.design, NewtonSystem(problem.design, shared)
    schedule = schedule_for(problem)
    losses = problem.losses_at(w, schedule.stiffness, duals)
    combined, decrement = design.combine(losses.duals), np.inf
    for n_steps in count(1):
        downhill = combined - w
        objective, penalty_gap = dot(w, w) / 2 + losses.total, dot(downhill, downhill) / 2
        yield Iterate(w, losses.duals.copy(), objective, penalty_gap + losses.gap)

        if penalty_gap + losses.gap <= tol * objective or n_steps % STEPS_PER_REFRESH == 0:
            losses.values[:] = design.multiply(w)  # running sums drift
            losses.renew()
            combined = design.combine(losses.duals)
        curvatures = losses.curvatures
        is_too_smooth = losses.is_smoothed and losses.gap > tol * objective / 2
        if is_too_smooth and schedule.is_due(min(decrement, penalty_gap), losses.distance()):
            curvatures = curvatures.copy()  # most rows that stiffening throws out will return
            losses.smooth(schedule.stiffness, losses.duals)
            combined += design.combine(losses.dual_changes)

        downhill = combined - w
        accuracy = (
            Accuracy(schedule.forcing) if is_too_smooth else Accuracy(enough=tol * objective / 2)
        )
        direction = system.solve(curvatures, losses.stiffness, downhill, accuracy)
        slope, changes = -dot(downhill, direction), design.multiply(direction)
        step = losses.best_step(changes, slope, dot(direction, direction)) if slope < 0 else 0.0
        w, decrement = w + step * direction, remaining_error(slope, step)
        schedule.note_step(step)
        losses.move(changes, step)
        combined += design.combine(losses.dual_changes)


def schedule_for(problem: Problem) -> Schedule:
    """A plain loss starts so soft that most rows are curved."""
    easy = easy_stiffness(problem.design, problem.costs)
    if problem.is_squared:
        return Schedule(easy, 2)
    margin = dot(problem.costs, abs(problem.misses_at_zero())) / problem.costs.sum() or 1.0
    return Schedule(min(easy, FIRST_STIFFNESS / margin), MOST_STIFFNESS / margin)
