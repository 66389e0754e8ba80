"""The outer loop: optimise blocks until the KKT violation over all variables is certified."""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY

from .active_set cimport ActiveSet
from .gradient cimport Gradient
from .kernel cimport Kernel
from .smo cimport Block
from .team cimport Worker
from .variables cimport Variables
from .vector_loops cimport is_precise
from .working_set cimport WorkingSet

from .problem import Outcome

# In units of tol.
cdef double PART_WAY = 10        # see the dropped variables once before the close work begins
cdef double FIRST_GOAL = 0.9     # leaves room for float32 error, so the certificate rarely fails
cdef double NEGLIGIBLE = 1e-3    # a gradient this accurate counts as exact

cdef double BLOCK_PROGRESS = 0.15  # the share of the violation that a block leaves
cdef double BLOCK_OVERSHOOT = 0.9  # a block ends this far below the goal, or rounds would dwindle

# The work allowed for halving the violation. Counting work, not time, keeps a fit repeatable.
cdef double LEAST_PATIENCE = 1e11     # multiply-adds: a few seconds
cdef double PATIENCE_IN_KERNELS = 500  # or this many passes over the whole kernel, if that is more

cdef enum:
    STEPS_PER_MEMBER = 20    # so that an ill-conditioned block gives way to the others
    FLOAT64_SIZE = 500       # up to here, float32 would save next to nothing


@cython.final
cdef class Solver:
    """Solves one `Problem`. Its parts are visible for tests."""

    cdef readonly Variables variables
    cdef readonly ActiveSet active
    cdef readonly Gradient gradient
    cdef readonly Py_ssize_t n_steps
    cdef WorkingSet working_set
    cdef Block block
    cdef double tol
    cdef bint shrinking
    cdef Py_ssize_t max_steps
    cdef double goal                 # the violation at which the current precision's work ends
    cdef double certifiable          # the largest one that rounding cannot put above tol
    cdef double milestone            # half of the last violation that counted as progress
    cdef double deadline             # the work by which it must be reached

    def __init__(self, problem, Kernel kernel not None, settings, Worker worker not None):
        self.variables = Variables(problem)
        self.active = ActiveSet(self.variables)
        precise = self.variables.size <= FLOAT64_SIZE or not kernel.suits_float32
        self.gradient = Gradient(self.active, kernel, worker, precise)
        self.working_set = WorkingSet(self.active, settings.max_block_size)
        self.block = Block(self.gradient)
        self.tol, self.shrinking = settings.tol, settings.shrinking
        self.max_steps = PY_SSIZE_T_MAX if settings.max_steps < 0 else settings.max_steps
        self.goal, self.milestone = FIRST_GOAL * self.tol, INFINITY

    def run(self):
        """Solve, and return the `Outcome`."""
        with nogil:
            self.gradient.update()
            self.descend(PART_WAY * self.tol)
            self.descend(self.goal)
            self.continue_in_float64()
            while not self.is_settled():
                self.descend(self.goal)
        return self.outcome()

    cpdef int descend(self, double goal) except -1 nogil:
        """Lower the violation over all variables to `goal`, or as near as is possible."""
        while True:
            self.active.measure()
            if self.can_improve(goal):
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
        self.n_steps += self.block.solve(self.block_goal(), self.block_steps())
        self.block.commit()
        self.working_set.adapt(self.gradient.n_changes)
        return self.gradient.update()

    cdef bint is_settled(self) except -1 nogil:
        """The certificate: true once the violation is exact, and low enough or past improving."""
        if self.gradient.recompute_doubtful(NEGLIGIBLE * self.tol):
            return False
        cdef double uncertainty = self.gradient.uncertainty()
        self.certifiable = (1 - 2 * NEGLIGIBLE) * self.tol - uncertainty
        self.goal = max(self.certifiable, uncertainty)
        return not self.can_improve(self.goal)

    cdef double block_goal(self) noexcept nogil:
        cdef double progress = BLOCK_PROGRESS
        if self.working_set.size == self.active.size:
            progress *= BLOCK_PROGRESS  # no variable is waiting for its turn
        return max(progress * self.active.violation, BLOCK_OVERSHOOT * self.goal)

    cdef Py_ssize_t block_steps(self) noexcept nogil:
        return min(STEPS_PER_MEMBER * self.block.stride, self.max_steps - self.n_steps)

    cdef bint can_improve(self, double goal) noexcept nogil:
        """Whether the violation is above `goal` and the noise, with steps left and progress."""
        cdef double work = self.gradient.work + self.block.work
        if self.active.violation < self.milestone:
            self.milestone, self.deadline = self.active.violation / 2, work + self.patience()
        return (
            self.active.violation > max(goal, self.gradient.noise())
            and self.n_steps < self.max_steps
            and work < self.deadline
        )

    cdef double patience(self) noexcept nogil:
        """Float32 has little, since it gives up only to hand over to float64."""
        cdef double size = self.variables.size, entry_work = self.gradient.kernel.entry_work
        cdef double work = max(LEAST_PATIENCE, PATIENCE_IN_KERNELS * size * size * entry_work)
        return work if is_precise(self.gradient.loops) else work / 10

    cdef void continue_in_float64(self) noexcept nogil:
        if not is_precise(self.gradient.loops):
            self.gradient.use_float64()
            self.milestone = INFINITY

    cdef outcome(self):
        if self.active.violation <= self.certifiable:
            return Outcome.CERTIFIED
        if self.n_steps >= self.max_steps:
            return Outcome.STEP_LIMIT
        return Outcome.IMPRECISE if self.active.violation <= self.goal else Outcome.STALLED
