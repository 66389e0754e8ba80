"""Rows of data as the tiles see them: (x - centre) * scale, from dense or CSR storage."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

import numpy as np
import scipy.sparse as sp


cdef inline int64_t feature_at(Row row, Py_ssize_t k) noexcept nogil:
    if k == row.size:
        return INT64_MAX
    return k if row.features == NULL else row.features[k]


def centred_csr(const double[:, ::1] X, const double[::1] centre):
    """X - centre as a CSR array, several times faster than SciPy and without a dense copy."""
    cdef Py_ssize_t i, feature, size = 0
    cdef Py_ssize_t[::1] starts = np.zeros(X.shape[0] + 1, dtype=np.intp)
    with nogil:
        for i in range(X.shape[0]):
            for feature in range(X.shape[1]):
                size += X[i, feature] != centre[feature]
            starts[i + 1] = size
    # Every entry is written and only non-zeros advance, which needs one spare place and no branch.
    cdef double[::1] values = np.empty(size + 1)
    cdef int[::1] features = np.empty(size + 1, dtype=np.intc)
    cdef Py_ssize_t k = 0
    with nogil:
        for i in range(X.shape[0]):
            for feature in range(X.shape[1]):
                values[k], features[k] = X[i, feature] - centre[feature], <int>feature
                k = min(size, k + (X[i, feature] != centre[feature]))
    arrays = np.asarray(values)[:size], np.asarray(features)[:size], np.asarray(starts)
    return sp.csr_array(arrays, shape=(X.shape[0], X.shape[1]))


@cython.final
cdef class Points:
    """A read-only view of the rows of `raw`, a C-ordered float64 array or canonical CSR matrix.

    `centred` is either `raw - centre` in CSR form or, if dense, `raw` itself.
    """

    def __init__(self, raw, centred, const double[::1] centre, double scale):
        self._arrays = []
        self.raw = self._view(raw)
        self.centred = self.raw if centred is raw else self._view(centred)
        self.centre, self.scale = centre, scale
        self.squared_norms, self.centre_products = np.empty((2, self.raw.n_rows))
        self.nonzero_counts = np.empty(self.raw.n_rows, dtype=np.intp)
        with nogil:
            self._measure()

    cdef Matrix _view(self, X) except *:
        cdef const double[::1] values
        cdef const int[::1] features
        cdef const Py_ssize_t[::1] starts
        cdef Matrix matrix = Matrix(X.shape[0], X.shape[1], NULL, NULL, NULL)
        is_dense = isinstance(X, np.ndarray)
        values = np.ravel(X if is_dense else X.data)
        self._arrays.append(values)
        with cython.boundscheck(False):  # only addresses are taken, of arrays that may be empty
            matrix.values = &values[0]
            if not is_dense:
                features = np.ascontiguousarray(X.indices, dtype=np.intc)
                starts = np.ascontiguousarray(X.indptr, dtype=np.intp)
                self._arrays += [features, starts]
                matrix.features, matrix.starts = &features[0], &starts[0]
        return matrix

    cdef void _measure(self) noexcept nogil:
        cdef Py_ssize_t i, k, count
        cdef double value, total, product, centre
        cdef Row row
        for i in range(self.centred.n_rows):
            row, total, product, count = row_of(&self.centred, i), 0, 0, 0
            for k in range(row.size):
                centre = self.centre[feature_at(row, k)]
                value = row.values[k] - centre if row.features == NULL else row.values[k]
                product += value * centre
                total += (value * self.scale) * (value * self.scale)
                count += value != 0
            self.squared_norms[i], self.centre_products[i] = total, product
            self.nonzero_counts[i] = count
            self.longest_row = max(self.longest_row, row.size)

    cdef double squared_distance(self, Py_ssize_t i, Points other, Py_ssize_t j) noexcept nogil:
        """From the differences themselves: slow, but free of cancellation."""
        cdef Row x = row_of(&self.raw, i), z = row_of(&other.raw, j)
        cdef Py_ssize_t in_x = 0, in_z = 0
        cdef int64_t feature
        cdef double difference, total = 0
        while in_x < x.size or in_z < z.size:
            feature, difference = min(feature_at(x, in_x), feature_at(z, in_z)), 0
            if feature_at(x, in_x) == feature:
                difference = x.values[in_x]
                in_x += 1
            if feature_at(z, in_z) == feature:
                difference -= z.values[in_z]
                in_z += 1
            total += (difference * self.scale) * (difference * self.scale)
        return total
