"""The Crammer-Singer problem, which fits all classes at once.

Minimise |W|^2 / 2 + sum of costs[i] * max over k of (score[i, k]), where
score[i, k] = x_i'(W[k] - W[label]) + (1 unless k is the label). The dual variables are the `shares`
of `class_sweeps`. Coordinate descent goes first, and if it crawls, the method of multipliers with
Newton steps takes over, as it does for the hinge.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from .class_sweeps import ClassSweeps, project_rows
from .design import Design, dot
from .dual_descent import PASSES_PER_ROUND, PROGRESS, VISITS_PER_CALL, is_crawling
from .joint_systems import combine, joint_direction, multiply
from .multipliers import MOST_STIFFNESS, Schedule, easy_stiffness, remaining_error
from .problem import Iterate
from .systems import Accuracy

MOST_PROBES = 50


def inner(A: Floats, B: Floats) -> float:
    """The sum of the products of the entries."""
    return dot(A.ravel(), B.ravel())


@dataclass(frozen=True)
class JointProblem:
    """The rows, the position of each one's class, and their costs."""

    design: Design
    labels: Indices
    costs: Floats
    one_hot: Floats

    def scores(self, W: Floats, margin: float = 1) -> Floats:
        """How far each class is from losing to the label by the margin."""
        values = multiply(self.design, W)
        own = np.take_along_axis(values, self.labels[:, None], axis=1)
        return values - own + margin * (1 - self.one_hot)

    def weights_of(self, shares: Floats) -> Floats:
        """The W that these dual variables stand for."""
        return combine(self.design, -self.costs[:, None] * shares)

    def certify(self, w: Floats, duals: Floats) -> Iterate:
        """The objective and the duality gap, from scratch."""
        return self.measure(w, duals, self.scores(w), w - self.weights_of(duals))

    def measure(self, W: Floats, shares: Floats, scores: Floats, gradient: Floats) -> Iterate:
        """The same, given the scores and W minus the shares' W."""
        highest = scores.max(axis=1)
        shortfalls = np.einsum("ik,ik->i", shares + self.one_hot, highest[:, None] - scores)
        loss_gap = dot(self.costs, shortfalls)
        objective = inner(W, W) / 2 + dot(self.costs, highest)
        return Iterate(W, shares, objective, inner(gradient, gradient) / 2 + loss_gap, True)


def joint_steps(
    problem: JointProblem, W: Floats, shares: Floats | None, tol: float
) -> Iterator[Iterate]:
    """The start, and the iterate after each round of sweeps or Newton step."""
    zeros = np.zeros_like(problem.one_hot)
    shares = zeros if shares is None else project_rows(shares, problem.labels)
    start = problem.certify(W, shares)
    yield start
    # Shares whose dual objective is below that of zero are no help.
    shares = (shares if start.objective > start.gap else zeros).copy()
    for iterate in descent_rounds(problem, shares, tol):
        yield iterate
        start = min(start, iterate, key=lambda each: each.objective)
    yield from multiplier_steps(problem, start.w, shares, tol)


def descent_rounds(problem: JointProblem, shares: Floats, tol: float) -> Iterator[Iterate]:
    """Improve `shares` in place, until that crawls."""
    W = problem.weights_of(shares)
    sweeps, objective = ClassSweeps(problem, shares, W), 0.0
    gaps: list[float] = []
    while not is_crawling(gaps, tol):
        sweeps.unshrink()
        budget = sweeps.n_products + PASSES_PER_ROUND * shares.size
        goal = max(PROGRESS * sweeps.sweep(), tol * objective / 2)
        while sweeps.sweep() > goal and sweeps.n_products < budget:
            budget -= VISITS_PER_CALL
        iterate = problem.certify(W.copy(), shares.copy())
        objective = iterate.objective - iterate.gap
        gaps.append(iterate.relative_gap)
        yield iterate


def multiplier_steps(
    problem: JointProblem, W: Floats, multipliers: Floats, tol: float
) -> Iterator[Iterate]:
    """Newton steps on the augmented Lagrangian."""
    schedule = Schedule(min(easy_stiffness(problem.design, problem.costs), 1), MOST_STIFFNESS)
    loss, scores = SmoothedLoss(problem, multipliers, schedule.stiffness), problem.scores(W)
    shares = loss.shares(scores)
    gradient, held = W - problem.weights_of(shares), shares + problem.one_hot > 0
    while True:
        weights, accuracy = loss.stiffness * problem.costs, Accuracy(schedule.forcing)
        direction = joint_direction(problem.design, weights, held, -gradient, accuracy)
        changes, slope = problem.scores(direction, margin=0), inner(gradient, direction)
        step = loss.best_step(scores, shares, changes, slope, inner(direction, direction))
        W = W + step * direction
        schedule.note_step(step)
        scores = problem.scores(W)
        shares = loss.shares(scores)
        gradient, held = W - problem.weights_of(shares), shares + problem.one_hot > 0
        iterate = problem.measure(W, shares, scores, gradient)
        yield iterate

        penalty_gap = inner(gradient, gradient) / 2
        error = min(remaining_error(slope, step), penalty_gap)
        is_too_smooth = iterate.gap - penalty_gap > tol * iterate.objective / 2
        if is_too_smooth and schedule.is_due(error, loss.distance(shares)):
            loss = SmoothedLoss(problem, shares, schedule.stiffness)
            shares = loss.shares(scores)
            gradient = W - problem.weights_of(shares)


@dataclass(frozen=True)
class SmoothedLoss:
    """The loss of the augmented Lagrangian, whose derivative is a projection."""

    problem: JointProblem
    multipliers: Floats
    stiffness: float

    def shares(self, scores: Floats) -> Floats:
        """The derivative, per unit of cost."""
        return project_rows(self.multipliers + self.stiffness * scores, self.problem.labels)

    def distance(self, shares: Floats) -> float:
        """The proximal term, which holds the shares near the multipliers."""
        moved = shares - self.multipliers
        return inner(self.problem.costs[:, None] * moved, moved) / (2 * self.stiffness)

    def best_step(
        self, scores: Floats, shares: Floats, changes: Floats, slope: float, curvature: float
    ) -> float:
        """Where this loss plus a quadratic is least along a line, by the secant method."""
        low, high, step = (0.0, slope), (np.inf, 0.0), 1.0
        weighted = self.problem.costs[:, None] * changes
        for _ in range(MOST_PROBES if slope < 0 else 0):
            rise = inner(self.shares(scores + step * changes) - shares, weighted)
            derivative = slope + step * curvature + rise
            if 0.1 * slope <= derivative <= (-0.1 if step == 1 else 0) * slope:
                return step
            low, high = ((step, derivative), high) if derivative < 0 else (low, (step, derivative))
            share = np.clip(low[1] / (low[1] - high[1]), 0.1, 0.8 if low[0] else 0.5)
            step = 2 * step if high[0] == np.inf else low[0] + share * (high[0] - low[0])
        return low[0]
