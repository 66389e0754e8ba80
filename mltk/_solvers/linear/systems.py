"""The ways to solve a Newton system (diag(ridge) + X' diag(weights) X) d = r, and their costs."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .. import costs
from ..arrays import Floats, Indices
from ..linalg import DenseCholesky
from ..parallel import Worker
from .design import Design, dot, symmetric_zeros

Operator = Callable[[Floats], Floats]

FREE_ORDER = 2048  # a matrix of this order may be factorised however small X is
USUAL_CG_STEPS = 20
BLENDING_RANGE = 100  # a squared residual this many times too large adds little to a blend
HEAVY = 1e8  # a column with this many times the others' squared length swamps them in a sum
MOST_IN_BLOCK = 50  # each column in a preconditioner's block costs a pass over X
# The whole diagonal, as a preconditioner, stirs up the directions in which columns nearly cancel,
# as one-hot blocks and rare words do. This power of it took the fewest steps on such data.
DIAGONAL_POWER = 0.7
MOST_REFINEMENTS, REFINED = 30, 1e-7


class SystemRows(Protocol):
    """The X of a Newton system. `Design` says what each member is."""

    @property
    def worker(self) -> Worker: ...
    def multiply(self, w: Floats) -> Floats: ...
    def combine(self, weights: Floats) -> Floats: ...
    def column_norms(self, weights: Floats) -> Floats: ...
    def normal_product(self, weights: Floats, w: Floats) -> Floats: ...


class StepAccuracy(NamedTuple):
    """Conjugate gradients end at this share of the first residual, or at this squared length."""

    forcing: float = 0.1
    enough: float = 0.0


def cost_of_pass(design: Design) -> float:
    """The cost of one product with X and one with its transpose."""
    per_entry = costs.LINEAR_DENSE_VALUE if design.is_dense else costs.LINEAR_SPARSE_VALUE
    vectors = costs.LINEAR_VECTOR_ENTRY * (design.n_rows + design.n_columns)
    return per_entry * design.n_stored + vectors + costs.LINEAR_CALL


def cost_of_factor(order: int, design: Design) -> float:
    """The cost of a Cholesky factor. It is infinite for a matrix that is large beside X too."""
    if order > FREE_ORDER and 4 * order**2 > design.n_stored:
        return math.inf
    return order**2 * (costs.FACTOR_PRODUCT * order / 6 + costs.FACTOR_ENTRY)


def cost_by_columns(design: Design, share: float = 0.25) -> float:
    """The cost of a solution by the columns' Gram matrix, when a share of the rows has changed."""
    products = share * design.n_stored**2 / (2 * max(design.n_rows, 1))
    return products * _cost_of_product(design) + cost_of_factor(design.n_columns, design)


def cost_by_rows(design: Design, order: int | None = None) -> float:
    """The cost of a solution by the rows' Gram matrix, or by a matrix of this order built on it."""
    products = design.n_stored * design.n_rows / 2
    return products * _cost_of_product(design) + cost_of_factor(order or design.n_rows, design)


def _cost_of_product(design: Design) -> float:
    return costs.GRAM_DENSE_PRODUCT if design.is_dense else costs.GRAM_SPARSE_PRODUCT


def is_narrow(design: Design) -> bool:
    """Whether the columns' Gram matrix is so cheap that nothing else need be tried."""
    return cost_by_columns(design) < USUAL_CG_STEPS * cost_of_pass(design)


def is_short(design: Design) -> bool:
    """Whether the Gram matrix of all rows, computed once, is cheaper than a few iterative steps."""
    return cost_by_rows(design) < 2 * USUAL_CG_STEPS * cost_of_pass(design)


def mirrored(upper: Floats) -> Floats:
    """The whole of a symmetric matrix, without padding."""
    square = upper[:, : len(upper)]
    return np.ascontiguousarray(np.where(np.tri(len(upper), dtype=bool), square.T, square))


def padded_square(square: Floats) -> Floats:
    """A copy with the padding of `symmetric_zeros`."""
    padded = symmetric_zeros(len(square))
    padded[:, : len(square)] = square
    return padded


def submatrix(matrix: Floats, chosen: Indices) -> Floats:
    """The symmetric matrix of these rows and columns, which must be in rising order."""
    return padded_square(matrix.take(chosen, axis=0).take(chosen, axis=1))


def heavy_columns(norms: Floats, n_rows: int, floor: float = 0) -> Indices:
    """The columns, such as a timestamp, that would round the others out of the rows' Gram matrix.

    That matrix has full rank only with the longest `n_rows` columns, so those set the scale.
    """
    used = np.sort(norms[norms > 0])[-n_rows:]
    return np.flatnonzero(norms > HEAVY * max(used.min(initial=math.inf), floor))


def inverse_by_rows(
    rows: SystemRows, gram_of: Operator, weights: Floats, ridge: Floats, heavy: Indices
) -> Operator:
    """The system's inverse by Woodbury's identity, where `gram_of(v)` is X diag(v) X'.

    The heavy columns stay out of that matrix, and are solved for by their Schur complement.
    """
    light, unit = 1 / ridge, np.arange(len(ridge))
    light[heavy] = 0
    factor = DenseCholesky(gram_of(light), 1, 1 / weights, rows.worker)
    if len(heavy):
        columns = np.array([rows.multiply(1.0 * (unit == j)) for j in heavy])
        solved = np.array([factor.solve(column) for column in columns])
        products = np.einsum("ki,li->kl", columns, solved)
        complement = DenseCholesky(padded_square(products), 1, ridge[heavy], rows.worker)

    def inverse(right: Floats) -> Floats:
        pulls, direction = factor.solve(rows.multiply(light * right)), np.zeros_like(right)
        if len(heavy):
            direction[heavy] = complement.solve(right[heavy] - np.einsum("ki,i", columns, pulls))
            pulls += np.einsum("k,ki", direction[heavy], solved)
        return direction + light * (right - rows.combine(pulls))

    return inverse


def preconditioner(rows: SystemRows, weights: Floats, ridge: Floats, heavy: Indices) -> Operator:
    """The inverse of the system's diagonal, and of the whole block of a few heavy columns."""
    diagonal = (ridge + rows.column_norms(weights)) ** (1 if len(heavy) else DIAGONAL_POWER)
    if not 1 < len(heavy) <= MOST_IN_BLOCK:
        return lambda residual: residual / diagonal
    units = (1.0 * (np.arange(len(ridge)) == j) for j in heavy)
    products = np.array([rows.normal_product(weights, unit)[heavy] for unit in units])
    block = DenseCholesky(padded_square(products), 1, ridge[heavy], rows.worker)

    def precondition(residual: Floats) -> Floats:
        scaled = residual / diagonal
        scaled[heavy] = block.solve(residual[heavy])
        return scaled

    return precondition


def refined(multiply: Operator, inverse: Operator, right: Floats) -> Floats:
    """The solution, from a factor that rounding has blurred.

    A Gram matrix squares the condition number of X, which products with X itself do not.
    """
    return conjugate_gradients(multiply, inverse, right, StepAccuracy(REFINED), MOST_REFINEMENTS)[0]


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    right: Floats,
    accuracy: StepAccuracy,
    most_steps: int,
) -> tuple[Floats, bool]:
    """A solution, and whether it is accurate enough.

    The duality gap depends on the plain length of the residual, which these steps reduce only
    erratically. So the blend of iterates with the shortest one is kept too (Zhou and Walker, 1994).
    """
    solution, residual = np.zeros_like(right), right.copy()
    blend, blend_residual = solution.copy(), residual.copy()
    direction = precondition(residual)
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
        scaled = precondition(residual)
        size, last_size = dot(residual, scaled), size
        if size <= goal:
            return solution, True
        direction = scaled + size / last_size * direction
    return solution, False
