from .rows cimport Matrix


cdef class Points:
    cdef Matrix raw              # as given, for exact distances
    cdef Matrix centred          # sparse and already centred, or dense and centred on reading
    cdef const double[::1] centre
    cdef double scale
    cdef readonly double[::1] squared_norms
    cdef readonly double[::1] centre_products  # (x - centre) . centre
    cdef readonly Py_ssize_t[::1] nonzero_counts
    cdef Py_ssize_t longest_row, mean_row  # in stored values; the mean is rounded up
    cdef list _arrays

    cdef void _measure(self) noexcept nogil
