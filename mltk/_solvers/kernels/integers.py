"""Choose when the RBF kernel on wide rows is computed from integers, whose products cost less.

Values on a lattice of at most 256 points, such as pixels, counts and quantised embeddings, are
8-bit integers as they stand. Any others are rounded to 16 bits, which serves in place of float32.
"""

import numpy as np
import scipy.sparse as sp

from ..arrays import Matrix
from ..simd.dispatch import integer_cost
from .integer_points import IntegerPoints
from .integer_tiles import IntegerTiler
from .layout import layout_costs, sample_of
from .tiles import Tiler

LEAST_ROWS = 128  # fewer do not repay the rounding of the other side
# 16 bits leave more rounds to float64 when C is large, which only wide rows make up for.
LEAST_FEATURES = {8: 32, 16: 384}
MOST_FEATURES = 32_768  # the squared distance between bytes fits in int32
LEAST_GAIN = 1.4  # in the tiles; less gives a whole fit under 10%
LEAST_DENSITY = 0.1  # so that the integers take little more memory than sparse rows do
LATTICE_SAMPLE = 4096  # values
OFF_LATTICE = 1e-3  # in spacings; pixels that were scaled in float32 are well within it
# Points count as exact if they are as near to the lattice as their conversion in float64 leaves
# them, relative to the largest norm. Up to that norm, a kernel value then errs by under 1e-13.
EXACT, LARGEST_EXACT_NORM = 2.0**-51, 64


def integer_tiler(tiler: Tiler, X: Matrix, Z: Matrix, *, uses_float32: bool) -> IntegerTiler | None:
    """A cheaper tiler for the same kernel between X and Z, if there is one."""
    n_features, sides = X.shape[1], (tiler.targets, tiler.sources)
    if (
        not tiler.targets.is_euclidean
        or not min(LEAST_FEATURES.values()) <= n_features <= MOST_FEATURES
        or min(X.shape[0], Z.shape[0]) < LEAST_ROWS
        or min(np.asarray(each.nonzero_counts).mean() for each in sides)
        < LEAST_DENSITY * n_features
    ):
        return None
    float_cost = layout_costs(X, np.asarray(tiler.targets.centre))[tiler.layout]

    def pays(bits: int, cost: float) -> bool:
        work = integer_cost(bits) * n_features
        return bool(n_features >= LEAST_FEATURES[bits] and LEAST_GAIN * work < cost)

    if pays(8, 2 * float_cost) and (lattice := find_lattice(X, Z)):
        integers = _rounded(tiler, lattice)
        if integers.is_exact or (uses_float32 and pays(8, float_cost) and _is_near(integers)):
            return integers
    return _rounded(tiler, None) if uses_float32 and pays(16, float_cost) else None


def find_lattice(X: Matrix, Z: Matrix) -> tuple[float, float] | None:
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


def _rounded(tiler: Tiler, lattice: tuple[float, float] | None) -> IntegerTiler:
    targets = sources = IntegerPoints(tiler.targets, lattice)
    if tiler.sources is not tiler.targets:
        sources = IntegerPoints(tiler.sources, lattice)
    is_exact = False
    if lattice:
        norm = targets.steps[0] * np.sqrt(max(np.max(targets.squares), np.max(sources.squares)))
        error = max(np.max(targets.errors), np.max(sources.errors))
        is_exact = error <= EXACT * norm and norm <= LARGEST_EXACT_NORM
    work = round(integer_cost(targets.bits) * tiler.targets.n_features)
    return IntegerTiler(tiler, targets, sources, is_exact, work)


def _is_near(tiler: IntegerTiler) -> bool:
    """Whether the rows outside the sample are on the lattice too, to float32's accuracy."""
    sides = tiler.integer_targets, tiler.integer_sources
    return all(np.max(points.errors) <= OFF_LATTICE * points.steps[0] for points in sides)
