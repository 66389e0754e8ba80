"""Threads that share loops without the GIL.

Each worker may own a job. It publishes that job's loops, in chunks, in its slot, and workers
without a job of their own take chunks too. No thread waits for a worker that has not claimed a
chunk, and spinning soon turns to sleeping, so a core that another process keeps busy costs little.
A chunk's result does not depend on which thread ran it.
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

cdef extern from "parallel/atomics.h" nogil:
    Py_ssize_t atomic_load(...)
    Py_ssize_t atomic_exchange(...)
    Py_ssize_t atomic_fetch_add(...)
    void atomic_store(...)
    void relax()

cdef double SPIN_SECONDS = 200e-6
cdef double SIGNAL_SECONDS = 0.05
cdef long IDLE_SLEEP_MICROSECONDS = 20_000
cdef long STRAGGLER_SLEEP_MICROSECONDS = 50


cdef inline bint wake_if_asleep(WorkerSlot* slot) noexcept nogil:
    if not (atomic_load(&slot.is_asleep) and atomic_exchange(&slot.is_asleep, 0)):
        return False
    PyThread_release_lock(slot.wakeup)
    return True


class Cancelled(BaseException):
    """Ends a computation that was cancelled. `except Exception` does not catch it."""


@cython.final
cdef class CancelToken:
    """Lets one thread stop the computations of others, which Ctrl-C never reaches."""

    def cancel(self):
        """Make every computation that holds this token raise `Cancelled`."""
        atomic_store(&self.is_set, 1)

    def check(self):
        """Raise `Cancelled` if `cancel` was called."""
        if atomic_load(&self.is_set):
            raise Cancelled


@cython.final
cdef class ThreadPool:
    """The slots of `size` workers."""

    def __cinit__(self, Py_ssize_t size, CancelToken cancel=None):
        self.cancel = cancel or CancelToken()
        self.slots = <WorkerSlot*>calloc(size, sizeof(WorkerSlot))
        if self.slots == NULL:
            raise MemoryError
        while self.size < size:
            self.slots[self.size].wakeup = PyThread_allocate_lock()
            if self.slots[self.size].wakeup == NULL:
                raise MemoryError
            PyThread_acquire_lock(self.slots[self.size].wakeup, WAIT_LOCK)
            self.size += 1

    def __dealloc__(self):
        for index in range(self.size):
            PyThread_release_lock(self.slots[index].wakeup)
            PyThread_free_lock(self.slots[index].wakeup)
        free(self.slots)

    def shut_down(self):
        """Make helpers return, and workers that still have a job raise `Cancelled`."""
        atomic_store(&self.is_shut_down, 1)
        self.wake(self.size)

    cdef void wake(self, Py_ssize_t count) noexcept nogil:
        """Wake up to `count` sleeping workers."""
        cdef WorkerSlot* slot = self.slots
        while count > 0 and slot < self.slots + self.size:
            count -= wake_if_asleep(slot)
            slot += 1


@cython.final
cdef class Worker:
    """One thread of a pool. Worker 0 is the calling thread, which checks for signals."""

    def __cinit__(self, ThreadPool pool not None, Py_ssize_t index):
        if not 0 <= index < pool.size:
            raise IndexError(f"A pool of {pool.size} has no slot {index}.")
        self.pool, self.slot = pool, &pool.slots[index]
        self.last_signal_check = seconds_now()

    def __dealloc__(self):
        release(&self.scratch)
        release(&self.workspace)

    def help_until_shutdown(self):
        """Run chunks of the other workers' loops."""
        cdef double idle_since = seconds_now()
        cdef Py_ssize_t index
        try:
            with nogil:
                while True:
                    self.poll()
                    for index in range(self.pool.size):
                        if self._join(&self.pool.slots[index]):
                            idle_since = seconds_now()
                    relax()
                    if seconds_now() - idle_since > SPIN_SECONDS:
                        self._sleep(IDLE_SLEEP_MICROSECONDS)
                        idle_since = seconds_now()
        except Cancelled:
            pass

    cdef int run(self, Loop loop) except -1 nogil:
        """Run every chunk of `loop`, with whoever is idle."""
        cdef char* scratch = reserve(&self.scratch, loop.scratch_bytes)
        self.slot.loop = loop
        atomic_store(&self.slot.next_chunk, 0)
        if loop.n_chunks <= 1:
            self._run_chunks(self.slot, scratch)
            return 0
        self.shared_seconds -= seconds_now()
        atomic_store(&self.slot.is_open, 1)
        self.pool.wake(loop.n_chunks - 1)
        try:
            self._run_chunks(self.slot, scratch)
        finally:
            self._close_loop()
            self.shared_seconds += seconds_now()
        return 0

    cdef int help_or_sleep(self) except -1 nogil:
        """Spend a moment of waiting on the other workers' loops or, if there are none, asleep."""
        cdef Py_ssize_t index
        cdef bint found_work = False
        for index in range(self.pool.size):
            found_work |= self._join(&self.pool.slots[index])
        if not found_work:
            self._sleep(STRAGGLER_SLEEP_MICROSECONDS)
        return self.poll()

    cpdef int poll(self) except -1 nogil:
        """Raise if the work should stop. Every long computation calls this often."""
        if atomic_load(&self.pool.is_shut_down) or atomic_load(&self.pool.cancel.is_set):
            with gil:
                raise Cancelled
        if self.slot == self.pool.slots and seconds_now() - self.last_signal_check > SIGNAL_SECONDS:
            with gil:
                PyErr_CheckSignals()
            self.last_signal_check = seconds_now()
        return 0

    cdef int _run_chunks(self, WorkerSlot* slot, char* scratch) except -1 nogil:
        """Claim and run chunks until none is left; return whether there were any."""
        cdef Loop loop = slot.loop
        cdef Py_ssize_t chunk = atomic_fetch_add(&slot.next_chunk, 1)
        cdef bint found_work = chunk < loop.n_chunks
        while chunk < loop.n_chunks:
            loop.task(loop.context, chunk, scratch)
            self.poll()
            chunk = atomic_fetch_add(&slot.next_chunk, 1)
        return found_work

    cdef int _join(self, WorkerSlot* slot) except -1 nogil:
        """Help with the loop at `slot`; return whether there was anything to do."""
        cdef char* scratch
        cdef bint found_work = False
        if not atomic_load(&slot.is_open):
            return False
        atomic_fetch_add(&slot.n_helpers, 1)
        try:
            # The owner may have closed the loop before it saw this helper.
            if atomic_load(&slot.is_open):
                scratch = try_reserve(&self.scratch, slot.loop.scratch_bytes)
                found_work = scratch != NULL and self._run_chunks(slot, scratch)
                if found_work:
                    atomic_store(&slot.is_open, 0)
        finally:
            if atomic_fetch_add(&slot.n_helpers, -1) == 1:
                wake_if_asleep(slot)  # its owner may be waiting for this last helper
        return found_work

    cdef void _close_loop(self) noexcept nogil:
        cdef double since = seconds_now()
        atomic_store(&self.slot.is_open, 0)
        while atomic_load(&self.slot.n_helpers):
            relax()
            if seconds_now() - since > SPIN_SECONDS:
                # The helper was probably descheduled. Sleeping frees this core for it.
                self._sleep(STRAGGLER_SLEEP_MICROSECONDS)

    cdef void _sleep(self, long microseconds) noexcept nogil:
        """Sleep until woken or timed out. A missed wakeup costs only the help with one loop."""
        atomic_store(&self.slot.is_asleep, 1)
        if not atomic_load(&self.pool.is_shut_down):
            if PyThread_acquire_lock_timed(self.slot.wakeup, microseconds, False):
                return
        if not atomic_exchange(&self.slot.is_asleep, 0):
            PyThread_acquire_lock(self.slot.wakeup, WAIT_LOCK)  # consume the pending wakeup
