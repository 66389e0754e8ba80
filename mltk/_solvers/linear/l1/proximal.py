"""Proximal Newton steps for the L1 penalty, on a working set of features.

Each step minimises a quadratic model of the loss plus the true penalty, so zeros are exact. The
model is read from the Gram matrix where that is cheap, and else from a transposed copy of X.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ...arrays import Floats, Indices
from ..design import ColumnGram, Design, dot
from ..losses import Losses
from ..problem import LinearProblem, PrimalDual
from ..systems import cost_by_columns, cost_of_pass, submatrix
from .interior_point import cost_of_step, interior_steps
from .quadratic_model import QuadraticModel

LEAST_NEWCOMERS = 1000
# The interior-point method takes over after the work of this many of its steps, or at this step.
INTERIOR_STEPS, MOST_STEPS = 15, 80
# Factors that are too large for routine use, up to this order, are a last resort at a later step.
LARGEST_ORDER, LATE_STEP = 5000, 300
ROUNDING = 1e-15
LEAST_DAMPING, FIRST_DAMPING = 1e-16, 1e-5


def l1_steps(
    problem: LinearProblem, w: Floats, tol: float, shared: ColumnGram | None, columns: Design | None
) -> Iterator[PrimalDual]:
    """The start, and the iterate after each step. Without `columns`, the Gram matrix is used."""
    design, losses, control = problem.design, problem.losses_at(w), StepControl(problem, tol)
    gram = None if columns else ColumnGram(design, shared)
    budget = INTERIOR_STEPS * cost_of_step(design)
    can_factorise = min(design.n_rows, design.n_columns) <= LARGEST_ORDER
    handover = MOST_STEPS if budget < np.inf else LATE_STEP if can_factorise else np.inf
    overhead = 10 * cost_of_pass(design) + (cost_by_columns(design) if gram else 0)
    for n_steps in count():
        combined = design.combine(losses.duals)
        iterate = problem.measure(w, losses.duals.copy(), losses.values, combined)
        yield iterate

        if budget < 0 or n_steps == handover:
            yield from interior_steps(problem, iterate.objective)
            budget = handover = np.inf
        if iterate.relative_gap <= tol:  # the certificate failed, so the running values drifted
            losses.values[:] = design.multiply(w)
            losses.renew()
            combined = design.combine(losses.duals)
        chosen, violation = working_set(w, combined)
        model = control.model(-combined, w, chosen, violation)
        direction = np.zeros_like(w)
        if gram:
            upper = losses.stiffness * submatrix(gram.update(losses.curvatures), chosen)
            direction[chosen] = model.solve_by_matrix(upper, design) - model.w
        elif columns and len(chosen):
            curvatures = losses.stiffness * losses.curvatures
            direction[chosen] = model.solve_by_columns(columns.take(chosen), curvatures) - model.w
        step = control.take_step(losses, design.multiply(direction), model, direction[chosen])
        w, budget = w + step * direction, budget - model.work - overhead


class StepControl:
    """Learns from each step how far to trust the next model, and how closely to solve it.

    A model ignores the rows that are about to cross their margin. Damping, as a share of the
    curvature that all rows would give, rises when that spoils a step and falls when it does not.
    """

    # After a step that gains more than ROUGH of the objective, a model will soon be outdated.
    # After one that gains less than FINAL, a model is nearly exact.
    ROUGH, FINAL = 1e-4, 1e-5

    def __init__(self, problem: LinearProblem, tol: float) -> None:
        self.tol, self.full_curvatures = tol, problem.design.column_norms(2 * problem.costs)
        self.damping, self.step, self.error = FIRST_DAMPING, 1.0, np.inf

    def model(
        self, gradient: Floats, w: Floats, chosen: Indices, violation: float
    ) -> QuadraticModel:
        """The model over the chosen weights."""
        damping = self.damping * self.full_curvatures[chosen]
        goal = max((0.2 if self.error > self.FINAL else 0.02) * violation, self.tol)
        most_passes = 6 if self.step == 1 and self.error > self.ROUGH else 500
        return QuadraticModel(gradient[chosen], w[chosen], damping, goal, most_passes)

    def take_step(
        self, losses: Losses, changes: Floats, model: QuadraticModel, direction: Floats
    ) -> float:
        """Move the losses by the whole step if that lowers the objective, else by the best part."""
        loss, penalty = losses.total, abs(model.w).sum()
        penalty_change = (abs(model.w + direction) - abs(model.w)).sum()
        losses.move(changes, 1)
        gain = (loss - losses.total - penalty_change) / (loss + penalty)
        if gain >= -ROUNDING:
            self.damping, self.step, self.error = max(self.damping / 10, LEAST_DAMPING), 1.0, gain
            return self.step
        losses.move(changes, -1)
        slope = dot(model.gradient, direction) + penalty_change  # the penalty lies below its chord
        self.step = losses.best_step(changes, slope, 0, longest=1)
        losses.move(changes, self.step)
        # This many times the damping would have shortened the step as much, all by itself.
        needed = np.divide(-slope, self.step * dot(direction, model.damping * direction))
        growth = max(4, needed / 100) if np.isfinite(needed) else 4
        self.damping, self.error = min(growth * self.damping, 1), np.inf
        return self.step


def working_set(w: Floats, combined: Floats) -> tuple[Indices, float]:
    """The non-zero weights and the worst of the zero ones, and the largest violation of all."""
    support = np.flatnonzero(w != 0)
    excess = abs(combined)
    excess[support] = 0
    newcomers, room = np.flatnonzero(excess > 1), max(LEAST_NEWCOMERS, len(support))
    if len(newcomers) > room:
        newcomers = newcomers[np.argpartition(excess[newcomers], -room)[-room:]]
    violation = abs(combined[support] - np.sign(w[support])).max(initial=excess.max() - 1)
    return np.sort(np.concatenate([support, newcomers]), kind="stable"), float(violation)
