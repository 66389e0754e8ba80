"""One-vs-one classification: from the class pairs' decision values to votes and probabilities.

Pairs run (0, 1), (0, 2), ..., (1, 2), ..., and a pair's first class is its positive one.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Indices
from .model import Model, pairs_of_classes
from .one_vs_one import count_votes, coupled_probabilities, summed_margins


def pairs_in_order(order: Indices, n_classes: int) -> tuple[Indices, Floats]:
    """The numbers of the pairs among these classes, and -1 for each that is reversed."""
    first, second = (order[places] for places in np.triu_indices(len(order), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    pairs = low * (2 * n_classes - low - 1) // 2 + high - low - 1
    return pairs, np.where(first < second, 1.0, -1.0)


def winners(model: Model, values: Floats) -> Indices:
    """Each row's class with the most votes. A tie goes to the earliest in the model's order."""
    if model.n_classes == 1:  # as a model file may have
        return np.zeros(values.shape[1], dtype=np.intp)
    order = model.class_order
    if order is not None:
        return np.asarray(order[count_votes(values, order.argsort())[order].argmax(axis=0)])
    if model.n_classes == 2:
        return np.asarray(values[0] <= 0, dtype=np.intp)
    return np.asarray(count_votes(values, np.arange(model.n_classes)).argmax(axis=0))


def one_vs_rest_scores(values: Floats, n_classes: int) -> Floats:
    """The votes, plus the class's summed margins squeezed into (-1/3, 1/3) to order ties."""
    # Unlike in `winners`, a value of zero counts for the first class, as in scikit-learn.
    votes, margins = count_votes(values, -np.arange(n_classes)), summed_margins(values, n_classes)
    return np.ascontiguousarray((votes + margins / (3 * (abs(margins) + 1))).T)


def probabilities(model: Model, values: Floats) -> Floats:
    """The (n_rows, n_classes) probabilities. A class without weight gets zero."""
    assert model.sigmoids is not None
    # Coupling stops before it has converged, so its result depends on the order of the classes.
    order = model.class_order
    if order is None:
        order = np.arange(model.n_classes)
        order = order if model.has_weight is None else order[model.has_weight]
    return coupled_probabilities(values, model.sigmoids, order, model.n_classes)


def add_up(sums: Sequence[Floats]) -> Floats:
    """The total of each pair, from each class's (n_rows, n_classes - 1) sums."""
    if len(sums) == 1:
        return sums[0].T
    totals = np.empty((len(sums) * (len(sums) - 1) // 2, len(sums[0])))
    first_pair = 0
    for label, (pairs, part) in enumerate(zip(pairs_of_classes(len(sums)), sums, strict=True)):
        totals[pairs[:label]] += part.T[:label]
        totals[first_pair : first_pair + len(pairs) - label] = part.T[label:]
        first_pair += len(pairs) - label
    return totals
