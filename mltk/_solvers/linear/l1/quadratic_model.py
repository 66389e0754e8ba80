"""The quadratic model that a step on the L1 penalty minimises.

Coordinate sweeps find which weights are zero. Between them the other weights move together, by
conjugate gradients or by a factorisation, since sweeps crawl where columns are correlated.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...linalg import DenseCholesky
from ...parallel import Worker
from ..design import Design, dot, row_products
from ..systems import (
    DIAGONAL_POWER,
    cost_by_rows,
    cost_of_factor,
    cost_of_pass,
    mirrored,
    submatrix,
)
from .sweeps import sweep_columns, sweep_matrix

SWEEPS_ON_COLUMNS, MOST_CG_STEPS = 3, 50
SWEEPS_ON_MATRIX, MATRIX_ROUNDS = 5, 10
MATRIX_FORCING = 0.05  # the share of the goal that is left when sweeps do not read X


@dataclass
class QuadraticModel:
    """gradient'(x - w) + (x - w)'(H + diag(damping))(x - w) / 2 + |x|_1.

    It counts as solved when no optimality condition is violated by more than `goal`. Work on
    the columns of X also ends after about `most_passes` over them.
    """

    gradient: Floats
    w: Floats
    damping: Floats
    goal: float
    most_passes: int
    work: float = 0  # the cost of solving it, so far

    def solve_by_columns(self, columns: Design, curvatures: Floats) -> Floats:
        """The minimiser when H = columns diag(curvatures) columns'."""
        x, curvatures = self.w.copy(), np.append(curvatures, 0)
        pull = np.zeros_like(curvatures)  # curvatures * columns'(x - w)
        diagonal = columns.weighted_row_norms(curvatures) + self.damping
        n_passes, affordable_passes = 0, 2 * cost_by_rows(columns) / cost_of_pass(columns)
        while n_passes < affordable_passes:
            sweep_columns(self, columns, curvatures, diagonal, pull, x, SWEEPS_ON_COLUMNS)
            n_steps = self._descend(columns, curvatures, diagonal, pull, x)
            n_passes += SWEEPS_ON_COLUMNS + n_steps + 1
            self.work = n_passes * cost_of_pass(columns)
            if n_passes >= self.most_passes or self._violation(columns, pull, x) <= self.goal:
                return x
        return self.solve_by_matrix(row_products(columns, curvatures), columns)

    def _violation(self, columns: Design, pull: Floats, x: Floats) -> float:
        slopes = self.gradient + columns.multiply(pull) + self.damping * (x - self.w)
        return float(np.where(x != 0, abs(slopes + np.sign(x)), abs(slopes) - 1).max())

    def _descend(
        self, columns: Design, curvatures: Floats, diagonal: Floats, pull: Floats, x: Floats
    ) -> int:
        """Conjugate gradients on the non-zero weights, in place. Returns the number of steps.

        They take the signs for fixed, and end before those that change cost all that was gained.
        """
        support = np.flatnonzero(x != 0)
        columns, damping = columns.take(support), self.damping[support]
        preconditioner = diagonal[support] ** DIAGONAL_POWER
        moved, signs, n_steps, is_last = x[support], np.sign(x[support]), 0, False
        residual = damping * (self.w[support] - moved) - signs
        residual -= self.gradient[support] + columns.multiply(pull)
        direction, size, gain = np.zeros_like(moved), np.inf, 0.0
        while not is_last and abs(residual).max(initial=0) > 0.8 * self.goal:
            scaled = residual / preconditioner
            size, last_size = dot(residual, scaled), size
            direction = scaled + size / last_size * direction
            change = curvatures * columns.combine(direction)
            product = columns.multiply(change) + damping * direction
            curvature = dot(direction, product)
            if not (curvature > 0 and size > 0):
                break
            step, n_steps = size / curvature, n_steps + 1
            gain += step * size / 2
            crossing = -2 * np.minimum(signs * (moved + step * direction), 0)
            is_last = n_steps == min(MOST_CG_STEPS, self.most_passes) or crossing.sum() > gain
            if is_last:
                step = best_step(moved, direction, -size - dot(signs, direction), curvature)
            moved += step * direction
            pull += step * change
            residual -= step * product
        x[support] = moved
        return n_steps

    def solve_by_matrix(self, upper: Floats, design: Design) -> Floats:
        """The minimiser, given the upper triangle of H."""
        hessian = mirrored(upper)
        hessian.flat[:: len(hessian) + 1] += self.damping
        x, slopes, goal = self.w.copy(), self.gradient.copy(), MATRIX_FORCING * self.goal
        for _ in range(MATRIX_ROUNDS):
            if sweep_matrix(hessian, slopes, x, goal, SWEEPS_ON_MATRIX, design.worker) <= goal:
                break
            if x.any():
                solve_support(hessian, slopes, x, design.worker)
                self.work += cost_of_factor(len(x), design)
        return x


def best_step(x: Floats, direction: Floats, slope: float, curvature: float) -> float:
    """The t >= 0 that minimises slope * t + curvature * t^2 / 2 + |x + t * direction|_1."""
    slope += dot(np.sign(np.where(x != 0, x, direction)), direction)
    kinks = -x / direction
    crossed = np.flatnonzero((kinks > 0) & (kinks < -slope / curvature))
    crossed = crossed[kinks[crossed].argsort()]
    slopes = slope + np.append(0, 2 * abs(direction[crossed]).cumsum())
    return float(np.minimum(-slopes / curvature, np.append(kinks[crossed], np.inf)).max(initial=0))


def solve_support(hessian: Floats, slopes: Floats, x: Floats, worker: Worker) -> None:
    """Minimise over the non-zero weights, in place. One that reaches zero stays there."""
    support = np.flatnonzero(x)
    factor = DenseCholesky(submatrix(hessian, support), 1, np.finfo(float).tiny, worker)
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
