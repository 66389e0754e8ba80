from .active_set cimport ActiveSet
from .block cimport Block
from .gradient cimport Gradient


cdef class Stopping:
    cdef ActiveSet active
    cdef Gradient gradient
    cdef Block block
    cdef double tol, least_scale, most_scale
    cdef Py_ssize_t n_steps, max_steps
    cdef double uncertainty          # of the violation, once the certificate has measured it
    cdef double progress_goal            # a violation below this is progress
    cdef double deadline             # the work by which there must be some
    cdef double gain_at_progress
    cdef bint has_budget             # only nu-SVC has
    cdef double budget_end           # the work from which tol is enough; infinite until it is met
    cdef double extension            # what the budget may still grow by

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil
    cdef double work(self) noexcept nogil
    cdef double margin(self) noexcept nogil
    cdef double tolerance_at(self, double margin) noexcept nogil
    cdef double tolerance(self) noexcept nogil
    cdef double budget_left(self) noexcept nogil
    cdef double goal(self, double multiple) noexcept nogil
    cdef bint is_unfinished(self, double multiple) noexcept nogil
    cdef bint is_progressing(self) noexcept nogil
    cdef bint can_improve(self, double multiple) noexcept nogil
    cdef void continue_in_float64(self) noexcept nogil
    cdef bint is_finished(self) except -1 nogil
    cdef void renew_patience(self) noexcept nogil
    cdef double accuracy(self) noexcept nogil
    cdef int outcome(self) noexcept nogil
    cdef void _update_budget(self) noexcept nogil
