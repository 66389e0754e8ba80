"""The Newton system of the Crammer-Singer problem, whose unknown has a row per class.

A row of X adds  weight * J (x) xx'  to the identity, where J centres a vector over the classes in
which the row holds a share. The three ways to solve it are those of `systems`.
"""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..linalg import DenseCholesky
from .design import Design
from .products import add_column_products, row_products, symmetric_zeros
from .systems import (
    MOST_CG_STEPS,
    Accuracy,
    conjugate_gradients,
    cost_of_factor,
    cost_of_pass,
    mirrored,
)

USUAL_CG_STEPS = 50


def multiply(design: Design, W: Floats) -> Floats:
    """X W', with a column per class."""
    return np.stack([design.multiply(w) for w in W], axis=1)


def combine(design: Design, weights: Floats) -> Floats:
    """Weights' X, with a row per class."""
    return np.stack([design.combine(column) for column in np.ascontiguousarray(weights.T)])


def joint_direction(
    design: Design, weights: Floats, held: NDArray[np.bool_], right: Floats, accuracy: Accuracy
) -> Floats:
    """The solution, for rows of these weights that hold shares in these classes."""
    curved = np.flatnonzero((held.sum(axis=1) > 1) & (weights > 0))
    if not len(curved):
        return right
    rows, weights, held = design.take(curved), weights[curved], held[curved]
    by_columns = cost_of_factor(right.size, design)
    by_rows = cost_of_factor(int(held.sum()) - len(held), design)
    by_rows += rows.n_stored * rows.n_rows * (0.03 if rows.is_dense else 0.4)
    affordable_steps = min(by_columns, by_rows) / (len(right) * cost_of_pass(rows))
    held_weights, means = weights[:, None] * held, held / held.sum(axis=1, keepdims=True)
    if affordable_steps > USUAL_CG_STEPS:
        n_steps = int(min(affordable_steps, MOST_CG_STEPS))
        direction, is_solved = iterate(rows, held_weights, means, right, accuracy, n_steps)
        if is_solved or affordable_steps == np.inf:
            return direction
    if by_rows < by_columns:
        return solve_by_rows(rows, weights, held, right)
    factor = DenseCholesky(joint_gram(rows, held_weights, means), 1, 1, rows.worker)
    return factor.solve(right.ravel()).reshape(right.shape)


def iterate(
    rows: Design, weights: Floats, means: Floats, right: Floats, accuracy: Accuracy, most_steps: int
) -> tuple[Floats, bool]:
    """By conjugate gradients.

    All classes share one preconditioner, so that the steps, like the solution, sum to zero over
    the classes. The system has no curvature but the identity's in the other direction.
    """

    def product(flat: Floats) -> Floats:
        values = multiply(rows, flat.reshape(right.shape))
        values -= (means * values).sum(axis=1, keepdims=True)
        return flat + combine(rows, weights * values).ravel()

    diagonal = np.tile(1 + rows.column_norms((weights * (1 - means)).mean(axis=1)), len(right))
    flat, is_solved = conjugate_gradients(product, diagonal, right.ravel(), accuracy, most_steps)
    return flat.reshape(right.shape), is_solved


def joint_gram(rows: Design, weights: Floats, means: Floats) -> Floats:
    """The losses' Hessian, which has a block for each pair of classes."""
    n_classes, size = weights.shape[1], rows.n_columns
    gram = symmetric_zeros(n_classes * size)
    for first, second in combinations_with_replacement(range(n_classes), 2):
        pair_weights = weights[:, first] * ((first == second) - means[:, second])
        if n_weighted := int(np.count_nonzero(pair_weights)):
            block = symmetric_zeros(size)
            add_column_products(block, rows, pair_weights, n_weighted)
            gram[first * size :, second * size :][:size, :size] = mirrored(block)
    return gram


def solve_by_rows(rows: Design, weights: Floats, held: NDArray[np.bool_], right: Floats) -> Floats:
    """By Woodbury's identity, with each J written as a sum of Helmert contrasts."""
    ranks = held.cumsum(axis=1) - 1
    owners, classes = np.nonzero(held & (ranks > 0))
    n_before = ranks[owners, classes]
    contrasts = 1.0 * (held[owners] & (np.arange(held.shape[1]) < classes[:, None]))
    contrasts[np.arange(len(owners)), classes] = -n_before
    contrasts /= np.sqrt(n_before * (n_before + 1))[:, None]

    products = row_products(Design(contrasts, 0, rows.worker), np.ones(held.shape[1] + 1))
    products[:, : len(owners)] *= row_products(rows, np.ones(rows.n_columns))[
        np.ix_(owners, owners)
    ]
    factor = DenseCholesky(products, 1, 1 / weights[owners], rows.worker)
    solved = factor.solve((multiply(rows, right)[owners] * contrasts).sum(axis=1))
    by_class = np.zeros(held.shape)
    np.add.at(by_class, owners, solved[:, None] * contrasts)
    return right - combine(rows, by_class)
