from ...parallel.pool cimport Worker
from ...simd.dispatch cimport Loops

cdef extern from "linear/design/rows.h" nogil:
    ctypedef enum Layout:
        DENSE
        ONES
        CSR32
        CSR64

    ctypedef struct Rows:
        Layout layout
        Py_ssize_t n_rows, n_features
        double bias
        const double* values
        const void* indices
        const Py_ssize_t* starts
        const Py_ssize_t* ends
        const Loops* loops

    double row_dot(const Rows*, Py_ssize_t i, const double* w)
    void add_row(const Rows*, Py_ssize_t i, double weight, double* out)
    void add_sparse_rows(
        const Rows*, Py_ssize_t first, Py_ssize_t last, const double*, const double* w, double* out
    )
    void add_squares(const Rows*, Py_ssize_t i, double weight, double* out)
    double weighted_norm(const Rows*, Py_ssize_t i, const double* weights)
    void add_weighted_row(const Rows*, Py_ssize_t i, double weight, const double*, double* out)
    Py_ssize_t unpack_row(const Rows*, Py_ssize_t i, Py_ssize_t* features, double* out)
    double squared_norm(const Rows*, Py_ssize_t i)
    void prefetch_row(const Rows*, Py_ssize_t i)
    void prefetch(const void* address)


cdef class Design:
    cdef Rows rows
    cdef readonly object X
    cdef readonly Worker worker
    cdef readonly double n_stored
    cdef object starts, ends

    cdef void _set_rows(self, starts, ends)
    cdef object _map(self, int operation, const double* vector)
    cdef object _reduce(self, int operation, const double* weights, const double* vector)


cdef inline Py_ssize_t chunk_start(
    Py_ssize_t chunk, Py_ssize_t n_chunks, Py_ssize_t size
) noexcept nogil:
    return size * chunk // n_chunks


cdef inline Py_ssize_t count_chunks(double work, double work_per_chunk, double most) noexcept nogil:
    """The count is a power of two, so that the usual numbers of threads get equal shares."""
    cdef Py_ssize_t n_chunks = 1
    while 2 * n_chunks <= min(work / work_per_chunk, most):
        n_chunks *= 2
    return n_chunks
