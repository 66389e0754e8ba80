"""A linear problem with one weight vector, and the certificate of a solution."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .design import Design, dot
from .losses import Losses, measure_losses


class Iterate(NamedTuple):
    """Weights and dual variables, and how far apart their objectives are."""

    w: Floats
    duals: Floats
    objective: float
    gap: float
    is_certified: bool = False  # computed from w and duals alone, not from running sums

    @property
    def relative_gap(self) -> float:
        """A bound on the share of the objective that lies above the optimum."""
        return max(self.gap, 0.0) / self.objective if self.objective else 0.0


@dataclass(frozen=True)
class Problem:
    """Minimise penalty(w) + sum of costs[i] * (distance of x_i'w from [lower[i], upper[i]])^power.

    The penalty is |w|_1 or w'w / 2, and the power 2 or 1.
    """

    design: Design
    lower: Floats
    upper: Floats
    costs: Floats
    is_squared: bool
    is_l1: bool = False

    def certify(self, w: Floats, duals: Floats) -> Iterate:
        """The objective and the duality gap, from scratch."""
        iterate = self.measure(w, duals, self.values_at(w), self.design.combine(duals))
        return iterate._replace(is_certified=True)

    def measure(self, w: Floats, duals: Floats, values: Floats, combined: Floats) -> Iterate:
        """The same, given X w and X' duals.

        The gap is summed from terms that are not negative, one for the penalty and one per row,
        so it does not cancel as the difference of the two objectives would.
        """
        if self.is_l1:
            scale = 1 / max(abs(combined).max(), 1.0)  # makes the duals feasible
            penalty = float(abs(w).sum())
            penalty_gap = penalty - scale * dot(w, combined)
        else:
            scale, residual = 1.0, w - combined
            penalty, penalty_gap = dot(w, w) / 2, dot(residual, residual) / 2
        loss, loss_gap = measure_losses(self, values, duals, scale)
        return Iterate(w, duals, penalty + loss, penalty_gap + loss_gap)

    def best_multiple(self, duals: Floats) -> Floats:
        """The feasible multiple of any `duals` that has the best dual objective."""
        duals = np.where(np.where(duals > 0, self.lower > -np.inf, self.upper < np.inf), duals, 0)
        duals[self.costs == 0] = 0
        used = np.flatnonzero(duals != 0)
        held, costs, w = duals[used], self.costs[used], self.design.combine(duals)
        slope = dot(held, np.where(held > 0, self.lower[used], self.upper[used]))
        curvature = dot(w, w) + (dot(held, held / costs) / 2 if self.is_squared else 0)
        if not (slope > 0 and 0 < curvature < np.inf):
            return np.zeros_like(duals)
        if self.is_squared:
            return slope / curvature * duals
        scale = min(slope / curvature, (costs / abs(held)).min())
        return np.asarray(np.clip(scale * duals, -self.costs, self.costs))

    def misses_at_zero(self) -> Floats:
        """The signed distance from zero to each row's interval."""
        return np.minimum(np.maximum(self.lower, 0), self.upper)

    def losses_at(
        self, w: Floats, stiffness: float = 2, multipliers: Floats | None = None
    ) -> Losses:
        """The losses at these weights."""
        return Losses(self, self.values_at(w), stiffness, multipliers)

    def values_at(self, w: Floats) -> Floats:
        """The decision values."""
        return self.design.multiply(w) if w.any() else np.zeros(self.design.n_rows)
