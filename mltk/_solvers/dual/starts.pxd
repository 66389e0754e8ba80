from .variables cimport Variables


cpdef void start_cold(Variables variables) noexcept nogil
cpdef void start_warm(Variables variables, double growth) noexcept nogil
