"""The base of kernels whose blocks and products are written in Python."""

import numpy as np

from ..parallel.pool cimport Worker
from ..simd.dispatch cimport Loops, is_precise
from .kernel cimport Indices, Kernel


cdef array_of(Indices indices):
    return np.array(<Py_ssize_t[:indices.size]><Py_ssize_t*>indices.items)


cdef class PythonKernel(Kernel):
    """A kernel to train on. A subclass defines two methods, which any thread may call:

    write_block(worker, targets, sources, out)            does what `fill_padded` does;
    product(worker, targets, sources, weights, precise)   returns what `matmul` returns.

    While they run, they must call `worker.poll`, which raises if the fit should stop.
    """

    def __init__(self, bounds, Py_ssize_t entry_work):
        self.declare_bounds(bounds)
        self.n_targets = self.n_sources = len(bounds.magnitude)
        self.entry_work = self.precise_entry_work = entry_work
        self.sums_entries = True

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        if targets.size and sources.size:
            with gil:
                memory = np.asarray(<char[:targets.size, :stride * loops.item_size]>out)
                block = memory.view(np.float64 if is_precise(loops) else np.float32)
                self.write_block(worker, array_of(targets), array_of(sources), block)
        return 0

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        if targets.size and sources.size:
            with gil:
                total = np.asarray(<double[:targets.size, :n_outputs]>out)
                total += self.product(
                    worker, array_of(targets), array_of(sources),
                    np.array(<double[:n_outputs, :sources.size]><double*>weights),
                    is_precise(loops),
                )
        return 0
