"""The classifier's targets: class numbers or an indicator matrix, and their class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from .._checks import ArgumentError, Array, check_number
from .samples import Samples


def check_labels(y: Array) -> None:
    """Accept a vector of classes, or a matrix of 0 and 1 with a column for each label."""
    if y.ndim == 1:
        check_classification_targets(y)
    elif not np.isin(y, (0, 1)).all():
        raise ValueError(
            "A y with several columns is multilabel, and must hold only 0 and 1; "
            f"got a {type_of_target(y)} target with other values."
        )


def class_numbers(y: Array, classes: Array) -> Array:
    """Return each label's index in the sorted classes."""
    present, inverse = np.unique(y, return_inverse=True)
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    if unknown := [label for label in present.tolist() if label not in numbers]:
        raise ValueError(f"y has the labels {unknown}, which are not in classes_, {list(numbers)}.")
    return np.array([numbers[label] for label in present.tolist()], np.intp)[inverse]


def with_class_weights(samples: Samples, class_weight: Any, classes: Array) -> Samples:
    """Multiply each row's weight by that of its class, or by those of all its labels."""
    if class_weight is None:
        return samples
    targets, weights = samples.targets, samples.weights
    if targets.ndim == 1:
        factors = _class_weights(class_weight, classes.tolist(), targets, weights)[targets]
    else:
        per_label = [class_weight] * len(classes) if isinstance(class_weight, str) else class_weight
        if not isinstance(per_label, list | tuple) or len(per_label) != len(classes):
            requirement = f'"balanced" or a list of {len(classes)} dicts for this multilabel y'
            raise ArgumentError("class_weight", requirement, class_weight)
        factors = np.ones(len(targets))
        for given, column in zip(per_label, targets.T, strict=True):
            factors *= _class_weights(given, [0, 1], column, weights)[column]
    if not (factors * weights).any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return samples.weighted_by(factors)


def _class_weights(given: Any, classes: list[Any], numbers: Array, weights: Array) -> Array:
    if isinstance(given, str) and given == "balanced":
        totals = np.bincount(numbers, weights)
        mean_total = totals.sum() / np.count_nonzero(totals)
        return np.asarray(mean_total / np.where(totals > 0, totals, np.inf))
    if not isinstance(given, Mapping):
        raise ArgumentError("class_weight", '"balanced", a dict or None', given)
    # As in scikit-learn, extra keys are fine if every class has one: a fold may lack a class.
    unknown = [key for key in given if key not in classes]
    if unknown and not all(label in given for label in classes):
        raise ValueError(f"class_weight has the keys {unknown}, which are not among {classes}.")
    return np.array([check_number(f"class_weight[{c!r}]", given.get(c, 1)) for c in classes])
