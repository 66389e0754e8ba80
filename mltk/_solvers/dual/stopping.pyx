"""When to stop: at a certified violation, at the step limit, or when progress ends."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY, fabs

from ..simd.dispatch cimport is_precise
from .state.starts cimport missing_sum

from .problem import Outcome

cdef int CERTIFIED = Outcome.CERTIFIED, STEP_LIMIT = Outcome.STEP_LIMIT
cdef int STALLED = Outcome.STALLED, IMPRECISE = Outcome.IMPRECISE
cdef int UNRESOLVED = Outcome.UNRESOLVED

cdef double NEGLIGIBLE = 1e-3  # a gradient that errs by this share of tol counts as exact
cdef double USABLE_SHARE = 1 - 2 * NEGLIGIBLE  # both extreme gradients may err by that much
cdef double MOST_DRIFT = 1e-7  # a group's sum may be off by this share of the largest variable
cdef double SMALL_SCALE = 0.1  # tol shrinks with decision values that are smaller than this

# Effort is counted in kernel entries, and not in time or in `costs`, so that a fit gives up at the
# same point wherever it runs. An SMO step and a value that it reads count as so many entries.
cdef double STEP_EFFORT = 150, READ_EFFORT = 0.25

# Progress is halving the violation, or closing a useful share of the duality gap, within the
# patience: the least effort here, or so many passes over the whole kernel if that is more.
cdef double USEFUL_SHARE = 0.1
cdef double LEAST_PATIENCE = 2e9, PATIENCE_IN_KERNELS = 500
# The patience is so many times shorter in float32, which float64 follows, and where rounding
# rules out a certificate.
cdef double IMPATIENCE = 10
cdef double CLEAR_OF_NOISE = 100
cdef int MOST_GAINS = 20  # so many true gains in a row would have halved the violation too

# Under a tiny margin, nu-SVC reaches tol long before its boundary means anything. The effort below
# tol has a budget, of about half of what LIBSVM needs to reach tol: the least effort here, or so
# many passes over the kernel between all variables and the non-zero ones.
cdef double LEAST_BUDGET = 2.5e7, BUDGET_IN_KERNELS = 38
# A violation below NEARLY_RESOLVED times the margin earns EXTENSION more budgets.
cdef double NEARLY_RESOLVED = 0.3, EXTENSION = 3
cdef double RESOLVED = 0.01  # the default tol asks for a violation of this share of the margin


@cython.final
cdef class Stopping:
    """The rules for one problem. A goal is given as a multiple of the tolerance."""

    def __init__(self, Block block not None, options):
        self.block, self.gradient, self.active = block, block.gradient, block.gradient.active
        self.tol = options.tol
        self.max_steps = PY_SSIZE_T_MAX if options.max_steps < 0 else options.max_steps

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil:
        self.least_scale, self.most_scale = least_scale, most_scale
        self.n_steps, self.n_gains, self.uncertainty, self.progress_goal = 0, 0, 0, INFINITY
        self.deadline = self.gain_at_progress = self.extension = 0
        self.has_budget = self.gradient.variables.n_groups > 1 and least_scale < most_scale
        self.budget_end = INFINITY

    cdef double work(self) noexcept nogil:
        """What all blocks and gradient updates so far have cost."""
        return self.gradient.work + self.block.work

    cdef double effort(self) noexcept nogil:
        cdef double n_entries = self.gradient.n_entries + self.block.n_entries
        return n_entries + STEP_EFFORT * self.n_steps + READ_EFFORT * self.block.n_reads

    cdef double margin(self) noexcept nogil:
        """The size of the decision values: half the gap between two thresholds, or the only one."""
        cdef double gap = self.active.middle(0) - self.active.middle(1)
        return fabs(gap) / self.gradient.variables.n_groups

    cdef double tolerance_at(self, double margin) noexcept nogil:
        """tol, scaled down where the decision values are too small for tol to constrain them."""
        return self.tol * min(1, min(self.most_scale, max(self.least_scale, margin)) / SMALL_SCALE)

    cdef double tolerance(self) noexcept nogil:
        return self.tolerance_at(self.margin() + self.active.violation)

    cdef double budget_left(self) noexcept nogil:
        """The effort after which a violation of tol is enough, whatever the margin."""
        return max(0, self.budget_end - self.effort())

    cdef double goal(self, double multiple) noexcept nogil:
        """The violation to aim for: above the rounding error, and that far below tol."""
        cdef double tolerance = self.tolerance() if self.budget_left() else self.tol
        cdef double wanted = multiple * USABLE_SHARE * tolerance
        return max(wanted - self.uncertainty, self.uncertainty)

    cdef bint is_unfinished(self, double multiple) noexcept nogil:
        """Whether the violation is above the goal and the noise, with steps left."""
        if self.has_budget and self.active.violation <= self.tol:
            self._update_budget()
        return (
            self.active.violation > max(self.goal(multiple), self.gradient.noise())
            and self.n_steps < self.max_steps
        )

    cdef bint is_progressing(self) noexcept nogil:
        """Whether there was progress within the patience, which progress renews."""
        if self.active.violation < self.progress_goal:
            self.progress_goal, self.n_gains = self.active.violation / 2, 0
        elif self.effort() < self.deadline:
            return True
        elif self._has_useful_gain():
            self.n_gains += 1
        else:
            return False
        self.renew_patience()
        return True

    cdef bint _has_useful_gain(self) noexcept nogil:
        """The blocks' gains come from their gradients, and so mean nothing near the noise."""
        return (
            self.n_gains < MOST_GAINS
            and self.active.violation > CLEAR_OF_NOISE * self.gradient.noise()
            and self.block.gain - self.gain_at_progress > USEFUL_SHARE * self.active.duality_gap()
        )

    cdef bint can_improve(self, double multiple) noexcept nogil:
        return self.is_progressing() and self.is_unfinished(multiple)

    cdef void continue_in_float64(self) noexcept nogil:
        """Switch precision, and judge progress afresh. All variables must be active."""
        if not is_precise(self.gradient.loops):
            self.gradient.use_float64()
            self.progress_goal = INFINITY

    cdef bint is_finished(self) except -1 nogil:
        """The certificate: true once the violation is exact, and is low enough or cannot fall."""
        if self.gradient.recompute_inexact(NEGLIGIBLE * self.tolerance()):
            return False
        self.uncertainty = self.gradient.uncertainty()
        return not self.can_improve(1)

    cdef void renew_patience(self) noexcept nogil:
        """Set the effort by which there must be progress."""
        cdef double size = self.gradient.variables.size
        cdef double patience = max(LEAST_PATIENCE, PATIENCE_IN_KERNELS * size * size)
        if not is_precise(self.gradient.loops) or self.gradient.noise() > self.tol:
            patience /= IMPATIENCE
        self.deadline = self.effort() + patience
        self.gain_at_progress = self.block.gain

    cpdef double accuracy(self) noexcept nogil:
        return NEGLIGIBLE * self.tolerance() + self.uncertainty

    cdef int outcome(self) noexcept nogil:
        cdef double violation = self.active.violation
        cdef bint is_within_tol = violation <= USABLE_SHARE * self.tol - self.uncertainty
        if self.n_steps >= self.max_steps and not (is_within_tol and violation <= self.tolerance()):
            return STEP_LIMIT
        if not self._is_feasible():
            return STALLED
        if not is_within_tol:
            return IMPRECISE if violation <= self.goal(1) else STALLED
        if not self.budget_left() and violation > max(self.tolerance(), RESOLVED * self.margin()):
            return UNRESOLVED
        return CERTIFIED

    cdef bint _is_feasible(self) noexcept nogil:
        """The violation proves nothing about a point whose sums have drifted."""
        cdef double largest = 0, missing = 0
        cdef int group
        for group in range(self.gradient.variables.n_groups):
            missing += fabs(missing_sum(self.gradient.variables, group, &largest))
        return not missing > MOST_DRIFT * largest

    cdef void _update_budget(self) noexcept nogil:
        """Start the budget, at the first violation within tol, or extend it, once."""
        cdef Py_ssize_t v, size = self.gradient.variables.size, n_nonzero = 0
        cdef double budget
        if self.budget_end == INFINITY:
            for v in range(size):
                n_nonzero += self.gradient.variables.beta[v] != 0
            budget = max(LEAST_BUDGET, BUDGET_IN_KERNELS * size * n_nonzero)
            self.budget_end, self.extension = self.effort() + budget, EXTENSION * budget
        if self.budget_left() and self.active.violation < NEARLY_RESOLVED * self.margin():
            self.budget_end += self.extension
            self.extension = 0
