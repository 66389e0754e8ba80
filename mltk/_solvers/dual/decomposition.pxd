cimport cython

from .state.active_set cimport ActiveSet
from .block.block cimport Block
from .fallback cimport Fallback
from .state.gradient cimport Gradient
from .block.momentum cimport Momentum
from .block.newton cimport Newton
from .stopping cimport Stopping
from .state.variables cimport Variables
from .block.working_set cimport WorkingSet

cdef enum Phase:  # as in `timings.SOLVER_PHASES`
    SELECT, BLOCKS, STEPS, UPDATE, RECONSTRUCT, CERTIFY, INTERIOR, N_PHASES


@cython.final
cdef class Solver:
    cdef readonly Variables variables
    cdef readonly ActiveSet active
    cdef readonly Gradient gradient
    cdef WorkingSet working_set
    cdef Block block
    cdef Momentum momentum
    cdef Newton newton
    cdef readonly Stopping stopping
    cdef readonly Fallback fallback
    cdef public bint is_support_known
    cdef bint shrinking, is_cold

    cdef object progress
    cdef double work_at_report, first_violation
    cdef double share_done, shares_reported  # of this problem, and of all so far
    cdef double seconds[<int>N_PHASES]
    cdef double last_lap, most_serial_seconds

    cpdef void reset(self, double least_scale, double most_scale) noexcept nogil
    cpdef int solve(self) except -1 nogil
    cpdef int optimise_until(self, double goal) except -1 nogil
    cpdef int take_round(self) except -1 nogil
    cdef int start(self) except -1 nogil
    cdef int solve_on_support(self) except -1 nogil
    cdef double block_goal(self) noexcept nogil
    cdef Py_ssize_t block_steps(self) noexcept nogil
    cdef void lap(self, Phase phase) noexcept nogil
    cdef int report(self) except -1 nogil
    cdef report_solved(self, Py_ssize_t n_problems)
