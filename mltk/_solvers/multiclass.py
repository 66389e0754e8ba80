"""One-vs-one classification: from the class pairs' decision values to votes and probabilities.

Pairs run (0, 1), (0, 2), ..., (1, 2), ..., and a pair's first class is its positive one.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .arrays import Floats, Indices
from .model import Model, pairs_of_classes

LEAST_PROBABILITY = 1e-7  # of a pair's class, as in LIBSVM


def pairs_in_order(order: Indices, n_classes: int) -> tuple[Indices, Floats]:
    """The numbers of the pairs among these classes, and -1 for each that is reversed."""
    first, second = (order[places] for places in np.triu_indices(len(order), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    pairs = low * (2 * n_classes - low - 1) // 2 + high - low - 1
    return pairs, np.where(first < second, 1.0, -1.0)


def winners(model: Model, values: Floats) -> Indices:
    """Each row's class with the most votes. A tie goes to the earliest in the model's order."""
    n_classes, order = model.n_classes, model.class_order
    if order is not None:
        pairs, signs = pairs_in_order(order, n_classes)
        votes = count_votes(signs[:, None] * values[pairs] > 0, n_classes)
        return np.asarray(order[votes.argmax(axis=1)])
    if n_classes == 2:
        return np.asarray(values[0] <= 0, dtype=np.intp)
    return np.asarray(count_votes(values > 0, n_classes).argmax(axis=1))


def count_votes(first_wins: NDArray[np.bool_], n_classes: int) -> Indices:
    """The (n_rows, n_classes) votes, given for which rows each pair's first class wins."""
    wins = first_wins[pairs_of_classes(n_classes)] == _is_first(n_classes)[:, :, None]
    return np.asarray(wins.sum(axis=1).T)


def one_vs_rest_scores(values: Floats, n_classes: int) -> Floats:
    """The votes, plus the class's summed margins squeezed into (-1/3, 1/3) to order ties."""
    signs = np.where(_is_first(n_classes), 1.0, -1.0)
    margins = np.einsum("cpr,cp->rc", values[pairs_of_classes(n_classes)], signs)
    votes = count_votes(values >= 0, n_classes)  # unlike `predict` at zero, as in scikit-learn
    return np.asarray(votes + margins / (3 * (abs(margins) + 1)))


def _is_first(n_classes: int) -> NDArray[np.bool_]:
    """Whether each class is the first in each of its pairs."""
    return np.arange(n_classes)[:, None] <= np.arange(n_classes - 1)


def probabilities(model: Model, values: Floats) -> Floats:
    """The (n_rows, n_classes) probabilities. A class without weight gets zero."""
    assert model.sigmoids is not None
    # Coupling stops before it has converged, so its result depends on the order of the classes.
    order = model.class_order
    if order is None:
        order = np.arange(model.n_classes)
        order = order if model.has_weight is None else order[model.has_weight]
    pairs, signs = pairs_in_order(order, model.n_classes)
    A, B = model.sigmoids[:, pairs, None]
    first_wins = expit(-signs[:, None] * (A * values[pairs] + B))
    first_wins = first_wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    first, second = np.triu_indices(len(order), 1)
    beats = np.zeros((len(order), len(order), values.shape[1]))
    beats[first, second], beats[second, first] = first_wins, 1 - first_wins
    result = np.zeros((values.shape[1], model.n_classes))
    result[:, order] = (_couple(beats) if len(order) > 2 else beats.sum(axis=1)).T
    return result if len(order) > 1 else result + (np.arange(model.n_classes) == order)


def _couple(beats: Floats) -> Floats:
    """Minimise p'Qp with sum(p) = 1, by the second method of Wu, Lin and Weng (2004).

    Each row stops where LIBSVM's iteration does, so that a model gives the same numbers in both.
    """
    n_classes, _, n_rows = beats.shape
    Q = -beats * beats.transpose(1, 0, 2)
    Q[np.diag_indices(n_classes)] = (beats**2).sum(axis=0)
    p = np.full((n_classes, n_rows), 1 / n_classes)
    for _ in range(max(100, n_classes)):
        Qp = np.einsum("ijr,jr->ir", Q, p)
        level = (p * Qp).sum(axis=0)
        is_moving = abs(Qp - level).max(axis=0) >= 0.005 / n_classes
        if not is_moving.any():
            break
        for c in range(n_classes):
            change = is_moving * (level - Qp[c]) / Q[c, c]
            p[c] += change
            level = (level + change * (change * Q[c, c] + 2 * Qp[c])) / (1 + change) ** 2
            Qp = (Qp + change * Q[c]) / (1 + change)
            p /= 1 + change
    return p
