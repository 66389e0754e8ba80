"""A number of bytes that the workers of a pool share, as a counting semaphore."""

cimport cython

from contextlib import contextmanager


cdef extern from "parallel/atomics.h" nogil:
    Py_ssize_t atomic_load(...)
    Py_ssize_t atomic_fetch_add(...)
    bint atomic_compare_exchange_strong(...)


@cython.final
cdef class MemoryBudget:
    """A worker must hold nothing when it acquires, so that waiting cannot deadlock."""

    def __init__(self, Py_ssize_t limit):
        self.limit = limit

    @contextmanager
    def held(self, Py_ssize_t n_bytes, Worker worker not None):
        """Acquire and release around a `with` block."""
        with nogil:
            self.acquire(n_bytes, worker)
        try:
            yield
        finally:
            self.release(n_bytes)

    cdef int acquire(self, Py_ssize_t n_bytes, Worker worker) except -1 nogil:
        """Help the other workers until there is room. A lone request always succeeds."""
        cdef Py_ssize_t used
        while True:
            used = atomic_load(&self.used)
            if used and used + n_bytes > self.limit:
                worker.help_or_sleep()
            elif atomic_compare_exchange_strong(&self.used, &used, used + n_bytes):
                self._note_peak(used + n_bytes)
                return 0

    cdef void release(self, Py_ssize_t n_bytes) noexcept nogil:
        atomic_fetch_add(&self.used, -n_bytes)

    @property
    def peak(self):
        """The most bytes that were held at once."""
        return atomic_load(&self.most_used)

    cdef void _note_peak(self, Py_ssize_t used) noexcept nogil:
        cdef Py_ssize_t seen = atomic_load(&self.most_used)
        while seen < used and not atomic_compare_exchange_strong(&self.most_used, &seen, used):
            pass
