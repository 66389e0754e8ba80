from .variables cimport Variables


cpdef void start_cold(Variables variables) noexcept nogil
cpdef void start_warm(Variables variables, double growth) noexcept nogil
cdef double absorb(Variables variables, Py_ssize_t v, double amount, double whole) noexcept nogil
cdef double missing_sum(Variables variables, int group, double* largest) noexcept nogil
