from .points cimport Points
from ...simd.dispatch cimport Function, Loops
from .slab cimport Slab, Strip

cdef enum:
    STRIP_ROWS = 48              # a multiple of DENSE_ROWS; the tile stays in the first-level cache

cpdef enum Layout:
    DENSE
    SPARSE
    INVERTED


cdef class Tiler:
    cdef readonly Points targets, sources
    cdef readonly Layout layout
    cdef readonly Py_ssize_t work, precise_work  # of one argument, in float32 multiply-adds
    cdef Function function
    cdef double offset
    cdef bint has_far_targets, is_tanimoto

    cdef Slab plan_slab(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t size, char** cursor
    ) noexcept nogil
    cdef Strip plan_strip(self, const Slab* slab, char** cursor) noexcept nogil
    cdef void pack(self, Slab* slab) noexcept nogil
    cdef void stage(
        self, const Slab* slab, Strip* strip, const Py_ssize_t* indices, Py_ssize_t n_rows
    ) noexcept nogil
    cdef void make_tile(self, const Slab* slab, Strip* strip, Py_ssize_t column) noexcept nogil


cdef double term_of(Tiler tiler, Points points, Py_ssize_t i) noexcept nogil
cdef void recompute_if_far(
    Tiler tiler, Py_ssize_t i, const Py_ssize_t* sources, Py_ssize_t n_sources, double* arguments
) noexcept nogil
