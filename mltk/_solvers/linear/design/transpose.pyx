"""The design by columns, for coordinate descent on the weights."""

from libc.stdint cimport int32_t, int64_t

from .matrix cimport Design, unpack_row

import numpy as np
import scipy.sparse as sp

ctypedef fused Index:
    int32_t
    int64_t


def transposed(Design design):
    """A copy whose rows are the design's columns, the constant one included.

    Its own constant is zero, so its vectors have one unused entry at the end. SciPy would make a
    second copy to append the constant column.
    """
    shape = design.n_columns, design.n_rows
    if design.is_dense:
        columns = np.empty(shape)
        columns[:shape[0] - 1], columns[shape[0] - 1] = design.X.T, design.bias
        return Design(columns, 0, design.worker)
    size = int(design.n_stored)
    kind = np.int32 if max(size, *shape) < 2 ** 31 - 1 else np.int64
    values, rows, starts = np.empty(size), np.empty(size, kind), np.zeros(shape[0] + 2, kind)
    if kind is np.int32:
        sort_by_column[int32_t](design, values, rows, starts)
    else:
        sort_by_column[int64_t](design, values, rows, starts)
    return Design(sp.csr_array((values, rows, starts[:shape[0] + 1]), shape), 0, design.worker)


cdef int sort_by_column(
    Design design, double[::1] values, Index[::1] rows, Index[::1] starts
) except -1:
    """A counting sort. While it runs, starts[j + 1] is the next free place of column j."""
    cdef Py_ssize_t[::1] features = np.empty(design.n_columns, np.intp)
    cdef double[::1] entries = np.empty(design.n_columns)
    cdef Py_ssize_t i, j, k, place
    with nogil:
        for i in range(design.rows.n_rows):
            for k in range(unpack_row(&design.rows, i, &features[0], &entries[0])):
                starts[features[k] + 2] += 1
        for j in range(2, starts.shape[0]):
            starts[j] += starts[j - 1]
        for i in range(design.rows.n_rows):
            for k in range(unpack_row(&design.rows, i, &features[0], &entries[0])):
                place = starts[features[k] + 1]
                starts[features[k] + 1] += 1
                values[place], rows[place] = entries[k], i
    return 0
