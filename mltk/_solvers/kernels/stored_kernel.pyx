"""A kernel whose whole matrix the caller computed."""

cimport cython
from libc.math cimport fabs

import numpy as np

from .kernel cimport Indices, Kernel
from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport Loops, is_precise

cdef enum:
    CHUNK_ENTRIES = 1 << 16
    READ_WORK = 40           # an entry read from memory, in multiply-adds of a tile
    SUM_ROUNDINGS = 28
    SQUARE = 32              # this many rows and columns stay in the first-level cache

cdef struct Reading:         # K[targets, sources], either stored in `out` or weighed into it
    const double* matrix
    Py_ssize_t n_columns
    Indices targets, sources
    Py_ssize_t chunk_rows
    void* out
    Py_ssize_t out_stride
    bint is_precise
    const double* weights


cdef void store_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    cdef const Reading* job = <const Reading*>context
    cdef Py_ssize_t t, s, first = chunk * job.chunk_rows
    cdef const double* row
    for t in range(first, min(first + job.chunk_rows, job.targets.size)):
        row = job.matrix + job.targets.items[t] * job.n_columns
        for s in range(job.sources.size):
            if job.is_precise:
                (<double*>job.out)[t * job.out_stride + s] = row[job.sources.items[s]]
            else:
                (<float*>job.out)[t * job.out_stride + s] = <float>row[job.sources.items[s]]


cdef void weigh_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    """Reads the sources' rows, which by symmetry are their columns, and lie together."""
    cdef const Reading* job = <const Reading*>context
    cdef Py_ssize_t t, s, first = chunk * job.chunk_rows
    cdef Py_ssize_t stop = min(first + job.chunk_rows, job.targets.size)
    cdef const double* row
    cdef double weight
    for s in range(job.sources.size):
        row, weight = job.matrix + job.sources.items[s] * job.n_columns, job.weights[s]
        for t in range(first, stop):
            (<double*>job.out)[t * job.out_stride] += weight * row[job.targets.items[t]]


@cython.final
cdef class StoredKernel(Kernel):
    """A view of a square, finite matrix. It is fit to train on only if `asymmetry` is tiny."""

    cdef const double[:, ::1] matrix
    cdef readonly double asymmetry  # the largest |K[i, j] - K[j, i]|

    def __init__(self, const double[:, ::1] matrix not None):
        if matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
            raise ValueError("A stored kernel matrix must be square.")
        self.matrix, self.entry_work = matrix, READ_WORK
        self.n_targets = self.n_sources = matrix.shape[0]
        cdef double[::1] largest = np.zeros(self.n_targets)
        with nogil:
            self._measure(&largest[0])
        self.magnitude = np.sqrt(largest)
        self.roundoff = SUM_ROUNDINGS * np.sqrt(largest)

    cdef void _measure(self, double* largest) noexcept nogil:
        """Find the asymmetry, and each row's largest entry."""
        cdef Py_ssize_t n = self.n_targets, band, i, j
        cdef double entry
        for band in range(1 + (n - 1) // SQUARE):
            for j in range(band * SQUARE, n):
                for i in range(band * SQUARE, min((band + 1) * SQUARE, n)):
                    entry = self.matrix[j, i]
                    self.asymmetry = max(self.asymmetry, fabs(entry - self.matrix[i, j]))
                    largest[i] = max(largest[i], fabs(entry))
                    largest[j] = max(largest[j], fabs(entry))

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        cdef Py_ssize_t chunk_rows = 1 + CHUNK_ENTRIES // (1 + sources.size)
        cdef Reading job = Reading(
            &self.matrix[0, 0], self.n_sources, targets, sources, chunk_rows,
            out, stride, is_precise(loops), NULL,
        )
        return worker.run(Loop(store_chunk, &job, 1 + (targets.size - 1) // chunk_rows, 0))

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        cdef Py_ssize_t chunk_rows = max(512, CHUNK_ENTRIES // (1 + sources.size)), output
        cdef Reading job = Reading(
            &self.matrix[0, 0], self.n_sources, targets, sources, chunk_rows,
            out, n_outputs, True, weights,
        )
        for output in range(n_outputs):
            job.out, job.weights = out + output, weights + output * sources.size
            worker.run(Loop(weigh_chunk, &job, 1 + (targets.size - 1) // chunk_rows, 0))
        return 0
