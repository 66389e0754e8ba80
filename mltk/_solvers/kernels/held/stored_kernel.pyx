"""A kernel whose whole matrix is in memory, in float32 or float64. Sums are always in float64."""

cimport cython
from libc.math cimport fabs

import numpy as np

from ..kernel cimport Indices, Kernel
from ...parallel.pool cimport Loop, Worker
from ...simd.dispatch cimport Loops, is_precise, real

from ... import costs

cdef enum:
    CHUNK_ENTRIES = 1 << 15
    LEAST_CHUNK_TARGETS = 512

cdef double LEAST_FLOAT32 = 1e-25  # smaller entries would make subnormal products, which are slow

cdef struct Reading:         # K[targets, sources], either stored in `out` or weighed into it
    const void* matrix
    Py_ssize_t stride
    bint is_float64, takes_mean
    Indices targets, sources
    Py_ssize_t chunk_rows
    void* out
    Py_ssize_t out_stride
    bint is_precise
    const double* weights


cdef inline double mean_entry(
    const Reading* job, const real* matrix, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    return (<double>matrix[i * job.stride + j] + <double>matrix[j * job.stride + i]) / 2


cdef void store_row(const Reading* job, const real* matrix, Py_ssize_t t) noexcept nogil:
    cdef Py_ssize_t s, i = job.targets.items[t], size = job.sources.size
    cdef const Py_ssize_t* columns = job.sources.items
    cdef const real* row = matrix + i * job.stride
    cdef double* doubles = <double*>job.out + t * job.out_stride
    cdef float* floats = <float*>job.out + t * job.out_stride
    if job.takes_mean:
        for s in range(size):
            doubles[s] = mean_entry(job, matrix, i, columns[s])
    elif job.is_precise:
        for s in range(size):
            doubles[s] = row[columns[s]]
    else:
        for s in range(size):
            floats[s] = <float>(row[columns[s]] * (fabs(row[columns[s]]) > LEAST_FLOAT32))


cdef void store_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    cdef const Reading* job = <const Reading*>context
    cdef Py_ssize_t t, first = chunk * job.chunk_rows
    for t in range(first, min(first + job.chunk_rows, job.targets.size)):
        if job.is_float64:
            store_row(job, <const double*>job.matrix, t)
        else:
            store_row(job, <const float*>job.matrix, t)


cdef void weigh_four(
    const Reading* job, const real* matrix, Py_ssize_t first_source, Py_ssize_t first,
    Py_ssize_t stop,
) noexcept nogil:
    """Add four sources' rows, which by symmetry are their columns. Any missing have no weight."""
    cdef Py_ssize_t t, j, k, s, out_stride = job.out_stride
    cdef const Py_ssize_t* targets = job.targets.items
    cdef double* out = <double*>job.out
    cdef Py_ssize_t[4] i
    cdef double[4] w
    for k in range(4):
        s = min(first_source + k, job.sources.size - 1)
        i[k], w[k] = job.sources.items[s], job.weights[s] if s == first_source + k else 0
    cdef const real* a = matrix + i[0] * job.stride
    cdef const real* b = matrix + i[1] * job.stride
    cdef const real* c = matrix + i[2] * job.stride
    cdef const real* d = matrix + i[3] * job.stride
    if not job.takes_mean:
        for t in range(first, stop):
            j = targets[t]
            out[t * out_stride] += (w[0] * a[j] + w[1] * b[j]) + (w[2] * c[j] + w[3] * d[j])
        return
    for t in range(first, stop):
        j = targets[t]
        out[t * out_stride] += (
            w[0] * mean_entry(job, matrix, i[0], j) + w[1] * mean_entry(job, matrix, i[1], j)
        ) + (w[2] * mean_entry(job, matrix, i[2], j) + w[3] * mean_entry(job, matrix, i[3], j))


cdef void weigh_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    cdef const Reading* job = <const Reading*>context
    cdef Py_ssize_t s, first = chunk * job.chunk_rows
    cdef Py_ssize_t stop = min(first + job.chunk_rows, job.targets.size)
    for s in range(0, job.sources.size, 4):
        if job.is_float64:
            weigh_four(job, <const double*>job.matrix, s, first, stop)
        else:
            weigh_four(job, <const float*>job.matrix, s, first, stop)


@cython.final
cdef class StoredKernel(Kernel):
    """A view of a square, finite matrix with contiguous rows.

    Unless it `is_symmetric`, a float64 entry is the mean of K[i, j] and K[j, i]. A float32 one is
    either of them, so `roundoff` must cover their difference.
    """

    cdef object matrix
    cdef Reading reading
    cdef bint is_symmetric

    def __init__(self, matrix, bounds, bint is_symmetric=True):
        if matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
            raise ValueError("A stored kernel matrix must be square.")
        self.matrix, self.is_symmetric, self.sums_entries = matrix, is_symmetric, True
        self.entry_work = self.precise_entry_work = costs.READ_ENTRY
        self.n_targets = self.n_sources = matrix.shape[0]
        self.declare_bounds(bounds)
        self.reading.matrix = <const void*><size_t>matrix.ctypes.data
        self.reading.stride = matrix.strides[0] // matrix.itemsize
        self.reading.is_float64 = matrix.dtype == np.float64

    cdef Reading _plan(self, const Loops* loops, Indices targets, Indices sources) noexcept nogil:
        cdef Reading job = self.reading
        job.targets, job.sources, job.is_precise = targets, sources, is_precise(loops)
        job.takes_mean = job.is_precise and not self.is_symmetric
        job.chunk_rows = 1 + CHUNK_ENTRIES // (1 + sources.size)
        return job

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        cdef Reading job = self._plan(loops, targets, sources)
        job.out, job.out_stride = out, stride
        return worker.run(Loop(store_chunk, &job, 1 + (targets.size - 1) // job.chunk_rows, 0))

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        cdef Reading job = self._plan(loops, targets, sources)
        cdef Py_ssize_t output
        job.chunk_rows, job.out_stride = max(job.chunk_rows, LEAST_CHUNK_TARGETS), n_outputs
        for output in range(n_outputs):
            job.out, job.weights = out + output, weights + output * sources.size
            worker.run(Loop(weigh_chunk, &job, 1 + (targets.size - 1) // job.chunk_rows, 0))
        return 0
