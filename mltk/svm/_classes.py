"""A classifier's labels, and the weight of each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._solvers.arrays import Floats, Indices

MOST_CLASSES = 4096  # which make 8 million pairs


@dataclass(frozen=True)
class Classes:
    """The classes of a training set."""

    names: NDArray[Any]
    weights: Floats
    labels: Indices  # each row's place in `names`
    members: list[Indices]  # each class's rows, without those that weigh nothing

    @property
    def has_weight(self) -> NDArray[np.bool_]:
        """Whether each class has any members."""
        return np.array([len(rows) > 0 for rows in self.members])


def encode_classes(
    y: NDArray[Any], row_weights: Floats, class_weight: dict[Any, float] | str | None
) -> Classes:
    """Number the classes and weigh them. At least two must have weight."""
    if y.dtype.kind not in "biu":  # the check costs a small fit a third of its time
        check_classification_targets(y)
    names = np.unique(y)
    labels = np.searchsorted(names, y)
    if len(names) < 2:
        raise ValueError(f"The number of classes must be at least two; y has 1 class, {names}.")
    if len(names) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(names):,} classes, and the limit is {MOST_CLASSES:,}, since every pair of "
            "them needs a machine of its own. If y is a quantity, use SVR."
        )
    weights = _class_weights(class_weight, names, np.bincount(labels, row_weights))
    weighted_rows = np.flatnonzero((row_weights > 0) & (weights[labels] > 0))
    members = [weighted_rows[labels[weighted_rows] == label] for label in range(len(names))]
    if sum(len(rows) > 0 for rows in members) < 2:
        raise ValueError("Invalid input: the rows with positive weights are not of two classes.")
    return Classes(names, weights, labels, members)


def _class_weights(
    class_weight: dict[Any, float] | str | None, names: NDArray[Any], totals: NDArray[Any]
) -> Floats:
    if class_weight is None:
        return np.ones(len(names))
    if class_weight == "balanced":
        even_share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(np.divide(even_share, totals, out=np.zeros(len(names)), where=totals > 0))
    weights: Floats = compute_class_weight(class_weight, classes=names, y=names)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must hold finite weights of 0 or more; got {class_weight}.")
    return weights
