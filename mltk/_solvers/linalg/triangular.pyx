"""The steps of a packed Cholesky factorisation, H = U'U, other than its matrix product.

They work on bands: a few rows of U, whose width is padded to a multiple of `PADDING`.
"""

from libc.string cimport memcpy

import numpy as np

from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport Loops, loops_for, round_up
from .factor cimport LEAVE_OUT, Factor, factor_row, solve_in_place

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
    cdef Py_ssize_t[MOST_ROWS] offsets
    cdef double[MOST_ROWS] scratch
    cdef Py_ssize_t height = band.shape[0], width = round_up(height, STRIP), i
    cdef double* data = &band[0, 0]
    cdef Factor factor = Factor(loops_for(True), width, width, data, &offsets[0], &scratch[0])
    for i in range(height):
        offsets[i] = i * band.shape[1]
        if not factor_row(&factor, 0, i, 0, LEAVE_OUT):
            return False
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


def solve_bands(double[::1] data, Py_ssize_t[::1] offsets, vectors):
    """Each row of `vectors` times the inverse of U'U, where U[i, j] is data[offsets[i] + j]."""
    cdef Py_ssize_t size = offsets.shape[0], width = round_up(size, STRIP)
    result = np.zeros((2, len(vectors), width))
    result[0, :, :size] = vectors
    cdef double[:, :, ::1] x = result
    cdef Factor factor
    if size:
        factor = Factor(loops_for(True), size, width, &data[0], &offsets[0], &x[1, 0, 0])
        with nogil:
            solve_in_place(&factor, &x[0, 0, 0], x.shape[1])
    return result[0, :, :size]
