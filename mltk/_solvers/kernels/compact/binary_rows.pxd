cdef class BinaryRows:
    cdef Py_ssize_t[::1] starts
    cdef int[::1] features
    cdef double[::1] values  # each feature's value less its centre, or zero if no row has it
    cdef double step, unit   # the size of those values, and the scaled distance that one adds
    cdef Py_ssize_t longest_row
