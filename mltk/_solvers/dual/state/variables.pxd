cimport cython

cdef enum:  # the bits of a variable's state
    CAN_RISE = 1
    CAN_FALL = 2
    SECOND_GROUP = 4
    N_STATES = 8

cdef enum:
    FREE = 3  # the variable can both rise and fall
    MAX_GROUPS = 2


@cython.final
cdef class Variables:
    cdef public Py_ssize_t size, n_groups
    cdef public double sums[MAX_GROUPS]
    cdef readonly Py_ssize_t[::1] rows
    cdef readonly double[::1] lower, upper
    cdef readonly double[::1] beta, gradient
    cdef readonly unsigned char[::1] state

    cpdef void move(self, Py_ssize_t v, double value) noexcept nogil


cdef inline int group_of(int state) noexcept nogil:
    return state // SECOND_GROUP
