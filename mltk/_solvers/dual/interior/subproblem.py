"""Part of the dual problem, in the form that the interior-point method takes."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Indices
from .hessians import Hessian


@dataclass(frozen=True)
class Subproblem:
    """Some variables of a `Problem`, while the others stay where they are.

    Attributes
    ----------
    rows
        Each variable's row of the Hessian. Every row has at least one.
    groups
        Each variable's group. Every group has at least one, and keeps the sum that `start` has.
    lower, upper
        Finite bounds, which differ.
    start, gradient
        A feasible point, and the gradient there.
    curvature
        The size of K[row, row] for each variable.
    """

    rows: Indices
    groups: Indices
    lower: Floats
    upper: Floats
    start: Floats
    gradient: Floats
    curvature: Floats

    def row_sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.rows, values), dtype=float)

    def group_sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.groups, values), dtype=float)

    def gradient_at(self, beta: Floats, hessian: Hessian) -> Floats:
        return self.gradient - hessian.multiply(self.row_sums(beta - self.start))[self.rows]

    def violation(self, beta: Floats, gradient: Floats) -> float:
        """The largest KKT violation in any group."""
        members = self.groups == np.arange(self.groups.max() + 1)[:, None]
        highest = np.where(members & (beta < self.upper), gradient, -np.inf).max(axis=1)
        lowest = np.where(members & (beta > self.lower), gradient, np.inf).min(axis=1)
        return float((highest - lowest).max())

    def with_sums_restored(self, beta: Floats, slope: Floats) -> Floats:
        """Give each group its sum, by moving first the free variables, then the least sloped."""
        beta = beta.copy()
        for group in range(self.groups.max() + 1):
            members = np.flatnonzero(self.groups == group)
            missing = math.fsum(np.r_[self.start[members], -beta[members]].tolist())
            bounds = (self.upper if missing > 0 else self.lower)[members]
            space = np.minimum(beta - self.lower, self.upper - beta)[members]
            if not space.any() and abs(missing) <= np.spacing(abs(beta).sum()):
                continue  # a variable moved by so little would count as free
            for k in np.lexsort((abs(slope[members]), -space)):
                v, room = members[k], bounds[k] - beta[members[k]]
                if abs(room) > abs(missing):
                    beta[v] += missing
                    break
                beta[v], missing = bounds[k], missing - room
        return beta
