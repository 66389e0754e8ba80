"""The rows on which a small model learns to imitate a full one, and the full one's answers."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.random import RandomState

from ..arrays import Floats, Indices, Matrix
from ..models import Model, map_values, one_vs_rest_scores, pairs_of_classes, winners
from ..rows import centre_of, subtract


class Examples(NamedTuple):
    """Rows, the class that a model gives each, and its values on the pairs of that class.

    A class that wins all its pairs wins the vote, so a row's other pairs need not be imitated.
    """

    rows: Matrix
    labels: Indices  # an inlier has 1, and a regression has only 0
    values: Floats

    def take(self, rows: Indices) -> Self:
        """Some of the examples."""
        return type(self)(self.rows[rows], self.labels[rows], self.values[rows])

    def joined(self, other: Self) -> Self:
        """These examples, and then the other's."""
        return type(self)(*map(stacked, zip(self, other, strict=True)))


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """The rows of several arrays, or of several sparse matrices."""
    return sp.vstack(parts, "csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def labelled(model: Model, X: Matrix, breaks_ties: bool, n_threads: int | None) -> Examples:
    """The rows, with the labels that `predict` gives them."""

    def answers(values: Floats) -> Floats:
        labels = winners(model, values)
        if model.svm_type == "one_class":
            labels = values[0] >= 0 if model.boundary_is_inside else values[0] > 0
        elif len(values) > 1:
            labels = (
                one_vs_rest_scores(values, model.n_classes).argmax(1) if breaks_ties else labels
            )
            values = np.take_along_axis(values, pairs_of_classes(model.n_classes)[labels].T, 0)
        return np.column_stack([labels, values.T])

    table = map_values(model, X, answers, n_threads, for_labels=model.classes is not None)
    return Examples(X, table[:, 0].astype(np.intp), table[:, 1:])


def ranks(labels: Indices) -> Indices:
    """For each label, how many equal ones come before it."""
    order = labels.argsort(kind="stable")
    return np.asarray(order.argsort() - labels[order].searchsorted(labels))


def apportioned(labels: Indices, count: int, power: float) -> Indices:
    """The first places of every class, `count` in all, in proportion to a power of its size."""
    return np.argsort(ranks(labels) / np.bincount(labels)[labels] ** power, kind="stable")[:count]


def mixtures(real: Examples, count: int, reach: float, rng: RandomState) -> Matrix:
    """Points between two rows, or beyond the first by up to `reach` times their distance.

    A rare class gives as many first rows as any other. Without classes, outlying rows give most.
    """
    n_rows, chances = len(real.labels), 1 / np.bincount(real.labels)[real.labels]
    if real.labels.max() == 0:
        centred = subtract(real.rows, centre_of(real.rows))
        chances = (centred * centred).sum(axis=1) + 1e-300
    first, second = rng.choice(n_rows, count, p=chances / chances.sum()), rng.choice(n_rows, count)
    shares = rng.uniform(-reach, 0.5, count)
    places = np.tile(np.arange(count), 2), np.r_[first, second]
    rows = sp.csr_array((np.r_[1 - shares, shares], places), (count, n_rows)) @ real.rows
    return rows.sorted_indices() if sp.issparse(rows) else rows
