"""Coordinate descent on the dual of the L2 penalty, with shrinking (Hsieh et al., 2008).

The constant feature is shared by all rows, so where it is large beside the others it shortens
every step. The sweeps then use a smaller constant, which amounts to a proximal term on the
intercept, and move that term's centre after each sweep. The fixed point is the same.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t

from ...parallel.pool cimport Worker
from ..design.matrix cimport Design, Rows, add_row, prefetch, prefetch_row, row_dot
from ..shuffling cimport shuffle

import numpy as np

cdef enum:
    LOOKAHEAD = 8  # steps between asking for a row's memory and using it
    STEPS_PER_POLL = 1024

cdef double CONSTANT_SHARE = 0.1  # the most that the constant adds to the mean squared row length

cdef struct Variable:
    # A row's numbers lie together, since rows are visited in random order.
    double dual, lower, upper, cost
    double diagonal  # what a squared loss adds to the dual's curvature
    double reach     # one over the dual's whole curvature


@cython.final
cdef class DualSweeps:
    """Improves `duals` one at a time, and keeps `w` equal to X' duals but for the intercept."""

    cdef Design design
    cdef Rows rows                   # the design's rows, with the smaller constant
    cdef double total                # the sum of the duals
    cdef double[:, ::1] table
    cdef double[::1] w
    cdef Py_ssize_t[::1] order
    cdef bint is_squared
    cdef uint64_t random_state
    cdef double threshold            # a variable pushed harder than this against a bound is shrunk
    cdef Py_ssize_t n_variables
    cdef readonly Py_ssize_t n_active

    def __init__(self, problem, duals):
        cdef const double[::1] lower = problem.lower, upper = problem.upper, costs = problem.costs
        cdef const double[::1] start = duals
        self.design, self.is_squared = problem.design, problem.is_squared
        self.rows, self.w, self.total = self.design.rows, self.design.combine(duals), duals.sum()
        self.table = np.empty((self.rows.n_rows, sizeof(Variable) // sizeof(double)))
        self.order = np.flatnonzero(problem.costs != 0)
        self.n_variables = self.order.shape[0]
        cdef double bias = self.rows.bias, diagonal
        lengths = np.maximum(self.design.row_norms() - bias * bias, 0)
        if bias:
            self.rows.bias = min(bias, sqrt(CONSTANT_SHARE * lengths.mean()) or bias)
            self.w[self.rows.n_features] *= bias / self.rows.bias
        cdef const double[::1] norms = lengths + self.rows.bias * self.rows.bias
        cdef Py_ssize_t i
        for i in range(self.rows.n_rows):
            diagonal = 0.5 / costs[i] if self.is_squared else 0
            (<Variable*>&self.table[i, 0])[0] = Variable(
                start[i], lower[i], upper[i], costs[i], diagonal,
                1 / max(norms[i] + diagonal, 1e-300),
            )
        self.threshold = INFINITY
        self.unshrink()

    @property
    def duals(self):
        """A copy of the dual variables."""
        return np.asarray(self.table)[:, 0].copy()

    @property
    def weights(self):
        """A copy of the weights, for the design's own constant."""
        w = np.array(self.w)
        if self.rows.bias:
            w[self.rows.n_features] *= self.rows.bias / self.design.rows.bias
        return w

    def unshrink(self):
        """Make every variable active."""
        self.n_active = self.n_variables

    def sweep(self):
        """Visit the active variables in random order.

        Returns their duality gap, each term as it was at its visit, and the dual objective's gain.
        """
        cdef Rows rows = self.rows
        cdef Worker worker = self.design.worker
        cdef Variable* variables = <Variable*>&self.table[0, 0]
        cdef Variable* v
        cdef Py_ssize_t* order = &self.order[0] if self.n_variables else NULL
        cdef double* w = &self.w[0]
        cdef Py_ssize_t size = self.n_active, n_kept = 0, k, i
        cdef double gap = 0, gain = 0, violation = 0, value, rise, fall, cap, new, distance
        with nogil:
            shuffle(order, size, &self.random_state)
            for k in range(size):
                if k % STEPS_PER_POLL == 0:
                    worker.poll()
                if k + 2 * LOOKAHEAD < size:
                    prefetch(variables + order[k + 2 * LOOKAHEAD])
                    prefetch(&variables[order[k + 2 * LOOKAHEAD]].reach)
                    prefetch(rows.starts + order[k + 2 * LOOKAHEAD])
                    prefetch_row(&rows, order[k + LOOKAHEAD])
                i, v = order[k], variables + order[k]
                value, cap = row_dot(&rows, i, w), INFINITY if self.is_squared else v.cost
                # The dual objective's slope where the variable is positive, and negative.
                rise = v.lower - value - v.diagonal * v.dual
                fall = v.upper - value - v.diagonal * v.dual
                if is_held(v.dual, cap, rise, fall, self.threshold):
                    continue
                order[k], order[n_kept] = order[n_kept], i
                n_kept += 1
                new = min(max(v.dual + rise * v.reach, 0), cap)
                new += max(min(v.dual + fall * v.reach, 0), -cap)
                if new == v.dual:
                    continue
                distance = max(v.lower - value, value - v.upper, 0)
                gap += v.cost * distance * (distance if self.is_squared else 1)
                gap -= dual_term(v, v.dual, value)
                gain += dual_term(v, new, value) - dual_term(v, v.dual, value)
                gain -= (new - v.dual) ** 2 * (1 / v.reach - v.diagonal) / 2
                violation = max(violation, fabs(rise if new + v.dual > 0 else fall))
                add_row(&rows, i, new - v.dual, w)
                self.total += new - v.dual
                v.dual = new
        self.n_active, self.threshold = n_kept, violation
        return gap + self._recentre() if rows.bias < self.design.rows.bias else gap, gain

    cdef double _recentre(self):
        """Move the intercept's proximal term, and return the intercept's share of the gap."""
        cdef double bias = self.design.rows.bias, ratio = self.rows.bias / bias
        cdef double shortfall = bias * self.total - ratio * self.w[self.rows.n_features]
        self.w[self.rows.n_features] += ratio * shortfall
        return shortfall * shortfall / 2


cdef inline bint is_held(
    double dual, double cap, double rise, double fall, double threshold
) noexcept nogil:
    return (
        ((dual == 0) & (rise < -threshold) & (fall > threshold))
        | ((dual == cap) & (rise > threshold))
        | ((dual == -cap) & (fall < -threshold))
    )


cdef inline double dual_term(const Variable* v, double dual, double value) noexcept nogil:
    """A row's term of the Lagrangian at a fixed decision value."""
    if dual == 0:
        return 0
    return dual * ((v.lower if dual > 0 else v.upper) - value - v.diagonal * dual / 2)
