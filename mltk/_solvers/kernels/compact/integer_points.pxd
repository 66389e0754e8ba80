from libc.stdint cimport int32_t

from ...simd.dispatch cimport TileRow


cdef class IntegerPoints:
    cdef readonly int bits
    cdef int32_t[:, ::1] words
    cdef readonly double[::1] steps      # what a point's integers count, in the tiles' units
    cdef readonly double[::1] sums, squares  # of its integers
    cdef readonly double[::1] errors     # how far rounding moved it, in the tiles' units

    cdef TileRow row(self, Py_ssize_t i) noexcept nogil
