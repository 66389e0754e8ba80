cimport cython

from ...parallel.memory cimport WorkArea
from ...parallel.pool cimport Worker
from ...simd.dispatch cimport Loops
from ..kernel cimport Indices, Kernel


@cython.final
cdef class CachedKernel(Kernel):
    cdef Kernel inner
    cdef Py_ssize_t n_bytes
    cdef readonly Py_ssize_t n_slots, capacity  # columns held, and the most for this problem
    cdef Py_ssize_t n_places                    # the problem's distinct rows
    cdef Py_ssize_t[::1] place_of               # by row of the kernel; valid for the problem's rows
    cdef Py_ssize_t[::1] slot_of                # by place, or -1
    cdef Py_ssize_t[::1] n_filled               # by place: it has the entries of so many slots
    cdef Py_ssize_t[::1] slot_rows              # by slot: the kernel's row
    cdef Py_ssize_t[::1] other_rows             # the sources of a call that have no slot
    cdef double[::1] slot_weights, other_weights
    cdef float* entries
    cdef WorkArea area, fresh_area

    cdef int _complete(self, Worker worker, const Loops* loops, Indices targets) except -1 nogil
