"""Rows of data as the tiles see them: (x - centre) * scale, from dense or CSR storage."""

cimport cython
from libc.math cimport fabs
from libc.string cimport memset

import numpy as np
import scipy.sparse as sp

from ...rows.views cimport Row, measure_named, row_of, view_of
from ...simd.dispatch cimport EUCLIDEAN, PRODUCT, RowSummary, is_precise, loops_for

cdef Py_ssize_t MOST_ROUNDED_BYTES = 48 << 20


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


cdef inline Py_ssize_t first_value(Points points, Py_ssize_t i) noexcept nogil:
    """Where row i begins when the tiles' rows lie end to end."""
    return points.centred.starts[i] if points.is_sparse else i * points.centred.n_features


cdef RowSummary summarise_sparse(Points points, Row row) noexcept nogil:
    cdef bint is_squared = points.measure == PRODUCT or points.measure == EUCLIDEAN
    cdef RowSummary summary = RowSummary(0, 0, 0)
    cdef Py_ssize_t k
    cdef double size
    for k in range(row.size):
        size = fabs(row.values[k] * points.scale)
        summary.norm += size * size if is_squared else size
        summary.nonzero_count += row.values[k] != 0
        summary.centre_product += row.values[k] * points.centre[row.features[k]]
    return summary


@cython.final
cdef class Points:
    """A read-only view of the rows of `raw`, a C-ordered float64 array or canonical CSR matrix.

    `centred` is either `raw - centre` in CSR form or, if dense, `raw` itself. If `is_sparse`,
    it must be the former, and the tiles get only the non-zeros.
    """

    def __init__(
        self, raw, centred, const double[::1] centre, double scale, str measure, bint is_sparse
    ):
        self._arrays, self.measure = [], measure_named(measure)
        self.raw = view_of(raw, self._arrays)
        self.centred = self.raw if centred is raw else view_of(centred, self._arrays)
        self.centre, self.scale, self.is_sparse = centre, scale, is_sparse
        self.longest_row = 0 if is_sparse else self.raw.n_features
        self.norms, self.centre_products = np.empty((2, self.raw.n_rows))
        self.nonzero_counts = np.empty(self.raw.n_rows, dtype=np.intp)
        self.mean_row = 1 + centred.size // max(1, self.raw.n_rows)
        with nogil:
            self._summarise()

    def keep_rounded(self):
        """Convert to float32 once and for all, unless that takes much memory. No result changes."""
        cdef Py_ssize_t i, n_values = first_value(self, self.raw.n_rows)
        if self.rounded != NULL or n_values * <Py_ssize_t>sizeof(float) > MOST_ROUNDED_BYTES:
            return
        cdef float[::1] values = np.empty(n_values + 1, dtype=np.float32)
        with nogil:
            for i in range(self.raw.n_rows):
                self._convert(loops_for(False), i, &values[first_value(self, i)])
        self._arrays.append(values)
        self.rounded = &values[0]

    cdef void stage(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t n_rows, TileRow* rows,
        char* room,
    ) noexcept nogil:
        """Describe these points in `rows`. Those that need converting go into `room`."""
        cdef Py_ssize_t r
        cdef Row row
        for r in range(n_rows):
            rows[r] = TileRow(room, NULL, self.centred.n_features)
            if self.is_sparse:
                row = row_of(&self.centred, indices[r])
                rows[r].features, rows[r].size = row.features, row.size
            if self.rounded != NULL and not is_precise(loops):
                rows[r].values = self.rounded + first_value(self, indices[r])
            else:
                self._convert(loops, indices[r], room)
                room += rows[r].size * loops.item_size

    cdef void _convert(self, const Loops* loops, Py_ssize_t i, void* out) noexcept nogil:
        cdef Row row = row_of(&self.centred, i)
        cdef Py_ssize_t k
        if row.features == NULL:
            loops.convert_row(out, row.values, &self.centre[0], self.scale, row.size)
        elif self.is_sparse:
            loops.convert_row(out, row.values, NULL, self.scale, row.size)
        else:
            memset(out, 0, self.centred.n_features * loops.item_size)
            for k in range(row.size):
                if is_precise(loops):
                    (<double*>out)[row.features[k]] = row.values[k] * self.scale
                else:
                    (<float*>out)[row.features[k]] = <float>(row.values[k] * self.scale)

    cdef void _summarise(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef RowSummary summary
        cdef Row row
        for i in range(self.centred.n_rows):
            row = row_of(&self.centred, i)
            if row.features == NULL:
                summary = loops_for(True).summarise_row(
                    self.measure, row.values, &self.centre[0], self.scale, row.size
                )
            else:
                summary = summarise_sparse(self, row)
            self.norms[i], self.centre_products[i] = summary.norm, summary.centre_product
            self.nonzero_counts[i] = <Py_ssize_t>summary.nonzero_count
            self.longest_row = max(self.longest_row, row.size)
