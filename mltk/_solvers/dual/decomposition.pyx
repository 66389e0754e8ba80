"""The outer loop: optimise blocks until the KKT violation over all variables is certified."""

cimport cython
from libc.math cimport INFINITY

from ..kernels.kernel cimport Kernel
from ..parallel.budget cimport MemoryBudget
from ..parallel.pool cimport Worker
from .greedy_start cimport rebuild_greedily
from .smo cimport optimise, relaxation_after

from ..kernels import error_bounds
from .problem import Outcome, Problem

# Goals, in units of tol.
cdef double ROUGH_GOAL = 100     # on a known support, before the other variables are updated
cdef double FIRST_GOAL = 10      # for the first reconstruction, as in LIBSVM
cdef double FLOAT32_GOAL = 0.9   # leaves room for float32 error, so the certificate rarely fails

cdef double BLOCK_PROGRESS = 0.15  # the share of the violation that a block leaves
cdef double BLOCK_OVERSHOOT = 0.8  # blocks end below tol, which avoids many tiny last rounds

cdef Py_ssize_t FLOAT64_SIZE = error_bounds.FLOAT64_SIZE

cdef enum:
    STEPS_PER_MEMBER = 20    # limits the time spent on one ill-conditioned block
    WORK_PER_REPORT = 10_000_000  # multiply-adds; each report has to take the GIL


@cython.final
cdef class Solver:
    """Solves one problem after another in the same arrays. Its parts are visible for tests."""

    def __init__(self, problem, Kernel kernel not None, settings, Worker worker not None):
        """Load a `Problem` or, given a number, make room for so many variables."""
        is_empty = not isinstance(problem, Problem)
        self.variables = Variables(problem) if is_empty else Variables.of(problem)
        self.active = ActiveSet(self.variables)
        self.gradient = Gradient(self.active, kernel, worker)
        self.working_set = WorkingSet(self.active, settings.max_block_size)
        self.block = Block(self.gradient, settings.budget or MemoryBudget(0))
        self.newton = Newton(self.block)
        self.stopping = Stopping(self.block, settings)
        self.fallback = Fallback(self.stopping)
        self.shrinking, self.progress = settings.shrinking, settings.progress
        if not is_empty:
            if not all(0 <= row < kernel.n_targets for row in problem.rows):
                raise IndexError("A variable has no row in the kernel.")
            self.is_support_known = problem.is_support_known and settings.shrinking
            self.reset(problem.scale_range[0], problem.scale_range[1])

    def run(self):
        """Solve, and return the `Outcome`."""
        with nogil:
            self.solve()
        return Outcome(self.stopping.outcome())

    cdef void reset(self, double least_scale, double most_scale) noexcept nogil:
        """Begin the problem that `variables` now holds. See `Problem.scale_range`."""
        self.active.restore()
        self.gradient.reset(
            self.variables.size <= FLOAT64_SIZE or not self.gradient.kernel.suits_float32
        )
        self.working_set.reset()
        self.block.reset()
        self.newton.reset()
        self.stopping.reset(least_scale, most_scale)
        self.fallback.reset()
        self.work_at_report = 0

    cdef int solve(self) except -1 nogil:
        """Solve roughly, then to just below tol, then certify in float64."""
        self.start()
        if self.is_support_known:
            self.solve_on_support()
        else:
            self.optimise_until(FIRST_GOAL)
        self.optimise_until(FLOAT32_GOAL)
        self.stopping.continue_in_float64()
        while not self.stopping.is_finished():
            self.optimise_until(1)
        return 0

    cpdef int optimise_until(self, double goal) except -1 nogil:
        """Lower the violation over all variables to `goal` times tol, or as near as is possible."""
        while True:
            self.active.measure()
            if self.fallback.is_due(goal):
                self.fallback.take_round_if_affordable()
            elif self.stopping.can_improve(goal):
                self.take_round()
            elif self.active.n_shrinks:
                self.gradient.reconstruct()
            else:
                return 0

    cpdef int take_round(self) except -1 nogil:
        """Shrink, optimise one block, and update the active gradients."""
        if self.shrinking:
            self.active.shrink()
        self.working_set.select()
        self.block.load(self.working_set)
        cdef Py_ssize_t n_steps = optimise(
            self.block, self.newton, self.block_goal(), self.block_steps()
        )
        self.block.commit()
        self.stopping.n_steps += n_steps
        self.block.relaxation = relaxation_after(n_steps, self.gradient.n_changes)
        self.working_set.adapt(self.gradient.n_changes, n_steps, self.gradient.kernel)
        self.block.update_gradient()
        return self.report()

    @property
    def n_steps(self):
        """The SMO steps and interior-point iterations taken."""
        return self.stopping.n_steps

    @property
    def accuracy(self):
        """How far the gradients that decide the violation may be from the truth."""
        return self.stopping.accuracy()

    cdef int start(self) except -1 nogil:
        """Find the first gradient. A warm start that is worse than zero is replaced by zero."""
        if self.is_support_known:
            self.active.keep_only_nonzero()
        elif self.is_cold:
            rebuild_greedily(self.gradient)
        self.gradient.update()
        if not (self.variables.sums[0] or self.variables.sums[1] or self.gradient.objective() >= 0):
            self.gradient.return_to_zero()
        return 0

    cdef int solve_on_support(self) except -1 nogil:
        """Solve roughly among the start's non-zero variables, before looking at the others."""
        while self.active.n_shrinks:
            self.active.measure()
            if self.stopping.can_improve(ROUGH_GOAL):
                self.take_round()
            else:
                self.gradient.reconstruct()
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

    cdef int report(self) except -1 nogil:
        cdef double work = self.stopping.work()
        if self.progress is not None and work - self.work_at_report >= WORK_PER_REPORT:
            self.work_at_report = work
            with gil:
                self.progress.on_round(self.active.violation, self.active.size)
        return 0
