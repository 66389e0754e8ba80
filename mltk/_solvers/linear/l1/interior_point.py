"""An interior-point method for the L1 penalty (Mehrotra, 1992).

At a high C the problem is nearly a linear program, on which proximal Newton steps change only a
few zeros each. This method needs some twenty factorisations, whatever C and the features' scales.

With a = |duals|, g = X' duals and w = u - v, the optimum is where x = (a, u, v) and
z = (y X w + a / (2 costs) - 1, 1 - g, 1 + g) are not negative, and every x * z is zero.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...arrays import Floats
from ...linalg import DenseCholesky
from .. import systems
from ..design import ColumnGram, Design, dot, row_products
from ..problem import LARGE_TRACE, LinearProblem, PrimalDual

MOST_STEPS = 55
CHEAP_ORDER = 800
TO_BOUNDARY = 0.995  # the share of the way to a bound that a step may go


def cost_of_step(design: Design) -> float:
    """The cost of one step, which is infinite if both Gram matrices are large."""
    factor = min(systems.cost_by_rows(design), systems.cost_by_columns(design, share=1))
    return factor + 40 * systems.cost_of_pass(design)


def interior_steps(problem: LinearProblem, objective: float) -> Iterator[PrimalDual]:
    """An iterate with exact zeros after each step. `objective` is roughly the optimal one."""
    used = np.flatnonzero(problem.costs)
    design = problem.design.take(used)
    # Long columns that nearly cancel are safer in their own Gram matrix than in that of the rows.
    is_delicate = problem.trace > LARGE_TRACE and design.n_columns <= CHEAP_ORDER
    # Both costs are infinite for large matrices, and then the smaller one is taken.
    by_rows = systems.cost_by_rows(design), design.n_rows
    is_by_rows = by_rows < (systems.cost_by_columns(design, share=1), design.n_columns)
    signs, costs = problem.misses_at_zero()[used], problem.costs[used]
    point = CentralPoint(design, signs, costs, is_by_rows and not is_delicate)
    point.x *= objective / len(used)
    for _ in range(MOST_STEPS):
        target, duals = point.step(), np.zeros_like(problem.costs)
        duals[used] = point.signs * point.x[: len(used)]
        iterate = problem.certify(target, duals)
        if not np.isfinite(iterate.gap):
            return
        yield iterate


class CentralPoint:
    """A point near the central path. It holds w apart from u and v, whose difference cancels."""

    def __init__(self, design: Design, signs: Floats, costs: Floats, is_by_rows: bool) -> None:
        self.design, self.signs, self.softness = design, signs, 0.5 / costs
        self.w, self.cuts = np.zeros(design.n_columns), [len(signs), len(signs) + design.n_columns]
        self.x, self.z = np.ones((2, len(signs) + 2 * design.n_columns))
        self.heavy = systems.heavy_columns(design.column_norms(costs), len(signs))
        self.is_by_rows = is_by_rows

    def step(self) -> Floats:
        """Take a predictor-corrector step, and return the w that the predictor aimed at."""
        design, x, z = self.design, self.x, self.z
        a = x[: len(self.signs)]
        surplus = self.signs * design.multiply(self.w) + self.softness * a - 1
        combined = design.combine(self.signs * a)
        exact_z, solve = np.r_[surplus, 1 - combined, 1 + combined], self._factorise()

        dx, dw = solve(-exact_z)
        dz = -z - z / x * dx
        # The predictor takes a weight that belongs at zero almost all of the way there.
        target = np.where(abs(self.w + dw) > abs(self.w) / 2, self.w + dw, 0)
        length, total = self._longest_step(dx, dz), dot(x, z)
        centring = (dot(x + length * dx, z + length * dz) / total) ** 3
        aim = (centring * total / len(x) - dx * dz) / x

        dx, dw = solve(aim - exact_z)
        dz = aim - z - z / x * dx
        length = self._longest_step(dx, dz)
        self.x, self.z, self.w = x + length * dx, z + length * dz, self.w + length * dw
        return target

    def _longest_step(self, dx: Floats, dz: Floats) -> float:
        return TO_BOUNDARY / max(TO_BOUNDARY, -(dx / self.x).min(), -(dz / self.z).min())

    def _factorise(self) -> Callable[[Floats], tuple[Floats, Floats]]:
        """A function from the right side of Newton's equations to the changes of x and of w."""
        design, (row_ratios, up, down) = self.design, np.split(self.x / self.z, self.cuts)
        weights, ridge = 1 / (self.softness + 1 / row_ratios), 1 / (up + down)
        if self.is_by_rows:
            gram_of = partial(row_products, design)
            inverse = systems.inverse_by_rows(design, gram_of, weights, ridge, self.heavy)
        else:
            gram = ColumnGram(design).update(weights)
            inverse = DenseCholesky(gram, 1, ridge, design.worker).solve

        def solve(right: Floats) -> tuple[Floats, Floats]:
            for_rows, for_up, for_down = np.split(right, self.cuts)
            offset = ridge * (up * for_up - down * for_down)
            pulls = design.combine(self.signs * weights * for_rows) + offset
            dw = systems.refined(
                lambda d: ridge * d + design.normal_product(weights, d), inverse, pulls
            )
            da, dg = weights * (for_rows - self.signs * design.multiply(dw)), ridge * dw - offset
            return np.r_[da, up * (for_up + dg), down * (for_down - dg)], dw

        return solve
