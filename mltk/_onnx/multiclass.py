"""`_solvers.multiclass` as ONNX nodes. Every tensor has the rows of X along its last axis."""

from typing import Any

import numpy as np

from .._solvers import Indices, Model, pairs_in_order
from .graph import DOUBLE

LEAST_PROBABILITY = 1e-7  # LIBSVM gives no class in a pair less than this


def winners(model: Model, values: Any) -> Any:
    """Each row's class with the most votes. A tie goes to the earliest in the model's order."""
    order = np.arange(model.n_classes) if model.class_order is None else model.class_order
    pairs, signs = pairs_in_order(order, model.n_classes)
    votes = _count_votes(values.take(pairs) * signs[:, None] > 0, model.n_classes)
    return values.graph.constant(order.astype(np.int64)).take(votes.argmax())


def one_vs_rest_scores(values: Any, n_classes: int, first_wins: Any = None) -> Any:
    """The votes, plus the class's summed margins squeezed into (-1/3, 1/3) to order ties."""
    margins = _signed_sums(values, n_classes)
    first_wins = ~(values < 0) if first_wins is None else first_wins
    return _count_votes(first_wins, n_classes) + margins / (3 * (abs(margins) + 1))


def _count_votes(first_wins: Any, n_classes: int) -> Any:
    # Class c is the second of c pairs, and wins those that the first does not.
    return _signed_sums(first_wins.astype(DOUBLE), n_classes) + np.arange(n_classes)[:, None]


def _signed_sums(values: Any, n_classes: int) -> Any:
    """For each class, the sum over the pairs in which it is first, less that over its others."""
    pairs, signs = _pair_table(n_classes)
    return (values.take(pairs) * signs).sum(axis=1)


def _pair_table(n_classes: int) -> tuple[Indices, Any]:
    """The number of the pair of classes i and j, and the sign of j - i."""
    pairs, places = np.zeros((n_classes, n_classes), np.intp), np.arange(n_classes)
    pairs[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return pairs + pairs.T, np.sign(places - places[:, None])[:, :, None]


def probabilities(model: Model, values: Any) -> Any:
    """The (n_classes, n_rows) probabilities. A class without weight gets zero."""
    assert model.sigmoids is not None
    order = model.class_order
    if order is None:
        order = np.arange(model.n_classes)
        order = order if model.has_weight is None else order[model.has_weight]
    pairs, signs = pairs_in_order(order, model.n_classes)
    A, B = signs[:, None] * model.sigmoids[:, pairs, None]
    first_wins = 1 / (1 + np.exp(A * values.take(pairs) + B))
    first_wins = first_wins.apply("Max", LEAST_PROBABILITY).apply("Min", 1 - LEAST_PROBABILITY)
    table, sides = _pair_table(len(order))
    beats = first_wins.take(table) * sides + (sides < 0)
    p = _couple(beats, len(order)) if len(order) > 2 else beats.sum(axis=1)
    return np.eye(model.n_classes)[:, order] @ p + 0 * values.take([0])  # Max can drop a NaN


def _couple(beats: Any, n_classes: int) -> Any:
    """Wu, Lin and Weng's iteration, with the same steps and the same stop as `predict_proba`."""
    graph, identity = beats.graph, np.eye(n_classes)[:, :, None]
    diagonal, units = (beats * beats).sum(axis=0), graph.constant(identity)
    Q = units * diagonal - beats * beats.apply("Transpose", perm=[1, 0, 2])

    def sweep(_: Any, p: Any) -> list[Any]:
        Qp = (Q * p).sum(axis=1)
        level = (p * Qp).sum(axis=0)
        n_unsettled = (abs(Qp - level) > 0.005 / n_classes).astype(DOUBLE).sum(axis=0)
        is_moving = (n_unsettled > 0).astype(DOUBLE)

        def step(c: Any, p: Any, Qp: Any, level: Any) -> list[Any]:
            change = is_moving * (level - Qp.take(c)) / diagonal.take(c)
            total = 1 + change
            return [
                graph.constant(True),
                (p + change * units.take(c)) / total,
                (Qp + change * Q.take(c)) / total,
                (level + change * (change * diagonal.take(c) + 2 * Qp.take(c))) / (total * total),
            ]

        return [is_moving.sum(axis=0) > 0, graph.loop(n_classes, step, p, Qp, level)[0]]

    return graph.loop(max(100, n_classes), sweep, 0 * diagonal + 1 / n_classes)[0]
