"""Shrinking: the variables still worth updating, and what is needed to bring back the others."""

cimport cython
from libc.math cimport INFINITY

import numpy as np

from .variables cimport CAN_FALL, CAN_RISE, FREE, N_STATES, SECOND_GROUP, group_of

cdef enum:
    LEAST_DROP = 5  # a shrink drops at least 1/5, so all snapshots together hold under 5n values


@cython.final
cdef class ActiveSet:
    """The active variables are order[:size], and `rows` holds their kernel rows in that order.

    Each shrink saves the values of the variables that stay. The dropped gradients are later out of
    date by exactly the changes since that snapshot, which are far fewer than the support vectors.
    """

    def __init__(self, Variables variables not None):
        self.variables = variables
        self.order = np.empty(variables.size, dtype=np.intp)
        self.rows = np.empty(variables.size, dtype=np.intp)
        self.saved_variables = np.empty(LEAST_DROP * variables.size, dtype=np.intp)
        self.saved_values = np.empty(LEAST_DROP * variables.size)

    cpdef double measure(self) noexcept nogil:
        """Update the extremes and the KKT violation of the active variables, and return that.

        Per group, `highest` is the largest gradient that can rise and `lowest` the smallest that
        can fall. The violation is their difference.
        """
        cdef double[N_STATES] rise_penalty, fall_penalty
        cdef double gradient, highest, lowest
        cdef Py_ssize_t k, v
        cdef int state, group
        self.highest[1], self.lowest[1] = -INFINITY, INFINITY
        for group in range(self.variables.n_groups):
            for state in range(N_STATES):
                rise_penalty[state], fall_penalty[state] = -INFINITY, INFINITY
                if group_of(state) == group and state & CAN_RISE:
                    rise_penalty[state] = 0
                if group_of(state) == group and state & CAN_FALL:
                    fall_penalty[state] = 0
            highest, lowest = -INFINITY, INFINITY
            for k in range(self.size):
                v = self.order[k]
                state, gradient = self.variables.state[v], self.variables.gradient[v]
                highest = max(highest, gradient + rise_penalty[state])
                lowest = min(lowest, gradient + fall_penalty[state])
            self.highest[group], self.lowest[group] = highest, lowest
        self.violation = max(0, self.highest[0] - self.lowest[0], self.highest[1] - self.lowest[1])
        return self.violation

    cdef bint could_be_extreme(self, Py_ssize_t v, double error) noexcept nogil:
        """Whether this much error in v's gradient could change the violation or the threshold."""
        cdef int state = self.variables.state[v]
        cdef double gradient = self.variables.gradient[v]
        return (
            state & FREE == FREE
            or (state & CAN_RISE and gradient + error >= self.highest[group_of(state)])
            or (state & CAN_FALL and gradient - error <= self.lowest[group_of(state)])
        )

    cdef double middle(self, int group) noexcept nogil:
        """The point between a group's extremes. A gap open on one side offers its other end."""
        cdef double highest = self.highest[group], lowest = self.lowest[group]
        if highest == -INFINITY:
            return 0 if lowest == INFINITY else lowest
        return highest if lowest == INFINITY else (highest + lowest) / 2

    cdef double duality_gap(self) noexcept nogil:
        """The most that the active variables could still add to the objective."""
        cdef double[MAX_GROUPS] thresholds = [self.threshold(0), self.threshold(1)]
        cdef double gap = 0, slope
        cdef Py_ssize_t k, v
        for k in range(self.size):
            v = self.order[k]
            slope = self.variables.gradient[v] - thresholds[group_of(self.variables.state[v])]
            if slope > 0:
                gap += slope * (self.variables.upper[v] - self.variables.beta[v])
            elif slope < 0:
                gap += slope * (self.variables.lower[v] - self.variables.beta[v])
        return gap

    cpdef double threshold(self, int group) noexcept nogil:
        """The mean gradient of a group's free variables or, with none, the middle of their gap."""
        cdef double total = 0
        cdef Py_ssize_t k, v, n_free = 0
        for k in range(self.size):
            v = self.order[k]
            if self.variables.state[v] == FREE + group * SECOND_GROUP:
                total += self.variables.gradient[v]
                n_free += 1
        return total / n_free if n_free else self.middle(group)

    cpdef void shrink(self) noexcept nogil:
        """Drop the bounded variables that are in no violating pair, if there are enough of them."""
        cdef double[N_STATES] floor, ceiling  # a variable stays if its gradient is between them
        cdef Py_ssize_t k, v, n_staying = 0
        cdef int state
        cdef double gradient
        for state in range(N_STATES):
            floor[state] = -INFINITY if state & CAN_FALL else self.lowest[group_of(state)]
            ceiling[state] = INFINITY if state & CAN_RISE else self.highest[group_of(state)]
            if not state & FREE:
                floor[state] = INFINITY
        for k in range(self.size):
            v = self.order[k]
            state, gradient = self.variables.state[v], self.variables.gradient[v]
            n_staying += (gradient >= floor[state]) & (gradient <= ceiling[state])
        if (self.size - n_staying) * LEAST_DROP < self.size:
            return

        cdef Shrink* last = &self.shrinks[max(0, self.n_shrinks - 1)]
        cdef Py_ssize_t saved = last.snapshot + last.first if self.n_shrinks else 0
        self.shrinks[self.n_shrinks] = Shrink(n_staying, self.size, saved)
        self.n_shrinks += 1
        cdef Py_ssize_t staying = 0, dropped = n_staying, stays
        for k in range(self.size):  # a stable partition, by way of `rows`
            v = self.order[k]
            state, gradient = self.variables.state[v], self.variables.gradient[v]
            stays = (gradient >= floor[state]) & (gradient <= ceiling[state])
            self.rows[staying if stays else dropped] = v
            staying += stays
            dropped += 1 - stays
        for k in range(self.size):
            v = self.rows[k]
            self.order[k], self.rows[k] = v, self.variables.rows[v]
        self.size = n_staying
        for k in range(self.size):
            self.saved_variables[saved + k] = self.order[k]
            self.saved_values[saved + k] = self.variables.beta[self.order[k]]

    cdef void keep_only_nonzero(self) noexcept nogil:
        """Before the first update: drop the variables at zero, whose gradient is that of zero."""
        cdef Py_ssize_t v, n_staying = 0, staying = 0, dropped, k
        for v in range(self.size):
            n_staying += self.variables.beta[v] != 0
        if not n_staying or (self.size - n_staying) * LEAST_DROP < self.size:
            return
        dropped = n_staying
        for v in range(self.size):
            if self.variables.beta[v] != 0:
                k, staying = staying, staying + 1
                self.saved_variables[k], self.saved_values[k] = v, 0
            else:
                k, dropped = dropped, dropped + 1
            self.order[k], self.rows[k] = v, self.variables.rows[v]
        self.shrinks[0], self.n_shrinks = Shrink(n_staying, self.size, 0), 1
        self.size = n_staying

    cdef void restore(self) noexcept nogil:
        """Make every variable active. Their gradients must be up to date."""
        cdef Py_ssize_t v
        self.size, self.n_shrinks = self.variables.size, 0
        for v in range(self.size):
            self.order[v], self.rows[v] = v, self.variables.rows[v]
