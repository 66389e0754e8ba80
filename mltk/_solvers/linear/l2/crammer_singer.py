"""The Crammer-Singer problem, which fits all classes at once.

Minimise |W|^2 / 2 + sum of costs[i] * max over k of (score[i, k]), where
score[i, k] = x_i'(W[k] - W[label]) + (1 unless k is the label). The solvers see the rows of W one
after another as w, and the dual variables are the `shares` of `class_sweeps`. Coordinate descent
goes first, and if it crawls, Newton's method takes over, as it does for the hinge.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Indices
from ..design import Design, dot
from ..problem import PrimalDual, beyond_rounding
from .class_sweeps import ClassSweeps, project_rows
from .joint_system import JointSystem, centred, class_sums, class_values
from .multipliers import MOST_STIFFNESS, Schedule, easy_stiffness
from .newton import newton_steps
from .single import PASSES_PER_ROUND, PROGRESS, VISITS_PER_CALL, is_crawling

MOST_PROBES = 50


@dataclass(frozen=True)
class JointProblem:
    """The rows, the position of each one's class, and their costs. It mirrors `LinearProblem`."""

    design: Design
    labels: Indices
    costs: Floats
    trace: float
    one_hot: Floats

    def values_at(self, w: Floats) -> Floats:
        """Each class's decision value less that of the row's label."""
        values = class_values(self.design, w)
        return values - np.take_along_axis(values, self.labels[:, None], axis=1)

    def combine(self, shares: Floats) -> Floats:
        """The w that these dual variables stand for."""
        return class_sums(self.design, -self.costs[:, None] * shares)

    def losses_at(self, w: Floats, stiffness: float, multipliers: Floats) -> "JointLosses":
        """The smoothed losses at these weights."""
        return JointLosses(self, self.values_at(w), stiffness, multipliers)

    def measure_losses(self, values: Floats, shares: Floats) -> tuple[float, float]:
        """The loss, and its share of the duality gap."""
        scores = values + (1 - self.one_hot)
        highest = scores.max(axis=1)
        shortfalls = np.einsum("ik,ik->i", shares + self.one_hot, highest[:, None] - scores)
        return dot(self.costs, highest), dot(self.costs, shortfalls)

    def certify(self, w: Floats, duals: Floats) -> PrimalDual:
        """The objective and the duality gap, from scratch."""
        loss, loss_gap = self.measure_losses(self.values_at(w), duals)
        residuals = (w - self.combine(duals)).reshape(-1, self.design.n_columns)
        pairs = zip(residuals, self.costs * duals.T, strict=True)
        excess = np.concatenate([beyond_rounding(self.design, self.trace, *each) for each in pairs])
        return PrimalDual(w, duals, dot(w, w) / 2 + loss, dot(excess, excess) / 2 + loss_gap, True)


class JointLosses:
    """The augmented Lagrangian's losses, whose derivative is a projection. It mirrors `Losses`."""

    is_smoothed = True

    def __init__(
        self, problem: JointProblem, values: Floats, stiffness: float, multipliers: Floats
    ) -> None:
        self.problem, self.values, self.duals = problem, values, multipliers
        self.costs, self.margins = problem.costs[:, None], 1 - problem.one_hot
        self.smooth(stiffness, multipliers)

    def smooth(self, stiffness: float, multipliers: Floats) -> None:
        """Set the stiffness, and the shares that the loss is centred on."""
        self.stiffness, self.multipliers = stiffness, multipliers
        self.renew()

    def renew(self) -> None:
        """Follow a change of the values, the multipliers or the stiffness."""
        shares = self._shares_at(self.values)
        self.duals, self.dual_changes = shares, shares - self.duals
        self.curvatures = self.costs * (shares + self.problem.one_hot > 0)
        self.total, self.gap = self.problem.measure_losses(self.values, shares)

    def move(self, changes: Floats, step: float) -> None:
        """Add `step * changes` to the values."""
        self.values += step * changes
        self.renew()

    def distance(self) -> float:
        """The proximal term, which holds the shares near the multipliers."""
        return float((self.costs * (self.duals - self.multipliers) ** 2).sum() / 2 / self.stiffness)

    def predicted_duals(self, curvatures: Floats, changes: Floats) -> Floats:
        """The shares that a Newton step with these curvatures expects from these changes."""
        held = curvatures > 0
        mean = (held * changes).sum(axis=1, keepdims=True) / held.sum(axis=1, keepdims=True).clip(1)
        moved = self.duals + self.stiffness * (changes - mean)
        return project_rows(np.where(held, moved, -1 - self.problem.one_hot), self.problem.labels)

    def best_step(self, changes: Floats, slope: float, curvature: float, longest: float) -> float:
        """Where this loss plus a quadratic is least along a line, by the secant method."""
        low, high, step = (0.0, slope), (np.inf, 0.0), 1.0
        weighted = (self.costs * changes).ravel()
        for _ in range(MOST_PROBES if slope < 0 else 0):
            moved = self._shares_at(self.values + step * changes) - self.duals
            derivative = slope + step * curvature + dot(moved.ravel(), weighted)
            is_flat = 0.1 * slope <= derivative <= (-0.1 if step == 1 else 0) * slope
            if is_flat or (derivative < 0 and step >= longest):
                return step
            low, high = ((step, derivative), high) if derivative < 0 else (low, (step, derivative))
            share = np.clip(low[1] / (low[1] - high[1]), 0.1, 0.8 if low[0] else 0.5)
            step = 2 * step if high[0] == np.inf else low[0] + share * (high[0] - low[0])
        return low[0]

    def _shares_at(self, values: Floats) -> Floats:
        points = self.multipliers + self.stiffness * (values + self.margins)
        return project_rows(points, self.problem.labels)


def joint_steps(
    problem: JointProblem, w: Floats, shares: Floats | None, tol: float
) -> Iterator[PrimalDual]:
    """The start, and the iterate after each round of sweeps or Newton step."""
    zeros = np.zeros_like(problem.one_hot)
    shares = zeros if shares is None else project_rows(shares, problem.labels)
    best = problem.certify(w, shares)
    yield best
    # Shares whose dual objective is below that of zero are no help.
    shares = (shares if best.objective > best.gap else zeros).copy()
    for iterate in _descent_rounds(problem, shares, tol):
        yield iterate
        best = min(best, iterate, key=lambda each: each.objective)
    schedule = Schedule(min(easy_stiffness(problem.design, problem.costs), 1), MOST_STIFFNESS)
    w = centred(best.w, problem.design.n_columns)
    yield from newton_steps(problem, JointSystem(problem.design), schedule, w, shares, tol)


def _descent_rounds(problem: JointProblem, shares: Floats, tol: float) -> Iterator[PrimalDual]:
    """Improve `shares` in place, until that crawls."""
    W = problem.combine(shares).reshape(-1, problem.design.n_columns)
    sweeps, objective = ClassSweeps(problem, shares, W), 0.0
    gaps: list[float] = []
    while not is_crawling(gaps, tol):
        sweeps.unshrink()
        budget = sweeps.n_products + PASSES_PER_ROUND * shares.size
        goal = max(PROGRESS * sweeps.sweep(), tol * objective / 2)
        while sweeps.sweep() > goal and sweeps.n_products < budget:
            budget -= VISITS_PER_CALL
        iterate = problem.certify(W.flatten(), shares.copy())
        objective = iterate.objective - iterate.gap
        gaps.append(iterate.relative_gap)
        yield iterate
