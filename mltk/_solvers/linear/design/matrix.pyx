"""The design matrix: the caller's X, read in place, with a constant last column.

A pass over it is cut into chunks by the data's shape alone, and partial sums are added in the
chunks' order, so no result depends on the number of threads.
"""

cimport cython

from ...parallel.pool cimport Loop
from ...simd.dispatch cimport loops_for

import numpy as np

cdef enum:
    MULTIPLY, ROW_NORMS, WEIGHTED_NORMS, COMBINE, COLUMN_NORMS, NORMAL_PRODUCT

cdef enum:
    BATCH = 8                # dense rows that are added to a sum at once
    WORK_PER_CHUNK = 40_000  # in stored entries
    MOST_SUMS = 64

cdef struct Pass:
    Rows rows
    int operation
    Py_ssize_t n_chunks, stride
    const double* vector   # one entry per column
    const double* weights  # one entry per row
    double* out


@cython.final
cdef class Design:
    """`[X, bias]` for a C-ordered or canonical CSR float64 X. Passes run on `worker`."""

    def __init__(self, X, double bias, Worker worker not None):
        cdef const double[::1] values
        cdef const unsigned char[::1] indices
        self.X, self.worker = X, worker
        self.rows.n_features, self.rows.bias, self.rows.loops = X.shape[1], bias, loops_for(True)
        if isinstance(X, np.ndarray):
            values, self.rows.layout = X.reshape(-1), DENSE
            bounds = np.arange(X.shape[0] + 1) * X.shape[1]
        else:
            values, indices = X.data, X.indices.view(np.uint8)
            self.rows.layout = CSR32 if X.indices.itemsize == 4 else CSR64
            if values.shape[0]:
                self.rows.indices = &indices[0]
                if self.rows.layout == CSR32 and are_all_ones(values):
                    self.rows.layout = ONES
            bounds = X.indptr.astype(np.intp)
        self.rows.values = &values[0] if values.shape[0] else NULL
        self._set_rows(bounds[:X.shape[0]], bounds[1:])
        self.n_stored = values.shape[0] + self.rows.n_rows

    cdef void _set_rows(self, starts, ends):
        cdef const Py_ssize_t[::1] first = starts, last = ends
        self.starts, self.ends, self.rows.n_rows = starts, ends, first.shape[0]
        if self.rows.n_rows:
            self.rows.starts, self.rows.ends = &first[0], &last[0]

    @property
    def n_rows(self):
        """The number of rows."""
        return self.rows.n_rows

    @property
    def n_columns(self):
        """The number of features, and one for the constant."""
        return self.rows.n_features + 1

    @property
    def bias(self):
        """The value of the constant column."""
        return self.rows.bias

    @property
    def is_dense(self):
        """Whether zeros are stored."""
        return self.rows.layout == DENSE

    def using(self, Worker worker not None):
        """The same matrix, for another thread."""
        cdef Design other = Design.__new__(Design)
        other.rows, other.X, other.worker = self.rows, self.X, worker
        other.starts, other.ends, other.n_stored = self.starts, self.ends, self.n_stored
        return other

    def take(self, chosen):
        """The matrix of the rows at `chosen`. No entry is copied."""
        cdef Design other = self.using(self.worker)
        other._set_rows(self.starts.take(chosen), self.ends.take(chosen))
        other.n_stored = other.ends.sum() - other.starts.sum() + other.rows.n_rows
        return other

    def weighted_row_norms(self, const double[::1] weights):
        """The diagonal of X diag(weights) X'."""
        return self._map(WEIGHTED_NORMS, &weights[0])

    def multiply(self, const double[::1] w):
        """X w."""
        return self._map(MULTIPLY, &w[0])

    def row_norms(self):
        """The squared length of each row."""
        return self._map(ROW_NORMS, NULL)

    def combine(self, const double[::1] weights):
        """X' weights. Rows of zero weight are not read."""
        return self._reduce(COMBINE, &weights[0] if weights.shape[0] else NULL, NULL)

    def column_norms(self, const double[::1] weights):
        """The diagonal of X' diag(weights) X."""
        return self._reduce(COLUMN_NORMS, &weights[0] if weights.shape[0] else NULL, NULL)

    def normal_product(self, const double[::1] weights, const double[::1] w):
        """X' diag(weights) X w, in one pass."""
        return self._reduce(NORMAL_PRODUCT, &weights[0] if weights.shape[0] else NULL, &w[0])

    cdef object _map(self, int operation, const double* vector):
        result = np.empty(self.rows.n_rows + 1)
        cdef double[::1] out = result
        cdef Py_ssize_t n_chunks = count_chunks(self.n_stored, WORK_PER_CHUNK, self.rows.n_rows)
        cdef Pass task = Pass(self.rows, operation, n_chunks, 0, vector, NULL, &out[0])
        with nogil:
            self.worker.run(Loop(map_rows, &task, n_chunks, 0))
        return result[:self.rows.n_rows]

    cdef object _reduce(self, int operation, const double* weights, const double* vector):
        cdef Py_ssize_t n_columns = self.rows.n_features + 1, chunk, j
        cdef Py_ssize_t n_chunks = count_chunks(
            self.n_stored, WORK_PER_CHUNK + 16 * n_columns, MOST_SUMS
        )
        # The padding keeps the sums of different threads on different cache lines.
        cdef Py_ssize_t stride = n_columns + 16
        sums = np.zeros(n_chunks * stride)
        cdef double[::1] out = sums
        cdef Pass task = Pass(self.rows, operation, n_chunks, stride, vector, weights, &out[0])
        with nogil:
            self.worker.run(Loop(reduce_rows, &task, n_chunks, 0))
            for chunk in range(1, n_chunks):
                for j in range(n_columns):
                    out[j] += out[chunk * stride + j]
        return sums[:n_columns] if n_chunks == 1 else sums[:n_columns].copy()


def dot(const double[::1] x, const double[::1] z):
    """x'z. The last bits of BLAS's result depend on its number of threads."""
    return loops_for(True).dot(&x[0], &z[0], x.shape[0]) if x.shape[0] else 0.0


cdef bint are_all_ones(const double[::1] values) noexcept:
    cdef Py_ssize_t k
    for k in range(values.shape[0]):
        if values[k] != 1:
            return False
    return True


cdef void map_rows(const void* context, Py_ssize_t chunk, char* _) noexcept nogil:
    cdef Pass task = (<const Pass*>context)[0]
    cdef Py_ssize_t first = chunk_start(chunk, task.n_chunks, task.rows.n_rows), i
    cdef Py_ssize_t last = chunk_start(chunk + 1, task.n_chunks, task.rows.n_rows)
    if task.operation == MULTIPLY:
        for i in range(first, last):
            task.out[i] = row_dot(&task.rows, i, task.vector)
    elif task.operation == WEIGHTED_NORMS:
        for i in range(first, last):
            task.out[i] = weighted_norm(&task.rows, i, task.vector)
    else:
        for i in range(first, last):
            task.out[i] = squared_norm(&task.rows, i)


cdef void reduce_rows(const void* context, Py_ssize_t chunk, char* _) noexcept nogil:
    cdef Pass task = (<const Pass*>context)[0]
    cdef Py_ssize_t first = chunk_start(chunk, task.n_chunks, task.rows.n_rows), i
    cdef Py_ssize_t last = chunk_start(chunk + 1, task.n_chunks, task.rows.n_rows)
    cdef double* out = task.out + chunk * task.stride
    if task.operation == COLUMN_NORMS:
        for i in range(first, last):
            if task.weights[i]:
                add_squares(&task.rows, i, task.weights[i], out)
    elif task.rows.layout == DENSE:
        add_dense_rows(&task.rows, first, last, task.weights, task.vector, out)
    else:
        add_sparse_rows(&task.rows, first, last, task.weights, task.vector, out)


cdef void add_dense_rows(
    const Rows* rows, Py_ssize_t first, Py_ssize_t last, const double* weights, const double* w,
    double* out,
) noexcept nogil:
    """Do for dense rows what `add_sparse_rows` does, a batch of rows at a time."""
    cdef Py_ssize_t width = rows.n_features & -rows.loops.lanes, count, j, k
    cdef Py_ssize_t[BATCH] batch
    cdef double[BATCH] factors
    cdef double total, grand_total = 0
    while first < last:
        count = 0
        while first < last and count < BATCH:
            batch[count], factors[count] = first, weights[first]
            count += factors[count] != 0
            first += 1
        for k in range(count):
            if w:
                factors[k] *= row_dot(rows, batch[k], w)
            batch[k] = rows.starts[batch[k]]
            grand_total += factors[k]
        rows.loops.add_rows(out, width, rows.values, batch, factors, count)
        for j in range(width, rows.n_features):
            total = 0
            for k in range(count):
                total += factors[k] * rows.values[batch[k] + j]
            out[j] += total
    out[rows.n_features] += grand_total * rows.bias
