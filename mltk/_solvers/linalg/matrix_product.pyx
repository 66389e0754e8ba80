"""The matrix product behind the large factorisations, on the solver's threads.

Each sum has one order, whatever the number of threads. A threaded BLAS promises no such thing.
"""

from ..parallel.memory cimport reserve
from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport DENSE_ROWS, Loops, loops_for, round_up

cdef enum:
    CHUNK_WIDTH = 128    # with the depth below, a chunk's panels stay in the second-level cache
    PANEL_DEPTH = 192
    SLAB_DEPTH = 3072    # bounds the packed copy of the left factor

cdef struct Product:     # one slab of the depths
    const Loops* loops
    const double* data
    const Py_ssize_t* depths
    const Py_ssize_t* rights
    const double* left_panels
    double* out
    Py_ssize_t depth, height, width, out_stride


cdef void pack_left(
    const Product* job, const Py_ssize_t* lefts, const double* weights, double* panels
) noexcept nogil:
    """Copy the left factor, weighted, as panels of DENSE_ROWS columns."""
    cdef Py_ssize_t panel, k, i, first
    cdef const double* row
    cdef double weight
    for k in range(job.depth):
        row, weight = job.data + job.depths[k], weights[k] if weights else 1
        for panel in range(1 + (job.height - 1) // DENSE_ROWS):
            first = panel * DENSE_ROWS
            for i in range(DENSE_ROWS):
                panels[first * job.depth + k * DENSE_ROWS + i] = (
                    weight * row[lefts[min(first + i, job.height - 1)]]
                )


cdef void pack_right(
    const Product* job, const Py_ssize_t* depths, Py_ssize_t depth,
    const Py_ssize_t* rights, Py_ssize_t width, double* panels,
) noexcept nogil:
    """Copy part of the right factor, as panels of `dense_width` columns."""
    cdef Py_ssize_t panel_width = job.loops.dense_width, k, j
    cdef bint is_contiguous = True
    cdef double* column
    for j in range(width):
        is_contiguous &= rights[j] == rights[0] + j
    if is_contiguous:
        for k in range(depth):
            job.loops.spread_row(
                panels + k * panel_width, depth, job.data + depths[k] + rights[0],
                width // panel_width,
            )
        return
    for j in range(width):
        column = panels + (j - j % panel_width) * depth + j % panel_width
        for k in range(depth):
            column[k * panel_width] = job.data[depths[k] + rights[j]]


cdef void multiply_chunk(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    cdef const Product* job = <const Product*>context
    cdef Py_ssize_t first = chunk * CHUNK_WIDTH, width = min(CHUNK_WIDTH, job.width - first)
    cdef Py_ssize_t top = 0, depth, row, column
    cdef double* panels = <double*>scratch
    while top < job.depth:
        depth, row = min(PANEL_DEPTH, job.depth - top), 0
        pack_right(job, job.depths + top, depth, job.rights + first, width, panels)
        while row < job.height:
            column = 0
            while column < width:
                job.loops.subtract_panels(
                    job.out + row * job.out_stride + first + column,
                    job.out_stride,
                    job.height - row,
                    job.left_panels + row * job.depth + top * DENSE_ROWS,
                    panels + column * depth,
                    depth,
                )
                column += job.loops.dense_width
            row += DENSE_ROWS
        top += depth


def subtract_product(
    Worker worker not None,
    double[:, ::1] out,
    const double[::1] data,
    const Py_ssize_t[::1] depths,
    const Py_ssize_t[::1] lefts,
    const Py_ssize_t[::1] rights,
    const double[::1] weights=None,
):
    """out[i, j] -= the sum over k of weights[k] * M[k, lefts[i]] * M[k, rights[j]].

    M[k, c] is data[depths[k] + c], which describes a packed triangle, a choice of columns and a
    transpose alike. The width of `out` must be padded to whole tiles.
    """
    cdef Product job
    job.loops, job.height, job.width = loops_for(True), lefts.shape[0], rights.shape[0]
    if out.shape[0] != job.height or out.shape[1] != job.width or job.width % job.loops.dense_width:
        raise ValueError("The product's shape is not that of `out`, or is not padded.")
    if not (job.height and job.width):
        return
    job.data, job.rights, job.out, job.out_stride = &data[0], &rights[0], &out[0, 0], job.width
    cdef Py_ssize_t top = 0, row_bytes = round_up(job.height, DENSE_ROWS) * sizeof(double)
    cdef Py_ssize_t n_chunks = 1 + (job.width - 1) // CHUNK_WIDTH
    cdef Py_ssize_t chunk_bytes = CHUNK_WIDTH * PANEL_DEPTH * sizeof(double)
    cdef const double* slab_weights = NULL
    cdef double* panels
    with nogil:
        while top < depths.shape[0]:
            job.depths, job.depth = &depths[top], min(SLAB_DEPTH, depths.shape[0] - top)
            job.left_panels = panels = <double*>reserve(&worker.workspace, job.depth * row_bytes)
            if weights is not None:
                slab_weights = &weights[top]
            pack_left(&job, &lefts[0], slab_weights, panels)
            worker.run(Loop(multiply_chunk, &job, n_chunks, chunk_bytes))
            top += job.depth
