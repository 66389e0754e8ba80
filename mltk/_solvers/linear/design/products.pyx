"""Products of the design with itself: between its columns, and between its rows.

A symmetric matrix here is an array from `symmetric_zeros`. Only its upper triangle has meaning.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ...linalg.outer_products cimport DEPTH, add_panel, append_row, count_panels, packed_bytes
from ...parallel.memory cimport reserve
from ...parallel.pool cimport Loop
from ...simd.dispatch cimport Loops, OuterProducts, loops_for, round_up
from .matrix cimport (
    DENSE, Design, Rows, add_weighted_row, chunk_start, count_chunks, row_dot, unpack_row
)

import numpy as np

cdef double WORK_PER_CHUNK = 150_000  # in sparse multiply-adds
cdef double WORK_PER_LOOP = 1e9       # a loop is no longer than this, so that Ctrl-C is heard
cdef double DENSE_SPEEDUP = 16
cdef double MOST_SUMS = 64
cdef double MOST_TURNOVER = 100       # rows ever added to a `ColumnGram`, per row that is in it

cdef struct ColumnProducts:
    Rows rows
    const Loops* loops
    const double* weights
    Py_ssize_t first, n_rows, n_chunks, stride
    double* out       # the first chunk adds to this
    double* partials  # and each other one to a matrix of its own

cdef struct RowProducts:
    Rows rows
    const double* weights
    Py_ssize_t n_chunks, stride
    double* out


def symmetric_zeros(Py_ssize_t order):
    """A matrix whose rows are padded to whole panels of either precision."""
    return np.zeros((order, round_up(order, loops_for(False).dense_width)))


cdef add_column_products(
    double[:, ::1] out, Design design, const double[::1] weights, Py_ssize_t n_weighted,
    bint precise,
):
    """out += X' diag(weights) X, where `n_weighted` of the weights are not zero."""
    cdef Py_ssize_t order = out.shape[0], size = order * out.shape[1], n_rows = design.rows.n_rows
    cdef double work = design.n_stored ** 2 / (2 * max(n_rows, 1))
    cdef Py_ssize_t scratch = 16 * order, n_loops, loop, chunk, k
    if design.rows.layout == DENSE:
        work, scratch = work / DENSE_SPEEDUP, packed_bytes(loops_for(precise), order)
    work = (work + design.n_stored) * n_weighted / max(n_rows, 1)
    if not work:
        return
    cdef Py_ssize_t n_chunks = count_chunks(
        work, WORK_PER_CHUNK + 4 * size, min(max(2, design.n_stored / (8 * size)), MOST_SUMS)
    )
    cdef double[:, ::1] partials
    cdef ColumnProducts task = ColumnProducts(
        design.rows, loops_for(precise), &weights[0], 0, 0, n_chunks, out.shape[1], &out[0, 0],
        NULL,
    )
    if n_chunks > 1:
        partials = np.zeros((n_chunks - 1, size))
        task.partials = &partials[0, 0]
    n_loops = 1 + <Py_ssize_t>(work / WORK_PER_LOOP)
    with nogil:
        for loop in range(n_loops):
            task.first = chunk_start(loop, n_loops, n_rows)
            task.n_rows = chunk_start(loop + 1, n_loops, n_rows) - task.first
            design.worker.run(Loop(add_chunk_of_rows, &task, n_chunks, scratch))
        for chunk in range(n_chunks - 1):
            for k in range(size):
                task.out[k] += partials[chunk, k]


@cython.final
cdef class ColumnGram:
    """X' diag(weights) X, updated for the rows whose weights change.

    It starts as a copy of `shared`, or at zero. Dense rows are multiplied in float32 unless
    `precise`.
    """

    cdef Design design
    cdef bint precise
    cdef object matrix
    cdef double[::1] weights, changes
    cdef double n_added

    def __init__(self, Design design, ColumnGram shared=None, bint precise=True):
        self.design, self.precise = design, precise
        self.weights, self.changes = np.zeros((2, design.n_rows))
        if shared is None:
            self.matrix = symmetric_zeros(design.n_columns)
        else:
            self.matrix, self.n_added = shared.matrix.copy(), shared.n_added
            self.weights[:] = shared.weights

    def update(self, const double[::1] weights):
        """The matrix for these weights."""
        cdef double* old = &self.weights[0]
        cdef double* changes = &self.changes[0]
        cdef Py_ssize_t n_changes = 0, n_rows = 0, i
        with nogil:
            for i in range(weights.shape[0]):
                changes[i], old[i] = weights[i] - old[i], weights[i]
                n_changes += changes[i] != 0
                n_rows += old[i] != 0
        # Rows that were added and removed leave their rounding errors behind.
        if n_changes > n_rows or self.n_added > MOST_TURNOVER * n_rows:
            self.matrix.fill(0)
            self.n_added = n_rows
            add_column_products(self.matrix, self.design, weights, n_rows, self.precise)
        else:
            self.n_added += n_changes
            add_column_products(self.matrix, self.design, self.changes, n_changes, self.precise)
        return self.matrix


def row_products(Design design, const double[::1] weights):
    """X diag(weights) X', for weights that are not negative."""
    result = symmetric_zeros(design.rows.n_rows)
    cdef double[:, ::1] out = result
    cdef RowProducts task = RowProducts(
        design.rows, &weights[0], design.rows.n_rows, out.shape[1], &out[0, 0]
    )
    if design.rows.layout == DENSE:
        with nogil:
            multiply_dense_rows(design, &task)
    else:
        task.n_chunks = (design.rows.n_rows + 15) // 16
        with nogil:
            design.worker.run(
                Loop(multiply_sparse_rows, &task, task.n_chunks, 8 * weights.shape[0])
            )
    return result


cdef void add_chunk_of_rows(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    cdef const ColumnProducts* task = <const ColumnProducts*>context
    cdef Py_ssize_t first = task.first + chunk_start(chunk, task.n_chunks, task.n_rows)
    cdef Py_ssize_t last = task.first + chunk_start(chunk + 1, task.n_chunks, task.n_rows)
    cdef Py_ssize_t size = (task.rows.n_features + 1) * task.stride
    cdef double* out = task.partials + (chunk - 1) * size if chunk else task.out
    if task.rows.layout == DENSE:
        add_dense_products(task, first, last, 1, out, scratch)
        add_dense_products(task, first, last, -1, out, scratch)
    else:
        add_sparse_products(task, first, last, out, scratch)


cdef void add_dense_products(
    const ColumnProducts* task, Py_ssize_t first, Py_ssize_t last, double sign, double* out,
    char* scratch,
) noexcept nogil:
    """Add the outer products of the rows whose weights have this sign."""
    cdef const Rows* rows = &task.rows
    cdef const Loops* loops = task.loops
    cdef OuterProducts packed = OuterProducts(
        scratch, DEPTH * loops.dense_width, 0, rows.n_features + 1, sign, out, task.stride
    )
    cdef Py_ssize_t[DEPTH] batch
    cdef Py_ssize_t count, k, panel
    while first < last:
        count = packed.depth = 0
        while first < last and count < DEPTH:
            batch[count] = first
            count += sign * task.weights[first] > 0
            first += 1
        for k in range(count):
            append_row(
                loops, &packed, rows.values + rows.starts[batch[k]], rows.n_features, rows.bias,
                sqrt(fabs(task.weights[batch[k]])),
            )
        for panel in range(count_panels(loops, packed.order) if count else 0):
            loops.add_outer_products(&packed, panel)


cdef void add_sparse_products(
    const ColumnProducts* task, Py_ssize_t first, Py_ssize_t last, double* out, char* scratch
) noexcept nogil:
    """A row's entries are taken two at a time, which halves the reads of its other entries."""
    cdef double* values = <double*>scratch
    cdef Py_ssize_t* features = <Py_ssize_t*>(values + task.rows.n_features + 1)
    cdef Py_ssize_t i, a, b, j, size
    cdef double weight, x, first_weight, second_weight
    cdef double* first_row
    cdef double* second_row
    for i in range(first, last):
        weight = task.weights[i]
        if weight == 0:
            continue
        size = unpack_row(&task.rows, i, features, values)
        for a in range(0, size - 1, 2):
            first_row, first_weight = out + features[a] * task.stride, weight * values[a]
            second_row, second_weight = out + features[a + 1] * task.stride, weight * values[a + 1]
            first_row[features[a]] += first_weight * values[a]
            for b in range(a + 1, size):
                j, x = features[b], values[b]
                first_row[j] += first_weight * x
                second_row[j] += second_weight * x
        if size & 1:
            out[features[size - 1] * (task.stride + 1)] += weight * values[size - 1] ** 2


cdef int multiply_dense_rows(Design design, const RowProducts* task) except -1 nogil:
    """Pack the columns as rows, some at a time, and add their outer products."""
    cdef const Rows* rows = &task.rows
    cdef const Loops* loops = rows.loops
    cdef Py_ssize_t width = loops.dense_width, n_bytes = packed_bytes(loops, rows.n_rows)
    cdef double* panels = <double*>reserve(&design.worker.workspace, n_bytes)
    cdef OuterProducts packed = OuterProducts(
        panels, DEPTH * width, 0, rows.n_rows, 1, task.out, task.stride
    )
    cdef double[DEPTH] scales
    cdef double* column
    cdef Py_ssize_t first = 0, i, k
    memset(panels, 0, n_bytes)
    while first <= rows.n_features:
        packed.depth = min(<Py_ssize_t>DEPTH, rows.n_features + 1 - first)
        for k in range(packed.depth):
            scales[k] = sqrt(task.weights[first + k])
        for i in range(rows.n_rows):
            column = panels + i // width * packed.panel_size + i % width
            for k in range(packed.depth):
                column[k * width] = scales[k] * (
                    rows.values[rows.starts[i] + first + k] if first + k < rows.n_features
                    else rows.bias
                )
        design.worker.run(Loop(add_panel, &packed, count_panels(loops, rows.n_rows), 0))
        first += DEPTH
    return 0


cdef void multiply_sparse_rows(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    """Spread each row over a dense vector, and multiply the later rows by it."""
    cdef RowProducts task = (<const RowProducts*>context)[0]
    cdef Py_ssize_t n_rows = task.rows.n_rows, i, k
    cdef double* spread = <double*>scratch
    memset(spread, 0, (task.rows.n_features + 1) * sizeof(double))
    for i in range(
        chunk_start(chunk, task.n_chunks, n_rows), chunk_start(chunk + 1, task.n_chunks, n_rows)
    ):
        add_weighted_row(&task.rows, i, 1, task.weights, spread)
        for k in range(i, n_rows):
            task.out[i * task.stride + k] = row_dot(&task.rows, k, spread)
        add_weighted_row(&task.rows, i, -1, task.weights, spread)
