"""Streaming metrics: each is a mean over everything seen since the last reset."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ._checks import Array, Shape, check_flag, check_indices, check_real_array

__all__ = ["MSE", "Accuracy", "CrossEntropy", "Metric"]

_SMALLEST_PROBABILITY = 1e-15


class Metric(ABC):
    """The base of the metrics. A subclass sets `name` and defines `measure`.

    Parameters
    ----------
    strict : bool, default=False
        Require labels of exactly the expected shape, not just as many.

    Attributes
    ----------
    name : str
        The metric's key in the history that `fit` returns.
    """

    name: str

    def __init__(self, strict: bool = False) -> None:
        self.strict = check_flag("strict", strict)
        self.reset()

    @abstractmethod
    def measure(self, labels: Array, preds: Array) -> Array:
        """Return the values, one for each label, that the metric is the mean of."""

    def update(self, labels: ArrayLike, preds: ArrayLike) -> None:
        """Add one batch of labels and predictions."""
        values = self.measure(check_real_array("labels", labels), check_real_array("preds", preds))
        self._total += float(values.sum(dtype=np.float64))
        self._count += values.size

    def get(self) -> float:
        """Return the mean so far, or NaN before the first sample."""
        return self._total / self._count if self._count else math.nan

    def reset(self) -> None:
        """Discard the batches seen so far."""
        self._total = 0.0
        self._count = 0

    def _aligned(self, labels: Array, shape: Shape) -> Array:
        if labels.size != math.prod(shape) or (self.strict and labels.shape != shape):
            raise ValueError(
                f"{type(self).__name__} got labels of shape {labels.shape}, "
                f"but the predictions call for {shape}."
            )
        return labels.reshape(shape)

    def _classes(self, labels: Array, scores: Array) -> Array:
        """Return the labels as indices into axis 1 of the scores."""
        if scores.ndim < 2:
            raise ValueError(f"preds must have a class axis; got shape {scores.shape}.")
        if np.isnan(scores).any():
            raise ValueError("preds contains NaN.")
        labels = self._aligned(labels, (scores.shape[0], *scores.shape[2:]))
        return check_indices("labels", labels, scores.shape[1])


class Accuracy(Metric):
    """The share of labels that are predicted correctly.

    Predictions are scores with the classes on axis 1, and a tie goes to the first class. If
    there is one prediction for each label, the predictions are class numbers.

    Parameters
    ----------
    strict : bool, default=False
        Require labels of exactly the expected shape, not just as many.

    Examples
    --------
    >>> accuracy = Accuracy()
    >>> accuracy.update([0, 1], [[0.9, 0.1], [0.6, 0.4]])
    >>> accuracy.get()
    0.5
    """

    name = "accuracy"

    def measure(self, labels: Array, preds: Array) -> Array:
        """Return whether each label is the predicted class."""
        if preds.ndim < 2 or preds.size == labels.size != 0:
            labels = check_indices("labels", self._aligned(labels, preds.shape))
            return np.asarray(labels == check_indices("preds, one for each label,", preds))
        return np.asarray(self._classes(labels, preds) == preds.argmax(1))


class CrossEntropy(Metric):
    """The mean of ``-log(max(p, 1e-15))``, where p is the probability given to the label.

    Parameters
    ----------
    strict : bool, default=False
        Require labels of exactly the expected shape, not just as many.
    from_logits : bool, default=False
        Apply a softmax to the predictions first, as a network's raw output needs.
    """

    name = "cross_entropy"

    def __init__(self, strict: bool = False, from_logits: bool = False) -> None:
        super().__init__(strict)
        self.from_logits = check_flag("from_logits", from_logits)

    def measure(self, labels: Array, preds: Array) -> Array:
        """Return each label's negative log-probability."""
        labels, preds = self._classes(labels, preds), preds.astype(np.float64)
        if self.from_logits:
            preds = softmax(preds, axis=1)
        elif ((preds < 0) | (preds > 1 + 1e-6)).any():
            raise ValueError(
                "preds must be probabilities, from 0 to 1. "
                "For a network's raw output, use CrossEntropy(from_logits=True)."
            )
        chosen = np.take_along_axis(preds, labels[:, None], axis=1)
        return np.asarray(-np.log(np.maximum(chosen, _SMALLEST_PROBABILITY)))


class MSE(Metric):
    """The mean squared error. Every sample weighs the same, whatever the size of its batch.

    Parameters
    ----------
    strict : bool, default=False
        Require labels of exactly the predictions' shape, not just as many.
    """

    name = "mse"

    def measure(self, labels: Array, preds: Array) -> Array:
        """Return each squared error."""
        errors = np.subtract(self._aligned(labels, preds.shape), preds, dtype=np.float64)
        return np.asarray(errors * errors)
