from .state.active_set cimport ActiveSet
from .block.block cimport Block
from .state.gradient cimport Gradient
from .stopping cimport Stopping


cdef class Fallback:
    cdef ActiveSet active
    cdef Gradient gradient
    cdef Block block
    cdef Stopping stopping
    cdef double next_check           # the work at which to consider a round again
    cdef double work_at_check, gain_at_check
    cdef double work_at_round
    cdef double rate                 # the SMO steps' gain per work, between the last two checks
    cdef double reluctance           # divides the allowance; grows with rounds that did not pay
    cdef double last_stall           # the deadline of the last stall that led to a check
    cdef Py_ssize_t least_rank       # the kernel's rank is known to be above this
    cdef readonly Py_ssize_t n_rounds

    cdef void reset(self) noexcept nogil
    cdef bint is_due(self, double goal) noexcept nogil
    cdef int take_round_if_affordable(self) except -1 nogil
    cdef bint _is_stalled(self) noexcept nogil
    cdef double _work_per_effort(self) noexcept nogil
    cdef void _measure_rate(self) noexcept nogil
    cdef double _allowance(self) noexcept nogil
    cdef double _forecast(self) noexcept nogil
    cdef Py_ssize_t _count_free(self) noexcept nogil
    cdef double _move(self, const Py_ssize_t[::1] members, const double[::1] beta) except? -1
