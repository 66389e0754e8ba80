"""A linear problem with one weight vector, and the certificate of a solution."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .design import Design, dot
from .losses import Losses, measure_losses
from .systems import MOST_IN_BLOCK, preconditioner

LONG_COLUMN = 1e6  # the squares of a long column's terms in X' duals add up to more than this
LARGE_TRACE = 1e10  # below this, the rounding of X' duals is too small to matter


class PrimalDual(NamedTuple):
    """Weights and dual variables, and how far apart their objectives are."""

    w: Floats
    duals: Floats
    objective: float
    gap: float
    is_certified: bool = False  # the gap is from w and duals alone, not from running sums

    @property
    def relative_gap(self) -> float:
        """A bound on the share of the objective that lies above the optimum."""
        return max(self.gap, 0.0) / self.objective if self.objective else 0.0


@dataclass(frozen=True)
class LinearProblem:
    """Minimise penalty(w) + sum of costs[i] * (distance of x_i'w from [lower[i], upper[i]])^power.

    The penalty is |w|_1 or w'w / 2, and the power 2 or 1.
    """

    design: Design
    lower: Floats
    upper: Floats
    costs: Floats
    trace: float  # at least the sum of costs[i] * |x_i|^2
    is_squared: bool
    is_l1: bool = False

    def certify(self, w: Floats, duals: Floats) -> PrimalDual:
        """The objective and the duality gap, from scratch."""
        iterate = self.measure(w, duals, self.values_at(w), self.combine(duals))
        return iterate._replace(is_certified=True)

    def measure(self, w: Floats, duals: Floats, values: Floats, combined: Floats) -> PrimalDual:
        """The objective and the duality gap, given X w and X' duals."""
        found = self._gap(w, values, duals, combined)
        if self.is_l1 and self.trace > LARGE_TRACE:
            balanced = self._gap(w, values, *self._balanced(w, duals, combined))
            return min(found, balanced, key=lambda each: each.gap)
        return found

    def _gap(self, w: Floats, values: Floats, duals: Floats, combined: Floats) -> PrimalDual:
        # The gap is summed from terms that are not negative, one for the penalty and one per row,
        # so it does not cancel as the difference of the two objectives would.
        if self.is_l1:
            steepest = beyond_rounding(self.design, self.trace, combined, duals).max()
            scale = 1 / max(steepest, 1.0)  # makes the duals feasible
            penalty = float(abs(w).sum())
            penalty_gap = penalty - scale * dot(w, combined)
        else:
            scale, residual = 1.0, beyond_rounding(self.design, self.trace, w - combined, duals)
            penalty, penalty_gap = dot(w, w) / 2, dot(residual, residual) / 2
        loss, loss_gap = measure_losses(self, values, duals, scale)
        return PrimalDual(w, duals, penalty + loss, penalty_gap + loss_gap)

    def _balanced(self, w: Floats, duals: Floats, combined: Floats) -> tuple[Floats, Floats]:
        """Nearby duals that meet the L1 penalty's conditions on a few long columns, and X' those.

        Such a column magnifies the duals' errors, and scaling them down would lose the whole bound.
        """
        is_long = self.design.column_norms(duals * duals) > LONG_COLUMN
        long = np.flatnonzero(is_long & ((w != 0) | (abs(combined) > 1)))
        if 0 < len(long) <= MOST_IN_BLOCK:
            inverse = preconditioner(self.design, abs(duals), np.full(len(w), 1e-300), long)
            excess, signs = np.zeros_like(w), np.sign(np.where(w != 0, w, combined))
            for _ in range(3):
                excess[long] = (combined - signs)[long]
                duals = self.feasible(duals - abs(duals) * self.values_at(inverse(excess)))
                combined = self.combine(duals)
        return duals, combined

    def feasible(self, duals: Floats) -> Floats:
        """The nearest duals that have the right signs, and are within the costs of a plain loss."""
        caps = np.where(self.costs > 0, np.inf, 0) if self.is_squared else self.costs
        is_allowed = np.where(duals > 0, self.lower > -np.inf, self.upper < np.inf)
        return np.where(is_allowed, np.clip(duals, -caps, caps), 0)

    def best_multiple(self, duals: Floats) -> Floats:
        """The feasible multiple of any `duals` that has the best dual objective."""
        duals = replace(self, is_squared=True).feasible(duals)  # the multiple will meet the caps
        used = np.flatnonzero(duals != 0)
        held, costs, w = duals[used], self.costs[used], self.combine(duals)
        slope = dot(held, np.where(held > 0, self.lower[used], self.upper[used]))
        curvature = dot(w, w) + (dot(held, held / costs) / 2 if self.is_squared else 0)
        if not (slope > 0 and 0 < curvature < np.inf):
            return np.zeros_like(duals)
        largest = np.inf if self.is_squared else (costs / abs(held)).min()
        return self.feasible(min(slope / curvature, largest) * duals)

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

    def combine(self, duals: Floats) -> Floats:
        """X' duals."""
        return self.design.combine(duals)


def beyond_rounding(design: Design, trace: float, sums: Floats, duals: Floats) -> Floats:
    """The size of each of `sums`, less what rounding can have added to that entry of X' duals.

    No duals in float64 cancel a column of 1e18 exactly. The allowance is within the usual bound on
    a sum of n terms, n * eps * sum(|terms|), so the gap is exact for an X that is this close.
    """
    if not trace > LARGE_TRACE:
        return abs(sums)
    lengths = np.nan_to_num(np.sqrt(design.column_norms(duals * duals)), posinf=0)
    return np.asarray(np.maximum(abs(sums) - design.n_rows * np.finfo(float).eps * lengths, 0))
