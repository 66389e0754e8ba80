"""Recognise binary data, and list each row's features.

Data is binary if every feature has at most one value besides its centre, and those values are all
equally far from their centres. A distance is then a multiple of the number of features that differ.
"""

cimport cython
from libc.math cimport fabs

import numpy as np

from ...rows.views cimport Row, feature_at, row_of
from ...simd.dispatch cimport EUCLIDEAN
from ..tiled.points cimport Points

cdef Py_ssize_t LARGEST_DISTANCE = 255  # what a byte holds


@cython.final
cdef class BinaryRows:
    """Row i differs from the centre in features[starts[i] : starts[i + 1]]."""

    def match(self, BinaryRows other):
        """Whether the rows of both are binary together, with distances that fit in a byte."""
        return (
            other is not None
            and self.longest_row + other.longest_row <= LARGEST_DISTANCE
            and (self.step == other.step != 0 or (self.step == 0) != (other.step == 0))
            and (other is self or (np.sign(self.values) * np.sign(other.values) >= 0).all())
        )


def as_binary(Points points not None):
    """The points as `BinaryRows`, or None at the first one that is not binary."""
    cdef BinaryRows rows = BinaryRows()
    cdef Py_ssize_t i
    cdef bint fits = True
    for i in range(points.raw.n_rows):
        rows.longest_row = max(rows.longest_row, points.nonzero_counts[i])
    if rows.longest_row > LARGEST_DISTANCE:
        return None
    starts = np.zeros(points.raw.n_rows + 1, dtype=np.intp)
    np.cumsum(points.nonzero_counts, out=starts[1:])
    rows.starts, rows.values = starts, np.zeros(points.raw.n_features)
    rows.features = np.empty(rows.starts[points.raw.n_rows] + 1, dtype=np.intc)
    with nogil:
        for i in range(points.raw.n_rows):
            fits = list_row(points, i, &rows.values[0], &rows.step, rows)
            if not fits:
                break
    rows.unit = rows.step * points.scale
    if points.measure == EUCLIDEAN:
        rows.unit *= rows.unit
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
