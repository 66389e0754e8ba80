"""When to stop: at a certified violation, at the step limit, or when progress ends."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY, fabs

from ..simd.dispatch cimport is_precise

from .problem import Outcome

cdef int CERTIFIED = Outcome.CERTIFIED, STEP_LIMIT = Outcome.STEP_LIMIT
cdef int STALLED = Outcome.STALLED, IMPRECISE = Outcome.IMPRECISE

cdef double NEGLIGIBLE = 1e-3     # in units of tol: a gradient this accurate counts as exact
cdef double SMALL_SCALE = 0.1     # below this, tol shrinks with the scale of the decision values

# Progress is halving the violation, or closing a useful share of the duality gap, within so much
# work. Counting work, not time, keeps a fit repeatable.
cdef double USEFUL_SHARE = 0.1
cdef double LEAST_PATIENCE = 5e10      # multiply-adds: a few seconds
cdef double PATIENCE_IN_KERNELS = 500  # or this many passes over the whole kernel, if that is more


@cython.final
cdef class Stopping:
    """The rules for one problem. A goal is given as a share of the tolerance."""

    def __init__(self, Block block not None, settings):
        self.block, self.gradient, self.active = block, block.gradient, block.gradient.active
        self.tol = settings.tol
        self.max_steps = PY_SSIZE_T_MAX if settings.max_steps < 0 else settings.max_steps

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil:
        self.least_scale, self.most_scale = least_scale, most_scale
        self.n_steps, self.uncertainty, self.progress_goal = 0, 0, INFINITY
        self.deadline = self.gain_at_progress = 0

    cdef double tolerance(self) noexcept nogil:
        """tol, scaled down where the decision values are too small for tol to constrain them."""
        cdef double margin = fabs(self.active.middle(0) - self.active.middle(1))
        margin = margin / self.gradient.variables.n_groups + self.active.violation
        return self.tol * min(1, min(self.most_scale, max(self.least_scale, margin)) / SMALL_SCALE)

    cdef double goal(self, double share) noexcept nogil:
        """The violation to aim for: above the rounding error, and that far below tol."""
        cdef double wanted = share * (1 - 2 * NEGLIGIBLE) * self.tolerance()
        return max(wanted - self.uncertainty, self.uncertainty)

    cdef bint can_improve(self, double share) noexcept nogil:
        """Whether the violation is above the goal and the noise, with steps left and progress."""
        return (
            self._is_progressing()
            and self.active.violation > max(self.goal(share), self.gradient.noise())
            and self.n_steps < self.max_steps
        )

    cdef bint is_settled(self) except -1 nogil:
        """The certificate: true once the violation is exact, and is low enough or cannot fall."""
        if self.gradient.recompute_inexact(NEGLIGIBLE * self.tolerance()):
            return False
        self.uncertainty = self.gradient.uncertainty()
        return not self.can_improve(1)

    cdef void renew_patience(self) noexcept nogil:
        """Set the work by which there must be progress. Float32 gets less: float64 follows it."""
        cdef double size = self.gradient.variables.size
        cdef double work = PATIENCE_IN_KERNELS * size * size * self.gradient.kernel.entry_work
        work = max(LEAST_PATIENCE, work) / (1 if is_precise(self.gradient.loops) else 10)
        self.deadline = self.gradient.work + self.block.work + work
        self.gain_at_progress = self.block.gain

    cdef double accuracy(self) noexcept nogil:
        return NEGLIGIBLE * self.tolerance() + self.uncertainty

    cdef int outcome(self) noexcept nogil:
        if self.active.violation <= (1 - 2 * NEGLIGIBLE) * self.tol - self.uncertainty:
            return CERTIFIED
        if self.n_steps >= self.max_steps:
            return STEP_LIMIT
        return IMPRECISE if self.active.violation <= self.goal(1) else STALLED

    cdef bint _is_progressing(self) noexcept nogil:
        if self.active.violation < self.progress_goal:
            self.progress_goal = self.active.violation / 2
        elif self.gradient.work + self.block.work < self.deadline:
            return True
        elif not self.block.gain - self.gain_at_progress > USEFUL_SHARE * self.active.duality_gap():
            return False
        self.renew_patience()
        return True
