"""Make tiles of kernel arguments: t[i, j] = overlap(x_i, z_j) + term(x_i) + term(z_j).

For a kernel of the dot product, the overlap is that product and the term is coef0 / 2. For one of
a distance, t is minus half of the distance, and the term is minus half of a point's distance from
zero. The overlap is the rest, to which only shared features add: x . z for the RBF kernel.
Tanimoto's kernel divides one sum of that overlap and those terms by another.
The layout decides how the overlaps are formed:

DENSE     a matrix product in registers. Other distances than the RBF's are summed directly;
SPARSE    each non-zero of a target scales one row of the transposed sources;
INVERTED  each non-zero of a target visits only the sources that share its feature.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log2
from libc.string cimport memset

import numpy as np

from ...parallel.memory cimport cut
from .inverted cimport COMMON_ONE_IN, invert, inverted_arguments
from ...rows.views cimport merged_measure, row_of
from ...simd.dispatch cimport (
    DENSE_ROWS,
    EUCLIDEAN,
    EXP2,
    MOST_LANES,
    POWER,
    PRODUCT,
    SUM_FEATURES,
    TANH,
    TILE_VECTORS,
    Measure,
    Tile,
    TileRow,
    is_precise,
    padded_width,
    real,
    round_up,
)

from ... import costs
from .. import error_bounds

# Beyond this squared norm, cancellation in t would cost a kernel value more than about 1e-13.
cdef double FAR = 512
# These are multiplied by DBL_EPSILON, which is two roundings and covers sources of thrice the norm.
cdef double DISTANCE_ROUNDINGS = error_bounds.DISTANCE_ROUNDINGS


def sum_roundings(Layout layout, Py_ssize_t n_features, nonzero_counts):
    """The most roundings of one feature's term in the overlaps of rows with so many non-zeros."""
    most = SUM_FEATURES + (n_features - 1) // SUM_FEATURES if layout == DENSE else np.inf
    return np.minimum(nonzero_counts, most)


cdef Py_ssize_t overlap_work(Tiler tiler) except -1:
    cdef Py_ssize_t n_features = tiler.targets.raw.n_features, n_values = tiler.targets.mean_row
    if tiler.layout == DENSE:
        return n_features
    if tiler.layout == INVERTED:  # as if all features were equally common
        n_values = costs.SHARED_FEATURE * n_values * n_values // n_features
    return max(costs.SPARSE_ENTRY, n_values)


cdef double term_of(Tiler tiler, Points points, Py_ssize_t i) noexcept nogil:
    if points.measure == PRODUCT:
        return tiler.offset / 2
    return -points.norms[i] / 2 if points.measure == EUCLIDEAN or tiler.layout != DENSE else 0


cdef void pack_slab(Tiler tiler, Slab* slab, real* values) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(slab.size):
        (<real*>slab.terms)[column] = <real>term_of(tiler, tiler.sources, slab.indices[column])
    for column in range(slab.size, slab.width):  # padding has no weight, but must stay finite
        (<real*>slab.terms)[column] = (
            -INFINITY if tiler.function.shape == EXP2 else (<real*>slab.terms)[slab.size - 1]
        )
    if tiler.layout == INVERTED:
        invert(tiler.sources, slab)
    else:
        fill_panels(
            tiler.sources, slab,
            slab.loops.dense_width if tiler.layout == DENSE else slab.tile_width, values,
        )


cdef void fill_panels(
    Points sources, Slab* slab, Py_ssize_t full_width, real* values
) noexcept nogil:
    """Write the sources as columns, a vector of them at a time. The last one pads the slab."""
    cdef Py_ssize_t n_features = sources.raw.n_features, lanes = slab.loops.lanes
    cdef Py_ssize_t column = 0, first, width, lane, k
    cdef Py_ssize_t[MOST_LANES] indices
    cdef TileRow[MOST_LANES] rows
    cdef real* out
    if sources.is_sparse:
        memset(values, 0, slab.width * n_features * sizeof(real))
    while column < slab.width:
        first = column - column % full_width
        out = values + first * n_features + column - first
        width = min(full_width, slab.width - first)
        for lane in range(lanes):
            indices[lane] = slab.indices[min(column + lane, slab.size - 1)]
        sources.stage(slab.loops, indices, lanes, rows, slab.room)
        if sources.is_sparse:
            for lane in range(lanes):
                for k in range(rows[lane].size):
                    out[rows[lane].features[k] * width + lane] = (<real*>rows[lane].values)[k]
        else:
            slab.loops.transpose_rows(rows, out, width)
        column += lanes


cdef void stage_strip(Tiler tiler, const Loops* loops, Strip* strip, real* terms) noexcept nogil:
    cdef Py_ssize_t r, n_rows = strip.tile.n_rows
    tiler.targets.stage(loops, strip.indices, n_rows, strip.rows, strip.room)
    for r in range(n_rows):
        terms[r] = <real>term_of(tiler, tiler.targets, strip.indices[r])
    for r in range(n_rows, round_up(n_rows, DENSE_ROWS)):
        strip.rows[r], terms[r] = strip.rows[0], terms[0]


cdef void recompute_if_far(
    Tiler tiler, Py_ssize_t i, const Py_ssize_t* sources, Py_ssize_t n_sources, double* arguments
) noexcept nogil:
    """For a target far from the centre, recompute the distances that are small enough to matter.

    An entry's error is about its value times the target's norm, in units of roundoff.
    """
    cdef double norm = tiler.targets.norms[i], error, threshold
    cdef Py_ssize_t c
    if norm <= FAR or tiler.targets.measure == PRODUCT:
        return
    error = (tiler.targets.nonzero_counts[i] + DISTANCE_ROUNDINGS) * DBL_EPSILON * norm
    threshold = log2(FAR / norm) - error
    for c in range(n_sources):
        if arguments[c] > threshold:
            arguments[c] = -0.5 * merged_measure(
                tiler.targets.measure,
                row_of(&tiler.targets.raw, i),
                row_of(&tiler.sources.raw, sources[c]),
                tiler.targets.scale,
            )


cdef class Tiler:
    """Tiles between `targets` (rows) and `sources` (columns), for one kernel function.

    The SPARSE layout needs sparse targets, and INVERTED sparse sources too.
    """

    def __init__(
        self,
        Points targets not None,
        Points sources not None,
        Layout layout,
        str shape,
        int degree,
        double offset,
    ):
        if targets.raw.n_features != sources.raw.n_features:
            raise ValueError("The two sets of points differ in their number of features.")
        self.targets, self.sources, self.layout, self.offset = targets, sources, layout, offset
        shapes = {"power": POWER, "exp2": EXP2, "tanh": TANH, "tanimoto": POWER}
        self.function, self.is_tanimoto = Function(shapes[shape], degree), shape == "tanimoto"
        self.work = overlap_work(self)
        self.precise_work = 2 * self.work
        self.has_far_targets = np.max(targets.norms, initial=0) > FAR

    cdef Slab plan_slab(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t size, char** cursor
    ) noexcept nogil:
        """Lay out a slab of these sources at `cursor`."""
        cdef Py_ssize_t n_features = self.sources.raw.n_features, n_values = 0, column
        cdef Slab slab
        slab.loops, slab.indices, slab.size = loops, indices, size
        slab.width = padded_width(loops, size)
        if self.layout == INVERTED:
            slab.tile_width = slab.width
            for column in range(size):
                n_values += row_of(&self.sources.centred, indices[column]).size
            n_values = min(COMMON_ONE_IN * n_values, slab.width * n_features)
            slab.starts = <Py_ssize_t*>cut(cursor, (n_features + 1) * sizeof(Py_ssize_t))
            slab.columns = <int*>cut(cursor, n_values * sizeof(int))
        else:
            slab.tile_width, n_values = TILE_VECTORS * loops.lanes, slab.width * n_features
            slab.starts, slab.columns = NULL, NULL
        slab.terms = cut(cursor, slab.width * loops.item_size)
        slab.values = cut(cursor, n_values * loops.item_size)
        slab.room = <char*>cut(cursor, loops.lanes * self.sources.longest_row * loops.item_size)
        return slab

    cdef Strip plan_strip(self, const Slab* slab, char** cursor) noexcept nogil:
        """Lay out room for any strip of targets, and its tile, at `cursor`."""
        cdef Py_ssize_t column_bytes = STRIP_ROWS * slab.loops.item_size
        cdef Strip strip
        strip.terms = cut(cursor, column_bytes)
        strip.indices, strip.tile = NULL, Tile(NULL, 0, slab.tile_width, strip.terms, NULL)
        strip.tile.entries = cut(cursor, slab.tile_width * column_bytes)
        strip.rows = <TileRow*>cut(cursor, STRIP_ROWS * sizeof(TileRow))
        strip.room = <char*>cut(cursor, self.targets.longest_row * column_bytes)
        return strip

    cdef void pack(self, Slab* slab) noexcept nogil:
        if is_precise(slab.loops):
            pack_slab(self, slab, <double*>slab.values)
        else:
            pack_slab(self, slab, <float*>slab.values)

    cdef void stage(
        self, const Slab* slab, Strip* strip, const Py_ssize_t* indices, Py_ssize_t n_rows
    ) noexcept nogil:
        strip.indices, strip.tile.n_rows = indices, n_rows
        if is_precise(slab.loops):
            stage_strip(self, slab.loops, strip, <double*>strip.terms)
        else:
            stage_strip(self, slab.loops, strip, <float*>strip.terms)

    cdef void make_tile(self, const Slab* slab, Strip* strip, Py_ssize_t column) noexcept nogil:
        """Fill the strip's tile with its arguments against the slab, from `column` on."""
        cdef const Loops* loops = slab.loops
        cdef Measure measure = self.targets.measure
        cdef Py_ssize_t n_features = self.sources.raw.n_features, r
        cdef const char* panel = <char*>slab.values + column * n_features * loops.item_size
        cdef Py_ssize_t n_columns = min(slab.tile_width, slab.size - column)
        strip.tile.width = min(slab.tile_width, slab.width - column)
        strip.tile.column_terms = <char*>slab.terms + column * loops.item_size
        if self.layout == DENSE:
            loops.dense_arguments(&strip.tile, measure, strip.rows, panel, n_columns)
        elif self.layout == SPARSE:
            loops.sparse_arguments(&strip.tile, measure, strip.rows, panel)
        else:
            inverted_arguments(measure, slab, strip)
        if self.is_tanimoto:
            loops.divide_by_union(&strip.tile)
        elif is_precise(loops) and self.has_far_targets:
            for r in range(strip.tile.n_rows):
                recompute_if_far(
                    self, strip.indices[r], slab.indices + column, n_columns,
                    <double*>strip.tile.entries + r * strip.tile.width,
                )
