"""Training data with weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array

from .._checks import Array


class Samples(NamedTuple):
    """Rows with their encoded targets and their weights."""

    X: Any
    targets: Array
    weights: Array

    def take(self, rows: Array) -> "Samples":
        return Samples(self.X[rows], self.targets[rows], self.weights[rows])

    def split(self, fraction: float, strata: Array | None, seed: int) -> "tuple[Samples, Samples]":
        """Return the rows to train on, and those held out."""
        rows = np.arange(len(self.targets))
        try:
            kept, held_out = train_test_split(
                rows, test_size=fraction, stratify=strata, random_state=seed
            )
        except ValueError as error:
            raise ValueError(
                f"early_stopping cannot hold out a validation_fraction of {fraction} "
                f"from {len(rows)} rows: {error}"
            ) from None
        return self.take(kept), self.take(held_out)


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
