"""Recognise binary data, and list each row's features.

Data is binary if every feature has at most one value besides its centre, and those values are all
equally far from their centres. A distance is then a multiple of the number of features that differ.
"""

cimport cython
from libc.math cimport fabs

import numpy as np

from ..simd.dispatch cimport EUCLIDEAN, EXP2
from .points cimport Points
from .rows cimport Row, feature_at, row_of
from .tiles cimport Tiler

cdef Py_ssize_t LARGEST_DISTANCE = 255  # what a byte holds


@cython.final
cdef class BinaryRows:
    """Row i differs from the centre in features[starts[i] : starts[i + 1]]."""

    def __init__(self, Points points not None):
        starts = np.zeros(points.raw.n_rows + 1, dtype=np.intp)
        np.cumsum(points.nonzero_counts, out=starts[1:])
        self.starts, self.features = starts, np.empty(starts.max() + 1, dtype=np.intc)


def binary_rows(Tiler tiler not None):
    """The targets, the sources, and log2 of the kernel at a distance of one feature.

    Returns None unless the data is binary and the kernel is an exponential of the distance.
    """
    if tiler.function.shape != EXP2:
        return None
    cdef Points targets = tiler.targets, sources = tiler.sources
    if longest_row(targets) + longest_row(sources) > LARGEST_DISTANCE:
        return None
    cdef double[::1] values = np.zeros(targets.raw.n_features)
    cdef double step = 0
    target_rows = source_rows = listed(targets, &values[0], &step)
    if target_rows is not None and sources is not targets:
        source_rows = listed(sources, &values[0], &step)
    if source_rows is None or not step:
        return None
    step *= targets.scale
    return target_rows, source_rows, -(step * step if targets.measure == EUCLIDEAN else step) / 2


cdef Py_ssize_t longest_row(Points points) noexcept:
    cdef Py_ssize_t i, longest = 0
    for i in range(points.raw.n_rows):
        longest = max(longest, points.nonzero_counts[i])
    return longest


cdef BinaryRows listed(Points points, double* values, double* step):
    """The rows, or None at the first one that does not fit the values and the step seen so far."""
    cdef BinaryRows rows = BinaryRows(points)
    cdef Py_ssize_t i
    cdef bint fits = True
    with nogil:
        for i in range(points.raw.n_rows):
            fits = list_row(points, i, values, step, rows)
            if not fits:
                break
    return rows if fits else None


cdef inline bint list_row(
    Points points, Py_ssize_t i, double* values, double* step, BinaryRows rows
) noexcept nogil:
    cdef Row row = row_of(&points.centred, i)
    cdef Py_ssize_t k, feature, place = rows.starts[i], stop = rows.starts[i + 1]
    cdef double value
    for k in range(row.size):
        feature = feature_at(row, k)
        value = row.values[k] - (points.centre[feature] if row.features == NULL else 0)
        if value == 0:
            continue
        if value != values[feature]:
            if values[feature] or (step[0] and fabs(value) != step[0]):
                return False
            values[feature], step[0] = value, fabs(value)
        rows.features[min(place, stop)] = <int>feature
        place += 1
    return place == stop
