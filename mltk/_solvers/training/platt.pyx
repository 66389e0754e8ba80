"""The loops over class pairs in Platt scaling: held-out decision values, and their sigmoids."""

cimport cython
from libc.math cimport fabs, log

import numpy as np

from ..dual.batch cimport coef_row
from ..kernels.kernel cimport Indices, Kernel
from ..parallel.pool cimport Worker
from ..simd.dispatch cimport EXP2, Function, Loops, Tile, loops_for, padded_width

cdef enum:
    MAX_TRIALS = 200  # passes over a pair's values
    CHUNK = 256       # a multiple of every tile's width

cdef double DECREMENT_TOL = 1e-9  # for the squared Newton decrement
cdef double RIDGE = 1e-12
cdef double LOG2_E = 1.4426950408889634

cdef struct Side:     # one class's rows in a pair
    const double* values
    const double* weights
    Py_ssize_t size
    double target     # Platt's smoothed probability of the first class

cdef struct Sample:   # the fit is made in x = (value - centre) / spread
    Side sides[2]
    double centre, spread, weight

cdef struct Derivatives:  # of the mean loss, by the slope a and the offset b
    double a, b, aa, ab, bb


@cython.final
cdef class PairValues:
    """Each row's cross-validated decision values in the pairs of its own class.

    `rows` are sorted by class and then by fold, and `starts` has the start of each such group.
    Threads may share this object, since each pair writes only its own values.
    """

    cdef const Py_ssize_t[::1] rows, starts
    cdef const Py_ssize_t[:, ::1] pairs
    cdef const double[::1] weights
    cdef double[:, ::1] values       # laid out like `Model.coef`
    cdef readonly double[:, ::1] sigmoids
    cdef Py_ssize_t n_folds

    def __init__(self, rows, starts, weights, pairs, Py_ssize_t n_folds):
        self.rows, self.starts, self.weights = rows, starts, weights
        self.pairs, self.n_folds = pairs, n_folds
        self.values = np.zeros((len(starts) // n_folds - 1, len(rows)))
        self.sigmoids = np.zeros((2, len(pairs)))

    def evaluate(self, Py_ssize_t fold, fit, const Py_ssize_t[::1] run, Worker worker not None):
        """Fill in one fold's values for a run of pairs, from the `Fit` that left that fold out."""
        cdef Kernel kernel = fit.gram.centred
        cdef const Py_ssize_t[::1] support = fit.bare_model.support
        cdef const Py_ssize_t[::1] sizes = fit.bare_model.class_sizes
        cdef const Py_ssize_t[::1] ends = fit.bare_model.class_sizes.cumsum()
        cdef const double[:, ::1] coef = fit.bare_model.coef
        cdef const double[::1] intercept = fit.centred_intercept
        cdef Py_ssize_t[::1] sources = np.empty(support.shape[0] + 1, dtype=np.intp)
        cdef double[::1] beta = np.empty(support.shape[0] + 1)
        cdef Py_ssize_t k, pair, side, own, against, s, n_sources, first, stop
        with nogil:
            for k in range(run.shape[0]):
                pair, n_sources = run[k], 0
                for side in range(2):
                    own, against = self.pairs[pair, side], coef_row(self.pairs, pair, side)
                    for s in range(ends[own] - sizes[own], ends[own]):
                        sources[n_sources], beta[n_sources] = support[s], coef[against, s]
                        n_sources += coef[against, s] != 0
                for side in range(2):
                    own, against = self.pairs[pair, side], coef_row(self.pairs, pair, side)
                    first = self.starts[own * self.n_folds + fold]
                    stop = self.starts[own * self.n_folds + fold + 1]
                    for s in range(first, stop):
                        self.values[against, s] = intercept[pair]
                    if n_sources and stop > first:
                        kernel.accumulate(
                            worker, loops_for(True), Indices(&self.rows[first], stop - first),
                            Indices(&sources[0], n_sources), &beta[0], 1,
                            &self.values[against, first],
                        )
                worker.poll()

    def fit_sigmoids(self, const Py_ssize_t[::1] run, Worker worker not None):
        """Fit `sigmoids` for a run of pairs, once every fold has been evaluated."""
        cdef Py_ssize_t k, pair, side, first
        cdef Sample sample
        with nogil:
            for k in range(run.shape[0]):
                pair = run[k]
                for side in range(2):
                    first = self.starts[self.pairs[pair, side] * self.n_folds]
                    sample.sides[side] = Side(
                        &self.values[coef_row(self.pairs, pair, side), 0] + first,
                        &self.weights[0] + first,
                        self.starts[(self.pairs[pair, side] + 1) * self.n_folds] - first,
                        0,
                    )
                if sample.sides[0].size or sample.sides[1].size:
                    fit_sigmoid(&sample, &self.sigmoids[0, pair], &self.sigmoids[1, pair])
                worker.poll()


cdef void fit_sigmoid(Sample* sample, double* A, double* B) noexcept nogil:
    """A and B of P(first class) = 1 / (1 + exp(A * value + B)), by Platt's smoothed likelihood.

    A is never positive, so the probability never falls as the decision value rises.
    """
    cdef double[2] totals = [0, 0], means = [0, 0]
    cdef double origin = sample.sides[0 if sample.sides[0].size else 1].values[0]
    cdef Side* side
    cdef Py_ssize_t s, k
    for s in range(2):
        side = &sample.sides[s]
        for k in range(side.size):
            totals[s] += side.weights[k]
        for k in range(side.size):
            means[s] += side.weights[k] / totals[s] * (side.values[k] - origin)
        side.target = 1 / (totals[s] + 2) if s else (totals[s] + 1) / (totals[s] + 2)
    sample.weight = totals[0] + totals[1]
    cdef double share = totals[0] / sample.weight, rest = totals[1] / sample.weight
    cdef double first = share * sample.sides[0].target + rest * sample.sides[1].target
    cdef double second = share / (totals[0] + 2) + rest * (1 - sample.sides[1].target)
    A[0], B[0] = 0, log(second / first)
    # The loss is convex, so the best A is negative exactly if the loss falls that way from A = 0.
    if not (share and rest and means[0] > means[1]):
        return
    sample.centre, sample.spread = origin + share * means[0] + rest * means[1], 0
    cdef double reach = 0
    for s in range(2):
        side = &sample.sides[s]
        for k in range(side.size):
            sample.spread += side.weights[k] / sample.weight * fabs(side.values[k] - sample.centre)
            reach = max(reach, fabs(side.values[k] - sample.centre))
    if sample.spread > 0:
        minimise_loss(sample, reach / sample.spread, A, B)
        A[0] = min(0, A[0] / sample.spread)
        B[0] -= A[0] * sample.centre


cdef void minimise_loss(
    const Sample* sample, double largest_x, double* a, double* b
) noexcept nogil:
    """Newton's method with backtracking, which needs no logarithms.

    A step is sure to lower the loss if it ends before the minimum on its line. It also is if it
    moves no exponent by more than 1, since the curvature then grows by a factor of e at most.
    """
    cdef Derivatives at = derivatives(sample, a[0], b[0])
    cdef double step_a = 0, step_b = 0, determinant
    cdef bint has_moved = True
    cdef int _trial
    for _trial in range(MAX_TRIALS):
        if has_moved:
            determinant = (at.aa + RIDGE) * (at.bb + RIDGE) - at.ab * at.ab
            step_a = (at.ab * at.b - (at.bb + RIDGE) * at.a) / determinant
            step_b = (at.ab * at.a - (at.aa + RIDGE) * at.b) / determinant
            if not determinant > 0:
                return
            if -(at.a * step_a + at.b * step_b) < DECREMENT_TOL:
                a[0], b[0] = a[0] + step_a, b[0] + step_b
                return
        at = derivatives(sample, a[0] + step_a, b[0] + step_b)
        has_moved = (
            at.a * step_a + at.b * step_b <= 0 or fabs(step_a) * largest_x + fabs(step_b) <= 1
        )
        if has_moved:
            a[0], b[0] = a[0] + step_a, b[0] + step_b
        else:
            step_a, step_b = step_a / 2, step_b / 2


cdef Derivatives derivatives(const Sample* sample, double a, double b) noexcept nogil:
    cdef const Loops* loops = loops_for(True)
    cdef Derivatives sums = Derivatives(0, 0, 0, 0, 0)
    cdef double[CHUNK] xs, exponents, decays
    cdef double x, larger, smaller, share, error, curvature
    cdef double per_spread = 1 / sample.spread, per_weight = 1 / sample.weight
    cdef Py_ssize_t s, chunk, first, size, k
    cdef const Side* side
    cdef Tile tile = Tile(&exponents[0], 1, 0, NULL, NULL)
    for s in range(2):
        side = &sample.sides[s]
        for chunk in range((side.size + CHUNK - 1) // CHUNK):
            first = chunk * CHUNK
            size = min(CHUNK, side.size - first)
            tile.width = padded_width(loops, size)
            for k in range(size):
                xs[k] = (side.values[first + k] - sample.centre) * per_spread
                exponents[k] = -LOG2_E * fabs(a * xs[k] + b)
            for k in range(size, tile.width):
                exponents[k] = 0
            loops.store_values(&tile, Function(EXP2, 0), decays, 0)
            for k in range(size):
                x, share, larger = xs[k], side.weights[first + k] * per_weight, 1 / (1 + decays[k])
                smaller = decays[k] * larger
                error = share * (side.target - (smaller if a * x + b > 0 else larger))
                curvature = share * smaller * larger
                sums.a, sums.b = sums.a + error * x, sums.b + error
                sums.aa, sums.ab = sums.aa + curvature * x * x, sums.ab + curvature * x
                sums.bb += curvature
    return sums
