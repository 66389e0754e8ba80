"""Recognise rows with the same values, whether they are stored dense or sparse."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from .views cimport Matrix, Row, feature_at, row_of, view_of


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    """Every bit of the argument changes about half of the result's."""
    bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9ULL
    return bits ^ bits >> 32


def row_hashes(X, Py_ssize_t n_values=-1):
    """A 64-bit number for each row, which depends only on its first `n_values` non-zeros."""
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    cdef uint64_t[::1] hashes = np.zeros(matrix.n_rows, dtype=np.uint64)
    cdef uint64_t bits
    cdef Py_ssize_t i, k, n_left
    cdef Row row
    with nogil:
        for i in range(matrix.n_rows):
            row, n_left = row_of(&matrix, i), n_values
            for k in range(row.size):
                if row.values[k] != 0:
                    memcpy(&bits, row.values + k, sizeof(bits))
                    hashes[i] += mixed(bits + mixed(feature_at(row, k) + 1))
                    n_left -= 1
                    if not n_left:
                        break
    return np.asarray(hashes)
