"""Loss functions."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, check_choice, check_indices
from .._graph import grad_mode
from .._tensor import Tensor, as_float_tensor, as_tensor, identity_vjp, record, scaled
from .activations import softmax


def cross_entropy(logits: ArrayLike, labels: ArrayLike, reduction: str = "mean") -> Tensor:
    """Return minus the log-softmax of each sample's true class.

    Parameters
    ----------
    logits : array-like of shape (n_samples, n_classes, ...)
        Scores before any softmax.
    labels : array-like of shape (n_samples, ...)
        Class numbers, from 0.
    reduction : {"mean", "sum", "none"}, default="mean"

    Returns
    -------
    Tensor
    """
    logits = as_float_tensor(logits)
    if logits.ndim < 2 or np.shape(labels) != (logits.shape[0], *logits.shape[2:]):
        raise ValueError(
            "cross_entropy needs logits of shape (n_samples, n_classes, ...) and labels of shape "
            f"(n_samples, ...); got {logits.shape} and {np.shape(labels)}."
        )
    return _reduce(
        softmax_cross_entropy(logits, check_indices("labels", labels, logits.shape[1])), reduction
    )


def softmax_cross_entropy(logits: Tensor, labels: Array) -> Tensor:
    """Return each sample's loss, for checked labels. The gradient is softmax - one_hot(labels)."""
    grid: tuple[Array, ...] = np.indices(labels.shape, sparse=True)
    true_class = (grid[0], labels, *grid[1:])
    shifted = logits.data - logits.data.max(1, keepdims=True)
    exponentials = np.exp(shifted)
    totals = exponentials.sum(1, keepdims=True)

    def backward(g: Tensor, y: Tensor) -> Tensor:
        errors = exponentials / totals
        errors[true_class] -= 1
        upstream = g.reshape(totals.shape)
        if not grad_mode.enabled:
            return scaled(upstream, errors)
        return upstream * record(errors, (softmax(logits, 1), identity_vjp))

    return record(np.log(totals[:, 0]) - shifted[true_class], (logits, backward))


def mse_loss(predictions: ArrayLike, targets: ArrayLike, reduction: str = "mean") -> Tensor:
    """Return the squared difference of predictions and targets.

    Parameters
    ----------
    predictions, targets : array-like
        Of one shape, except that (n,) and (n, 1) are paired row by row. Nothing broadcasts.
    reduction : {"mean", "sum", "none"}, default="mean"

    Returns
    -------
    Tensor
        In the precision of the predictions.
    """
    predictions, targets = as_float_tensor(predictions), as_tensor(targets)
    if {predictions.shape, targets.shape} == {(targets.size,), (targets.size, 1)}:
        targets = targets.reshape(predictions.shape)
    if predictions.shape != targets.shape:
        raise ValueError(
            f"The predictions have shape {predictions.shape}, but the targets {targets.shape}."
        )
    errors = predictions - targets.astype(predictions.dtype)
    return _reduce(errors * errors, reduction)


def _reduce(losses: Tensor, reduction: str) -> Tensor:
    if check_choice("reduction", reduction, ("mean", "sum", "none")) == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    if not losses.size:
        raise ValueError("The mean loss of an empty batch is undefined.")
    return losses.mean()
