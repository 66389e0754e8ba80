"""The Newton system (I + stiffness * X' diag(curvatures) X) d = r, solved in the cheapest way.

Only the rows with a curvature take part. With few columns, their Gram matrix is kept up to date
and factorised. With few such rows, the Gram matrix of the rows is. Otherwise conjugate gradients
run, until they have cost as much as a factorisation would.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices
from ..linalg import DenseCholesky
from .column_gram import ColumnGram
from .design import Design, dot
from .products import row_products, symmetric_zeros

Operator = Callable[[Floats], Floats]

FREE_ORDER = 2048  # a matrix of this order may be factorised however small X is
USUAL_CG_STEPS = 20
MOST_CG_STEPS = 1000
# The whole diagonal, as a preconditioner, stirs up the directions in which columns nearly cancel,
# as one-hot blocks and rare words do. This power of it took the fewest steps on such data.
DIAGONAL_POWER = 0.7
BLENDING_RANGE = 100  # a squared residual this many times too large adds little to a blend


class Accuracy(NamedTuple):
    """Conjugate gradients end at this share of the first residual, or at this squared length."""

    forcing: float = 0.1
    enough: float = 0.0


def can_factorise(order: int, design: Design) -> bool:
    """Whether a matrix, a partial sum of it and its factor are small, or smaller than X."""
    return order <= FREE_ORDER or 4 * order**2 <= design.n_stored


# Costs are rough nanoseconds on one core. Only their ratios matter.
def cost_of_pass(design: Design) -> float:
    """One product with X and one with its transpose."""
    per_entry = 0.4 if design.is_dense else 1.2
    return per_entry * design.n_stored + 5 * design.n_rows + 4 * design.n_columns + 1e4


def cost_of_factor(order: int, design: Design) -> float:
    """One Cholesky factorisation."""
    return order**3 / 90 + 3 * order**2 if can_factorise(order, design) else math.inf


def cost_by_columns(design: Design) -> float:
    """One solution through the columns' Gram matrix, when a quarter of the rows have changed."""
    products = design.n_stored**2 / (8 * max(design.n_rows, 1))
    return products * (0.05 if design.is_dense else 0.8) + cost_of_factor(design.n_columns, design)


def cost_by_rows(design: Design) -> float:
    """One solution through the rows' Gram matrix."""
    products = design.n_stored * design.n_rows / 2
    return products * (0.06 if design.is_dense else 0.8) + cost_of_factor(design.n_rows, design)


def is_narrow(design: Design) -> bool:
    """Whether factorising is cheap enough that nothing else need be tried."""
    return cost_by_columns(design) < USUAL_CG_STEPS * cost_of_pass(design)


def is_short(design: Design) -> bool:
    """Whether the Gram matrix of all rows, computed once, is as cheap."""
    return cost_by_rows(design) < 2 * USUAL_CG_STEPS * cost_of_pass(design)


def mirrored(upper: Floats) -> Floats:
    """The whole of a symmetric matrix, without padding."""
    square = upper[:, : len(upper)]
    return np.ascontiguousarray(np.where(np.tri(len(upper), dtype=bool), square.T, square))


def submatrix(matrix: Floats, chosen: Indices) -> Floats:
    """The symmetric matrix of these rows and columns, which must be in rising order."""
    block = symmetric_zeros(len(chosen))
    block[:, : len(chosen)] = matrix.take(chosen, axis=0).take(chosen, axis=1)
    return block


class NewtonSystem:
    """Solves the systems of one problem, and remembers how hard they were."""

    def __init__(self, design: Design, shared: ColumnGram | None, precise: bool) -> None:
        self.design, self.is_narrow, self.precise = design, is_narrow(design), precise
        self.gram = ColumnGram(design, shared, precise) if shared else None
        self.expected_steps: float = USUAL_CG_STEPS
        self.row_gram: Floats | None = None
        if not self.is_narrow and is_short(design):
            self.row_gram = row_products(design, np.ones(design.n_columns))

    def solve(
        self, curvatures: Floats, stiffness: float, right: Floats, accuracy: Accuracy
    ) -> Floats:
        """The Newton direction."""
        if self.is_narrow:
            return self._by_columns(curvatures, stiffness, right)
        curved = np.flatnonzero(curvatures != 0)
        if not len(curved):
            return right
        rows, weights = self.design.take(curved), stiffness * curvatures[curved]
        if self.row_gram is not None:
            return by_woodbury(rows, submatrix(self.row_gram, curved), weights, right)
        by_columns, by_rows = cost_by_columns(rows), cost_by_rows(rows)
        affordable_steps = min(by_columns, by_rows) / cost_of_pass(rows)
        if affordable_steps > self.expected_steps:
            direction, is_solved = conjugate_gradients(
                lambda d: d + rows.normal_product(weights, d),
                (1 + rows.column_norms(weights)) ** DIAGONAL_POWER,
                right,
                accuracy,
                int(min(affordable_steps, MOST_CG_STEPS)),
            )
            if is_solved or affordable_steps == math.inf:
                return direction
            self.expected_steps = 2 * affordable_steps
        if by_columns < by_rows:
            return self._by_columns(curvatures, stiffness, right)
        return by_woodbury(rows, row_products(rows, np.ones(rows.n_columns)), weights, right)

    def _by_columns(self, curvatures: Floats, stiffness: float, right: Floats) -> Floats:
        self.gram = self.gram or ColumnGram(self.design, None, self.precise)
        return DenseCholesky(self.gram.update(curvatures), stiffness, 1, self.design.worker).solve(
            right
        )


def by_woodbury(rows: Design, products: Floats, weights: Floats, right: Floats) -> Floats:
    """The solution by Woodbury's identity, given the Gram matrix of the rows."""
    factor = DenseCholesky(products, 1, 1 / weights, rows.worker)
    return right - rows.combine(factor.solve(rows.multiply(right)))


def conjugate_gradients(
    multiply: Operator, diagonal: Floats, right: Floats, accuracy: Accuracy, most_steps: int
) -> tuple[Floats, bool]:
    """A solution, preconditioned by the diagonal, and whether it is accurate enough.

    The duality gap depends on the plain length of the residual, which these steps reduce only
    erratically. So the blend of iterates with the shortest one is kept too (Zhou and Walker, 1994).
    """
    solution, residual = np.zeros_like(right), right.copy()
    blend, blend_residual = solution.copy(), residual.copy()
    direction = residual / diagonal
    size = dot(residual, direction)
    goal = accuracy.forcing**2 * size
    for _ in range(most_steps):
        product = multiply(direction)
        curvature = dot(direction, product)
        if not curvature > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * product
        if dot(residual, residual) < BLENDING_RANGE * accuracy.enough:
            change = residual - blend_residual
            share = -dot(blend_residual, change) / (dot(change, change) or 1)
            blend += share * (solution - blend)
            blend_residual += share * change
            if dot(blend_residual, blend_residual) <= accuracy.enough:
                return blend, True
        scaled = residual / diagonal
        size, last_size = dot(residual, scaled), size
        if size <= goal:
            return solution, True
        direction = scaled + size / last_size * direction
    return solution, False
