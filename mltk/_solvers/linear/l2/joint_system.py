"""The Newton system of the Crammer-Singer problem, whose unknown has a weight vector per class.

A row of X adds  cost * J (x) xx'  to the identity, where J centres a vector over the classes in
which the row holds a share. Written as a sum of Helmert contrasts, J makes that an ordinary system
with a row  contrast (x) x  for each.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ...arrays import Floats
from .. import systems
from ..design import ColumnGram, Design, row_products, symmetric_zeros
from .ridge_system import CurvedRows, RidgeSystem


def class_values(design: Design, w: Floats) -> Floats:
    """X W', with a column per class, where w has the rows of W one after another."""
    return np.stack([design.multiply(each) for each in w.reshape(-1, design.n_columns)], axis=1)


def class_sums(design: Design, weights: Floats) -> Floats:
    """The rows of weights' X one after another, where `weights` has a column per class."""
    return np.concatenate([design.combine(column) for column in np.ascontiguousarray(weights.T)])


def centred(w: Floats, n_columns: int) -> Floats:
    """The weights less their mean over the classes, which no loss depends on."""
    W = w.reshape(-1, n_columns)
    return np.ravel(W - W.mean(axis=0))


class ContrastRows:
    """The `SystemRows` for rows of X that hold a share in two or more classes."""

    def __init__(self, design: Design, held: Floats) -> None:
        self.design, self.worker, ranks = design, design.worker, held.cumsum(axis=1) - 1
        self.owners, classes = np.nonzero(held * ranks > 0)
        self.firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        n_before = ranks[self.owners, classes]
        self.contrasts = held[self.owners] * (np.arange(held.shape[1]) < classes[:, None])
        self.contrasts[np.arange(len(classes)), classes] = -n_before
        self.contrasts /= np.sqrt(n_before * (n_before + 1))[:, None]

    def multiply(self, w: Floats) -> Floats:
        """Each contrast of its row's decision values."""
        values = class_values(self.design, w)[self.owners]
        return np.asarray(np.einsum("ik,ik->i", values, self.contrasts))

    def combine(self, weights: Floats) -> Floats:
        """The weighted sum of the rows."""
        by_owner = np.add.reduceat(weights[:, None] * self.contrasts, self.firsts)
        return class_sums(self.design, by_owner)

    def normal_product(self, weights: Floats, w: Floats) -> Floats:
        """The losses' Hessian times w."""
        return self.combine(weights * self.multiply(w))

    def column_norms(self, weights: Floats) -> Floats:
        """The Hessian's diagonal, averaged over the classes so that steps sum to zero over them."""
        n_classes = self.contrasts.shape[1]
        norms = self.design.column_norms(np.add.reduceat(weights, self.firsts) / n_classes)
        return np.tile(norms, n_classes)

    def row_gram(self, weights: Floats) -> Floats:
        """The rows' Gram matrix, for column weights that are the same in every class."""
        ones, pairs = np.ones(self.contrasts.shape[1] + 1), np.ix_(self.owners, self.owners)
        gram = row_products(Design(self.contrasts, 0, self.worker), ones)
        gram[:, : len(gram)] *= row_products(self.design, weights[: self.design.n_columns])[pairs]
        return gram

    def column_gram(self, weights: Floats) -> Floats:
        """The losses' Hessian, which has a block for each pair of classes."""
        size, by_class = self.design.n_columns, self.contrasts.T
        gram = symmetric_zeros(len(by_class) * size)
        for first, second in combinations_with_replacement(range(len(by_class)), 2):
            pair = np.add.reduceat(weights * by_class[first] * by_class[second], self.firsts)
            if pair.any():
                block = ColumnGram(self.design).update(pair)
                gram[first * size :, second * size :][:size, :size] = systems.mirrored(block)
        return gram


class JointSystem(RidgeSystem):
    """Takes as curvatures a row's cost for each class in which it holds a share, and else 0."""

    expected_steps = 50

    def __init__(self, design: Design) -> None:
        self.design = design

    def solve(self, curvatures: Floats, stiffness: float, right: Floats, *rest: Any) -> Floats:
        """The Newton direction. It sums to zero over the classes, as the optimum does."""
        size = self.design.n_columns
        return centred(super().solve(curvatures, stiffness, centred(right, size), *rest), size)

    def curved_rows(self, curvatures: Floats) -> CurvedRows:
        """The rows that take part."""
        curved = np.flatnonzero(np.count_nonzero(curvatures, axis=1) > 1)
        design, n_classes = self.design.take(curved), curvatures.shape[1]
        rows = ContrastRows(design, np.sign(curvatures[curved]))
        weights = curvatures[curved].max(axis=1)[rows.owners]
        return CurvedRows(
            rows,
            weights,
            rows.row_gram,
            lambda: rows.column_gram(weights),
            systems.cost_by_rows(design, len(weights)),
            systems.cost_of_factor(n_classes * design.n_columns, self.design),
            n_classes * systems.cost_of_pass(design),
        )
