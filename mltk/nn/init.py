"""Initial values for weights. `Module.initialize` takes any function of ``(shape, rng)``."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ._checks import (
    ArgumentError,
    Array,
    Shape,
    check_choice,
    check_float_dtype,
    check_positive,
    check_weight_shape,
)
from ._random import Seed, as_generator

__all__ = ["bilinear", "uniform", "xavier"]


def uniform(shape: Shape, rng: Seed, scale: float = 0.01, dtype: DTypeLike = np.float64) -> Array:
    """Draw weights uniformly between ``-scale`` and ``scale``.

    Parameters
    ----------
    shape : tuple of int
    rng : int or numpy.random.Generator
    scale : float, default=0.01
    dtype : dtype, default=float64

    Returns
    -------
    ndarray
    """
    scale, dtype = check_positive("scale", scale), check_float_dtype(dtype)
    values = as_generator(rng).uniform(-scale, scale, check_weight_shape(shape))
    return values.astype(dtype, copy=False)


def xavier(
    shape: Shape,
    rng: Seed,
    distribution: str = "uniform",
    fan: str = "avg",
    magnitude: float = 3,
    dtype: DTypeLike = np.float64,
) -> Array:
    """Draw weights at the scale ``sqrt(magnitude / fan)`` (Glorot and Bengio, 2010).

    Parameters
    ----------
    shape : tuple of int
        (outputs, inputs, ...). Both fans include the product of any further lengths.
    rng : int or numpy.random.Generator
    distribution : {"uniform", "gaussian"}, default="uniform"
        The scale is the bound of the former, and the standard deviation of the latter.
    fan : {"in", "out", "avg"}, default="avg"
    magnitude : float, default=3
    dtype : dtype, default=float64

    Returns
    -------
    ndarray
    """
    shape, dtype = check_weight_shape(shape), check_float_dtype(dtype)
    if len(shape) < 2:
        raise ArgumentError("shape", "of two or more dimensions", shape)
    fans = {"in": shape[1], "out": shape[0], "avg": (shape[0] + shape[1]) / 2}
    connections = fans[check_choice("fan", fan, fans)] * math.prod(shape[2:])
    scale = math.sqrt(check_positive("magnitude", magnitude) / connections)
    if check_choice("distribution", distribution, ("uniform", "gaussian")) == "uniform":
        return uniform(shape, rng, scale, dtype)
    return as_generator(rng).normal(0, scale, shape).astype(dtype, copy=False)


def bilinear(shape: Shape, rng: Seed | None = None, dtype: DTypeLike = np.float64) -> Array:
    """Return a centred bilinear interpolation filter for every pair of channels.

    Parameters
    ----------
    shape : tuple of int
        (outputs, inputs, height, width).
    rng : ignored
        Present so that every initializer can be called alike.
    dtype : dtype, default=float64

    Returns
    -------
    ndarray
    """
    shape, dtype = check_weight_shape(shape), check_float_dtype(dtype)
    if len(shape) != 4:
        raise ArgumentError("shape", "of four dimensions", shape)
    profiles = [1 - abs(np.arange(n) - (n - 1) / 2) / math.ceil(n / 2) for n in shape[2:]]
    return np.full(shape, np.outer(*profiles), dtype)
