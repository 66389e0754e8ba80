"""Coordinate descent on the `QuadraticModel` of an L1-penalised problem. `x` improves in place."""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport uint64_t

from ...parallel.pool cimport Worker
from ..design.matrix cimport Design, Rows, add_weighted_row, prefetch_row, row_dot
from ..shuffling cimport shuffle

import numpy as np


def sweep_columns(
    model, Design columns, const double[::1] curvatures, const double[::1] diagonal,
    double[::1] pull, double[::1] x, int n_sweeps,
):
    """Sweep with H = columns diag(curvatures) columns', which is never formed.

    `diagonal` is that of the damped H. `pull` is curvatures * columns'(x - w), and follows `x`.
    """
    cdef const double[::1] gradient = model.gradient, w = model.w, damping = model.damping
    cdef Rows rows = columns.rows
    cdef Worker worker = columns.worker
    cdef Py_ssize_t[::1] order = np.arange(rows.n_rows)
    cdef Py_ssize_t j, k
    cdef uint64_t random_state = np.count_nonzero(x)
    cdef double slope, new
    with nogil:
        for _ in range(n_sweeps):
            shuffle(&order[0], rows.n_rows, &random_state)
            for k in range(rows.n_rows):
                if k % 256 == 0:
                    worker.poll()
                if k + 4 < rows.n_rows:
                    prefetch_row(&rows, order[k + 4])
                j = order[k]
                slope = gradient[j] + row_dot(&rows, j, &pull[0]) + damping[j] * (x[j] - w[j])
                new = best_coordinate(x[j], slope, diagonal[j])
                if new != x[j]:
                    add_weighted_row(&rows, j, new - x[j], &curvatures[0], &pull[0])
                    x[j] = new


def sweep_matrix(
    const double[:, ::1] hessian, double[::1] slopes, double[::1] x, double goal, int most_sweeps,
    Worker worker,
):
    """Sweep with the whole damped Hessian until the violation is within `goal`, and return that.

    `slopes` is the model's gradient at `x`, and follows it.
    """
    cdef Py_ssize_t j, k
    cdef double violation = INFINITY, change, new
    with nogil:
        while violation > goal and most_sweeps:
            violation, most_sweeps = 0, most_sweeps - 1
            worker.poll()
            for j in range(x.shape[0]):
                violation = max(violation, violation_at(x[j], slopes[j]))
                new = best_coordinate(x[j], slopes[j], hessian[j, j])
                change, x[j] = new - x[j], new
                for k in range(x.shape[0] if change else 0):
                    slopes[k] += change * hessian[j, k]
    return violation


cdef inline double violation_at(double x, double slope) noexcept nogil:
    return fabs(slope + copysign(1, x)) if x else fabs(slope) - 1


cdef inline double best_coordinate(double x, double slope, double curvature) noexcept nogil:
    cdef double target = curvature * x - slope
    if fabs(target) <= 1 or not curvature > 0:
        return 0
    return x - (slope + copysign(1, target)) / curvature
