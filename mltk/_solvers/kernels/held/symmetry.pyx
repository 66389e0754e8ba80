"""One pass over a given kernel matrix, for its asymmetry, its sizes and whether it is finite."""

from libc.math cimport isnan

import numpy as np

from ...parallel.pool cimport Loop, Worker
from ...simd.dispatch cimport MIRROR_SIDE, Loops, Mirror, loops_for

cdef enum:
    MOST_CHUNKS = 64

cdef struct Scan:
    const Loops* loops
    const void* matrix
    Py_ssize_t size, n_chunks
    char* largest            # n_chunks x size, since every chunk meets most rows
    double* asymmetries      # one per chunk


def scan(matrix, Worker worker not None):
    """The largest |K[i, j] - K[j, i]|, and for each i the largest size in row i.

    The former is NaN if any entry is not finite. K is square, C-ordered, and float32 or float64.
    """
    cdef const Loops* loops = loops_for(matrix.dtype == np.float64)
    cdef Py_ssize_t size = len(matrix), n_chunks = min(MOST_CHUNKS, 1 + (size - 1) // MIRROR_SIDE)
    largest = np.zeros((n_chunks, size), dtype=matrix.dtype)
    cdef double[::1] asymmetries = np.zeros(n_chunks)
    cdef Scan job = Scan(
        loops, <const void*><size_t>matrix.ctypes.data, size, n_chunks,
        <char*><size_t>largest.ctypes.data, &asymmetries[0],
    )
    cdef Py_ssize_t room = 2 * MIRROR_SIDE * MIRROR_SIDE * loops.item_size
    with nogil:
        worker.run(Loop(scan_chunk, &job, n_chunks, room))
    return float(np.max(asymmetries)), largest.max(axis=0).astype(float)


cdef void scan_chunk(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    """Compare every `n_chunks`-th band of rows, from the diagonal on, with its mirror image."""
    cdef const Scan* job = <const Scan*>context
    cdef char* largest = job.largest + chunk * job.size * job.loops.item_size
    cdef Mirror mirror = Mirror(job.matrix, job.size, chunk * MIRROR_SIDE, 0, 0, 0)
    cdef double asymmetry
    while mirror.first_row < job.size:
        mirror.n_rows = min(MIRROR_SIDE, job.size - mirror.first_row)
        mirror.first_column = mirror.first_row
        while mirror.first_column < job.size:
            mirror.n_columns = min(MIRROR_SIDE, job.size - mirror.first_column)
            asymmetry = job.loops.compare_mirror(&mirror, largest, scratch)
            if asymmetry > job.asymmetries[chunk] or isnan(asymmetry):
                job.asymmetries[chunk] = asymmetry
            mirror.first_column += MIRROR_SIDE
        mirror.first_row += job.n_chunks * MIRROR_SIDE
