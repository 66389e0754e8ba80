from .block cimport Block
from ...linalg.factor cimport Factor
from ...parallel.memory cimport WorkArea
from ..state.variables cimport MAX_GROUPS


cdef class Newton:
    cdef Block block
    cdef WorkArea area
    cdef double budget                       # the SMO steps' work that has yet to be matched
    cdef double cost_factor                  # a unit of Newton's work takes this much of it
    cdef Factor factor
    cdef Py_ssize_t anchors[MAX_GROUPS]      # block positions, or -1 for a group with none free

    # One entry per free variable other than the anchors.
    cdef Py_ssize_t* positions
    cdef double* values
    cdef double* slope
    cdef double* direction

    cdef void reset(self) noexcept nogil
    cdef bint step_if_worthwhile(self, double pair_work, double pair_gain) except -1 nogil
    cdef Py_ssize_t _choose_anchors(self) noexcept nogil
    cdef void _plan(self, Py_ssize_t size, char** cursor) noexcept nogil
    cdef Py_ssize_t _minimise(self) noexcept nogil
