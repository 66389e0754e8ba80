from .pool cimport Worker, atomic_ptrdiff_t


cdef class MemoryBudget:
    cdef readonly Py_ssize_t limit
    cdef atomic_ptrdiff_t used, most_used

    cdef int acquire(self, Py_ssize_t n_bytes, Worker worker) except -1 nogil
    cdef void release(self, Py_ssize_t n_bytes) noexcept nogil
    cdef void _note_peak(self, Py_ssize_t used) noexcept nogil
