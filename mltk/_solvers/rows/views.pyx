"""Read a matrix's rows as they are stored, and summarise them."""

cimport cython

import numpy as np

from ..simd.dispatch cimport CHI2, EUCLIDEAN, MANHATTAN, PRODUCT, Loops, loops_for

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


cdef Measure measure_named(str name) except *:
    """Tanimoto's similarity follows from the Euclidean distance and the two rows' norms."""
    distances = {"distance": EUCLIDEAN, "tanimoto": EUCLIDEAN, "manhattan": MANHATTAN, "chi2": CHI2}
    return PRODUCT if name == "product" else distances[name]


cdef double merged_measure(Measure measure, Row x, Row z, double scale) noexcept nogil:
    """A distance between x * scale and z * scale, from the differences: slow, but never cancels."""
    cdef Py_ssize_t in_x = 0, in_z = 0
    cdef int64_t feature
    cdef double x_value, z_value, total = 0
    while in_x < x.size or in_z < z.size:
        feature, x_value, z_value = min(feature_at(x, in_x), feature_at(z, in_z)), 0, 0
        if feature_at(x, in_x) == feature:
            x_value = x.values[in_x]
            in_x += 1
        if feature_at(z, in_z) == feature:
            z_value = z.values[in_z]
            in_z += 1
        total += distance_term(measure, x_value, z_value, scale)
    return total


cdef double merged_distance(Row x, Row z, double scale) noexcept nogil:
    """|(x - z) * scale|^2"""
    cdef const Loops* loops = loops_for(True)
    if x.features == NULL and z.features == NULL and scale == 1:
        if z.size == 0:
            return loops.dot(x.values, x.values, x.size)
        if z.size == x.size:
            return loops.squared_distance(x.values, z.values, x.size)
    return merged_measure(EUCLIDEAN, x, z, scale)


cdef inline double distance_from(
    Measure measure, Row row, Py_ssize_t n_features, double constant
) noexcept nogil:
    cdef double total = loops_for(True).measure_from_constant(
        measure, row.values, constant, row.size
    )
    if row.size < n_features:
        total += (n_features - row.size) * distance_term(measure, 0, constant, 1)
    return total


def row_moments(X):
    """Each row's mean, and the sum of its squared deviations from that."""
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    result = np.empty((2, matrix.n_rows))
    cdef double[:, ::1] out = result
    cdef const Loops* loops = loops_for(True)
    cdef double first, mean
    cdef Py_ssize_t i
    cdef Row row
    with nogil:
        for i in range(matrix.n_rows):
            row = row_of(&matrix, i)
            first = row.values[0] if row.size == matrix.n_features else 0
            mean = first + loops.sum_above(row.values, first, row.size) / matrix.n_features
            out[0, i], out[1, i] = mean, distance_from(EUCLIDEAN, row, matrix.n_features, mean)
    return result


def distances_from_constant(X, double constant, str name):
    """Each row's distance from the row whose every entry is `constant`."""
    cdef list owners = []
    cdef Matrix matrix = view_of(X, owners)
    cdef Measure measure = measure_named(name)
    cdef double[::1] out = np.empty(matrix.n_rows)
    cdef Py_ssize_t i
    with nogil:
        for i in range(matrix.n_rows):
            out[i] = distance_from(measure, row_of(&matrix, i), matrix.n_features, constant)
    return np.asarray(out)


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
