"""A kernel that has its large products computed elsewhere, such as on a cluster."""

cimport cython

from functools import partial

import numpy as np

from ..parallel.pool cimport Worker
from ..simd.dispatch cimport Loops, is_precise
from .kernel cimport Indices, Kernel


def _poll(Worker worker not None):
    worker.poll()


@cython.final
cdef class RemoteKernel(Kernel):
    """The `local` kernel, whose products of at least `least_work` are offered to `multiply`.

    `multiply(targets, sources, weights, precise, poll)` returns what `Kernel.matmul` would, within
    the same error bounds, or None to decline. While it waits, it must call `poll`, which raises if
    the fit should stop.
    """

    cdef Kernel local
    cdef object multiply
    cdef double least_work

    def __init__(self, Kernel local not None, multiply, double least_work):
        self.local, self.multiply, self.least_work = local, multiply, max(1, least_work)
        self.n_targets, self.n_sources = local.n_targets, local.n_sources
        self.magnitude, self.roundoff = local.magnitude, local.roundoff
        self.suits_float32, self.entry_work = local.suits_float32, local.entry_work

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        return self.local.fill(worker, loops, targets, sources, out, stride)

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        if self.product_work(targets.size, sources.size) >= self.least_work:
            with gil:
                product = self.multiply(
                    np.array(<Py_ssize_t[:targets.size]><Py_ssize_t*>targets.items),
                    np.array(<Py_ssize_t[:sources.size]><Py_ssize_t*>sources.items),
                    np.array(<double[:n_outputs, :sources.size]><double*>weights),
                    is_precise(loops),
                    partial(_poll, worker),
                )
                if product is not None:
                    total = np.asarray(<double[:targets.size, :n_outputs]>out)
                    total += product
                    return 0
        return self.local.accumulate(worker, loops, targets, sources, weights, n_outputs, out)

    cdef double product_work(self, Py_ssize_t n_targets, Py_ssize_t n_sources) noexcept nogil:
        return self.local.product_work(n_targets, n_sources)
