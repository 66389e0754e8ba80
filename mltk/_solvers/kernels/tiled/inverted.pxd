from ...simd.dispatch cimport Measure
from .points cimport Points
from .slab cimport Slab, Strip

cdef enum:
    COMMON_ONE_IN = 16  # a feature in this many sources or more has a line with all its zeros


cdef void invert(Points sources, Slab* slab) noexcept nogil
cdef void inverted_arguments(Measure measure, const Slab* slab, const Strip* strip) noexcept nogil
