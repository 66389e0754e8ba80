cimport cython

from .state.active_set cimport ActiveSet
from .block.block cimport Block
from .state.gradient cimport Gradient


@cython.final
cdef class Stopping:
    cdef ActiveSet active
    cdef Gradient gradient
    cdef Block block
    cdef double tol, least_scale, most_scale
    cdef readonly Py_ssize_t n_steps
    cdef Py_ssize_t max_steps
    cdef double uncertainty          # of the violation, once the certificate has measured it
    cdef double progress_goal        # a violation below this is progress
    cdef double deadline             # the effort by which there must be progress
    cdef double gain_at_progress
    cdef int n_gains                 # the renewals of patience since the violation last halved
    cdef bint has_budget             # only nu-SVC has one
    cdef double budget_end           # the effort from which tol is enough, once tol is met
    cdef double extension            # what the budget may still grow by

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil
    cdef double work(self) noexcept nogil
    cdef double effort(self) noexcept nogil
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
    cpdef double accuracy(self) noexcept nogil
    cdef int outcome(self) noexcept nogil
    cdef bint _has_useful_gain(self) noexcept nogil
    cdef bint _is_feasible(self) noexcept nogil
    cdef void _update_budget(self) noexcept nogil
