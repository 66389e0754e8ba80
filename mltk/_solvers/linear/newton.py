"""Newton's method for the L2 penalty (Keerthi and DeCoste, 2005), within the method of multipliers.

The scale of the features hardly affects it. A squared loss on well-scaled data needs no smoothing.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..arrays import Floats
from .column_gram import ColumnGram
from .design import dot
from .multipliers import MOST_STIFFNESS, Schedule, easy_stiffness, remaining_error
from .problem import Iterate, Problem
from .systems import Accuracy, NewtonSystem

STEPS_PER_REFRESH = 16
LEAST_FLOAT32_COLUMNS, MOST_FLOAT32_TRACE = 100, 1e7
FIRST_STIFFNESS = 0.5  # of a plain loss, in units of one over the margin


def newton_steps(
    problem: Problem, w: Floats, duals: Floats | None, tol: float, shared: ColumnGram | None = None
) -> Iterator[Iterate]:
    """The start, and the iterate after each step."""
    design, schedule = problem.design, schedule_for(problem)
    system = NewtonSystem(design, shared, precise=needs_float64(problem))
    losses = problem.losses_at(w, schedule.stiffness, duals)
    combined, decrement = design.combine(losses.duals), np.inf
    for n_steps in count(1):
        downhill = combined - w
        objective, penalty_gap = dot(w, w) / 2 + losses.total, dot(downhill, downhill) / 2
        yield Iterate(w, losses.duals.copy(), objective, penalty_gap + losses.gap)

        allowed_gap = tol * objective
        if penalty_gap + losses.gap <= allowed_gap or n_steps % STEPS_PER_REFRESH == 0:
            losses.values[:] = design.multiply(w)  # running sums drift
            losses.renew()
            combined = design.combine(losses.duals)
        curvatures = losses.curvatures
        is_too_smooth = losses.is_smoothed and losses.gap > allowed_gap / 2
        if is_too_smooth and schedule.is_due(min(decrement, penalty_gap), losses.distance()):
            curvatures = curvatures.copy()  # most rows that stiffening throws out will return
            losses.smooth(schedule.stiffness, losses.duals)
            combined += design.combine(losses.dual_changes)

        downhill = combined - w
        accuracy = Accuracy(schedule.forcing) if is_too_smooth else Accuracy(enough=allowed_gap)
        direction = system.solve(curvatures, losses.stiffness, downhill, accuracy)
        slope, changes = -dot(downhill, direction), design.multiply(direction)
        # Once only the gradient keeps the gap open, a longer step would raise that again.
        longest = np.inf if is_too_smooth or -slope > allowed_gap else 1
        step = losses.best_step(changes, slope, dot(direction, direction), longest)
        w, decrement = w + step * direction, remaining_error(slope, step)
        schedule.note_step(step)
        losses.move(changes, step)
        combined += design.combine(losses.dual_changes)


def needs_float64(problem: Problem) -> bool:
    """Whether the Gram matrix must be exact. Rounding that is below the ridge only bends a step."""
    design = problem.design
    if not (problem.is_squared and design.is_dense and design.n_columns >= LEAST_FLOAT32_COLUMNS):
        return True
    norms = design.row_norms()
    return not (2 * dot(problem.costs, norms) < MOST_FLOAT32_TRACE)


def schedule_for(problem: Problem) -> Schedule:
    """A plain loss starts so soft that most rows are curved."""
    easy = easy_stiffness(problem.design, problem.costs)
    if problem.is_squared:
        return Schedule(easy, 2)
    margin = dot(problem.costs, abs(problem.misses_at_zero())) / problem.costs.sum() or 1.0
    return Schedule(min(easy, FIRST_STIFFNESS / margin), MOST_STIFFNESS / margin)
