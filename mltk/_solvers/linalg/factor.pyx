"""The Cholesky factor of a stored matrix, from which variables can be taken one at a time.

LAPACK has no such update, and its threads would compete with the solver's.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from ..parallel.memory cimport cut, reserve
from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport OuterProducts, loops_for, round_up
from .outer_products cimport add_panel, append_row, count_panels, packed_bytes

import numpy as np

cdef enum:
    BLOCK = 32           # a whole number of float64 panels at every vector width
    THREADED_ORDER = 96  # the update of a smaller matrix is too short to share among threads


cdef Factor plan_factor(Py_ssize_t size, char** cursor) noexcept nogil:
    """Cut a factor's arrays from a work area. The caller sets the offsets."""
    cdef Factor factor
    factor.loops, factor.size = loops_for(True), size
    factor.width = round_up(size, factor.loops.lanes)
    factor.data = <double*>cut(cursor, size * factor.width * sizeof(double))
    factor.offsets = <Py_ssize_t*>cut(cursor, size * sizeof(Py_ssize_t))
    factor.scratch = <double*>cut(cursor, factor.width * sizeof(double))
    return factor


cdef inline void add_rows(
    const Factor* factor, double* out, Py_ssize_t column, const Py_ssize_t* offsets,
    const double* weights, Py_ssize_t n_rows,
) noexcept nogil:
    """out += a weighted sum of rows of U, whose entries before `column` do not matter."""
    cdef Py_ssize_t start = column & -factor.loops.lanes
    factor.loops.add_rows(
        out + start, factor.width - start, factor.data + start, offsets, weights, n_rows
    )


cdef bint factor_row(
    Factor* factor, Py_ssize_t first, Py_ssize_t i, double least_pivot, PivotPolicy policy
) noexcept nogil:
    """Turn row i of H into that of U, and return whether its pivot was above the least.

    The row is read from its diagonal on. Rows before `first` have been subtracted from it already.
    """
    cdef Py_ssize_t start = i & -factor.loops.lanes, k
    cdef double* row = factor.data + factor.offsets[i]
    memset(row + start, 0, (i - start) * sizeof(double))
    memset(row + factor.size, 0, (factor.width - factor.size) * sizeof(double))
    for k in range(first, i):
        factor.scratch[k] = -factor.data[factor.offsets[k] + i]
    add_rows(factor, row, i, factor.offsets + first, factor.scratch + first, i - first)
    cdef bint is_sound = least_pivot < row[i] < INFINITY
    cdef double root = sqrt(row[i] if is_sound else least_pivot if policy == RAISE else 0)
    cdef double inverse = 1 / root if root else 0
    memset(row + start, 0, (i - start) * sizeof(double))
    row[i] = root
    for k in range(i + 1, factor.size):
        row[k] *= inverse
    return is_sound


cdef void solve_in_place(const Factor* factor, double* vectors, Py_ssize_t count) noexcept nogil:
    """Multiply adjacent vectors by the inverse of H. Variables that were left out get zero."""
    cdef Py_ssize_t width = factor.width, i, v, start
    cdef double* halfway = factor.scratch  # the solutions of U' y = vector
    cdef const double* row
    cdef double inverse, weight
    for i in range(factor.size):
        row = factor.data + factor.offsets[i]
        for v in range(count if row[i] else 0):
            weight = vectors[v * width + i] * (-1 / row[i])
            halfway[v * width + i] = -weight
            add_rows(factor, vectors + v * width, i, factor.offsets + i, &weight, 1)
    memset(vectors, 0, count * width * sizeof(double))
    for i in range(factor.size - 1, -1, -1):
        row, start = factor.data + factor.offsets[i], i & -factor.loops.lanes
        for v in range(count if row[i] else 0):
            inverse = 1 / row[i]
            weight = factor.loops.dot(row + start, vectors + v * width + start, width - start)
            vectors[v * width + i] = (halfway[v * width + i] - weight) * inverse


cdef void leave_out(Factor* factor, Py_ssize_t i) noexcept nogil:
    """Drop variable i: a rank-one update of the later rows (Gill et al., 1974, method C1)."""
    cdef double* change = factor.data + factor.offsets[i]
    cdef double* row
    cdef double[2] weights
    cdef Py_ssize_t[2] offsets
    cdef double share = 1, ratio, growth
    cdef Py_ssize_t k
    for k in range(i + 1, factor.size):
        row = factor.data + factor.offsets[k]
        if row[k]:
            offsets[0], offsets[1] = factor.offsets[k], factor.offsets[i]
            ratio = change[k] * (-1 / row[k])
            add_rows(factor, change, k, offsets, &ratio, 1)
            growth = sqrt(1 + share * ratio * ratio)
            weights[0], weights[1] = growth - 1, -share * ratio / growth
            add_rows(factor, row, k, offsets, weights, 2)
            share /= 1 + share * ratio * ratio
    change[i] = 0


@cython.final
cdef class DenseCholesky:
    """The factor of `scale * matrix + diag(ridge)`, for a padded positive semidefinite matrix.

    A pivot that rounding has pushed below the ridge is raised, so this never fails. The solution
    then still points downhill, which is all that a line search needs.
    """

    cdef Factor factor
    cdef double[:, ::1] U
    cdef Py_ssize_t[::1] offsets
    cdef double[::1] scratch

    def __init__(self, matrix, double scale, ridge, Worker worker not None):
        cdef Py_ssize_t size = len(matrix), width = round_up(size, loops_for(True).lanes), i
        cdef double[::1] least_pivots = np.full(size, ridge, dtype=float)
        # The ridge is widened by the rounding of the matrix, which could make that indefinite.
        cdef double rounding = 4 * DBL_EPSILON * (4 + sqrt(size))
        self.U, self.offsets = scale * matrix, np.empty(size, np.intp)
        self.scratch = np.empty(width)
        self.factor = Factor(
            loops_for(True), size, width, &self.U[0, 0], &self.offsets[0], &self.scratch[0]
        )
        with nogil:
            for i in range(size):
                self.offsets[i] = i * self.U.shape[1]
                least_pivots[i] += rounding * fabs(self.U[i, i])
                self.U[i, i] += least_pivots[i]
            for i in range(size):
                if i and i % BLOCK == 0:
                    self._subtract_block(i, worker)
                factor_row(&self.factor, i - i % BLOCK, i, least_pivots[i], RAISE)

    def solve(self, right_side):
        """The inverse times a vector. Variables that were left out get zero."""
        result = np.zeros(self.factor.width)
        result[:self.factor.size] = right_side
        cdef double[::1] x = result
        with nogil:
            solve_in_place(&self.factor, &x[0], 1)
        return result[:self.factor.size]

    def leave_out(self, Py_ssize_t i):
        """Drop variable i."""
        leave_out(&self.factor, i)

    cdef int _subtract_block(self, Py_ssize_t rest, Worker worker) except -1 nogil:
        """Subtract the outer products of the block above row `rest` from all the later rows."""
        cdef const Loops* loops = self.factor.loops
        cdef Py_ssize_t order = self.factor.size - rest, i, panel
        cdef OuterProducts packed = OuterProducts(
            reserve(&worker.workspace, packed_bytes(loops, order)), BLOCK * loops.dense_width, 0,
            order, -1, &self.U[rest, rest], self.U.shape[1],
        )
        for i in range(rest - BLOCK, rest):
            append_row(loops, &packed, &self.U[i, rest], order, 0, 1)
        if order >= THREADED_ORDER:
            return worker.run(Loop(add_panel, &packed, count_panels(loops, order), 0))
        for panel in range(count_panels(loops, order)):
            loops.add_outer_products(&packed, panel)
        return 0
