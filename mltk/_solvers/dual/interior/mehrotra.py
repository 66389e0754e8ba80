"""Mehrotra's predictor-corrector method (SIAM J. Optim. 2, 1992) for part of the dual problem.

It keeps each variable strictly inside its box. Each bound has a slack and a multiplier, and Newton
steps drive their products to zero together. That takes 10 to 30 factorisations whatever the bounds
and the conditioning are. The crossover then puts variables exactly on their bounds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from .hessians import Hessian
from .newton_system import NewtonSystem
from .subproblem import Subproblem

MAX_ITERATIONS = 100
PATIENCE = 8  # iterations in which to halve the mean product; only rounding should prevent that
# The multipliers start at so many times the mean slope. Too small a guess costs the most.
FIRST_MULTIPLIERS = 10
TO_BOUNDARY = 0.995  # the share of the way to the nearest bound that a step may go
MAX_CORRECTORS = 2
CROSSOVER_RANGE = 1e3  # it is tried from this factor above the goal to this factor below

# A variable has settled when it is near a bound, beside the mean variable, and a step changes its
# slope by only a small share.
SETTLED_SLACK = 0.01
SETTLED_DRIFT = 0.3

SIGNS = np.array([[1.0], [-1.0]])  # how a step changes the slacks of the lower and upper bounds


class Direction(NamedTuple):
    """A change of the slacks, the multipliers and the thresholds."""

    slacks: Floats
    multipliers: Floats
    thresholds: Floats


def solve_by_interior_point(
    problem: Subproblem, hessian: Hessian, goal_at: Callable[[Floats], float]
) -> tuple[Floats, int]:
    """A feasible point that is no worse than the start, and the iterations taken.

    It has the violation that `goal_at(thresholds)` asks for, or else the best objective seen.
    """
    iterate = Iterate(problem, hessian)
    best, best_gain, n_iterations = problem.start, 0.0, 0
    products = [iterate.mean_product()]
    is_last = False
    while not is_last and iterate.step():
        n_iterations += 1
        products.append(min(products[-1], iterate.mean_product()))
        goal, distance = goal_at(iterate.thresholds), iterate.distance_from_crossover()
        is_last = (
            n_iterations == MAX_ITERATIONS
            or distance < goal / CROSSOVER_RANGE
            or (n_iterations >= PATIENCE and products[-1] > products[-1 - PATIENCE] / 2)
        )
        if distance <= goal * CROSSOVER_RANGE or is_last:
            beta = iterate.crossover()
            gradient = problem.gradient_at(beta, hessian)
            gain = float(((beta - problem.start) * (gradient + problem.gradient)).sum()) / 2
            if gain > 0 and problem.violation(beta, gradient) <= goal:
                return beta, n_iterations
            if gain > best_gain:
                best, best_gain = beta, gain
    return best, n_iterations


class Iterate:
    """Row 0 of `slacks` and `multipliers` is for the lower bounds, and row 1 for the upper ones."""

    def __init__(self, problem: Subproblem, hessian: Hessian) -> None:
        """Start as near to the boxes' centres as the sums allow.

        The gradient there is as large as the bounds, so the multipliers are guessed from the
        gradient at the problem's start. The steps remove the difference.
        """
        self.problem, self.hessian = problem, hessian
        self.system = NewtonSystem(problem, hessian)
        widths = problem.upper - problem.lower
        shares = problem.group_sums(problem.start - problem.lower) / problem.group_sums(widths)
        shares = shares.clip(1e-3, 1 - 1e-3)[problem.groups]
        self.slacks = np.array([shares * widths, (1 - shares) * widths])
        self.thresholds = problem.group_sums(problem.gradient) / np.bincount(problem.groups)
        slope = problem.gradient - self.thresholds[problem.groups]
        product = FIRST_MULTIPLIERS * abs(slope).mean() * widths.mean() / 2
        self.multipliers = np.maximum(-SIGNS * slope, 0) + product / self.slacks
        self.is_settled = np.zeros(len(widths), dtype=bool)
        self._measure()

    def step(self) -> bool:
        """Take one step. Return false if the matrix is indefinite, or rounding allows no step."""
        if not self.system.factorise((self.multipliers / self.slacks).sum(axis=0), self.is_settled):
            return False
        direction = self._corrected_direction()
        length = TO_BOUNDARY * self._room(direction)
        if not length > 0:
            return False
        length, old_slope = min(1, length), self.slope
        falls_first = direction.slacks / self.slacks < direction.multipliers / self.multipliers
        self.slacks += length * direction.slacks
        self.multipliers += length * direction.multipliers
        self.thresholds += length * direction.thresholds
        self._measure()
        if self.hessian.is_costly:
            residual = self.slope + self.multipliers[0] - self.multipliers[1]
            drift = np.maximum(abs(self.slope - old_slope) / length, abs(residual))
            is_near = falls_first & (self.slacks < SETTLED_SLACK * abs(self.beta).mean())
            self.is_settled = is_near.any(axis=0) & (drift < SETTLED_DRIFT * abs(self.slope))
        return True

    def mean_product(self) -> float:
        """Of slack and multiplier. It is zero at the optimum."""
        return float((self.slacks * self.multipliers).mean())

    def distance_from_crossover(self) -> float:
        """The most violation that any one variable would cause, either free or on its bound."""
        return float(np.minimum(self.slacks * self.problem.curvature, self.multipliers).max())

    def crossover(self) -> Floats:
        """A feasible point nearby. A variable goes to its bound if that causes less violation."""
        problem = self.problem
        is_bound = self.slacks * problem.curvature < self.multipliers
        nearer = np.where(self.slacks[0] < self.slacks[1], problem.lower, problem.upper)
        beta = np.where(is_bound.any(axis=0), nearer, self.beta)
        return problem.with_sums_restored(beta, self.slope)

    def _measure(self) -> None:
        """Find each variable, from its nearer bound, and its gradient less its threshold."""
        problem, (below, above) = self.problem, self.slacks
        self.beta = np.where(below < above, problem.lower + below, problem.upper - above)
        self.slope = problem.gradient_at(self.beta, self.hessian) - self.thresholds[problem.groups]
        self.missing_sums = problem.group_sums(problem.start - self.beta)

    def _corrected_direction(self) -> Direction:
        """Mehrotra's direction, then Gondzio's corrections while they lengthen the step."""
        products = self.slacks * self.multipliers
        predictor = self._direction(np.zeros_like(products))
        reached = self._products(predictor, min(1, self._room(predictor)))
        centre = products.mean() * min(1, reached.mean() / products.mean()) ** 3
        targets = centre - predictor.slacks * predictor.multipliers
        direction = self._direction(targets)
        for _ in range(MAX_CORRECTORS if self.hessian.is_costly else 0):
            room = self._room(direction)
            if room > 0.9:
                break
            reached = self._products(direction, min(1, 1.5 * room + 0.1))
            correction = reached.clip(centre / 10, centre * 10) - reached
            targets = targets + np.maximum(correction, -10 * centre)
            corrected = self._direction(targets)
            if not self._room(corrected) > 1.01 * room:
                break
            direction = corrected
        return direction

    def _direction(self, targets: Floats) -> Direction:
        """The Newton step towards these products of slack and multiplier."""
        pushes = targets / self.slacks
        step, thresholds = self.system.solve(self.slope + pushes[0] - pushes[1], self.missing_sums)
        slacks = SIGNS * step
        return Direction(slacks, pushes - self.multipliers * (1 + slacks / self.slacks), thresholds)

    def _products(self, direction: Direction, length: float) -> Floats:
        slacks = self.slacks + length * direction.slacks
        return np.asarray(slacks * (self.multipliers + length * direction.multipliers))

    def _room(self, direction: Direction) -> float:
        """The length at which the first slack or multiplier reaches zero."""
        rates = np.minimum(direction.slacks / self.slacks, direction.multipliers / self.multipliers)
        return float(-1 / np.minimum(rates.min(), -1e-30))
