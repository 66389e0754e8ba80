cdef class BinaryRows:
    cdef Py_ssize_t[::1] starts
    cdef int[::1] features
