"""Compute the whole kernel matrix among a set of points, in float64.

Dense points go through in bands of features, which stay in the cache however wide the data is.
Only the lower triangle is computed, and each entry is summed in one order on any number of threads.
"""

from libc.string cimport memset

import numpy as np

from ...parallel.memory cimport cut, reserve
from ...parallel.pool cimport Loop, Worker
from ...simd.dispatch cimport (
    DENSE_ROWS,
    MOST_LANES,
    Loops,
    Tile,
    TileRow,
    loops_for,
    padded_width,
    round_up,
)
from .points cimport Points
from .tiled_kernel cimport TiledKernel
from .tiles cimport DENSE, Tiler, recompute_if_far, term_of

cdef enum:
    BAND_FEATURES = 384
    STRIP_ROWS = 96          # a multiple of DENSE_ROWS and of every panel's width
    SQUARE = 16              # this many rows and columns are mirrored at a time

cdef struct Job:
    void* tiler
    const Loops* loops
    Py_ssize_t n_rows, stride, n_strips
    double* matrix
    const Py_ssize_t* indices    # 0, 1, 2, ...
    double* terms
    Py_ssize_t first_feature, n_features  # the band
    double* rows                 # its values, centred and scaled
    double* panels               # the same, transposed


def compute_matrix(TiledKernel kernel not None, Worker worker not None):
    """K among the kernel's targets, which must be its sources too. Its rows are padded."""
    cdef Tiler tiler = kernel.tiler
    cdef Py_ssize_t n = kernel.n_targets, i
    cdef const Py_ssize_t[::1] indices = np.arange(n)
    is_cheap = tiler.precise_work < tiler.targets.raw.n_features  # even with both triangles
    is_dense = tiler.layout == DENSE and tiler.targets.centred.features == NULL
    if is_cheap or tiler.is_tanimoto or not is_dense:
        return kernel.block(worker, indices)
    cdef Job job
    job.tiler, job.loops, job.indices = <void*>tiler, loops_for(True), &indices[0]
    job.n_rows, job.stride, job.n_strips = n, padded_width(job.loops, n), 1 + (n - 1) // STRIP_ROWS
    result = np.zeros((n, job.stride))
    cdef double[:, ::1] matrix = result
    cdef double[::1] terms = np.empty(n)
    job.matrix, job.terms = &matrix[0, 0], &terms[0]
    with nogil:
        for i in range(n):
            terms[i] = term_of(tiler, tiler.targets, i)
        sum_bands(tiler.targets, worker, &job)
        worker.run(Loop(evaluate_strip, &job, job.n_strips, 0))
        worker.run(Loop(mirror_strip, &job, job.n_strips, 0))
    return result[:, :n]


cdef int sum_bands(Points points, Worker worker, Job* job) except -1 nogil:
    cdef Py_ssize_t width = min(BAND_FEATURES, points.raw.n_features)
    cdef Py_ssize_t band_bytes = job.stride * width * sizeof(double)
    cdef Py_ssize_t tile_bytes = STRIP_ROWS * job.loops.dense_width * sizeof(double)
    cdef char* cursor = reserve(&worker.workspace, 2 * round_up(band_bytes, 64))
    job.rows, job.panels = <double*>cut(&cursor, band_bytes), <double*>cut(&cursor, band_bytes)
    job.first_feature = 0
    while job.first_feature < points.raw.n_features:
        job.n_features = min(width, points.raw.n_features - job.first_feature)
        worker.run(Loop(pack_strip, job, job.n_strips, 0))
        worker.run(Loop(add_panel, job, 1 + (job.n_rows - 1) // job.loops.dense_width, tile_bytes))
        job.first_feature += width
    return 0


cdef inline TileRow band_row(const Job* job, Py_ssize_t i) noexcept nogil:
    """Point i within the band. The last point stands in for the padding."""
    return TileRow(job.rows + min(i, job.n_rows - 1) * job.n_features, NULL, job.n_features)


cdef void pack_strip(const void* context, Py_ssize_t strip, char* _scratch) noexcept nogil:
    cdef const Job* job = <const Job*>context
    cdef Py_ssize_t i, lane, width = job.loops.dense_width, first = strip * STRIP_ROWS
    cdef Py_ssize_t stop = min(first + STRIP_ROWS, job.n_rows)
    cdef TileRow[MOST_LANES] rows
    for i in range(first, stop):
        convert_band((<Tiler>job.tiler).targets, job, i)
    while first < round_up(stop, width):
        for lane in range(job.loops.lanes):
            rows[lane] = band_row(job, first + lane)
        job.loops.transpose_rows(
            rows, job.panels + (first - first % width) * job.n_features + first % width, width
        )
        first += job.loops.lanes


cdef inline void convert_band(Points points, const Job* job, Py_ssize_t i) noexcept nogil:
    job.loops.convert_row(
        job.rows + i * job.n_features,
        points.centred.values + i * points.centred.n_features + job.first_feature,
        &points.centre[job.first_feature], points.scale, job.n_features,
    )


cdef void add_panel(const void* context, Py_ssize_t panel, char* scratch) noexcept nogil:
    """Add the band's sums to one panel's columns, from the diagonal down."""
    cdef const Job* job = <const Job*>context
    cdef Py_ssize_t width = job.loops.dense_width, column = panel * width, first = column, r, c
    cdef TileRow[STRIP_ROWS] rows
    cdef double[STRIP_ROWS] zeros
    cdef Tile tile = Tile(scratch, 0, width, &zeros[0], &zeros[0])
    cdef double* out
    memset(zeros, 0, sizeof(zeros))
    while first < job.n_rows:
        tile.n_rows = min(STRIP_ROWS, job.n_rows - first)
        for r in range(round_up(tile.n_rows, DENSE_ROWS)):
            rows[r] = band_row(job, first + r)
        job.loops.dense_arguments(
            &tile, (<Tiler>job.tiler).targets.measure, rows, job.panels + column * job.n_features,
            width,
        )
        for r in range(tile.n_rows):
            out = job.matrix + (first + r) * job.stride + column
            for c in range(width):
                out[c] += (<double*>scratch)[r * width + c]
        first += STRIP_ROWS


cdef void evaluate_strip(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    """Turn a strip's sums into kernel values, up to the diagonal. The longest strips come first."""
    cdef const Job* job = <const Job*>context
    cdef Py_ssize_t i, j, first = (job.n_strips - 1 - chunk) * STRIP_ROWS
    cdef double* row
    cdef Tile tile
    for i in range(first, min(first + STRIP_ROWS, job.n_rows)):
        row = job.matrix + i * job.stride
        for j in range(i + 1):
            row[j] += job.terms[i] + job.terms[j]
        recompute_if_far(<Tiler>job.tiler, i, job.indices, i + 1, row)
        tile = Tile(row, 1, padded_width(job.loops, i + 1), NULL, NULL)
        job.loops.store_values(&tile, (<Tiler>job.tiler).function, row, 0)


cdef void mirror_strip(const void* context, Py_ssize_t strip, char* _scratch) noexcept nogil:
    """Fill a strip's rows to the right of the diagonal."""
    cdef const Job* job = <const Job*>context
    cdef Py_ssize_t i, j, first = strip * STRIP_ROWS, column = first
    while column < job.n_rows:
        for i in range(first, min(first + STRIP_ROWS, job.n_rows)):
            for j in range(max(column, i + 1), min(column + SQUARE, job.n_rows)):
                job.matrix[i * job.stride + j] = job.matrix[j * job.stride + i]
        column += SQUARE
