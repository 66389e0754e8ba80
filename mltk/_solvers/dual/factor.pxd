from ..simd.dispatch cimport Loops

cdef struct Factor:              # H = U' D U, with U unit upper triangular
    const Loops* loops           # float64
    Py_ssize_t size, stride      # every vector here has `stride` numbers, zero beyond `size`
    double* rows                 # U without its diagonal
    double* pivots               # D; zero for a variable that was left out
    Py_ssize_t* offsets          # of each row
    double* scratch


cdef Factor plan_factor(Py_ssize_t size, char** cursor) noexcept nogil
cdef void factor_row(Factor* factor, Py_ssize_t i, double least_pivot) noexcept nogil
cdef void solve_in_place(const Factor* factor, double* vector) noexcept nogil
cdef void leave_out(Factor* factor, Py_ssize_t i) noexcept nogil
