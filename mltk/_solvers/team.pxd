from cpython.pythread cimport PyThread_type_lock

from .memory cimport Area

cdef extern from "atomics.h" nogil:
    ctypedef int atomic_int
    ctypedef Py_ssize_t atomic_ptrdiff_t

ctypedef void (*Task)(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil

cdef struct Loop:
    Task task
    const void* context
    Py_ssize_t n_chunks
    Py_ssize_t scratch_bytes

cdef struct Seat:
    Loop loop                    # the loop that this seat's thread is running
    atomic_int is_open           # others may join it
    atomic_ptrdiff_t next_chunk
    atomic_int n_helpers
    atomic_int is_asleep
    PyThread_type_lock bell      # held, except between a ring and the waking
    char padding[64]             # keeps neighbours off this cache line


cdef class Team:
    cdef Seat* seats
    cdef readonly Py_ssize_t size
    cdef atomic_int is_dismissed

    cdef void wake(self, Py_ssize_t count) noexcept nogil


cdef class Worker:
    cdef readonly Team team
    cdef Seat* seat
    cdef Area scratch            # for one chunk of anybody's loop
    cdef Area workspace          # for what this worker shares with its helpers
    cdef double last_signal_check

    cdef int run(self, Loop loop) except -1 nogil
    cdef int poll(self) except -1 nogil
    cdef int _run_chunks(self, Seat* seat, char* scratch) except -1 nogil
    cdef int _join(self, Seat* seat) except -1 nogil
    cdef void _nap(self, long microseconds) noexcept nogil
    cdef void _close_loop(self) noexcept nogil
