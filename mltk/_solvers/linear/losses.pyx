"""The rows' losses, and the passes that a Newton step makes over them.

Row i wants its decision value f in [lower, upper], and pays cost * distance, or cost * distance^2,
for missing. A positive example has [1, inf), a negative one (-inf, -1], and a regression target y
has [y - epsilon, y + epsilon].

Newton's method needs a derivative, so it sees a smoothed loss, whose derivative is minus

    dual = cost * clip(stiffness * (nearest point of the interval - (f - shift)), -cap, cap).

This is the augmented Lagrangian, in which `shift` carries the multiplier. A plain loss has a cap of
1. A squared loss has none, and at stiffness 2 it has no shift either and is the true loss.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from ..parallel.pool cimport Loop, Worker
from ..simd.dispatch cimport LossPass, loops_for
from .design.matrix cimport chunk_start, count_chunks

import numpy as np

from .design import dot

cdef enum:
    ROWS_PER_CHUNK = 6000
    MOST_CHUNKS = 64
    MOST_PROBES = 60

cdef double FLAT_ENOUGH = 0.01  # a line search ends at this share of its first slope

ctypedef void (*RowLoop)(const LossPass*, double*) noexcept nogil

cdef struct Sums:
    double first, second

cdef struct Chunks:
    LossPass whole
    RowLoop loop
    Py_ssize_t n_chunks
    Sums* sums


@cython.final
cdef class Losses:
    """The losses of one problem at the decision values `values`, which `move` changes in place."""

    cdef LossPass rows
    cdef Worker worker
    cdef readonly object values, shifts, duals, dual_changes, curvatures
    cdef readonly double total  # the true loss
    cdef readonly double gap    # its share of the duality gap, against `duals`
    cdef object problem, multipliers, inverse_costs

    def __init__(self, problem, values, double stiffness, multipliers):
        self.problem, self.worker, self.values = problem, problem.design.worker, values
        self.shifts, self.duals, self.dual_changes, self.curvatures = np.zeros((4, len(values)))
        self.rows = describe(problem, values, self.duals)
        self.rows.shifts, self.rows.curvatures = address(self.shifts), address(self.curvatures)
        self.rows.dual_changes = address(self.dual_changes)
        self.rows.stiffness = stiffness
        if self.is_smoothed:
            self.inverse_costs = 1 / np.where(problem.costs > 0, problem.costs, np.inf)
        self.smooth(stiffness, multipliers)

    @property
    def stiffness(self):
        """The second derivative of a curved row's smoothed loss, per unit of cost."""
        return self.rows.stiffness

    @property
    def is_smoothed(self):
        """Whether the smoothed loss differs from the true one."""
        return self.rows.cap == 1 or self.rows.stiffness < 2

    def smooth(self, double stiffness, multipliers):
        """Set the stiffness, and the dual variables that the loss is centred on, if any."""
        self.rows.stiffness = stiffness
        if multipliers is not None and self.is_smoothed:
            self.multipliers = multipliers.copy()
            np.multiply(multipliers, self.inverse_costs, out=self.shifts)
            self.shifts *= self.proximity()
        else:
            self.multipliers = 0
            self.shifts.fill(0)
        self.renew()

    def distance(self):
        """The proximal term, which holds the duals near the multipliers."""
        moved = self.duals - self.multipliers
        return self.proximity() * dot(moved, moved * self.inverse_costs) / 2

    cdef double proximity(self):
        return 1 / self.rows.stiffness - (0 if self.rows.cap == 1 else 0.5)

    def move(self, direction, double step):
        """Add `step * direction` to the values, and renew all that follows from them."""
        cdef Sums sums
        self.rows.direction, self.rows.step = address(direction), step
        with nogil:
            run(self.worker, loops_for(True).move_losses, self.rows, &sums)
        self.total, self.gap = sums.first, sums.second

    def predicted_duals(self, curvatures, changes):
        """The duals that a Newton step with these curvatures expects from these changes."""
        return self.problem.feasible(self.duals - self.rows.stiffness * curvatures * changes)

    def renew(self):
        """Follow a change of the values, the shifts or the stiffness."""
        self.move(self.shifts, 0)

    def best_step(self, direction, double slope, double curvature, double longest=INFINITY):
        """The step along `direction` that minimises the smoothed loss plus a quadratic.

        `slope` is that of the whole sum at step 0, and `curvature` that of the quadratic alone.
        The derivative is piecewise linear, so Newton's method in a bracket soon finds its zero.
        """
        cdef double low = 0, high = INFINITY, step = 1, derivative
        cdef Sums sums
        self.rows.direction = address(direction)
        with nogil:
            for _ in range(MOST_PROBES if slope < 0 else 0):
                self.rows.step = step
                run(self.worker, loops_for(True).probe_losses, self.rows, &sums)
                derivative = slope + step * curvature + sums.first
                if fabs(derivative) <= -FLAT_ENOUGH * slope or (derivative < 0 and step >= longest):
                    low = step
                    break
                low, high = (step, high) if derivative < 0 else (low, step)
                step -= derivative / (curvature + self.rows.stiffness * sums.second)
                if not low < step < high:
                    step = 2 * low if high == INFINITY else (low + high) / 2 if low else high / 8
                step = min(step, longest)
        return low


def measure_losses(problem, values, duals, double scale=1):
    """The loss at `values`, and its share of the duality gap against `scale * duals`."""
    cdef LossPass rows = describe(problem, values, duals)
    cdef Worker worker = problem.design.worker
    cdef Sums sums
    rows.step = scale
    with nogil:
        run(worker, loops_for(True).measure_losses, rows, &sums)
    return sums.first, sums.second


cdef void* address(const double[::1] array):
    return <void*>&array[0]


cdef LossPass describe(problem, values, duals):
    cdef void* unused = address(values)
    return LossPass(
        len(values), 2, INFINITY if problem.is_squared else 1, 0,
        address(problem.lower), address(problem.upper), address(problem.costs), unused, unused,
        address(values), address(duals), unused, unused,
    )


cdef int run(Worker worker, RowLoop loop, LossPass whole, Sums* total) except -1 nogil:
    cdef Sums[MOST_CHUNKS] sums
    cdef Chunks chunks = Chunks(
        whole, loop, count_chunks(whole.size, ROWS_PER_CHUNK, MOST_CHUNKS), &sums[0]
    )
    cdef Py_ssize_t chunk
    worker.run(Loop(run_chunk, &chunks, chunks.n_chunks, 0))
    for chunk in range(1, chunks.n_chunks):
        sums[0].first += sums[chunk].first
        sums[0].second += sums[chunk].second
    total[0] = sums[0]
    return 0


cdef void run_chunk(const void* context, Py_ssize_t chunk, char* _) noexcept nogil:
    cdef const Chunks* chunks = <const Chunks*>context
    cdef LossPass part = chunks.whole
    cdef Py_ssize_t first = chunk_start(chunk, chunks.n_chunks, part.size)
    part.size = chunk_start(chunk + 1, chunks.n_chunks, part.size) - first
    part.lower, part.upper = <double*>part.lower + first, <double*>part.upper + first
    part.costs, part.shifts = <double*>part.costs + first, <double*>part.shifts + first
    part.values, part.direction = <double*>part.values + first, <double*>part.direction + first
    part.duals, part.dual_changes = <double*>part.duals + first, <double*>part.dual_changes + first
    part.curvatures = <double*>part.curvatures + first
    chunks.loop(&part, &chunks.sums[chunk].first)
