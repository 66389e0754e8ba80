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


cdef inline uint64_t bits_of(double value) noexcept nogil:
    """Either zero gives 0. The high half, where round numbers differ, also enters the low one."""
    cdef uint64_t bits
    value += 0.0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ bits >> 37


def row_hashes(X, const Py_ssize_t[::1] rows=None):
    """A 64-bit number for each row, or each of some, which depends only on its values."""
    if rows is None:
        rows = np.arange(X.shape[0])
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    cdef uint64_t[::1] hashes = np.empty(rows.shape[0], dtype=np.uint64)
    cdef Py_ssize_t i, k, n_factors = matrix.n_features if matrix.features == NULL else 0
    cdef uint64_t[::1] factors = np.empty(n_factors, dtype=np.uint64)
    cdef uint64_t total
    cdef Row row
    with nogil:
        for k in range(n_factors):
            factors[k] = mixed(k + 1) | 1
        for i in range(rows.shape[0]):
            row, total = row_of(&matrix, rows[i]), 0
            for k in range(n_factors):
                total += bits_of(row.values[k]) * factors[k]
            for k in range(n_factors, row.size):
                total += bits_of(row.values[k]) * (mixed(row.features[k] + 1) | 1)
            hashes[i] = total
    return np.asarray(hashes)


def first_copies(X, const Py_ssize_t[::1] rows, const double[::1] y):
    """For each of these rows and its y, the place of the first one with the same values and y."""
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    cdef const uint64_t[::1] hashes = row_hashes(X, rows)
    cdef Py_ssize_t[::1] firsts = np.arange(len(rows))
    cdef Py_ssize_t[::1] table = np.full(2 << int(len(rows)).bit_length(), -1, dtype=np.intp)
    cdef Py_ssize_t i, slot, mask = table.shape[0] - 1
    with nogil:
        for i in range(rows.shape[0]):
            slot = mixed(hashes[i] + mixed(bits_of(y[i]))) & mask
            while table[slot] >= 0 and (hashes[table[slot]] != hashes[i] or y[table[slot]] != y[i]):
                slot = (slot + 1) & mask
            if table[slot] < 0:
                table[slot] = i
            elif are_equal(row_of(&matrix, rows[i]), row_of(&matrix, rows[table[slot]])):
                firsts[i] = table[slot]
    return np.asarray(firsts)


cdef bint are_equal(Row x, Row z) noexcept nogil:
    cdef Py_ssize_t in_x = 0, in_z = 0
    if x.features == NULL:
        while in_x < x.size and x.values[in_x] == z.values[in_x]:
            in_x += 1
        return in_x == x.size
    while True:
        while in_x < x.size and x.values[in_x] == 0:
            in_x += 1
        while in_z < z.size and z.values[in_z] == 0:
            in_z += 1
        if feature_at(x, in_x) != feature_at(z, in_z):
            return False
        if in_x == x.size or x.values[in_x] != z.values[in_z]:
            return in_x == x.size
        in_x, in_z = in_x + 1, in_z + 1
