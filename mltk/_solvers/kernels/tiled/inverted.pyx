"""The INVERTED layout: a slab's non-zeros sorted by feature, and the tiles made from them.

In text, a few common features make most of the overlaps. Each of those gets a line with a value for
every column, which a target adds in vectors. Its entry of `starts` is complemented as a mark.
"""

from libc.math cimport fabs
from libc.string cimport memset

from ...simd.dispatch cimport CHI2, MANHATTAN, TileRow, is_precise, real
from ...rows.views cimport Row, row_of

cdef enum:
    LINES_AT_ONCE = 32


cdef void invert(Points sources, Slab* slab) noexcept nogil:
    """Sort the slab's non-zeros by feature, with a counting sort."""
    cdef Py_ssize_t n_features = sources.raw.n_features, column, feature, k, end = 0
    cdef Py_ssize_t* starts = slab.starts
    cdef Py_ssize_t item_size = slab.loops.item_size
    cdef bint has_lines = sources.measure != MANHATTAN and sources.measure != CHI2
    cdef Row row
    memset(starts, 0, (n_features + 1) * sizeof(Py_ssize_t))
    for column in range(slab.size):
        row = row_of(&sources.centred, slab.indices[column])
        for k in range(row.size):
            starts[row.features[k]] += row.values[k] != 0
    for feature in range(n_features + 1):
        if has_lines and starts[feature] * COMMON_ONE_IN >= slab.width:
            memset(<char*>slab.values + end * item_size, 0, slab.width * item_size)
            starts[feature], end = ~end, end + slab.width
        else:
            end += starts[feature]
            starts[feature] = end
    if is_precise(slab.loops):
        place_values(sources, slab, <double*>slab.values)
    else:
        place_values(sources, slab, <float*>slab.values)


cdef void place_values(Points sources, Slab* slab, real* values) noexcept nogil:
    """Write each list from its end, which leaves `starts` at its beginning."""
    cdef Py_ssize_t column, k, place
    cdef Row row
    for column in range(slab.size):
        row = row_of(&sources.centred, slab.indices[column])
        for k in range(row.size):
            place = slab.starts[row.features[k]]
            if place < 0:
                values[~place + column] = <real>(row.values[k] * sources.scale)
            elif row.values[k] != 0:
                slab.starts[row.features[k]] = place = place - 1
                slab.columns[place] = <int>column
                values[place] = <real>(row.values[k] * sources.scale)


cdef inline real overlap(Measure measure, real x, real z) noexcept nogil:
    """`overlap_term` of simd/measures.h, for one pair of numbers."""
    if measure == MANHATTAN:
        return min(<real>fabs(x), <real>fabs(z)) * ((x < 0) == (z < 0))
    return (x + x) * (z / (x + z)) if x != 0 else 0


cdef void sum_overlaps(
    Measure measure, const Slab* slab, TileRow row, real* entries
) noexcept nogil:
    cdef const real* source_values = <const real*>slab.values
    cdef Py_ssize_t[LINES_AT_ONCE] lines
    cdef real[LINES_AT_ONCE] weights
    cdef Py_ssize_t k, place, first, stop, n_lines = 0
    cdef real value
    memset(entries, 0, slab.width * sizeof(real))
    for k in range(row.size):
        value = (<const real*>row.values)[k]
        first, stop = slab.starts[row.features[k]], slab.starts[row.features[k] + 1]
        stop = max(stop, ~stop)
        if first < 0:
            lines[n_lines], weights[n_lines] = ~first, value
            n_lines += value != 0
            if n_lines == LINES_AT_ONCE:
                slab.loops.add_rows(entries, slab.width, source_values, lines, weights, n_lines)
                n_lines = 0
        elif measure == MANHATTAN or measure == CHI2:
            for place in range(first, stop):
                entries[slab.columns[place]] += overlap(measure, value, source_values[place])
        else:
            for place in range(first, stop):
                entries[slab.columns[place]] += value * source_values[place]
    slab.loops.add_rows(entries, slab.width, source_values, lines, weights, n_lines)


cdef void inverted_arguments(Measure measure, const Slab* slab, const Strip* strip) noexcept nogil:
    """Fill the strip's tile, which is as wide as the slab."""
    cdef Py_ssize_t r
    cdef char* entries = <char*>strip.tile.entries
    for r in range(strip.tile.n_rows):
        if is_precise(slab.loops):
            sum_overlaps(measure, slab, strip.rows[r], <double*>entries)
        else:
            sum_overlaps(measure, slab, strip.rows[r], <float*>entries)
        slab.loops.add_terms(&strip.tile, r)
        entries += slab.width * slab.loops.item_size
