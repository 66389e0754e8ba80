"""The row-by-row work of the Crammer-Singer problem.

A row's dual variables are its `shares`: a probability vector over the classes, minus 1 at its
label. Subtracting the 1 keeps the digits of a row that holds very little of the other classes.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from ...parallel.pool cimport Worker
from ..design.matrix cimport Design, Rows, add_row, prefetch_row, row_dot
from ..shuffling cimport shuffle

import numpy as np


def project_rows(const double[:, ::1] points, const Py_ssize_t[::1] labels):
    """The nearest valid shares to each row."""
    result = np.array(points)
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            project(&out[i, 0], out.shape[1], labels[i])
    return result


@cython.final
cdef class ClassSweeps:
    """Improves `shares` a row at a time (Keerthi et al., 2008), and `W` with them, in place."""

    cdef Design design
    cdef const Py_ssize_t[::1] labels
    cdef const double[::1] costs
    cdef double[:, ::1] shares, W
    cdef double[::1] norms, scores, point
    cdef unsigned char[:, ::1] is_active
    cdef Py_ssize_t[::1] order, classes
    cdef uint64_t random_state
    cdef double threshold  # a class without a share that scores this far below the others is shrunk
    cdef readonly Py_ssize_t n_active
    cdef readonly double n_products  # counts the products of a row with a class's weights

    def __init__(self, problem, double[:, ::1] shares, double[:, ::1] W):
        self.design, self.labels, self.costs = problem.design, problem.labels, problem.costs
        self.shares, self.W, self.norms = shares, W, problem.design.row_norms()
        self.order = np.flatnonzero(problem.costs)
        self.scores, self.point = np.empty((2, W.shape[0]))
        self.classes = np.empty(W.shape[0], dtype=np.intp)
        self.threshold = INFINITY
        self.unshrink()

    def unshrink(self):
        """Make every class of every row active."""
        self.n_active = self.order.shape[0]
        self.is_active = np.ones((self.shares.shape[0], self.W.shape[0]), dtype=np.uint8)

    def sweep(self):
        """Visit the active rows in random order, and return their duality gap as it was met."""
        cdef Worker worker = self.design.worker
        cdef Py_ssize_t size = self.n_active, n_kept = 0, k, i
        cdef double gap = 0, violation = 0
        if not size:
            return 0.0
        with nogil:
            shuffle(&self.order[0], size, &self.random_state)
            for k in range(size):
                if k % 256 == 0:
                    worker.poll()
                if k + 2 < size:
                    prefetch_row(&self.design.rows, self.order[k + 2])
                i = self.order[k]
                if self.visit(i, &gap, &violation):
                    self.order[k], self.order[n_kept] = self.order[n_kept], i
                    n_kept += 1
        self.n_active, self.threshold = n_kept, violation
        return gap

    cdef bint visit(self, Py_ssize_t i, double* gap, double* violation) noexcept nogil:
        """Optimise row i, and return whether it still has a choice of classes."""
        cdef const Rows* rows = &self.design.rows
        cdef double* shares = &self.shares[i, 0]
        cdef double highest = -INFINITY, lowest_held = INFINITY, change
        cdef double reach = 1 / max(self.costs[i] * self.norms[i], 1e-300)
        cdef Py_ssize_t size = 0, label = self.labels[i], own = -1, c, k
        for c in range(self.W.shape[0]):
            if self.is_active[i, c]:
                self.scores[c] = row_dot(rows, i, &self.W[c, 0]) + (c != label)
                highest = max(highest, self.scores[c])
                if shares[c] + (c == label):
                    lowest_held = min(lowest_held, self.scores[c])
                self.n_products += 1
        for c in range(self.W.shape[0]):
            self.is_active[i, c] &= self.scores[c] >= lowest_held - self.threshold
            if self.is_active[i, c]:
                gap[0] += self.costs[i] * (shares[c] + (c == label)) * (highest - self.scores[c])
                self.classes[size], own = c, size if c == label else own
                self.point[size] = shares[c] + reach * (self.scores[c] - highest)
                size += 1
        if highest > lowest_held:
            violation[0] = max(violation[0], highest - lowest_held)
            project(&self.point[0], size, own)
            for k in range(size):
                c = self.classes[k]
                change, shares[c] = shares[c] - self.point[k], self.point[k]
                if change:
                    add_row(rows, i, self.costs[i] * change, &self.W[c, 0])
        return size > 1


cdef void project(double* point, Py_ssize_t size, Py_ssize_t own) noexcept nogil:
    """Project a point onto the valid shares, where `own` is the label's place or -1.

    A level rises until the probabilities above it sum to 1 (Michelot, 1986).
    """
    cdef double highest = -INFINITY, level = -2, total
    cdef Py_ssize_t n_above = size + 1, count, k
    cdef bint holds_own
    for k in range(size):
        highest = max(highest, point[k])
    for k in range(size):
        point[k] -= highest
    while True:
        total, count = 0, 0
        for k in range(size):
            if point[k] + (k == own) > level:
                total, count = total + point[k], count + 1
        if not 0 < count < n_above:
            break
        holds_own = own >= 0 and point[own] + 1 > level
        level, n_above = (total if holds_own else total - 1) / count, count
    for k in range(size):
        point[k] = max(point[k] - level, -1.0 if k == own else 0.0)
