from libc.math cimport INFINITY

from ...parallel.budget cimport MemoryBudget
from ..state.gradient cimport Gradient
from ...parallel.memory cimport WorkArea
from ..state.variables cimport MAX_GROUPS, Variables
from ...simd.dispatch cimport Loops, Segment, real
from .working_set cimport WorkingSet

cdef enum:
    PADDING = -1  # the member at a position that only completes a vector


cdef class Block:
    cdef Variables variables
    cdef Gradient gradient
    cdef const Loops* loops
    cdef WorkArea area
    cdef MemoryBudget budget
    cdef Py_ssize_t n_bytes_held         # of the budget
    cdef Py_ssize_t size, stride
    cdef bint holds_active_set
    cdef Segment segments[MAX_GROUPS]
    cdef Py_ssize_t firsts[MAX_GROUPS]   # where each segment begins
    cdef double excess[MAX_GROUPS]       # what rounding has added to each sum
    cdef double relaxation               # multiplies the length of an SMO step
    cdef double unit                     # the local gradient is measured in this
    cdef double work                     # what all blocks so far have cost
    cdef double n_entries, n_reads       # the entries that they computed, and that steps read
    cdef double gain                     # what all blocks so far have added to the objective

    # One entry per position in the block.
    cdef Py_ssize_t* members
    cdef Py_ssize_t* rows
    cdef double* beta
    cdef double* changes
    cdef double* lower
    cdef double* upper
    cdef void* local_gradient
    cdef void* rise_penalty
    cdef void* fall_penalty
    cdef void* diagonal
    cdef void* matrix

    cdef void reset(self) noexcept nogil
    cdef void release_matrix(self) noexcept nogil
    cdef int update_gradient(self) except -1 nogil
    cdef int load(self, WorkingSet working_set) except -1 nogil
    cdef void commit(self) noexcept nogil
    cdef void _plan(self, char** cursor) noexcept nogil
    cdef void _arrange(self, WorkingSet working_set) noexcept nogil


cdef inline int group_at(Block block, Py_ssize_t k) noexcept nogil:
    return block.variables.n_groups > 1 and k >= block.firsts[1]


cdef inline bint is_free(Block block, Py_ssize_t k) noexcept nogil:
    return block.lower[k] < block.beta[k] < block.upper[k]


cdef inline void place(Block block, Py_ssize_t k, double value, real* _precision) noexcept nogil:
    """Set the value at position k, and with it the directions in which it may move.

    An SMO step makes two gradients equal. A tiny penalty by position breaks such ties. If rounding
    broke them, dense, sparse and precomputed input would take different paths.
    """
    cdef real tie_break = <real>(1e-9 * k)
    block.beta[k] = value
    (<real*>block.rise_penalty)[k] = -tie_break if value < block.upper[k] else -INFINITY
    (<real*>block.fall_penalty)[k] = tie_break if value > block.lower[k] else INFINITY


cdef inline double violation_of(const Segment* segment) noexcept nogil:
    return segment.highest - segment.lowest


cdef inline int move_gradients(
    Block block, const real* row_up, const real* row_down, double step
) noexcept nogil:
    """Apply a step to the local gradient, and return the group that now violates most."""
    cdef Segment* segments = block.segments
    cdef Py_ssize_t first
    cdef int group, worst = 0
    for group in range(block.variables.n_groups):
        first = block.firsts[group]
        block.loops.move_gradient(
            &segments[group], row_up + first, row_down + first, step / block.unit
        )
        if violation_of(&segments[group]) > violation_of(&segments[worst]):
            worst = group
    return worst
