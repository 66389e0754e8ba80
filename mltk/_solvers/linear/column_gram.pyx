"""The Gram matrix of the columns, which Newton steps keep up to date."""

cimport cython

from .design cimport Design

import numpy as np

from .products import add_column_products, symmetric_zeros

cdef double MOST_TURNOVER = 100  # rows ever added, per row that is in the matrix


@cython.final
cdef class ColumnGram:
    """X' diag(weights) X, updated for the rows whose weights change.

    It starts as a copy of `shared`, or at zero. Dense rows are multiplied in float32 unless
    `precise`.
    """

    cdef Design design
    cdef bint precise
    cdef object matrix
    cdef double[::1] weights, changes
    cdef double n_added

    def __init__(self, Design design, ColumnGram shared=None, bint precise=True):
        self.design, self.precise = design, precise
        self.weights, self.changes = np.zeros((2, design.n_rows))
        if shared is None:
            self.matrix = symmetric_zeros(design.n_columns)
        else:
            self.matrix, self.n_added = shared.matrix.copy(), shared.n_added
            self.weights[:] = shared.weights

    def update(self, const double[::1] weights):
        """The matrix for these weights."""
        cdef double* old = &self.weights[0]
        cdef double* changes = &self.changes[0]
        cdef Py_ssize_t n_changes = 0, n_rows = 0, i
        with nogil:
            for i in range(weights.shape[0]):
                changes[i], old[i] = weights[i] - old[i], weights[i]
                n_changes += changes[i] != 0
                n_rows += old[i] != 0
        # Rows that were added and removed leave their rounding errors behind.
        if n_changes > n_rows or self.n_added > MOST_TURNOVER * n_rows:
            self.matrix.fill(0)
            self.n_added = n_rows
            add_column_products(self.matrix, self.design, weights, n_rows, self.precise)
        else:
            self.n_added += n_changes
            add_column_products(self.matrix, self.design, self.changes, n_changes, self.precise)
        return self.matrix
