"""Choose when the RBF kernel on wide rows is computed from integers, whose products cost less.

Values on a lattice of at most 256 points, such as pixels, counts and quantised embeddings, are
8-bit integers as they stand. Any others are rounded to 16 bits, which serves in place of float32.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from ...arrays import Matrix
from ...rows import sample_of
from ...simd import integer_cost
from ..error_bounds import (
    FLOAT32_ROUNDOFF,
    SECOND_ORDER,
    ErrorBounds,
    RelativeBounds,
    TileForm,
    rbf_bounds,
)
from ..tiled import Points
from .integer_points import IntegerPoints

Lattice: TypeAlias = tuple[float, float]  # the least value, and the spacing

LEAST_ROWS = 128  # fewer rows do not repay the rounding of the other side
# 16 bits leave more rounds to float64 when C is large, which only wide rows make up for.
LEAST_FEATURES = {8: 32, 16: 384}
MOST_FEATURES = 32_768  # the squared distance between bytes fits in int32
LEAST_GAIN = 1.4  # a smaller gain in the tiles speeds a whole fit up by under 10%
SCREENING_SHARE = 0.75  # 16 bits settle about this share of the labels that float32 does
LEAST_DENSITY = 0.1  # so that the integers take little more memory than sparse rows do
LATTICE_SAMPLE = 4096  # values
OFF_LATTICE = 1e-3  # in spacings; pixels that were scaled in float32 are well within it
# Points count as exact if they are as near to the lattice as their conversion in float64 leaves
# them, relative to the largest norm. Up to that norm, a kernel value then errs by under 1e-13.
EXACT, LARGEST_EXACT_NORM = 2.0**-51, 64
# An exact point is within 4 roundings of its lattice, as measured with 3 more.
LATTICE_ROUNDINGS = 7
RBF_SLOPE = 0.51  # the most that ln 2 * r * 2^(-r^2 / 2) can be
TYPICAL_QUANTILE = 0.75


class IntegerForm(NamedTuple):
    """How points become integers, whether that leaves them as they are, and an argument's cost."""

    lattice: Lattice | None
    is_exact: bool
    work: int


def integer_form(
    X: Matrix,
    Z: Matrix,
    float_work: float,
    is_for_training: bool,
    uses_float32: Callable[[], bool],
    rounded: Callable[[Lattice | None], Sequence[IntegerPoints]],
) -> IntegerForm | None:
    """The integers in which the arguments between X and Z cost least, if they beat `float_work`.

    `rounded` gives both sides' points on a lattice or, without one, in 16 bits.
    """
    n_features = X.shape[1]

    def work(bits: int) -> int:
        return int(round(integer_cost(bits) * n_features, 0))

    def pays(bits: int, other_work: float) -> bool:
        return bool(n_features >= LEAST_FEATURES[bits] and LEAST_GAIN * work(bits) < other_work)

    if pays(8, 2 * float_work) and (lattice := find_lattice(X, Z)):
        sides = rounded(lattice)
        step, error = sides[0].steps[0], max(np.max(each.errors) for each in sides)
        norm = step * np.sqrt(max(np.max(each.squares) for each in sides))
        is_exact = bool(error <= EXACT * norm and norm <= LARGEST_EXACT_NORM)
        if is_exact or (pays(8, float_work) and error <= OFF_LATTICE * step and uses_float32()):
            return IntegerForm(lattice, is_exact, work(8))
    float_work *= 1 if is_for_training else SCREENING_SHARE
    return IntegerForm(None, False, work(16)) if pays(16, float_work) and uses_float32() else None


def may_suit_integers(sides: Sequence[Points], n_features: int) -> bool:
    """Whether these points are wide, many and full enough for `integer_form` to be worth asking."""
    return min(LEAST_FEATURES.values()) <= n_features <= MOST_FEATURES and all(
        len(each.norms) >= LEAST_ROWS
        and np.asarray(each.nonzero_counts).mean() >= LEAST_DENSITY * n_features
        for each in sides
    )


def find_lattice(X: Matrix, Z: Matrix) -> Lattice | None:
    """The least value and a spacing, if 256 such points span all the values and hold a sample."""
    both = [X] if Z is X else [X, Z]
    values = np.unique(np.concatenate([_some_values(A) for A in both]))
    if not 1 < len(values) <= 256:
        return None
    with np.errstate(all="ignore"):
        least, most = min(float(A.min()) for A in both), max(float(A.max()) for A in both)
        n_steps = np.rint((most - least) / np.diff(values).min())
        spacing = (most - least) / n_steps
        places = (values - least) / spacing
        is_lattice = n_steps <= 255 and abs(places - np.rint(places)).max() <= OFF_LATTICE
    return (least, float(spacing)) if is_lattice and spacing > np.finfo(float).tiny else None


def _some_values(A: Matrix) -> np.ndarray:
    sample = sample_of(A)
    values = (sample.toarray() if sp.issparse(sample) else sample).ravel()
    return np.asarray(values[:: (len(values) // LATTICE_SAMPLE) | 1])


def integer_bounds(floats: ErrorBounds, sides: Sequence[IntegerPoints]) -> ErrorBounds:
    """Bound the RBF kernel between points that were rounded to integers, as well as in `floats`.

    Moving x and z by e and f changes 2^(-r^2 / 2) by at most its steepest slope times e + f, and
    e + f <= (e + typical) * max(1, f / typical). So a few coarse points do not widen every bound.
    """
    errors = np.concatenate([points.errors for points in sides])
    squared_norms = np.concatenate([points.squares * np.square(points.steps) for points in sides])
    typical = max(np.quantile(errors, TYPICAL_QUANTILE), FLOAT32_ROUNDOFF)
    # An exact distance takes 3 roundings to scale. Sums of 16 bits take one for each band, one to
    # convert and two to scale, and both are within the bound of a dot product of that length.
    n = np.full(len(errors), sides[0].n_bands + 3.0)
    # Distances between 8-bit integers are exact, so their norms cancel nothing.
    arithmetic = rbf_bounds(squared_norms * (sides[0].bits == 16), n, TileForm(1, "exp2"))
    moves = (errors + typical) / FLOAT32_ROUNDOFF
    coarseness = np.maximum(1, errors / typical)  # this is a magnitude too, since K <= 1
    precise = floats.roundoff + RBF_SLOPE * 2 * LATTICE_ROUNDINGS * np.sqrt(squared_norms.max())
    roundoff = np.maximum(arithmetic.roundoff + RBF_SLOPE * moves, precise)
    if np.isnan(roundoff).any():  # the certificate would take this for no error at all
        return floats._replace(suits_float32=False, relative=None)
    relative = arithmetic.relative if sides[0].bits == 16 else None
    if relative is not None:
        gain, base = _line_above_slope(math.sqrt(2 * squared_norms.mean()), 2 * errors.max())
        relative = RelativeBounds(
            relative.roundoff + gain * moves,
            relative.floor + base * moves,
            np.maximum(relative.factor, coarseness),
        )
    return ErrorBounds(coarseness, roundoff, floats.suits_float32, relative)


def _line_above_slope(usual_distance: float, longest_move: float) -> tuple[float, float]:
    """A line  gain * K + base  above the slope of K = 2^(-r^2 / 2), within a move of the point.

    The slope is ln 2 * r * K, which is concave in K, and so lies below its tangent at any r. Within
    a move, K changes by at most the steepest slope times its length. K itself is rounded too.
    """
    r = max(usual_distance, 1.5)  # the tangent rises from r = 1.21 on
    gain = SECOND_ORDER * (math.log(2) * r - 1 / r)
    return gain, 2 ** (-r * r / 2) / r + gain * RBF_SLOPE * longest_move
