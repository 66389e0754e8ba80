"""Rigorous bounds on the rounding error of the tiles, in units of roundoff.

They let the certificate skip the variables that no float32 error could make a violator. Points are
the scaled ones of the tiles; n counts the roundings of a sum over a point's features.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats

# A dot product takes n roundings. Converting the two points adds 2, converting their two terms
# adds 2, and the two additions of those terms add 2.
ARGUMENT_ROUNDINGS = 6
# Converting the two points moves a feature's term in any distance by at most 4 roundings of
# (|x| + |z|) / 2. The term itself takes up to 6 more, and the points' terms 4 as above.
DISTANCE_ROUNDINGS = 14
# The polynomial for 2^t errs by under 2, and its five Horner steps by under 3 in all, since each
# later step at least halves the error. tanh adds a subtraction, an addition and a division.
FUNCTION_ROUNDINGS = 8
# A weight takes 1 to convert and 1 to multiply. The sum takes 4 over a tile's eight vectors, which
# form two chains, 16 over the tiles of a slab and 4 across the lanes. 2 are spare.
SUM_ROUNDINGS = 28
# Kernel values below 2^-64, and products below 2^-126 of the largest weight, are lost.
UNDERFLOW = 2.0**-36
FLOAT32_ROUNDOFF = 2.0**-24
# The bounds are first-order in the argument's error e. Up to this e, the higher orders of
# exp(e) - 1 add less than a tenth, which SECOND_ORDER covers.
LARGEST_ARGUMENT_ERROR = 0.1
SECOND_ORDER = 1.1
MOST_ASYMMETRY_ROUNDINGS = 100  # a matrix that is less symmetric is not read in float32
FLOAT64_SIZE = 500  # up to this many variables, float32 would save next to nothing
MODERATE = 1e15  # float32 holds the product of two such numbers, and a sum of 1e8 such products
LARGEST_SQUARE = 1e290  # leaves room to sum kernel values


class TileForm(NamedTuple):
    """A kernel as `Tiler` computes it: a `shape` applied to points multiplied by `scale`."""

    scale: float
    shape: str
    degree: int = 0
    offset: float = 0.0


class RelativeBounds(NamedTuple):
    """A bound that follows the kernel's values, and so is far smaller where most of them are.

    In float32, the computed K[i, j] * w is within
    unit roundoff * (roundoff[i] * K[i, j] + floor[i]) * factor[j] * |w|  of the true one.
    K[i, j] is the computed value, so one more row of weights in a product sums this bound.
    """

    roundoff: Floats
    floor: Floats
    factor: Floats


class ErrorBounds(NamedTuple):
    """The attributes of a `Kernel` that bound its rounding. That class defines them."""

    magnitude: Floats
    roundoff: Floats
    suits_float32: bool
    relative: RelativeBounds | None = None

    def between(self, n_targets: int, n_sources: int) -> "ErrorBounds":
        """The bounds between the first and the last of the points."""
        targets, sources, own = slice(n_targets), slice(-n_sources, None), self.relative
        if own is not None:
            own = RelativeBounds(own.roundoff[targets], own.floor[targets], own.factor[sources])
        return ErrorBounds(self.magnitude[sources], self.roundoff[targets], self.suits_float32, own)


def rbf_bounds(squared_norms: Floats, n: Floats, form: TileForm) -> ErrorBounds:
    """Bound 2^t, where t = -|x - z|^2 / 2 errs by (n + 6) * (|x|^2 + |z|^2) / 2.

    With r = |x - z|, we have |z| <= |x| + r, so (|x|^2 + |z|^2) / 2 <= |x|^2 + |x| r + r^2 / 2.
    Times 2^t, r is at most 1 / sqrt(e ln 2) < 0.73, and r^2 / 2 at most 1 / (e ln 2) < 0.54.

    The errors of t, of the function and of the sum are all proportional to 2^t. For the relative
    bound, |x|^2 + |z|^2 <= (|x|^2 + m) * max(1, |z|^2 / m) with any m > 0, and m is the mean.
    """
    roundings = n + ARGUMENT_ROUNDINGS
    slope, rest = SECOND_ORDER * math.log(2) * roundings, FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    roundoff = slope * (squared_norms + 0.73 * np.sqrt(squared_norms) + 0.54) + rest
    argument_error = FLOAT32_ROUNDOFF * roundings.max() * squared_norms.max()
    bounds = ErrorBounds(np.ones(len(n)), roundoff, bool(argument_error < LARGEST_ARGUMENT_ERROR))
    if len(n) <= FLOAT64_SIZE or not bounds.suits_float32:
        return bounds
    mean = squared_norms.mean() + FLOAT32_ROUNDOFF
    relative = RelativeBounds(
        slope * (squared_norms + mean) / 2 + rest,
        np.full(len(n), UNDERFLOW),
        np.maximum(1, squared_norms / mean),
    )
    return bounds._replace(relative=relative)


def distance_bounds(norms: Floats, n: Floats, form: TileForm) -> ErrorBounds:
    """Bound 2^t, where t = -D / 2 for the Manhattan or chi-squared distance D, and |x| is D(x, 0).

    Summed as overlaps, t errs by (n + 14) * (|x| + |z|) / 2. Summed directly, the non-zeros of z
    each add a rounding of D / 2. Both distances have |z| <= 3 |x| + D: the first by the triangle
    inequality, and the second since (x - z)^2 / (x + z) = z - 3 x + 4 x^2 / (x + z). So
    (|x| + |z|) / 2 <= 2 |x| + D / 2. Times 2^t, D / 2 is at most 1 / (e ln 2) < 0.54.
    """
    roundings = n + DISTANCE_ROUNDINGS
    worst_error = roundings * (2 * norms + 0.54) + 0.54 * n.max()
    roundoff = SECOND_ORDER * np.log(2) * worst_error + FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    argument_error = FLOAT32_ROUNDOFF * 2 * roundings.max() * norms.max()
    return ErrorBounds(np.ones(len(n)), roundoff, bool(argument_error < LARGEST_ARGUMENT_ERROR))


def binary_bounds(n_rows: int) -> ErrorBounds:
    """Bound 2^t, where t is a count times a constant.

    The 4 roundings of t move 2^t by 4 ln 2 |t| 2^t, which is at most 4 / e < 2.
    """
    roundoff = 2.0 + FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    return ErrorBounds(np.ones(n_rows), np.full(n_rows, roundoff), True)


def power_bounds(squared_norms: Floats, n: Floats, form: TileForm) -> ErrorBounds:
    """Bound t^degree, by Cauchy-Schwarz: (|x.z| + |c|)^2 <= (|x|^2 + |c|) * (|z|^2 + |c|)."""
    sizes = squared_norms + abs(form.offset)
    magnitude = sizes ** (form.degree / 2)
    # Each factor brings the error of t, and at most one rounding of a product.
    roundings = form.degree * (n + ARGUMENT_ROUNDINGS + 1)
    suits_float32 = (
        _is_moderate(sizes)
        and _is_moderate(magnitude**2)
        and FLOAT32_ROUNDOFF * roundings.max() < LARGEST_ARGUMENT_ERROR
    )
    return ErrorBounds(
        magnitude, magnitude * (SECOND_ORDER * roundings + SUM_ROUNDINGS), suits_float32
    )


def tanh_bounds(squared_norms: Floats, n: Floats, form: TileForm) -> ErrorBounds:
    """Bound tanh(t), which passes on at most the error of t."""
    sizes = squared_norms + abs(form.offset)
    argument_error = (n + ARGUMENT_ROUNDINGS) * np.sqrt(sizes * sizes.max())
    roundoff = SECOND_ORDER * argument_error + FUNCTION_ROUNDINGS + SUM_ROUNDINGS
    return ErrorBounds(np.ones(len(n)), roundoff, _is_moderate(sizes))


def tanimoto_bounds(squared_norms: Floats, n: Floats, form: TileForm) -> ErrorBounds:
    """Bound (h + t) / (h - t), where h = (|x|^2 + |z|^2) / 2 and t = x.z - h errs by (n + 6) * h.

    h takes 2 roundings. The denominator is at least h and the ratio at most 1 in size, so the ratio
    passes on twice their relative errors. Its two sums and its division add 3.
    """
    roundings = 2 * (n + ARGUMENT_ROUNDINGS + 2)
    suits_float32 = FLOAT32_ROUNDOFF * roundings.max() < LARGEST_ARGUMENT_ERROR
    roundoff = SECOND_ORDER * roundings + 3 + SUM_ROUNDINGS
    return ErrorBounds(np.ones(len(n)), roundoff, suits_float32 and _is_moderate(squared_norms))


def stored_bounds(magnitude: Floats, asymmetry: float = 0.0) -> ErrorBounds:
    """Bound a stored matrix, whose float32 entries may differ from the true ones by `asymmetry`."""
    roundings = asymmetry / (FLOAT32_ROUNDOFF * magnitude.min() ** 2) if asymmetry else 0
    if roundings > MOST_ASYMMETRY_ROUNDINGS or not _is_moderate(magnitude**2):
        return ErrorBounds(magnitude, SUM_ROUNDINGS * magnitude, False)
    return ErrorBounds(magnitude, (SUM_ROUNDINGS + roundings) * magnitude, True)


def refuse_overflow(squares: ArrayLike) -> None:
    """Raise unless sums of kernel values of these sizes stay finite."""
    if not np.max(squares, initial=0) < LARGEST_SQUARE:
        raise ValueError(
            "The kernel's values are too large to stay finite in float64. "
            "Rescale X, or lower gamma or degree."
        )


def _is_moderate(values: Floats) -> bool:
    """Whether float32 holds these, and their products, without overflow or underflow."""
    return bool(values.max() < MODERATE and values.min(where=values > 0, initial=1) > 1 / MODERATE)
