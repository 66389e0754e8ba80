"""Newton's method for the L2 penalty (Keerthi and DeCoste, 2005), within the method of multipliers.

The scale of the features hardly affects it. A squared loss on well-scaled data needs no smoothing.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ...arrays import Floats
from ..design import dot
from ..problem import PrimalDual
from ..systems import REFINED, StepAccuracy
from .multipliers import Schedule, remaining_error
from .ridge_system import RidgeSystem

STEPS_PER_REFRESH = 16
NEGLIGIBLE_MISS = 1e-12  # rows that miss their margins by less than this may do so by rounding
STIFF_TRACE = 1e12  # above this trace of the Hessian, its rounding nears the ridge of 1


def newton_steps(
    problem: Any,
    system: RidgeSystem,
    schedule: Schedule,
    w: Floats,
    duals: Floats | None,
    tol: float,
) -> Iterator[PrimalDual]:
    """The start, and the iterate after each step, for a `LinearProblem` or a `JointProblem`."""
    losses = problem.losses_at(w, schedule.stiffness, duals)
    combined, decrement, predicted = problem.combine(losses.duals), np.inf, None
    negligible = NEGLIGIBLE_MISS * problem.costs.sum()
    for n_steps in count(1):
        downhill = combined - w
        objective, penalty_gap = dot(w, w) / 2 + losses.total, dot(downhill, downhill) / 2
        iterate = PrimalDual(w, losses.duals.copy(), objective, penalty_gap + losses.gap)
        if predicted is not None:
            iterate = problem.certify(w, predicted)
        if 0 < losses.total < negligible:  # a longer w clears the margins that rounding misses
            longer = problem.certify((1 + tol / 8) * w, iterate.duals)
            iterate = min(iterate, longer, key=lambda each: each.gap)
        yield iterate

        allowed_gap = tol * objective
        is_due = penalty_gap + losses.gap <= allowed_gap or n_steps % STEPS_PER_REFRESH == 0
        if is_due or predicted is not None:
            losses.values[:] = problem.values_at(w)  # running sums drift
            losses.renew()
            combined = problem.combine(losses.duals)
        curvatures = losses.curvatures
        is_too_smooth = losses.is_smoothed and losses.gap > allowed_gap / 2
        if is_too_smooth and schedule.is_due(min(decrement, penalty_gap), losses.distance()):
            curvatures = curvatures.copy()  # most rows that stiffening throws out will return
            losses.smooth(schedule.stiffness, losses.duals)
            combined += problem.combine(losses.dual_changes)

        downhill, is_stiff = combined - w, losses.stiffness * problem.trace > STIFF_TRACE
        accuracy = (
            StepAccuracy(schedule.forcing) if is_too_smooth else StepAccuracy(enough=allowed_gap)
        )
        if is_stiff and not is_too_smooth and decrement < allowed_gap:
            accuracy = StepAccuracy(REFINED, allowed_gap)  # only the duals are left to correct
        direction = system.solve(curvatures, losses.stiffness, downhill, accuracy, is_stiff)
        slope, changes = -dot(downhill, direction), problem.values_at(direction)
        # A long column magnifies the rounding of the duals, which the predicted ones cancel.
        predicted = losses.predicted_duals(curvatures, changes) if is_stiff else None
        # Once only the gradient keeps the gap open, a longer step would raise that again.
        longest = np.inf if is_too_smooth or -slope > allowed_gap else 1
        step = losses.best_step(changes, slope, dot(direction, direction), longest)
        w, decrement = w + step * direction, remaining_error(slope, step)
        schedule.note_step(step)
        losses.move(changes, step)
        combined += problem.combine(losses.dual_changes)
