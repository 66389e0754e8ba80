from ..state.active_set cimport ActiveSet
from ...kernels.kernel cimport Kernel
from ...parallel.memory cimport WorkArea
from ..state.top_k cimport TopK
from ..state.variables cimport Variables


cdef class WorkingSet:
    cdef Variables variables
    cdef ActiveSet active
    cdef Py_ssize_t size, capacity, target_size
    cdef bint holds_active_set
    cdef Py_ssize_t[::1] members
    cdef unsigned char[::1] is_member
    cdef double scattered_share  # this share of the new members comes from all over the data
    cdef double cursor           # the last place tried, as a share of the active set
    cdef double epoch_left       # the places still to try before any worst violator is chosen
    cdef WorkArea area

    cdef void reset(self) noexcept nogil
    cdef void start_epoch(self) noexcept nogil
    cdef int select(self) except -1 nogil
    cdef void adapt(self, Py_ssize_t n_changed, Py_ssize_t n_steps, Kernel kernel) noexcept nogil
    cdef Py_ssize_t _keep_free(self, Py_ssize_t limit) noexcept nogil
    cdef int _add_worst(self, Py_ssize_t count) except -1 nogil
    cdef void _offer_all(self, TopK* lists, int group) noexcept nogil
    cdef void _add_scattered(
        self, double first_middle, double second_middle, Py_ssize_t tries_per_place
    ) noexcept nogil
    cdef inline void _add(self, Py_ssize_t v) noexcept nogil
