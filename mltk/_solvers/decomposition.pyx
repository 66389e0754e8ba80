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
cdef double FINAL_GOAL = 1 - 2 * NEGLIGIBLE

cdef double BLOCK_PROGRESS = 0.15  # the share of the violation that a block leaves
cdef double NOISE_MARGIN = 4       # roundings' worth of violation that cannot be trusted

cdef enum:
    STEPS_PER_MEMBER = 20    # so that an ill-conditioned block gives way to the others
    FLOAT64_SIZE = 500       # up to here, float32 would save next to nothing
    LEAST_PATIENCE = 10_000_000
    PATIENCE_PER_VARIABLE = 1000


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
    cdef double milestone            # half of the last violation that counted as progress
    cdef Py_ssize_t stall_steps      # the step count by which it must be reached

    def __init__(self, problem, Kernel kernel not None, settings, Worker worker not None):
        self.variables = Variables(problem)
        self.active = ActiveSet(self.variables)
        precise = self.variables.size <= FLOAT64_SIZE or not kernel.suits_float32
        self.gradient = Gradient(self.active, kernel, worker, precise)
        self.working_set = WorkingSet(self.active, settings.max_block_size)
        self.block = Block(self.gradient)
        self.tol, self.shrinking = settings.tol, settings.shrinking
        self.max_steps = PY_SSIZE_T_MAX if settings.max_steps < 0 else settings.max_steps
        self.milestone = INFINITY

    def run(self):
        """Solve, and return the `Outcome`."""
        with nogil:
            self.gradient.update()
            self.descend(PART_WAY * self.tol)
            self.descend(FIRST_GOAL * self.tol)
            self.continue_in_float64()
            while (
                self.gradient.recompute_doubtful(NEGLIGIBLE * self.tol)
                or self.can_improve(FINAL_GOAL * self.tol)
            ):
                self.descend(FINAL_GOAL * self.tol)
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
        if not self.gradient.n_changes:
            self.stall_steps = 0
        return self.gradient.update()

    cdef double block_goal(self) noexcept nogil:
        """Go further when the block is the whole active set, but not far past the final goal."""
        cdef double progress = BLOCK_PROGRESS
        if self.working_set.size == self.active.size:
            progress *= BLOCK_PROGRESS
        return max(progress * self.active.violation, FIRST_GOAL * FIRST_GOAL * self.tol)

    cdef Py_ssize_t block_steps(self) noexcept nogil:
        return min(STEPS_PER_MEMBER * self.block.stride, self.max_steps - self.n_steps)

    cdef bint can_improve(self, double goal) noexcept nogil:
        """Whether the violation is above `goal` and the noise, with steps left and progress."""
        if self.active.violation <= self.milestone:
            self.milestone = self.active.violation / 2
            self.stall_steps = self.n_steps + self.patience()
        return (
            self.active.violation > max(goal, self.noise())
            and self.n_steps < min(self.max_steps, self.stall_steps)
        )

    cdef Py_ssize_t patience(self) noexcept nogil:
        """The steps allowed for halving the violation. Float32 hands over much sooner."""
        cdef Py_ssize_t steps = max(LEAST_PATIENCE, PATIENCE_PER_VARIABLE * self.variables.size)
        return steps if is_precise(self.gradient.loops) else steps // 10

    cdef double noise(self) noexcept nogil:
        return NOISE_MARGIN * self.gradient.resolution()

    cdef void continue_in_float64(self) noexcept nogil:
        if not is_precise(self.gradient.loops):
            self.gradient.use_float64()
            self.milestone = INFINITY

    cdef outcome(self):
        if not self.noise() <= FINAL_GOAL * self.tol:
            return Outcome.IMPRECISE
        if self.active.violation <= FINAL_GOAL * self.tol:
            return Outcome.CERTIFIED
        return Outcome.STEP_LIMIT if self.n_steps >= self.max_steps else Outcome.STALLED
