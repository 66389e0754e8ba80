"""The loops over class pairs in a prediction: sums, votes and pairwise coupling.

Decision values have the shape (n_pairs, n_rows). See `multiclass` for the order of the pairs.
"""

from libc.math cimport exp, fabs

import numpy as np

from ..simd.dispatch cimport loops_for

cdef enum:
    STRIP = 8        # rows whose sums are kept in registers together
    SHORT_RUN = 16   # below this, a call of the vector loop costs more than it saves

cdef double LEAST_PROBABILITY = 1e-7  # of a pair's class, as in LIBSVM
cdef double COUPLING_TOL = 0.005      # divided by the number of classes, as in LIBSVM


cdef inline Py_ssize_t pair_index(Py_ssize_t low, Py_ssize_t high, Py_ssize_t n) noexcept nogil:
    return low * (2 * n - low - 1) // 2 + high - low - 1


cdef int check_pairs(Py_ssize_t n_pairs, Py_ssize_t n_classes) except -1:
    if n_pairs != n_classes * (n_classes - 1) // 2:
        raise ValueError(f"{n_classes} classes do not make {n_pairs} pairs.")
    return 0


def pair_sums(const double[:, :] K, const double[:, ::1] coef, class_sizes):
    """Each pair's weighted sum of the (n_rows, n_support) kernel values. See `Model.coef`."""
    cdef const Py_ssize_t[::1] starts = np.concatenate([[0], class_sizes.cumsum()])
    cdef Py_ssize_t n_classes = starts.shape[0] - 1, n_support = coef.shape[1], row = 0, s, r
    if not K.shape[1] == starts[n_classes] == n_support or coef.shape[0] != n_classes - 1:
        raise ValueError("The kernel values and the coefficients do not fit together.")
    result = np.empty((n_classes * (n_classes - 1) // 2, K.shape[0]))
    cdef double[:, ::1] out = result
    cdef double[::1] copy = np.empty(n_support * STRIP)
    with nogil:
        while row + STRIP <= K.shape[0]:
            for s in range(n_support):
                for r in range(STRIP):
                    copy[s * STRIP + r] = K[row + r, s]
            sum_strip(&copy[0], coef, starts, &out[0, row], K.shape[0])
            row += STRIP
        for r in range(row, K.shape[0]):
            for s in range(n_support):
                copy[s] = K[r, s]
            sum_row(&copy[0], coef, starts, &out[0, r], K.shape[0])
    return result


cdef void sum_strip(
    const double* strip, const double[:, ::1] coef, const Py_ssize_t[::1] starts,
    double* out, Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t first, second, r
    cdef double[STRIP] sums
    for first in range(coef.shape[0]):
        for second in range(first + 1, coef.shape[0] + 1):
            for r in range(STRIP):
                sums[r] = 0
            add_run(sums, strip, &coef[second - 1, 0], starts[first], starts[first + 1])
            add_run(sums, strip, &coef[first, 0], starts[second], starts[second + 1])
            for r in range(STRIP):
                out[r] = sums[r]
            out += stride


cdef inline void add_run(
    double* sums, const double* strip, const double* weights, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t s, r
    for s in range(start, stop):
        for r in range(STRIP):
            sums[r] += weights[s] * strip[s * STRIP + r]


cdef void sum_row(
    const double* row, const double[:, ::1] coef, const Py_ssize_t[::1] starts,
    double* out, Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t first, second
    for first in range(coef.shape[0]):
        for second in range(first + 1, coef.shape[0] + 1):
            out[0] = dot_run(row, &coef[second - 1, 0], starts[first], starts[first + 1])
            out[0] += dot_run(row, &coef[first, 0], starts[second], starts[second + 1])
            out += stride


cdef inline double dot_run(
    const double* row, const double* weights, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t s
    cdef double total = 0
    if stop - start >= SHORT_RUN:
        return loops_for(True).dot(row + start, weights + start, stop - start)
    for s in range(start, stop):
        total += row[s] * weights[s]
    return total


def count_votes(const double[:, ::1] values, const Py_ssize_t[::1] priority):
    """The (n_classes, n_rows) votes. A value of zero counts for the class of higher priority."""
    cdef Py_ssize_t n_classes = priority.shape[0], n_rows = values.shape[1], first, second, r
    check_pairs(values.shape[0], n_classes)
    result = np.zeros((n_classes, n_rows), dtype=np.intp)
    cdef Py_ssize_t[:, ::1] votes = result
    cdef Py_ssize_t pair = 0
    cdef bint takes_zero, wins
    with nogil:
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                takes_zero = priority[first] > priority[second]
                for r in range(n_rows):
                    wins = values[pair, r] >= 0 if takes_zero else values[pair, r] > 0
                    votes[first, r] += wins
                    votes[second, r] += 1 - wins
                pair += 1
    return result


def summed_margins(const double[:, ::1] values, Py_ssize_t n_classes):
    """The (n_classes, n_rows) sums of the decision values in each class's favour."""
    cdef Py_ssize_t first, second, r, pair = 0
    check_pairs(values.shape[0], n_classes)
    result = np.zeros((n_classes, values.shape[1]))
    cdef double[:, ::1] margins = result
    with nogil:
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                for r in range(values.shape[1]):
                    margins[first, r] += values[pair, r]
                    margins[second, r] -= values[pair, r]
                pair += 1
    return result


def coupled_probabilities(
    const double[:, ::1] values, const double[:, :] sigmoids, const Py_ssize_t[::1] order,
    Py_ssize_t n_classes,
):
    """The (n_rows, n_classes) probabilities of the classes in `order`, and zero for the others."""
    cdef Py_ssize_t size = order.shape[0], r, i, j, pair
    check_pairs(values.shape[0], n_classes)
    check_pairs(sigmoids.shape[1], n_classes)
    if sigmoids.shape[0] != 2 or not size or not all(0 <= c < n_classes for c in order):
        raise ValueError("The sigmoids and the classes do not fit together.")
    result = np.zeros((values.shape[1], n_classes))
    cdef double[:, ::1] out = result, Q = np.empty((size + 2, size))
    cdef double* p = &Q[size, 0]
    cdef double z, wins = 1
    with nogil:
        for r in range(values.shape[1]):
            for i in range(size):
                Q[i, i] = 0
            for i in range(size):
                for j in range(i + 1, size):
                    pair = pair_index(min(order[i], order[j]), max(order[i], order[j]), n_classes)
                    z = sigmoids[0, pair] * values[pair, r] + sigmoids[1, pair]
                    wins = 1 / (1 + exp(z if order[i] < order[j] else -z))
                    wins = min(max(wins, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
                    Q[i, j] = Q[j, i] = -wins * (1 - wins)
                    Q[i, i] += (1 - wins) * (1 - wins)
                    Q[j, j] += wins * wins
            if size > 2:
                couple(&Q[0, 0], size, p, p + size)
            else:
                p[0], p[1] = wins, 1 - wins
            for i in range(size):
                out[r, order[i]] = p[i]
    return result


cdef void couple(const double* Q, Py_ssize_t size, double* p, double* Qp) noexcept nogil:
    """Minimise p'Qp with sum(p) = 1, by the second method of Wu, Lin and Weng (2004).

    It stops where LIBSVM's iteration does, so that a model gives the same numbers in both.
    """
    cdef Py_ssize_t _sweep, i, j
    cdef double level, worst, change, scale
    cdef const double* row
    for i in range(size):
        p[i] = 1.0 / size
    for _sweep in range(max(100, size)):
        level = worst = 0
        for i in range(size):
            Qp[i] = dot_run(Q + i * size, p, 0, size)
            level += p[i] * Qp[i]
        for i in range(size):
            worst = max(worst, fabs(Qp[i] - level))
        if worst < COUPLING_TOL / size:
            return
        for i in range(size):
            row = Q + i * size
            change = (level - Qp[i]) / row[i]
            scale = 1 / (1 + change)
            p[i] += change
            level = (level + change * (change * row[i] + 2 * Qp[i])) * scale * scale
            for j in range(size):
                Qp[j] = (Qp[j] + change * row[j]) * scale
                p[j] *= scale
