"""Read a matrix's rows as they are stored, and measure one against another without any set-up."""

cimport cython

import numpy as np

from ..simd.dispatch cimport loops_for

ctypedef fused index:
    int
    int64_t

cdef enum:
    PROBES = 7

cdef double FAR = 1e4  # a squared norm this many times the squared distance to a neighbour


cdef Matrix view_of(X, list owners) except *:
    """A C-ordered float64 array or canonical CSR matrix. The view lasts as long as `owners`."""
    cdef const double[::1] values
    cdef const int[::1] features
    cdef const Py_ssize_t[::1] starts
    cdef Matrix matrix = Matrix(X.shape[0], X.shape[1], NULL, NULL, NULL)
    is_dense = isinstance(X, np.ndarray)
    values = (X if is_dense else X.data).ravel()
    owners.append(values)
    with cython.boundscheck(False):  # only addresses are taken, of arrays that may be empty
        matrix.values = &values[0]
        if not is_dense:
            features = np.ascontiguousarray(X.indices, dtype=np.intc)
            starts = np.ascontiguousarray(X.indptr, dtype=np.intp)
            owners += [features, starts]
            matrix.features, matrix.starts = &features[0], &starts[0]
    return matrix


cdef double merged_distance(Row x, Row z, double scale) noexcept nogil:
    """|(x - z) * scale|^2, from the differences themselves: slow, but free of cancellation."""
    cdef Py_ssize_t in_x = 0, in_z = 0
    cdef int64_t feature
    cdef double difference, total = 0
    while in_x < x.size or in_z < z.size:
        feature, difference = min(feature_at(x, in_x), feature_at(z, in_z)), 0
        if feature_at(x, in_x) == feature:
            difference = x.values[in_x]
            in_x += 1
        if feature_at(z, in_z) == feature:
            difference -= z.values[in_z]
            in_z += 1
        total += (difference * scale) * (difference * scale)
    return total


cdef inline double dot(const double* x, Row z) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    if z.features == NULL:
        return loops_for(True).dot(x, z.values, z.size)
    for k in range(z.size):
        total += x[z.features[k]] * z.values[k]
    return total


cdef inline double squared_distance(
    const double* x, double norm, Row stored_x, Row z
) noexcept nogil:
    """`x` is dense, and `norm` its squared norm."""
    cdef double shared = 0, total = 0, value
    cdef Py_ssize_t k
    if z.features == NULL:
        return loops_for(True).squared_distance(x, z.values, z.size)
    for k in range(z.size):
        value = x[z.features[k]]
        shared += value * value
        total += (value - z.values[k]) * (value - z.values[k])
    total += norm - shared
    return total if 100 * total > norm else merged_distance(stored_x, z, 1)  # else it cancelled


def distances_or_products(X, Z, bint distances):
    """The squared distances, or else the dot products, between a few rows X and the rows of Z."""
    cdef list owners = []
    cdef Matrix targets = view_of(X, owners), sources = view_of(Z, owners)
    if targets.n_features != sources.n_features:
        raise ValueError("The two sets of points differ in their number of features.")
    result = np.empty((targets.n_rows, sources.n_rows))
    cdef double[:, ::1] out = result
    cdef double[::1] x = np.zeros(targets.n_features)
    cdef Py_ssize_t i, j, k
    cdef double norm
    cdef Row row
    with nogil:
        for i in range(targets.n_rows):
            row = row_of(&targets, i)
            for k in range(row.size):
                x[feature_at(row, k)] = row.values[k]
            norm = dot(&x[0], row)
            for j in range(sources.n_rows):
                if distances:
                    out[i, j] = squared_distance(&x[0], norm, row, row_of(&sources, j))
                else:
                    out[i, j] = dot(&x[0], row_of(&sources, j))
            for k in range(row.size):
                x[feature_at(row, k)] = 0
    return result


def row_moments(X):
    """Each row's mean, and the sum of its squared deviations from that."""
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    result = np.empty((2, matrix.n_rows))
    cdef double[:, ::1] out = result
    cdef double first, mean, total
    cdef Py_ssize_t i, k
    cdef Row row
    with nogil:
        for i in range(matrix.n_rows):
            row = row_of(&matrix, i)
            first, total = row.values[0] if row.size == matrix.n_features else 0, 0
            for k in range(row.size):
                total += row.values[k] - first
            mean = first + total / matrix.n_features
            total = (matrix.n_features - row.size) * mean * mean
            for k in range(row.size):
                total += (row.values[k] - mean) * (row.values[k] - mean)
            out[0, i], out[1, i] = mean, total
    return result


def is_far_from_origin(Z):
    """Whether most of a few rows, evenly spread, are much nearer to each other than to zero."""
    cdef list owners = []
    cdef Matrix matrix = view_of(Z, owners)
    cdef Py_ssize_t n_probes = min(PROBES, matrix.n_rows - 1), n_far = 0, k
    cdef Row row, following
    for k in range(n_probes):
        row = row_of(&matrix, k * (matrix.n_rows - 1) // n_probes)
        following = row_of(&matrix, (k + 1) * (matrix.n_rows - 1) // n_probes)
        n_far += FAR * merged_distance(row, following, 1) < merged_distance(
            row, Row(0, NULL, NULL), 1
        )
    return 2 * n_far > max(0, n_probes)


def is_tidy_csr(const index[::1] starts, const index[::1] features, int64_t n_features):
    """Whether these arrays are valid, with each row's features strictly rising."""
    cdef Py_ssize_t n_rows = starts.shape[0] - 1, i, k
    cdef int64_t last
    cdef bint is_rising = True
    if n_rows < 0 or starts[0] != 0 or starts[n_rows] != features.shape[0]:
        return False
    for i in range(n_rows):
        if not starts[i] <= starts[i + 1] <= features.shape[0]:
            return False
        last = -1
        for k in range(starts[i], starts[i + 1]):
            is_rising &= features[k] > last
            last = features[k]
        is_rising &= last < n_features
    return is_rising
