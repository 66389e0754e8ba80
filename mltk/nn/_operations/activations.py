"""Activation functions."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._checks import ArgumentError, check_axis, check_number, check_real_array
from .._tensor import Tensor, as_float_tensor, as_tensor, record, scaled


def relu(x: ArrayLike) -> Tensor:
    """Return ``max(x, 0)`` for each element."""
    x = as_float_tensor(x)
    return record(np.maximum(x.data, x.dtype.type(0)), (x, lambda g, y: scaled(g, y.data > 0)))


def leaky_relu(x: ArrayLike, negative_slope: float = 0.01) -> Tensor:
    """Return ``x`` where it is positive, and ``negative_slope * x`` elsewhere."""
    x = as_float_tensor(x)
    slope = check_number("negative_slope", negative_slope, -math.inf)
    return scaled(x, np.where(x.data > 0, 1, slope).astype(x.dtype))


def elu(x: ArrayLike, alpha: float = 1.0) -> Tensor:
    """Return ``x`` where it is positive, and ``alpha * (exp(x) - 1)`` elsewhere."""
    x = as_float_tensor(x)
    alpha = check_number("alpha", alpha)
    positive = x.data > 0
    values = np.where(positive, x.data, alpha * np.expm1(np.minimum(x.data, 0)))
    return record(values, (x, lambda g, y: g * ((y + alpha) * ~positive + positive)))


def gelu(x: ArrayLike) -> Tensor:
    """Return ``x`` times the standard normal distribution function at ``x``."""
    x = as_float_tensor(x)
    probability = record(
        special.ndtr(x.data).astype(x.dtype),
        (x, lambda g, y: g * (-x * x / 2).exp() / math.sqrt(2 * math.pi)),
    )
    return x * probability


def sigmoid(x: ArrayLike) -> Tensor:
    """Return ``1 / (1 + exp(-x))`` for each element, without overflow."""
    x = as_float_tensor(x)
    return record(special.expit(x.data).astype(x.dtype), (x, lambda g, y: g * y * (1 - y)))


def tanh(x: ArrayLike) -> Tensor:
    """Return the hyperbolic tangent of each element."""
    x = as_float_tensor(x)
    return record(np.tanh(x.data), (x, lambda g, y: g * (1 - y * y)))


def softplus(x: ArrayLike) -> Tensor:
    """Return ``log(1 + exp(x))`` for each element, without overflow."""
    x = as_float_tensor(x)
    return record(np.logaddexp(x.data, x.dtype.type(0)), (x, lambda g, y: g * sigmoid(x)))


def log_softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """Return the logarithm of the softmax along an axis, without overflow."""
    x = as_float_tensor(x)
    axis = check_axis(axis, x.ndim)
    shifted = x.data - x.data.max(axis, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis, keepdims=True))
    return record(shifted, (x, lambda g, y: g - y.exp() * g.sum(axis, keepdims=True)))


def softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    """Return ``exp(x)``, scaled to sum to 1 along an axis, without overflow."""
    return log_softmax(x, axis).exp()


def greater_equal(x: ArrayLike, scalar: float) -> Tensor:
    """Return 1 where ``x >= scalar`` and 0 elsewhere, in the type of ``x``, with no gradient."""
    if check_real_array("scalar", scalar).ndim:
        raise ArgumentError("scalar", "a single number", scalar)
    x = as_tensor(x)
    return record((x >= scalar).astype(x.dtype))
