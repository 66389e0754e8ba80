"""The point that the solver moves: each variable's value, gradient and room."""

cimport cython

import numpy as np


@cython.final
cdef class Variables:
    """A problem's variables at its start, with the gradient that zero would have."""

    def __init__(self, problem):
        self.rows = np.ascontiguousarray(problem.rows, dtype=np.intp)
        self.size = self.rows.shape[0]
        start = np.zeros(self.size) if problem.start is None else problem.start
        groups = np.zeros(self.size, dtype=bool) if problem.groups is None else problem.groups
        self.lower = np.ascontiguousarray(problem.lower, dtype=float)
        self.upper = np.ascontiguousarray(problem.upper, dtype=float)
        self.beta = np.array(start, dtype=float)
        self.gradient = np.array(problem.linear, dtype=float)
        self.state = np.not_equal(groups, 0) * np.uint8(SECOND_GROUP)
        self.n_groups = 1 if problem.groups is None else MAX_GROUPS
        if {len(a) for a in (problem.linear, problem.lower, problem.upper, start, groups)} != {
            self.size
        }:
            raise ValueError("A problem needs one of each of its numbers per variable.")
        cdef Py_ssize_t v
        for v in range(self.size):
            if not self.lower[v] <= self.beta[v] <= self.upper[v]:
                raise ValueError(f"Variable {v} starts outside its bounds.")
            self.move(v, self.beta[v])

    cdef void move(self, Py_ssize_t v, double value) noexcept nogil:
        self.beta[v] = value
        self.state[v] = (
            (self.state[v] & SECOND_GROUP)
            | (CAN_RISE if value < self.upper[v] else 0)
            | (CAN_FALL if value > self.lower[v] else 0)
        )
