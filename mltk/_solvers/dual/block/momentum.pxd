cimport cython

from ...parallel.memory cimport WorkArea
from .block cimport Block


@cython.final
cdef class Momentum:
    cdef Block block
    cdef WorkArea area
    cdef double amplification  # how much the steps so far may have magnified rounding
    cdef bint lands_on_bounds  # whether the step takes the variables that met a bound onto it

    # Each has one entry per position in the block.
    cdef double* direction
    cdef double* start         # the values before the run
    cdef void* start_gradient
    cdef void* product         # the kernel times the direction, in the local gradient's unit

    cdef int begin_run(self, bint is_first) except -1 nogil
    cdef void extrapolate(self) noexcept nogil
