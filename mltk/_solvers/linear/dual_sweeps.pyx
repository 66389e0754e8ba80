"""Coordinate descent on the dual of the L2 penalty, with shrinking (Hsieh et al., 2008)."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from ..parallel.pool cimport Worker
from .design cimport Design, Rows, add_row, prefetch, prefetch_row, row_dot, squared_norm
from .shuffling cimport shuffle

import numpy as np

cdef enum:
    LOOKAHEAD = 8  # steps between asking for a row's memory and using it
    STEPS_PER_POLL = 1024

cdef struct Variable:
    # Together, since rows are visited in random order.
    double dual, lower, upper, cost
    double diagonal  # what a squared loss adds to the dual's curvature
    double reach     # one over that curvature


@cython.final
cdef class DualSweeps:
    """Improves `duals` one at a time, and keeps `w` equal to X' duals, in place."""

    cdef Design design
    cdef double[:, ::1] table
    cdef double[::1] w
    cdef Py_ssize_t[::1] order
    cdef bint is_squared
    cdef uint64_t random_state
    cdef double threshold            # a variable pushed harder than this against a bound is shrunk
    cdef Py_ssize_t n_variables
    cdef readonly Py_ssize_t n_active

    def __init__(self, problem, const double[::1] duals, double[::1] w):
        cdef const double[::1] lower = problem.lower, upper = problem.upper, costs = problem.costs
        cdef Py_ssize_t i
        cdef double diagonal, curvature
        self.design, self.w, self.is_squared = problem.design, w, problem.is_squared
        self.table = np.empty((duals.shape[0], sizeof(Variable) // sizeof(double)))
        self.order = np.flatnonzero(problem.costs)
        self.n_variables = self.order.shape[0]
        with nogil:
            for i in range(duals.shape[0]):
                diagonal = 0.5 / costs[i] if self.is_squared else 0
                curvature = squared_norm(&self.design.rows, i) + diagonal
                (<Variable*>&self.table[i, 0])[0] = Variable(
                    duals[i], lower[i], upper[i], costs[i], diagonal, 1 / max(curvature, 1e-300)
                )
        self.threshold = INFINITY
        self.unshrink()

    @property
    def duals(self):
        """A copy of the dual variables."""
        return np.asarray(self.table)[:, 0].copy()

    def unshrink(self):
        """Make every variable active."""
        self.n_active = self.n_variables

    def sweep(self):
        """Visit the active variables in random order.

        Returns their duality gap, each term as it was at its visit, and the dual objective's gain.
        """
        cdef Rows rows = self.design.rows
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
                v.dual = new
        self.n_active, self.threshold = n_kept, violation
        return gap, gain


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
