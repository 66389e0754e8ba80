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

    @staticmethod
    def of(problem):
        """The variables of a `Problem`."""
        cdef Py_ssize_t v, size = len(problem.rows)
        cdef Variables self = Variables(size)
        start = np.zeros(size) if problem.start is None else problem.start
        groups = np.zeros(size) if problem.groups is None else problem.groups
        if set(map(len, (problem.linear, problem.lower, problem.upper, start, groups))) != {size}:
            raise ValueError("A problem needs one of each of its numbers per variable.")
        self.n_groups = 1 if problem.groups is None else MAX_GROUPS
        self.sums[0], self.sums[1] = (*problem.sums, 0)[:2]
        for v in range(size):
            self.rows[v], self.gradient[v] = problem.rows[v], problem.linear[v]
            self.lower[v], self.upper[v] = problem.lower[v], problem.upper[v]
            self.state[v] = SECOND_GROUP if groups[v] else 0
            if not self.lower[v] <= start[v] <= self.upper[v]:
                raise ValueError(f"Variable {v} starts outside its bounds.")
            self.move(v, start[v])
        return self

    cdef void move(self, Py_ssize_t v, double value) noexcept nogil:
        self.beta[v] = value
        self.state[v] = (
            (self.state[v] & SECOND_GROUP)
            | (CAN_RISE if value < self.upper[v] else 0)
            | (CAN_FALL if value > self.lower[v] else 0)
        )
