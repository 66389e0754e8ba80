"""The steps of a blocked Cholesky factorisation, H = U'U, other than its matrix product.

They work on bands: a few rows of U, whose width is padded to a multiple of `PADDING`.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

import numpy as np

from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport Loops, loops_for

cdef enum:
    STRIP = 32           # columns: a whole number of tiles with any instruction set
    MOST_ROWS = 128      # of a band
    CHUNK_STRIPS = 4

PADDING, BAND_HEIGHT = STRIP, MOST_ROWS

cdef struct Substitution:
    const Loops* loops
    const double* multipliers    # row i has -U[:i, i], and then 1 / U[i, i]
    double* band
    Py_ssize_t height, first, width


cdef int check_band(const double[:, ::1] band) except -1:
    if not 0 < band.shape[0] <= MOST_ROWS or not band.shape[1] or band.shape[1] % STRIP:
        raise ValueError(f"No band has {band.shape[0]} rows and {band.shape[1]} columns.")
    return 0


def factorise_square(double[:, ::1] band):
    """Turn the band's leading square into its factor. Return whether it is positive definite."""
    check_band(band)
    cdef const Loops* loops = loops_for(True)
    cdef Py_ssize_t height = band.shape[0], width = (height + STRIP - 1) // STRIP * STRIP
    cdef Py_ssize_t[MOST_ROWS] offsets
    cdef double[MOST_ROWS] weights
    cdef Py_ssize_t i, k, first
    cdef double scale
    for i in range(height):
        offsets[i], first = i * band.shape[1], i & -loops.lanes
        for k in range(i):
            weights[k] = -band[k, i]
        loops.add_rows(&band[i, first], width - first, &band[0, first], offsets, weights, i)
        if not 0 < band[i, i] < INFINITY:
            return False
        scale = 1 / sqrt(band[i, i])
        memset(&band[i, 0], 0, i * sizeof(double))
        for k in range(i, width):
            band[i, k] *= scale
    return True


cdef void substitute_chunk(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    """Works on a copy of one strip at a time, which stays in the first-level cache."""
    cdef const Substitution* job = <const Substitution*>context
    cdef Py_ssize_t column = job.first + chunk * CHUNK_STRIPS * STRIP, i, j
    cdef Py_ssize_t stop = min(job.width, column + CHUNK_STRIPS * STRIP)
    cdef Py_ssize_t[MOST_ROWS] offsets
    cdef double* strip = <double*>scratch
    cdef double* row
    cdef const double* multipliers
    while column < stop:
        for i in range(job.height):
            offsets[i] = i * STRIP
            memcpy(strip + offsets[i], job.band + i * job.width + column, STRIP * sizeof(double))
        for i in range(job.height):
            row, multipliers = strip + offsets[i], job.multipliers + i * job.height
            job.loops.add_rows(row, STRIP, strip, offsets, multipliers, i)
            for j in range(STRIP):
                row[j] *= multipliers[i]
            memcpy(job.band + i * job.width + column, row, STRIP * sizeof(double))
        column += STRIP


def substitute(
    Worker worker not None, const double[:, :] triangle, double[:, ::1] band, Py_ssize_t first
):
    """Multiply band[:, first:] by the inverse of the upper triangle's transpose."""
    check_band(band)
    cdef Py_ssize_t height = band.shape[0], width = band.shape[1], i, k
    cdef double[:, ::1] multipliers = np.empty((height, height))
    if min(triangle.shape[0], triangle.shape[1]) < height or first % STRIP or first < 0:
        raise ValueError("The triangle does not fit the band.")
    for i in range(height):
        for k in range(i):
            multipliers[i, k] = -triangle[k, i]
        multipliers[i, i] = 1 / triangle[i, i]
    cdef Substitution job = Substitution(
        loops_for(True), &multipliers[0, 0], &band[0, 0], height, first, width
    )
    cdef Py_ssize_t n_chunks = (width - first + CHUNK_STRIPS * STRIP - 1) // (CHUNK_STRIPS * STRIP)
    with nogil:
        worker.run(Loop(substitute_chunk, &job, n_chunks, height * STRIP * sizeof(double)))


def solve_in_place(const double[::1] data, const Py_ssize_t[::1] offsets, double[:, ::1] vectors):
    """Multiply each padded row of `vectors` by the inverse of U'U.

    U[i, j] is data[offsets[i] + j], and is zero from the start of i's band up to the diagonal.
    """
    cdef const Loops* loops = loops_for(True)
    cdef Py_ssize_t size = offsets.shape[0], width = vectors.shape[1], i, v, first
    cdef const double* row
    cdef double value, weight
    if width != (size + STRIP - 1) // STRIP * STRIP:
        raise ValueError("The vectors are not padded like the factor.")
    with nogil:
        for i in range(size):
            first = i & -loops.lanes
            for v in range(vectors.shape[0]):
                value = vectors[v, i] / data[offsets[i] + i]
                weight = -value
                loops.add_rows(
                    &vectors[v, first], width - first, &data[0] + first, &offsets[i], &weight, 1
                )
                vectors[v, i] = value
        for i in range(size - 1, -1, -1):
            row = &data[offsets[i] + i]
            for v in range(vectors.shape[0]):
                value = vectors[v, i] - loops.dot(row + 1, &vectors[v, i] + 1, size - i - 1)
                vectors[v, i] = value / row[0]
