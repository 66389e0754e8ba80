"""The Cholesky factor U'U of a Newton system, blocked and on the solver's own threads.

LAPACK's threads would compete with those, and its last bits depend on their number.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, hypot, sqrt
from libc.string cimport memset

from ..parallel.memory cimport reserve
from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport Loops, OuterProducts, loops_for, round_up
from .products cimport add_panel, append_row, count_panels, packed_bytes

import numpy as np

cdef enum:
    BLOCK = 32           # a whole number of float64 panels at every vector width
    THREADED_ORDER = 96  # below this, the update of what remains is too short to share


@cython.final
cdef class Cholesky:
    """The factor of `scale * matrix + diag(ridge)`, for a positive semidefinite matrix.

    A pivot that rounding has pushed below its known bound is raised, so this never fails. The
    solution then still points downhill, which is all that a line search needs.
    """

    cdef const Loops* loops
    cdef double[:, ::1] U
    cdef Py_ssize_t order, width

    def __init__(self, matrix, double scale, ridge, Worker worker not None):
        factor = scale * matrix
        self.U, self.order, self.loops = factor, len(factor), loops_for(True)
        self.width = round_up(self.order, self.loops.lanes)
        cdef double[::1] least_pivots = np.full(self.order, ridge, dtype=float)
        # The ridge is widened by the rounding of the matrix, which could make that indefinite.
        cdef double rounding = 4 * DBL_EPSILON * (4 + sqrt(self.order))
        cdef Py_ssize_t first = 0, i
        for i in range(self.order):
            least_pivots[i] += rounding * fabs(self.U[i, i])
            self.U[i, i] += least_pivots[i]
        with nogil:
            while first < self.order:
                self.factor_block(first, &least_pivots[0])
                self.update_rest(first, worker)
                first += BLOCK

    def solve(self, right_side):
        """The inverse times a vector. Variables that were left out get zero."""
        result = np.zeros(self.width)
        result[:self.order] = right_side
        cdef double[::1] x = result
        cdef Py_ssize_t i, start, offset = 0
        cdef double solved, weight
        with nogil:
            for i in range(self.order):
                start, solved = i & -self.loops.lanes, x[i] / self.U[i, i] if self.U[i, i] else 0
                weight = -solved
                self.loops.add_rows(
                    &x[start], self.width - start, &self.U[i, start], &offset, &weight, 1
                )
                x[i] = solved
            for i in range(self.order - 1, -1, -1):
                x[i] -= self.loops.dot(&self.U[i, i] + 1, &x[i] + 1, self.order - i - 1)
                x[i] = x[i] / self.U[i, i] if self.U[i, i] else 0
        return result[:self.order]

    def leave_out(self, Py_ssize_t i):
        """Drop variable i, by rotating its row into the later ones."""
        cdef double* dropped = &self.U[i, 0]
        cdef double* row
        cdef double length, cosine, sine
        cdef Py_ssize_t j, k
        for k in range(i + 1, self.order):
            row = &self.U[k, 0]
            if row[k]:
                length = hypot(row[k], dropped[k])
                cosine, sine = row[k] / length, dropped[k] / length
                for j in range(k, self.order):
                    row[j], dropped[j] = (
                        cosine * row[j] + sine * dropped[j], cosine * dropped[j] - sine * row[j]
                    )
        memset(dropped, 0, self.width * sizeof(double))

    cdef void factor_block(self, Py_ssize_t first, const double* least_pivots) noexcept nogil:
        cdef Py_ssize_t[BLOCK] offsets
        cdef double[BLOCK] weights
        cdef Py_ssize_t i, j, k, start
        cdef double root, inverse
        cdef double* row
        for i in range(first, min(first + BLOCK, self.order)):
            row, start = &self.U[i, 0], i & -self.loops.lanes
            for k in range(i - first):
                offsets[k], weights[k] = k * self.U.shape[1], -self.U[first + k, i]
            self.loops.add_rows(
                row + start, self.width - start, &self.U[first, start], offsets, weights, i - first
            )
            root = sqrt(max(row[i], least_pivots[i]))
            inverse = 1 / root
            for j in range(start, i):
                row[j] = 0
            row[i] = root
            for j in range(i + 1, self.order):
                row[j] *= inverse

    cdef int update_rest(self, Py_ssize_t first, Worker worker) except -1 nogil:
        """Subtract the outer products of a block's rows from the rows below it."""
        cdef Py_ssize_t rest = first + BLOCK, order = self.order - rest, i, panel
        if order <= 0:
            return 0
        cdef OuterProducts packed = OuterProducts(
            reserve(&worker.workspace, packed_bytes(self.loops, order)),
            BLOCK * self.loops.dense_width, 0, order, -1, &self.U[rest, rest], self.U.shape[1],
        )
        for i in range(first, rest):
            append_row(self.loops, &packed, &self.U[i, rest], order, 0, 1)
        if order >= THREADED_ORDER:
            return worker.run(Loop(add_panel, &packed, count_panels(self.loops, order), 0))
        for panel in range(count_panels(self.loops, order)):
            self.loops.add_outer_products(&packed, panel)
        return 0
