"""The outer loop: optimise blocks until the KKT violation over all variables is certified."""

cimport cython
from libc.math cimport INFINITY, log

from ..kernels.kernel cimport Kernel
from ..parallel.pool cimport Worker, seconds_now
from .block.smo cimport optimise, relaxation_after
from .state.greedy_start cimport rebuild_greedily

from .. import costs
from .. import kernels

# These goals are in units of tol.
cdef double ROUGH_GOAL = 100     # on a known support, before the other variables are updated
cdef double FIRST_GOAL = 10      # for the first reconstruction, as in LIBSVM
cdef double FLOAT32_GOAL = 0.9   # leaves room for float32 error, so the certificate rarely fails
cdef double HARMLESS_ERROR = 20  # a bound below this leaves few gradients in doubt

cdef double BLOCK_PROGRESS = 0.15  # the share of the violation that a block leaves
cdef double BLOCK_OVERSHOOT = 0.8  # blocks end below tol, which avoids many tiny last rounds

cdef Py_ssize_t STEPS_PER_MEMBER = 20  # this limits the time spent on one ill-conditioned block
cdef Py_ssize_t MOST_IN_FLOAT64 = kernels.FLOAT64_SIZE
cdef double REPORT_WORK = costs.REPORT


@cython.final
cdef class Solver:
    """Solves one problem after another, each of up to `capacity` variables, in the same arrays."""

    def __init__(
        self, Py_ssize_t capacity, Kernel kernel not None, options, resources,
        Worker worker not None,
    ):
        self.variables = Variables(capacity)
        self.active = ActiveSet(self.variables)
        self.gradient = Gradient(self.active, kernel, worker)
        self.working_set = WorkingSet(self.active, resources.max_block_size)
        self.block = Block(self.gradient, resources.budget)
        self.momentum, self.newton = Momentum(self.block), Newton(self.block)
        self.stopping = Stopping(self.block, options)
        self.fallback = Fallback(self.stopping)
        self.shrinking, self.progress = options.shrinking, resources.progress

    cpdef void reset(self, double least_scale, double most_scale) noexcept nogil:
        """Begin the problem that `variables` now holds. See `ProblemBatch.scale_range`."""
        self.active.restore()
        self.gradient.reset(
            self.variables.size <= MOST_IN_FLOAT64 or not self.gradient.kernel.suits_float32,
            HARMLESS_ERROR * self.stopping.tol,
        )
        self.working_set.reset()
        self.block.reset()
        self.newton.reset()
        self.stopping.reset(least_scale, most_scale)
        self.fallback.reset()
        self.work_at_report = self.first_violation = self.share_done = 0

    cpdef int solve(self) except -1 nogil:
        """Solve roughly, then to just below tol, then certify in float64. Return the `Outcome`."""
        self.last_lap = seconds_now()
        cdef double serial_seconds = self.gradient.worker.shared_seconds - self.last_lap
        self.start()
        if self.is_support_known:
            self.solve_on_support()
        else:
            self.optimise_until(FIRST_GOAL)
        self.optimise_until(FLOAT32_GOAL)
        self.stopping.continue_in_float64()
        while not self.stopping.is_finished():
            self.lap(CERTIFY)
            self.optimise_until(1)
        self.lap(CERTIFY)
        serial_seconds += self.last_lap - self.gradient.worker.shared_seconds
        self.most_serial_seconds = max(self.most_serial_seconds, serial_seconds)
        return self.stopping.outcome()

    cpdef int optimise_until(self, double goal) except -1 nogil:
        """Lower the violation over all variables to `goal` times tol, or as near as is possible."""
        while True:
            self.active.measure()
            if self.fallback.is_due(goal):
                self.fallback.take_round_if_affordable()
                self.lap(INTERIOR)
            elif self.stopping.can_improve(goal):
                self.take_round()
            elif self.active.n_shrinks:
                self.gradient.reconstruct()
                self.lap(RECONSTRUCT)
            else:
                return 0

    cpdef int take_round(self) except -1 nogil:
        """Shrink, optimise one block, and update the active gradients."""
        if self.shrinking:
            self.active.shrink()
        self.working_set.select()
        self.lap(SELECT)
        self.block.load(self.working_set)
        self.lap(BLOCKS)
        cdef Py_ssize_t n_steps = optimise(
            self.block, self.momentum, self.newton, self.block_goal(), self.block_steps()
        )
        self.block.commit()
        self.stopping.n_steps += n_steps
        self.block.relaxation = relaxation_after(n_steps, self.gradient.n_changes)
        self.working_set.adapt(self.gradient.n_changes, n_steps, self.gradient.kernel)
        self.lap(STEPS)
        self.block.update_gradient()
        self.lap(UPDATE)
        return self.report()

    cdef int start(self) except -1 nogil:
        """Find the first gradient. A warm start that is worse than zero is replaced by zero."""
        if self.is_support_known:
            self.active.keep_only_nonzero()
        elif self.is_cold:
            rebuild_greedily(self.gradient)
        if not self.gradient.squared_norm and self.gradient.kernel.sums_entries:
            self.working_set.start_epoch()
        self.gradient.update()
        if not (self.variables.sums[0] or self.variables.sums[1] or self.gradient.objective() >= 0):
            self.gradient.return_to_zero()
        self.lap(UPDATE)
        return 0

    cdef int solve_on_support(self) except -1 nogil:
        """Solve roughly among the start's non-zero variables, before looking at the others."""
        while self.active.n_shrinks:
            self.active.measure()
            if self.stopping.can_improve(ROUGH_GOAL):
                self.take_round()
            else:
                self.gradient.reconstruct()
                self.lap(RECONSTRUCT)
                self.stopping.progress_goal = INFINITY
        return 0

    cdef double block_goal(self) noexcept nogil:
        cdef double progress = BLOCK_PROGRESS
        if self.working_set.size == self.variables.size:
            progress = 0  # the block is the whole problem
        elif self.working_set.size == self.active.size:
            progress *= BLOCK_PROGRESS  # the block holds every active variable
        return max(progress * self.active.violation, BLOCK_OVERSHOOT * self.stopping.goal(1))

    cdef Py_ssize_t block_steps(self) noexcept nogil:
        cdef Py_ssize_t steps_left = self.stopping.max_steps - self.stopping.n_steps
        return min(STEPS_PER_MEMBER * self.block.stride, steps_left)

    cdef void lap(self, Phase phase) noexcept nogil:
        """Count the time since the last lap towards this phase."""
        self.seconds[<int>phase] -= self.last_lap
        self.last_lap = seconds_now()
        self.seconds[<int>phase] += self.last_lap

    cdef int report(self) except -1 nogil:
        """Tell `progress` how far the problem is. The gap falls first, and then the violation."""
        cdef double work = self.stopping.work(), violation = self.active.violation
        self.first_violation = max(self.first_violation, violation)
        if self.progress is None or work - self.work_at_report < REPORT_WORK:
            return 0
        cdef double gained = self.block.gain / (self.block.gain + self.active.duality_gap())
        cdef double lowered = log(self.first_violation / violation)
        lowered /= log(self.first_violation / self.stopping.goal(1))
        cdef double share = 0.6 * gained + 0.35 * min(1, lowered), step = 0
        if share > self.share_done:  # which is false for NaN
            step, self.share_done = share - self.share_done, share
        self.work_at_report, self.shares_reported = work, self.shares_reported + step
        with gil:
            self.progress.advance(step, f"violation={violation:.2g}, active={self.active.size}")
        return 0

    cdef report_solved(self, Py_ssize_t n_problems):
        """Tell `progress` of all that `report` has left out of these problems."""
        if self.progress is not None:
            state = f"violation={self.active.violation:.2g}, active={self.active.size}"
            self.progress.advance(n_problems - self.shares_reported, state)
