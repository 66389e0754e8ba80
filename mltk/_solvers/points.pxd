cdef struct Matrix:
    Py_ssize_t n_rows, n_features
    const double* values
    const int* features          # NULL when dense
    const Py_ssize_t* starts

cdef struct Row:
    Py_ssize_t size
    const double* values
    const int* features          # NULL when dense


cdef class Points:
    cdef Matrix raw              # as given, for exact distances
    cdef Matrix centred          # sparse and already centred, or dense and centred on reading
    cdef const double[::1] centre
    cdef double scale
    cdef readonly double[::1] squared_norms
    cdef readonly double[::1] centre_products  # (x - centre) . centre
    cdef readonly Py_ssize_t[::1] nonzero_counts
    cdef Py_ssize_t longest_row
    cdef list _arrays

    cdef Matrix _view(self, X) except *
    cdef void _measure(self) noexcept nogil
    cdef double squared_distance(self, Py_ssize_t i, Points other, Py_ssize_t j) noexcept nogil


cdef inline Row row_of(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start
    if matrix.features == NULL:
        return Row(matrix.n_features, matrix.values + i * matrix.n_features, NULL)
    start = matrix.starts[i]
    return Row(matrix.starts[i + 1] - start, matrix.values + start, matrix.features + start)
