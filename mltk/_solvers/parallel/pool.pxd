from cpython.pythread cimport PyThread_type_lock

from .memory cimport WorkArea

cdef extern from "parallel/atomics.h" nogil:
    double seconds_now()
    ctypedef int atomic_int
    ctypedef Py_ssize_t atomic_ptrdiff_t

ctypedef void (*Task)(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil

cdef struct Loop:
    Task task
    const void* context
    Py_ssize_t n_chunks
    Py_ssize_t scratch_bytes

cdef struct WorkerSlot:
    Loop loop                    # the loop that this slot's thread is running
    atomic_int is_open           # others may join it
    atomic_ptrdiff_t next_chunk
    atomic_int n_helpers
    atomic_int is_asleep
    PyThread_type_lock wakeup    # locked, except while a wakeup is pending
    char padding[64]             # keeps neighbours off this cache line


cdef class CancelToken:
    cdef atomic_int is_set


cdef class ThreadPool:
    cdef CancelToken cancel
    cdef WorkerSlot* slots
    cdef readonly Py_ssize_t size
    cdef atomic_int is_shut_down

    cdef void wake(self, Py_ssize_t count) noexcept nogil


cdef class Worker:
    cdef readonly ThreadPool pool
    cdef WorkerSlot* slot
    cdef WorkArea scratch            # for one chunk of any worker's loop
    cdef WorkArea workspace          # for what this worker shares with its helpers
    cdef double last_signal_check
    cdef double shared_seconds       # the time so far in loops that other threads can join

    cdef int run(self, Loop loop) except -1 nogil
    cdef int help_or_sleep(self) except -1 nogil
    cpdef int poll(self) except -1 nogil
    cdef int _run_chunks(self, WorkerSlot* slot, char* scratch) except -1 nogil
    cdef int _join(self, WorkerSlot* slot) except -1 nogil
    cdef void _sleep(self, long microseconds) noexcept nogil
    cdef void _close_loop(self) noexcept nogil
