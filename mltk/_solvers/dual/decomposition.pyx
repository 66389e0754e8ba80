"""The outer loop: optimise blocks until the KKT violation over all variables is certified."""

cimport cython
from libc.math cimport INFINITY

from .active_set cimport ActiveSet
from .block cimport Block
from .gradient cimport Gradient
from ..kernels.kernel cimport Kernel
from .newton cimport Newton
from .smo cimport optimise
from .stopping cimport Stopping
from ..parallel.pool cimport Worker
from .variables cimport Variables
from ..simd.dispatch cimport is_precise
from .working_set cimport WorkingSet

# Goals, in units of tol.
cdef double ROUGH_GOAL = 100        # on a known support, before the other variables are updated
cdef double FIRST_GOAL = 10        # for the first reconstruction, as in LIBSVM
cdef double FLOAT32_GOAL = 0.9   # leaves room for float32 error, so the certificate rarely fails

cdef double BLOCK_PROGRESS = 0.15  # the share of the violation that a block leaves
cdef double BLOCK_OVERSHOOT = 0.8  # blocks end below tol, which avoids many tiny last rounds

cdef enum:
    STEPS_PER_MEMBER = 20    # limits the time spent on one ill-conditioned block
    WORK_PER_REPORT = 10_000_000  # multiply-adds; each report has to take the GIL
    FLOAT64_SIZE = 500       # up to here, float32 would save next to nothing


@cython.final
cdef class Solver:
    """Solves one `Problem`. Its parts are visible for tests."""

    cdef readonly Variables variables
    cdef readonly ActiveSet active
    cdef readonly Gradient gradient
    cdef WorkingSet working_set
    cdef Block block
    cdef Newton newton
    cdef Stopping stopping
    cdef bint shrinking, is_zero_feasible, is_support_known
    cdef double work_at_report
    cdef object progress

    def __init__(self, problem, Kernel kernel not None, settings, Worker worker not None):
        self.variables = Variables(problem)
        self.active = ActiveSet(self.variables)
        precise = self.variables.size <= FLOAT64_SIZE or not kernel.suits_float32
        self.gradient = Gradient(self.active, kernel, worker, precise)
        self.working_set = WorkingSet(self.active, settings.max_block_size)
        self.block = Block(self.gradient)
        self.newton = Newton(self.block)
        self.stopping = Stopping(self.block, problem, settings)
        self.shrinking, self.progress = settings.shrinking, settings.progress
        self.is_zero_feasible = not any(problem.sums)
        self.is_support_known = problem.is_support_known and settings.shrinking

    def run(self):
        """Solve, and return the `Outcome`."""
        with nogil:
            self.start()
            if self.is_support_known:
                self.settle_support()
            else:
                self.descend(FIRST_GOAL)
            self.descend(FLOAT32_GOAL)
            self.continue_in_float64()
            while not self.stopping.is_settled():
                self.descend(1)
        return self.stopping.outcome()

    cpdef int descend(self, double goal) except -1 nogil:
        """Lower the violation over all variables to `goal` times tol, or as near as is possible."""
        while True:
            self.active.measure()
            if self.stopping.can_improve(goal):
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
        self.stopping.n_steps += optimise(
            self.block, self.newton, self.block_goal(), self.block_steps()
        )
        self.block.commit()
        self.working_set.adapt(self.gradient.n_changes)
        self.gradient.update()
        return self.report()

    @property
    def n_steps(self):
        """The pair steps taken."""
        return self.stopping.n_steps

    @property
    def accuracy(self):
        """How far the gradients that decide the violation may be from the truth."""
        return self.stopping.accuracy()

    cdef int start(self) except -1 nogil:
        """Find the first gradient. A warm start that is worse than zero is replaced by zero."""
        if self.is_support_known:
            self.active.keep_only_nonzero()
        self.gradient.update()
        if self.is_zero_feasible and not self.gradient.objective() >= 0:
            self.gradient.return_to_zero()
        return 0

    cdef int settle_support(self) except -1 nogil:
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
        if self.working_set.size == self.active.size:
            progress *= BLOCK_PROGRESS  # the block holds every active variable
        return max(progress * self.active.violation, BLOCK_OVERSHOOT * self.stopping.goal(1))

    cdef Py_ssize_t block_steps(self) noexcept nogil:
        cdef Py_ssize_t steps_left = self.stopping.max_steps - self.stopping.n_steps
        return min(STEPS_PER_MEMBER * self.block.stride, steps_left)

    cdef void continue_in_float64(self) noexcept nogil:
        if not is_precise(self.gradient.loops):
            self.gradient.use_float64()
            self.stopping.progress_goal = INFINITY

    cdef int report(self) except -1 nogil:
        cdef double work = self.gradient.work + self.block.work
        if self.progress is not None and work - self.work_at_report >= WORK_PER_REPORT:
            self.work_at_report = work
            with gil:
                self.progress.on_round(self.active.violation, self.active.size)
        return 0
