"""A copy of some points, rounded to integers of 8 or 16 bits, and how far that moved each one."""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset

import numpy as np

from ...simd.dispatch cimport BAND_WORDS, Loops, Rounding, loops_for, round_up
from ..tiled.points cimport Points
from ...rows.views cimport Row, row_of

cdef double LEAST_STEP = 2.0 ** -50  # keeps the product of two steps normal in float32


cdef const double* dense_values(Row row, Py_ssize_t n_features, double* room) noexcept nogil:
    cdef Py_ssize_t k
    if row.features == NULL:
        return row.values
    memset(room, 0, n_features * sizeof(double))
    for k in range(row.size):
        room[row.features[k]] = row.values[k]
    return room


@cython.final
cdef class IntegerPoints:
    """With a `lattice` (least, spacing), each value is least + spacing * an integer of 8 bits.

    No value may lie outside that range. Without a lattice, each centred point is its own step
    times integers of 16 bits.
    """

    def __init__(self, Points points not None, lattice=None):
        cdef Py_ssize_t i, n_rows = points.raw.n_rows, size = points.raw.n_features
        self.bits = 8 if lattice else 16
        self.words = np.zeros((n_rows, (size * self.bits + 31) // 32), dtype=np.int32)
        self.steps, self.sums, self.squares, self.errors = np.empty((4, n_rows))
        cdef const double[::1] origin = np.full(size, lattice[0]) if lattice else points.centre
        cdef double scale = 1 / lattice[1] if lattice else points.scale, step = 1
        cdef double unit = points.scale / scale if lattice else 1
        cdef double[:, ::1] room = np.zeros((2, round_up(size, 2 * BAND_WORDS)))
        cdef double* values = &room[0, 0]
        cdef const double* raw
        cdef const Loops* loops = loops_for(True)
        cdef Rounding rounding
        with nogil:
            for i in range(n_rows):
                raw = dense_values(row_of(&points.raw, i), size, &room[1, 0])
                loops.convert_row(values, raw, &origin[0], scale, size)
                if self.bits == 16:
                    step = <float>max(LEAST_STEP, loops.least_step(values, size))
                rounding = loops.round_row(values, size, step, self.bits, &self.words[i, 0])
                self.steps[i] = step * unit
                self.sums[i], self.squares[i] = rounding.sum, rounding.squares
                self.errors[i] = self.steps[i] * sqrt(rounding.squared_error)

    @property
    def n_bands(self):
        """The integer sums that make up one dot product."""
        return 1 if self.bits == 8 else 1 + (self.words.shape[1] - 1) // BAND_WORDS

    cdef TileRow row(self, Py_ssize_t i) noexcept nogil:
        return TileRow(&self.words[i, 0], NULL, self.words.shape[1])
