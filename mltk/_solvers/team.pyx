"""Threads that share loops without the GIL.

Each worker may own a sub-problem. It offers that problem's loops, in chunks, at its seat, and
workers without a problem of their own join in. Nobody waits for a worker that has not claimed a
chunk, and waiting turns to sleeping quickly, so a busy core costs little. A chunk's result does
not depend on who ran it.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport calloc, free

from .memory cimport release, reserve, try_reserve


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)

cdef extern from "atomics.h" nogil:
    Py_ssize_t atomic_load(...)
    Py_ssize_t atomic_exchange(...)
    Py_ssize_t atomic_fetch_add(...)
    void atomic_store(...)
    double seconds_now()
    void relax()

cdef double SPIN_SECONDS = 200e-6
cdef double SIGNAL_SECONDS = 0.05
cdef long IDLE_NAP_MICROSECONDS = 20_000
cdef long STRAGGLER_NAP_MICROSECONDS = 50


class Dismissed(Exception):
    """Ends a worker's job when the team is dismissed early."""


@cython.final
cdef class Team:
    """The seats of `size` workers."""

    def __cinit__(self, Py_ssize_t size):
        self.seats = <Seat*>calloc(size, sizeof(Seat))
        if self.seats == NULL:
            raise MemoryError
        while self.size < size:
            self.seats[self.size].bell = PyThread_allocate_lock()
            if self.seats[self.size].bell == NULL:
                raise MemoryError
            PyThread_acquire_lock(self.seats[self.size].bell, WAIT_LOCK)
            self.size += 1

    def __dealloc__(self):
        for index in range(self.size):
            PyThread_release_lock(self.seats[index].bell)
            PyThread_free_lock(self.seats[index].bell)
        free(self.seats)

    def dismiss(self):
        """Make helpers return, and workers that still have a job raise `Dismissed`."""
        atomic_store(&self.is_dismissed, 1)
        self.wake(self.size)

    cdef void wake(self, Py_ssize_t count) noexcept nogil:
        """Ring the bells of up to `count` sleepers."""
        cdef Seat* seat = self.seats
        while count > 0 and seat < self.seats + self.size:
            if atomic_load(&seat.is_asleep) and atomic_exchange(&seat.is_asleep, 0):
                PyThread_release_lock(seat.bell)
                count -= 1
            seat += 1


@cython.final
cdef class Worker:
    """One thread's place in a team. Seat 0 is for the calling thread, which attends to signals."""

    def __cinit__(self, Team team not None, Py_ssize_t index):
        if not 0 <= index < team.size:
            raise IndexError(f"A team of {team.size} has no seat {index}.")
        self.team, self.seat = team, &team.seats[index]
        self.last_signal_check = seconds_now()

    def __dealloc__(self):
        release(&self.scratch)
        release(&self.workspace)

    def help_until_dismissed(self):
        """Run chunks of the other workers' loops."""
        cdef double idle_since = seconds_now()
        cdef Py_ssize_t index
        try:
            with nogil:
                while True:
                    self.poll()
                    for index in range(self.team.size):
                        if self._join(&self.team.seats[index]):
                            idle_since = seconds_now()
                    relax()
                    if seconds_now() - idle_since > SPIN_SECONDS:
                        self._nap(IDLE_NAP_MICROSECONDS)
                        idle_since = seconds_now()
        except Dismissed:
            pass

    cdef int run(self, Loop loop) except -1 nogil:
        """Run every chunk of `loop`, with whoever is idle."""
        cdef char* scratch = reserve(&self.scratch, loop.scratch_bytes)
        self.seat.loop = loop
        atomic_store(&self.seat.next_chunk, 0)
        if loop.n_chunks > 1:
            atomic_store(&self.seat.is_open, 1)
            self.team.wake(loop.n_chunks - 1)
        try:
            self._run_chunks(self.seat, scratch)
        finally:
            self._close_loop()
        return 0

    cdef int poll(self) except -1 nogil:
        """Raise if the work should stop. Every long computation calls this often."""
        if atomic_load(&self.team.is_dismissed):
            with gil:
                raise Dismissed
        if self.seat == self.team.seats and seconds_now() - self.last_signal_check > SIGNAL_SECONDS:
            with gil:
                PyErr_CheckSignals()
            self.last_signal_check = seconds_now()
        return 0

    cdef int _run_chunks(self, Seat* seat, char* scratch) except -1 nogil:
        """Claim and run chunks until none is left; return whether there were any."""
        cdef Loop loop = seat.loop
        cdef Py_ssize_t chunk = atomic_fetch_add(&seat.next_chunk, 1)
        cdef bint found_work = chunk < loop.n_chunks
        while chunk < loop.n_chunks:
            loop.task(loop.context, chunk, scratch)
            self.poll()
            chunk = atomic_fetch_add(&seat.next_chunk, 1)
        return found_work

    cdef int _join(self, Seat* seat) except -1 nogil:
        """Help with the loop at `seat`; return whether there was anything to do."""
        cdef char* scratch
        cdef bint found_work = False
        if not atomic_load(&seat.is_open):
            return False
        atomic_fetch_add(&seat.n_helpers, 1)
        try:
            # The owner may have closed the loop before it could see us.
            if atomic_load(&seat.is_open):
                scratch = try_reserve(&self.scratch, seat.loop.scratch_bytes)
                found_work = scratch != NULL and self._run_chunks(seat, scratch)
                if found_work:
                    atomic_store(&seat.is_open, 0)
        finally:
            atomic_fetch_add(&seat.n_helpers, -1)
        return found_work

    cdef void _close_loop(self) noexcept nogil:
        cdef double since = seconds_now()
        atomic_store(&self.seat.is_open, 0)
        while atomic_load(&self.seat.n_helpers):
            relax()
            if seconds_now() - since > SPIN_SECONDS:
                # The helper has probably lost its core; leave it this one.
                self._nap(STRAGGLER_NAP_MICROSECONDS)

    cdef void _nap(self, long microseconds) noexcept nogil:
        """Sleep until rung or timed out. A missed ring only loses help with one loop."""
        atomic_store(&self.seat.is_asleep, 1)
        if not atomic_load(&self.team.is_dismissed):
            if PyThread_acquire_lock_timed(self.seat.bell, microseconds, False):
                return
        if not atomic_exchange(&self.seat.is_asleep, 0):
            PyThread_acquire_lock(self.seat.bell, WAIT_LOCK)  # a ring is on its way
