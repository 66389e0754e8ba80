"""Proximal Newton steps for the L1 penalty, on a working set of features.

Each step minimises a quadratic model of the loss plus the true penalty, so zeros are exact.
Coordinate descent does that on the columns of X, which takes a transposed copy. Where the Gram
matrix is cheap, or the columns are so correlated that sweeps crawl, it works on that matrix and
alternates with exact solutions for the non-zero weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Indices
from ..parallel.pool import Worker
from .cholesky import Cholesky
from .design import Design, dot
from .lasso_sweeps import sweep_columns, sweep_matrix
from .losses import Losses
from .multipliers import Schedule, typical_row
from .problem import Iterate, Problem
from .products import row_products, symmetric_zeros
from .systems import ColumnGram, cost_by_rows, cost_of_pass, mirrored

FORCING = 0.2  # the share of the violation that a step's model leaves
MATRIX_FORCING = 0.05  # and the share of that which is left when sweeps do not read X
LEAST_NEWCOMERS = 500
LEAST_SWEEPS, MOST_SWEEPS = 5, 500
MATRIX_ROUNDS, SWEEPS_PER_ROUND = 10, 5
# The model ignores rows that are about to cross their margin. Damping, as a share of the
# curvature that all rows would give, rises when that spoils a step and falls when it does not.
LEAST_DAMPING, FIRST_DAMPING = 1e-16, 1e-5
ROUNDING = 1e-15
EASY_PULL = 1.0


def lasso_steps(
    problem: Problem, w: Floats, tol: float, shared: ColumnGram | None, columns: Design | None
) -> Iterator[Iterate]:
    """The start, and the iterate after each step. Without `columns`, the Gram matrix is used."""
    design = problem.design
    cost, norm = typical_row(design, problem.costs)
    entry = (norm * design.n_rows / design.n_stored) ** 0.5
    schedule = Schedule(EASY_PULL / max(cost * entry, 1e-300), 2)
    losses = problem.losses_at(w, schedule.stiffness)
    gram = None if columns else ColumnGram(design, shared)
    full_curvatures, damping = design.column_norms(problem.costs), FIRST_DAMPING
    while True:
        combined = design.combine(losses.duals)
        iterate = problem.measure(w, losses.duals.copy(), losses.values, combined)
        yield iterate

        if iterate.relative_gap <= tol:  # and yet not certified: the running values have drifted
            losses.values[:] = design.multiply(w)
            losses.renew()
            combined = design.combine(losses.duals)
        chosen, violation = working_set(w, combined)
        if losses.is_smoothed and schedule.is_due(violation, 1):
            losses.smooth(schedule.stiffness, None)
            combined = design.combine(losses.duals)
            # Until the weights have adapted, many features seem worth having that are not.
            chosen = chosen if not w.any() else np.flatnonzero(w != 0)
        goal = max(FORCING * violation, tol / 4)
        model = QuadraticModel(
            -combined[chosen], w[chosen], damping * losses.stiffness * full_curvatures[chosen], goal
        )
        direction = np.zeros_like(w)
        if gram:
            upper = losses.stiffness * gram.update(losses.curvatures)[np.ix_(chosen, chosen)]
            direction[chosen] = model.solve_by_matrix(upper, design.worker) - model.w
        elif columns and len(chosen):
            target = model.solve_by_columns(
                columns.take(chosen), losses.stiffness * losses.curvatures
            )
            direction[chosen] = target - model.w
        step = take_step(losses, design.multiply(direction), model, direction[chosen])
        w = w + step * direction
        damping = max(damping / 10, LEAST_DAMPING) if step == 1 else min(damping * 4, 1)


def transposed(design: Design) -> Design:
    """A copy whose rows are the design's columns, the constant one included.

    Its own constant is zero, so its vectors have one unused entry at the end.
    """
    X, constant = design.X, np.full((1, design.n_rows), design.bias)
    if design.is_dense:
        return Design(
            np.concatenate([X.T, constant], out=np.empty((design.n_columns, len(X)))),
            0,
            design.worker,
        )
    columns = X.tocsc().T
    return Design(sp.vstack([columns, type(columns)(constant)], format="csr"), 0, design.worker)


def working_set(w: Floats, combined: Floats) -> tuple[Indices, float]:
    """The non-zero weights and the worst of the zero ones, and the largest violation of all."""
    support = np.flatnonzero(w != 0)
    excess = abs(combined)
    excess[support] = 0
    newcomers, room = np.flatnonzero(excess > 1), max(LEAST_NEWCOMERS, len(support))
    if len(newcomers) > room:
        newcomers = newcomers[np.argpartition(excess[newcomers], -room)[-room:]]
    violation = abs(combined[support] - np.sign(w[support])).max(initial=excess.max() - 1)
    return np.sort(np.concatenate([support, newcomers])), float(violation)


@dataclass(frozen=True)
class QuadraticModel:
    """gradient'(x - w) + (x - w)'(H + diag(damping))(x - w) / 2 + |x|_1, to be solved to `goal`."""

    gradient: Floats
    w: Floats
    damping: Floats
    goal: float

    def solve_by_columns(self, columns: Design, curvatures: Floats) -> Floats:
        """The minimiser when H = columns diag(curvatures) columns'."""
        x, curvatures = self.w.copy(), np.append(curvatures, 0)
        affordable_sweeps = 2 * cost_by_rows(columns) / cost_of_pass(columns)
        n_sweeps = int(np.clip(affordable_sweeps, LEAST_SWEEPS, MOST_SWEEPS))
        arguments = curvatures, self.damping, self.gradient, self.w, x, self.goal, n_sweeps
        if sweep_columns(columns, *arguments) <= self.goal or affordable_sweeps == np.inf:
            return x
        return self.solve_by_matrix(row_products(columns, curvatures), columns.worker)

    def solve_by_matrix(self, upper: Floats, worker: Worker) -> Floats:
        """The minimiser, given the upper triangle of H."""
        hessian = mirrored(upper)
        hessian.flat[:: len(hessian) + 1] += self.damping
        x, slopes, goal = self.w.copy(), self.gradient.copy(), MATRIX_FORCING * self.goal
        for _ in range(MATRIX_ROUNDS):
            if sweep_matrix(hessian, slopes, x, goal, SWEEPS_PER_ROUND, worker) <= goal:
                break
            if x.any():
                solve_support(hessian, slopes, x, worker)
        return x


def solve_support(hessian: Floats, slopes: Floats, x: Floats, worker: Worker) -> None:
    """Minimise over the non-zero weights, in place. One that reaches zero stays there."""
    support = np.flatnonzero(x)
    block = symmetric_zeros(len(support))
    block[:, : len(support)] = hessian[np.ix_(support, support)]
    factor = Cholesky(block, 1, np.finfo(float).tiny, worker)
    moved = x[support]
    downhill = -(slopes[support] + np.sign(moved))
    for _ in support:
        direction = factor.solve(downhill)
        room = np.where(moved * direction < 0, -moved / direction, np.inf)
        first = int(room.argmin())
        if not room[first] < 1:
            moved += direction
            break
        moved += room[first] * direction
        moved[first] = 0
        downhill *= 1 - room[first]
        factor.leave_out(first)
    changes = np.zeros_like(x)
    changes[support] = moved - x[support]
    new_slopes = slopes + np.einsum("ij,j->i", hessian, changes)
    # Rounding can spoil the solution of a nearly singular block.
    if dot(slopes + new_slopes, changes) / 2 + (abs(moved) - abs(x[support])).sum() < 0:
        x[support], slopes[:] = moved, new_slopes


def take_step(losses: Losses, changes: Floats, model: QuadraticModel, direction: Floats) -> float:
    """Move the losses by the whole step if that lowers the objective, else by the best part."""
    start, penalty_change = losses.smoothed_total(), (abs(model.w + direction) - abs(model.w)).sum()
    losses.move(changes, 1)
    if losses.smoothed_total() + penalty_change <= start + ROUNDING * (start + abs(model.w).sum()):
        return 1.0
    losses.move(changes, -1)
    slope = dot(model.gradient, direction) + penalty_change  # the penalty lies below its chord
    step = losses.best_step(changes, slope, 0, longest=1) if slope < 0 else 0.0
    losses.move(changes, step)
    return step
