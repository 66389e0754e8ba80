cimport cython

from .active_set cimport ActiveSet
from .block cimport Block
from .fallback cimport Fallback
from .gradient cimport Gradient
from .newton cimport Newton
from .stopping cimport Stopping
from .variables cimport Variables
from .working_set cimport WorkingSet


@cython.final
cdef class Solver:
    cdef readonly Variables variables
    cdef readonly ActiveSet active
    cdef readonly Gradient gradient
    cdef WorkingSet working_set
    cdef Block block
    cdef Newton newton
    cdef Stopping stopping
    cdef readonly Fallback fallback
    cdef bint shrinking, is_support_known, is_cold
    cdef double work_at_report
    cdef object progress

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil
    cdef int solve(self) except -1 nogil
    cpdef int optimise_until(self, double goal) except -1 nogil
    cpdef int take_round(self) except -1 nogil
    cdef int start(self) except -1 nogil
    cdef int solve_on_support(self) except -1 nogil
    cdef double block_goal(self) noexcept nogil
    cdef Py_ssize_t block_steps(self) noexcept nogil
    cdef int report(self) except -1 nogil
