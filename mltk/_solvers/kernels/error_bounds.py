"""Rigorous bounds on the rounding error of the tiles, in units of roundoff.

They let the certificate skip the variables that no float32 error could make a violator. Points are
the scaled ones of the tiles; n counts a point's non-zeros.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats

ARGUMENT_ROUNDINGS = 6  # beside the n of the dot product: converting points and terms, adding them
FUNCTION_ROUNDINGS = 8  # of 2^t or tanh(t)
SUM_ROUNDINGS = 28  # 1 for the weight, 6 in a panel, 16 panels in a slab, 4 across the lanes
FLOAT32_ROUNDOFF = 2.0**-24
LARGEST_ARGUMENT_ERROR = 0.1  # the bounds are first-order ones, with a tenth to spare


class ErrorBounds(NamedTuple):
    """The last arguments of `Kernel`, which defines them."""

    magnitude: Floats
    roundoff: Floats
    suits_float32: bool


def rbf_bounds(squared_norms: Floats, n: Floats) -> ErrorBounds:
    """Bound 2^t, where t = -|x - z|^2 / 2 errs by (n + 6) * (|x|^2 + |z|^2) / 2.

    Since |z| <= |x| + sqrt(-2t), the product of 2^t and that error has a maximum over all z.
    """
    roundings = n + ARGUMENT_ROUNDINGS
    worst_product = squared_norms + 0.73 * np.sqrt(squared_norms) + 0.54
    roundoff = 1.1 * np.log(2) * roundings * worst_product + FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    argument_error = FLOAT32_ROUNDOFF * roundings.max() * squared_norms.max()
    return ErrorBounds(np.ones(len(n)), roundoff, bool(argument_error < LARGEST_ARGUMENT_ERROR))


def power_bounds(squared_norms: Floats, n: Floats, degree: int, offset: float) -> ErrorBounds:
    """Bound t^degree, by Cauchy-Schwarz: (|x.z| + |c|)^2 <= (|x|^2 + |c|) * (|z|^2 + |c|)."""
    reach = squared_norms + abs(offset)
    magnitude = reach ** (degree / 2)
    roundings = degree * (n + ARGUMENT_ROUNDINGS + 1)
    suits_float32 = (
        _is_moderate(reach)
        and _is_moderate(magnitude**2)
        and FLOAT32_ROUNDOFF * roundings.max() < LARGEST_ARGUMENT_ERROR
    )
    return ErrorBounds(magnitude, magnitude * (1.1 * roundings + SUM_ROUNDINGS), suits_float32)


def tanh_bounds(squared_norms: Floats, n: Floats, offset: float) -> ErrorBounds:
    """Bound tanh(t), which passes on at most the error of t."""
    reach = squared_norms + abs(offset)
    argument_error = (n + ARGUMENT_ROUNDINGS) * np.sqrt(reach * reach.max())
    roundoff = 1.1 * argument_error + FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    return ErrorBounds(np.ones(len(n)), roundoff, _is_moderate(reach))


def _is_moderate(values: Floats) -> bool:
    """Whether float32 holds these, and their products, without overflow or underflow."""
    return bool(values.max() < 1e15 and values.min(where=values > 0, initial=1) > 1e-15)
