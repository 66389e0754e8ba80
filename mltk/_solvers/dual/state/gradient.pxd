from .active_set cimport ActiveSet
from ...kernels.kernel cimport Kernel
from ...parallel.pool cimport Worker
from .variables cimport Variables
from ...simd.dispatch cimport Loops


cdef class Gradient:
    cdef Variables variables
    cdef ActiveSet active
    cdef readonly Kernel kernel
    cdef Worker worker
    cdef const Loops* loops
    cdef readonly double[::1] linear
    cdef double work, n_entries          # what the products so far have cost, and have summed

    cdef Py_ssize_t n_changes            # changes that the active gradients have yet to see
    cdef Py_ssize_t[::1] changed_rows
    cdef double[::1] deltas
    cdef double[::1] products
    cdef bint shares_rows                # whether some neighbouring variables have the same row
    cdef Py_ssize_t[::1] distinct_rows

    cdef double[::1] base_beta           # a point with a known gradient, to recompute from
    cdef double[::1] base_gradient
    cdef readonly double base_error

    cdef readonly double[::1] errors     # how far each may be from a fresh float64 gradient
    cdef double error_allowance          # what plain bounds may add before relative ones begin
    cdef const double[::1] relative_roundoff, relative_floor, relative_factor
    cdef bint has_relative_bounds
    cdef double squared_norm             # (magnitude * beta)^2, summed
    cdef double largest_magnitude        # among the latest changes
    cdef Py_ssize_t n_inexact
    cdef Py_ssize_t[::1] inexact, inexact_rows

    cdef void reset(self, bint precise, double harmless_error) noexcept nogil
    cdef void record_move(self, Py_ssize_t v, double old, double new) noexcept nogil
    cpdef int update(self) except -1 nogil
    cpdef double objective(self) noexcept nogil
    cdef void return_to_zero(self) noexcept nogil
    cpdef int reconstruct(self) except -1 nogil
    cpdef void use_float64(self) noexcept nogil
    cpdef Py_ssize_t recompute_inexact(self, double negligible) except -1 nogil
    cdef double noise(self) noexcept nogil
    cdef double uncertainty(self) noexcept nogil
    cdef void _mark_inexact(self, Py_ssize_t v) noexcept nogil
    cdef Py_ssize_t _recompute(self) except -1 nogil
    cdef void _add_change(self, Py_ssize_t v, double delta) noexcept nogil
    cdef void add_plain_errors(self) noexcept nogil
    cdef double _plain_error(self) noexcept nogil
    cdef double _weigh_changes(self) noexcept nogil
    cdef int _subtract_changes(
        self, const Py_ssize_t* variables, const Py_ssize_t* rows, Py_ssize_t size
    ) except -1 nogil
