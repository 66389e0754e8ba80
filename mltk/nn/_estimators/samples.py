"""Training data with weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array

from .._checks import Array


class Samples(NamedTuple):
    """Rows with their encoded targets and their weights.

    The user's weights are ``weights * weight_unit``. They are stored rescaled so that their sums
    cannot overflow.
    """

    X: Any
    targets: Array
    weights: Array
    weight_unit: float = 1.0

    def take(self, rows: Array) -> "Samples":
        return Samples(self.X[rows], self.targets[rows], self.weights[rows], self.weight_unit)

    def weighted_by(self, factors: Array) -> "Samples":
        """Multiply the weights. Rows whose weight becomes 0 are left out."""
        weights = self.weights * factors
        largest = float(weights.max())
        samples = Samples(self.X, self.targets, weights / largest, self.weight_unit * largest)
        return samples if weights.all() else samples.take(np.flatnonzero(weights))

    def normalized(self, rows_before: int, mean_before: float) -> "Samples":
        """Make `weight_unit` the mean weight over these rows and those of earlier calls.

        A mean over these rows alone would cancel the weight of a row that is passed by itself.
        """
        mean = own_mean = float(self.weights.mean()) * self.weight_unit
        if rows_before:
            mean += (mean_before - mean) * (rows_before / (rows_before + len(self.weights)))
        weights = self.weights / self.weights.mean() * (own_mean / mean)
        return Samples(self.X, self.targets, weights, mean)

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
    return Samples(X, y, np.ones(len(y))).weighted_by(weights)
