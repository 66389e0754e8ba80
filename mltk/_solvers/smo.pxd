from .gradient cimport Gradient
from .memory cimport Area
from .variables cimport MAX_GROUPS, Variables
from .vector_loops cimport Loops, Segment
from .working_set cimport WorkingSet


cdef class Block:
    cdef Variables variables
    cdef Gradient gradient
    cdef const Loops* loops
    cdef Area area
    cdef Py_ssize_t size, stride
    cdef Segment segments[MAX_GROUPS]
    cdef Py_ssize_t firsts[MAX_GROUPS]   # where each segment begins
    cdef double excess[MAX_GROUPS]       # what rounding has added to each sum
    cdef double work                     # multiply-adds so far, or their worth in time
    cdef double unit                     # of the local gradient

    # One entry per position in the block.
    cdef Py_ssize_t* members
    cdef Py_ssize_t* rows
    cdef double* beta
    cdef void* local_gradient
    cdef void* rise_penalty
    cdef void* fall_penalty
    cdef void* diagonal
    cdef void* matrix

    cdef int load(self, WorkingSet working_set) except -1 nogil
    cdef Py_ssize_t solve(self, double goal, Py_ssize_t max_steps) noexcept nogil
    cdef void commit(self) noexcept nogil
    cdef void _plan(self, char** cursor) noexcept nogil
    cdef void _arrange(self, WorkingSet working_set) noexcept nogil
