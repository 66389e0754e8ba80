from ...rows.views cimport Matrix
from ...simd.dispatch cimport Loops, Measure, TileRow


cdef class Points:
    cdef Matrix raw              # as given, for exact distances
    cdef Matrix centred          # sparse and already centred, or dense and centred on reading
    cdef readonly const double[::1] centre
    cdef double scale
    cdef Measure measure
    cdef readonly double[::1] norms  # distances from zero; squared Euclidean ones for a product
    cdef readonly double[::1] centre_products  # (x - centre) . centre
    cdef readonly Py_ssize_t[::1] nonzero_counts
    cdef bint is_sparse          # in the tiles, whatever the storage
    cdef Py_ssize_t longest_row  # in the tiles
    cdef Py_ssize_t mean_row     # in stored values, rounded up
    cdef const float* rounded    # every row as the float32 tiles take it, or NULL
    cdef list _arrays

    cdef void stage(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t n_rows, TileRow* rows,
        char* room,
    ) noexcept nogil
    cdef void _convert(self, const Loops* loops, Py_ssize_t i, void* out) noexcept nogil
    cdef void _summarise(self) noexcept nogil
