from .variables cimport MAX_GROUPS, Variables

cdef enum:
    MAX_SHRINKS = 256  # each drops a fifth or more, so no problem needs as many

cdef struct Shrink:
    Py_ssize_t first, stop       # it dropped order[first:stop],
    Py_ssize_t snapshot          # and saved the `first` others from here on


cdef class ActiveSet:
    cdef Variables variables
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t[::1] order
    cdef Py_ssize_t[::1] rows
    cdef readonly double violation
    cdef readonly double highest[MAX_GROUPS]
    cdef double lowest[MAX_GROUPS]
    cdef Shrink shrinks[MAX_SHRINKS]
    cdef readonly Py_ssize_t n_shrinks
    cdef Py_ssize_t[::1] saved_variables
    cdef double[::1] saved_values

    cpdef double measure(self) noexcept nogil
    cdef bint could_be_extreme(self, Py_ssize_t v, double error) noexcept nogil
    cdef double middle(self, int group) noexcept nogil
    cdef double duality_gap(self) noexcept nogil
    cpdef double threshold(self, int group) noexcept nogil
    cpdef void shrink(self) noexcept nogil
    cdef void keep_only_nonzero(self) noexcept nogil
    cdef void restore(self) noexcept nogil
