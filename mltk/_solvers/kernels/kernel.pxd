from ..parallel.pool cimport Worker
from ..simd.dispatch cimport Loops

cdef struct Indices:
    const Py_ssize_t* items
    Py_ssize_t size


cdef Indices checked(const Py_ssize_t[::1] indices, Py_ssize_t n_rows) except *
cdef double pack_weights(
    const Loops* loops, const double* weights, Py_ssize_t n_rows, Py_ssize_t size,
    Py_ssize_t stride, void* packed,
) noexcept nogil


cdef class Kernel:
    cdef readonly Py_ssize_t n_targets, n_sources
    cdef readonly const double[::1] magnitude, roundoff
    cdef readonly object bounds
    cdef readonly bint suits_float32
    cdef readonly Py_ssize_t entry_work, precise_entry_work
    cdef readonly bint sums_entries, computes_products

    cdef declare_bounds(self, bounds)
    cdef declare_like(self, Kernel other)
    cdef void reset(self, Indices rows) noexcept nogil
    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil
    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil
    cdef double product_work(self, Py_ssize_t n_targets, Py_ssize_t n_sources) noexcept nogil
