from ..simd.dispatch cimport Loops

cdef enum PivotPolicy:   # what becomes of a pivot that is not above its least value
    LEAVE_OUT            # its variable is dropped, so what remains is positive definite
    RAISE                # it takes that value

cdef struct Factor:      # H = U'U. A variable that was left out has a zero on U's diagonal
    const Loops* loops
    Py_ssize_t size, width   # rows and vectors have `width` numbers, zero beyond `size`
    double* data
    Py_ssize_t* offsets      # U[i, j] is data[offsets[i] + j]
    double* scratch          # `width` numbers for each vector that is solved at once


cdef Factor plan_factor(Py_ssize_t size, char** cursor) noexcept nogil
cdef bint factor_row(
    Factor* factor, Py_ssize_t first, Py_ssize_t i, double least_pivot, PivotPolicy policy
) noexcept nogil
cdef void solve_in_place(const Factor* factor, double* vectors, Py_ssize_t count) noexcept nogil
cdef void leave_out(Factor* factor, Py_ssize_t i) noexcept nogil
