"""Between runs of SMO steps, go on in the direction that the last few runs took.

Where the steps zigzag, their sum points along the valley. Its product with the kernel is the change
of the gradient, so the exact line search costs no more than a few steps. This halves the steps of
a badly conditioned block. A variable that cannot follow the direction hands its part to the nearest
free variable, which changes the decision function least.
"""

cimport cython
from libc.math cimport INFINITY

from ...parallel.memory cimport aligned, cut, release, reserve
from ...simd.dispatch cimport is_precise, real
from .block cimport group_at, is_free, place

cdef double MEMORY = 0.6  # a run's direction keeps this share of the earlier ones
cdef double LONGEST_STEP = 8  # a longer step would rest on a curvature that may be rounding
cdef double MOST_AMPLIFICATION = 1000


cdef void note_start(Momentum momentum, double memory, real* product) noexcept nogil:
    """Keep a share of the last direction, and copy the point from which the next run starts."""
    cdef const real* gradient = <const real*>momentum.block.local_gradient
    cdef Py_ssize_t k
    for k in range(momentum.block.size):
        momentum.direction[k] = memory * momentum.direction[k] if memory else 0
        product[k] = <real>memory * product[k] if memory else 0
        momentum.start[k] = momentum.block.beta[k]
        (<real*>momentum.start_gradient)[k] = gradient[k]


cdef bint hand_over(Momentum momentum, Py_ssize_t k, double amount, real* matrix) noexcept nogil:
    """Move this much of position k's direction to its nearest free variable, if there is one."""
    cdef int group = group_at(momentum.block, k)
    cdef Py_ssize_t first = momentum.block.firsts[group], stride = momentum.block.stride
    cdef Py_ssize_t other = momentum.block.loops.nearest_free(
        &momentum.block.segments[group], matrix + k * stride + first
    )
    if other < 0:
        return False
    cdef Py_ssize_t[2] offsets = [(first + other) * stride, k * stride]
    cdef real[2] weights
    weights[0] = <real>(amount / momentum.block.unit)
    weights[1] = -weights[0]
    momentum.block.loops.add_rows(
        momentum.product, momentum.block.size, matrix, offsets, weights, 2
    )
    momentum.direction[first + other] += amount
    momentum.direction[k] -= amount
    momentum.block.n_reads += 3 * momentum.block.size
    return True


cdef double best_length(Momentum momentum, double* slope, real* product) noexcept nogil:
    """The step to the best point along the direction, or zero if the objective does not rise."""
    cdef const real* gradient = <const real*>momentum.block.local_gradient
    cdef double rise = 0, curvature = 0
    cdef Py_ssize_t k
    for k in range(momentum.block.size):
        rise += momentum.direction[k] * gradient[k]
        curvature += momentum.direction[k] * product[k]
    slope[0] = rise * momentum.block.unit
    return rise / curvature if rise > 0 and curvature > 0 else 0


cdef bint fit_into_boxes(Momentum momentum, double length, real* matrix) noexcept nogil:
    """Bend the direction so that a step of this length ends in the boxes; return if that worked."""
    cdef Py_ssize_t k
    cdef double end, bound
    cdef bint has_changed = True
    while has_changed:
        has_changed = False
        for k in range(momentum.block.size):
            end = momentum.block.beta[k] + length * momentum.direction[k]
            bound = min(momentum.block.upper[k], max(momentum.block.lower[k], end))
            if end != bound and can_take(momentum.block, k, matrix):
                (<real*>momentum.block.rise_penalty)[k] = -INFINITY
                if not hand_over(momentum, k, (end - bound) / length, matrix):
                    return False
                has_changed = True
    return True


cdef inline bint can_take(Block block, Py_ssize_t k, real* _precision) noexcept nogil:
    """Whether a variable is free and has not met a bound, which its `rise_penalty` marks."""
    return (<real*>block.rise_penalty)[k] > -INFINITY and is_free(block, k)


cdef double choose_step(Momentum momentum, real* matrix) noexcept nogil:
    """Complete the direction, fit it into the boxes, count the gain, and return the length."""
    cdef real* product = <real*>momentum.product
    cdef const real* gradient = <const real*>momentum.block.local_gradient
    cdef Py_ssize_t k
    cdef double slope = 0
    for k in range(momentum.block.size):
        momentum.direction[k] += momentum.block.beta[k] - momentum.start[k]
        product[k] += (<real*>momentum.start_gradient)[k] - gradient[k]
    for k in range(momentum.block.size):
        if momentum.direction[k] and not is_free(momentum.block, k):
            if not hand_over(momentum, k, momentum.direction[k], matrix):
                return 0
    cdef double length = min(LONGEST_STEP, best_length(momentum, &slope, product))
    if not (length and fit_into_boxes(momentum, length, matrix)):
        return 0
    cdef double best = best_length(momentum, &slope, product)
    momentum.lands_on_bounds = best > 0.6 * length  # the whole length then gains enough
    length = length if momentum.lands_on_bounds else best
    if length:
        momentum.block.gain += length * slope * (1 - length / best / 2)
    return length


cdef void take_step(Momentum momentum, real* matrix) noexcept nogil:
    cdef real* product = <real*>momentum.product
    cdef real* gradient = <real*>momentum.block.local_gradient
    cdef double* excess = momentum.block.excess
    cdef double length = choose_step(momentum, matrix), value, lower, upper
    cdef Py_ssize_t k
    for k in range(momentum.block.size):
        if is_free(momentum.block, k):
            lower, upper = momentum.block.lower[k], momentum.block.upper[k]
            value = momentum.block.beta[k] + length * momentum.direction[k]
            if length and momentum.lands_on_bounds and not can_take(momentum.block, k, matrix):
                value = upper if upper - value < value - lower else lower
            value = min(upper, max(lower, value))
            excess[group_at(momentum.block, k)] += value - momentum.block.beta[k]
            place(momentum.block, k, value, matrix)
        gradient[k] -= <real>length * product[k]
        product[k] *= <real>(1 + length)
        momentum.direction[k] *= 1 + length
    momentum.amplification = (1 + length) * (1 + MEMORY * momentum.amplification)


@cython.final
cdef class Momentum:
    """The direction of one block's recent runs."""

    def __init__(self, Block block not None):
        self.block = block

    def __dealloc__(self):
        release(&self.area)

    cdef int begin_run(self, bint is_first) except -1 nogil:
        """Note where a run of SMO steps starts. The first one has no earlier direction."""
        cdef Py_ssize_t n_bytes = self.block.stride * sizeof(double)
        cdef char* cursor = reserve(&self.area, 4 * aligned(n_bytes))
        self.direction, self.start = <double*>cut(&cursor, n_bytes), <double*>cut(&cursor, n_bytes)
        self.product, self.start_gradient = cut(&cursor, n_bytes), cut(&cursor, n_bytes)
        if is_first or self.amplification > MOST_AMPLIFICATION:
            self.amplification = 0
        if is_precise(self.block.loops):
            note_start(self, MEMORY if self.amplification else 0, <double*>self.product)
        else:
            note_start(self, MEMORY if self.amplification else 0, <float*>self.product)
        return 0

    cdef void extrapolate(self) noexcept nogil:
        """Step along the direction, after a run."""
        if is_precise(self.block.loops):
            take_step(self, <double*>self.block.matrix)
        else:
            take_step(self, <float*>self.block.matrix)
