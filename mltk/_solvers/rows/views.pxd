# One way to read the rows of a matrix, be it dense or CSR.

from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int64_t

from ..simd.dispatch cimport EUCLIDEAN, MANHATTAN, Measure

cdef struct Matrix:
    Py_ssize_t n_rows, n_features
    const double* values
    const int* features          # NULL when dense
    const Py_ssize_t* starts

cdef struct Row:
    Py_ssize_t size
    const double* values
    const int* features          # NULL when dense


cdef Matrix view_of(X, list owners) except *
cdef double merged_distance(Row x, Row z, double scale) noexcept nogil
cdef double merged_measure(Measure measure, Row x, Row z, double scale) noexcept nogil
cdef Measure measure_named(str name) except *


cdef inline Row row_of(const Matrix* matrix, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start
    if matrix.features == NULL:
        return Row(matrix.n_features, matrix.values + i * matrix.n_features, NULL)
    start = matrix.starts[i]
    return Row(matrix.starts[i + 1] - start, matrix.values + start, matrix.features + start)


cdef inline int64_t feature_at(Row row, Py_ssize_t k) noexcept nogil:
    if k == row.size:
        return INT64_MAX
    return k if row.features == NULL else row.features[k]


cdef inline double distance_term(Measure measure, double x, double z, double scale) noexcept nogil:
    """What one feature adds to the distance between x * scale and z * scale."""
    cdef double difference = (x - z) * scale
    if measure == EUCLIDEAN:
        return difference * difference
    if measure == MANHATTAN or x == z:
        return fabs(difference)
    return difference * ((x - z) / (x + z))
