"""Rows of data as the tiles see them: (x - centre) * scale, from dense or CSR storage."""

cimport cython

import numpy as np
import scipy.sparse as sp

from .rows cimport Row, feature_at, row_of, view_of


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
        self.raw = view_of(raw, self._arrays)
        self.centred = self.raw if centred is raw else view_of(centred, self._arrays)
        self.centre, self.scale = centre, scale
        self.squared_norms, self.centre_products = np.empty((2, self.raw.n_rows))
        self.nonzero_counts = np.empty(self.raw.n_rows, dtype=np.intp)
        self.mean_row = 1 + centred.size // max(1, self.raw.n_rows)
        with nogil:
            self._measure()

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
