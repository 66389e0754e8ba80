"""A symmetric matrix's LDL factors, from which variables can be taken one at a time.

LAPACK has no such update, and its threads would compete with the solver's.
"""

from libc.string cimport memcpy, memset

from ..parallel.memory cimport cut
from ..simd.dispatch cimport loops_for, round_up


cdef inline Py_ssize_t vector_start(const Factor* factor, Py_ssize_t i) noexcept nogil:
    return i & -factor.loops.lanes


cdef inline void add_tail(
    const Factor* factor, Py_ssize_t i, double* out, double weight, const double* vector
) noexcept nogil:
    """out += weight * vector, for a vector that is zero before position i."""
    cdef Py_ssize_t start = vector_start(factor, i), offset = 0
    factor.loops.add_rows(out + start, factor.stride - start, vector + start, &offset, &weight, 1)


cdef Factor plan_factor(Py_ssize_t size, char** cursor) noexcept nogil:
    cdef Factor factor
    factor.loops, factor.size = loops_for(True), size
    factor.stride = round_up(size, factor.loops.lanes)
    factor.rows = <double*>cut(cursor, size * factor.stride * sizeof(double))
    factor.pivots = <double*>cut(cursor, size * sizeof(double))
    factor.offsets = <Py_ssize_t*>cut(cursor, size * sizeof(Py_ssize_t))
    factor.scratch = <double*>cut(cursor, factor.stride * sizeof(double))
    return factor


cdef void factor_row(Factor* factor, Py_ssize_t i, double least_pivot) noexcept nogil:
    """Turn row i of H, written from its diagonal to `size`, into that of U. Go in order.

    A variable whose pivot is too small is left out, so what remains is positive definite.
    """
    cdef Py_ssize_t start = vector_start(factor, i), k
    cdef double* row = factor.rows + i * factor.stride
    factor.offsets[i] = i * factor.stride
    memset(row + start, 0, (i - start) * sizeof(double))
    memset(row + factor.size, 0, (factor.stride - factor.size) * sizeof(double))
    for k in range(i):
        factor.scratch[k] = -factor.pivots[k] * factor.rows[k * factor.stride + i]
    factor.loops.add_rows(
        row + start, factor.stride - start, factor.rows + start, factor.offsets, factor.scratch, i
    )
    factor.pivots[i] = row[i] if row[i] > least_pivot else 0
    cdef double inverse = 1 / row[i] if factor.pivots[i] else 0
    memset(row + start, 0, (i + 1 - start) * sizeof(double))
    for k in range(i + 1, factor.size):
        row[k] *= inverse


cdef void solve_in_place(const Factor* factor, double* vector) noexcept nogil:
    """Multiply by the inverse of H. The variables that were left out get zero."""
    cdef Py_ssize_t i, start
    for i in range(factor.size):
        if factor.pivots[i]:
            add_tail(factor, i, vector, -vector[i], factor.rows + factor.offsets[i])
    for i in range(factor.size - 1, -1, -1):
        start = vector_start(factor, i)
        if factor.pivots[i]:
            vector[i] = vector[i] / factor.pivots[i] - factor.loops.dot(
                factor.rows + factor.offsets[i] + start, vector + start, factor.stride - start
            )
        else:
            vector[i] = 0


cdef void leave_out(Factor* factor, Py_ssize_t i) noexcept nogil:
    """Drop variable i: a rank-one update of the later rows (Gill et al., 1974, method C1)."""
    cdef Py_ssize_t start = vector_start(factor, i), k
    cdef double* change = factor.scratch
    cdef double* row = factor.rows + factor.offsets[i]
    cdef double weight = factor.pivots[i], lead, pivot
    memcpy(change + start, row + start, (factor.stride - start) * sizeof(double))
    factor.pivots[i] = 0
    for k in range(i + 1, factor.size):
        lead, change[k] = change[k], 0
        if factor.pivots[k]:
            row, pivot = factor.rows + factor.offsets[k], factor.pivots[k] + weight * lead * lead
            add_tail(factor, k, change, -lead, row)
            add_tail(factor, k, row, weight * lead / pivot, change)
            weight, factor.pivots[k] = weight * (factor.pivots[k] / pivot), pivot
