"""The point that the solver moves: each variable's value, gradient and room."""

cimport cython

import numpy as np


@cython.final
cdef class Variables:
    """A problem's variables at its start, with the gradient that zero would have.

    Only the first `size` entries of each array are in use.
    """

    def __init__(self, Py_ssize_t capacity):
        self.rows = np.empty(capacity, dtype=np.intp)
        self.state = np.empty(capacity, dtype=np.uint8)
        cdef double[:, ::1] numbers = np.empty((4, capacity))
        self.lower, self.upper = numbers[0], numbers[1]
        self.beta, self.gradient = numbers[2], numbers[3]
        self.size, self.n_groups = capacity, 1

    cpdef void move(self, Py_ssize_t v, double value) noexcept nogil:
        self.beta[v] = value
        self.state[v] = (
            (self.state[v] & SECOND_GROUP)
            | (CAN_RISE if value < self.upper[v] else 0)
            | (CAN_FALL if value > self.lower[v] else 0)
        )
