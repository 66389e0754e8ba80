"""A classifier's classes and their weights, for the kernel and the linear estimators alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._solvers import Floats, Indices


class Labels(NamedTuple):
    """The sorted classes, each row's position among them, and each class's factor of C."""

    classes: NDArray[Any]
    positions: Indices
    factors: Floats
    n_weighted: int  # the classes that have both a factor and a row's weight above zero


def encode_labels(y: NDArray[Any], weights: Floats, class_weight: Any) -> Labels:
    """Number the classes of y, of which there must be at least two."""
    is_whole = y.dtype.kind in "biu" or (y.dtype.kind == "f" and (np.floor(y) == y).all())
    if not is_whole:  # scikit-learn's check takes as long as a small fit
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"The number of classes must be at least two; y has 1 class, {classes}.")
    positions = (y == classes[1]).astype(np.intp) if len(classes) == 2 else classes.searchsorted(y)
    totals = np.bincount(positions, weights)
    factors = _class_factors(class_weight, classes, totals)
    return Labels(classes, positions, factors, int(np.count_nonzero((totals > 0) & (factors > 0))))


def _class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """Each class's factor, given the total weight of its rows."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        even_share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(np.divide(even_share, totals, out=0 * totals, where=totals > 0))
    factors: Floats = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must hold finite weights of 0 or more; got {class_weight}.")
    return factors
