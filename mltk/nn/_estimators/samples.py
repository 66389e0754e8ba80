"""Training data with weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from .._checks import Array


class Samples(NamedTuple):
    """Rows with their encoded targets and their weights."""

    X: Any
    targets: Array
    weights: Array

    def take(self, rows: Array) -> "Samples":
        return Samples(self.X[rows], self.targets[rows], self.weights[rows])


def weighted_samples(X: Any, y: Array, sample_weight: ArrayLike | None) -> Samples:
    """Check the weights. Rows of weight 0 are left out altogether."""
    if sample_weight is None:
        return Samples(X, y, np.ones(len(y)))
    if np.isscalar(sample_weight):
        sample_weight = np.full(len(y), sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (len(y),):
        raise ValueError(f"sample_weight must have shape {(len(y),)}; got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative; got {weights.min()}.")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight that is not zero.")
    samples = Samples(X, y, weights / weights.max())
    return samples if weights.all() else samples.take(np.flatnonzero(weights))
