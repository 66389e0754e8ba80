"""Solve a run of a batch's problems in one call, with one solver whose arrays are reused."""

cimport cython

from ..kernels.kernel cimport Kernel
from ..parallel.pool cimport Worker
from .decomposition cimport Solver
from .state.starts cimport start_cold, start_warm
from .state.variables cimport SECOND_GROUP, Variables

from ..kernels import CachedKernel, cache_bytes_for
from . import gradient_reuse
from . import timings

cdef double LARGEST_BOUND = 1e270  # stands in for an infinite C, and leaves room to add

cdef enum:  # the rows of `Solutions.table`, in the order of its fields
    FIRST_THRESHOLD, SECOND_THRESHOLD, SHIFT, OBJECTIVE, VIOLATION, ACCURACY, BOUNDARY_SLACK,
    N_STEPS, N_BOUNDED, OUTCOME


@cython.final
cdef class BatchSolver:
    """Threads may share it, since each problem writes only its own part of the solutions."""

    cdef object batch, options, resources, solutions
    cdef Kernel kernel
    cdef const Py_ssize_t[::1] rows, starts
    cdef const Py_ssize_t[:, ::1] pairs
    cdef const double[::1] linear, bounds, row_terms
    cdef const double[:] C
    cdef const double[:, :] sums, scale_range
    cdef double[:, ::1] beta, table
    cdef double growth
    cdef bint is_warm

    def __init__(self, batch, gram, options, resources, solutions):
        self.batch, self.solutions, self.kernel = batch, solutions, gram.centred
        self.options, self.resources = options, resources
        self.rows, self.linear, self.bounds = batch.rows, batch.linear, batch.bounds
        self.starts, self.pairs, self.row_terms = batch.starts, batch.pairs, gram.row_terms
        self.C, self.sums, self.scale_range = batch.C, batch.sums, batch.scale_range
        self.beta, self.table = solutions.beta, solutions.table
        self.growth, self.is_warm = batch.growth, batch.guess is not None
        cdef Py_ssize_t v
        for v in range(self.rows.shape[0]):
            if not 0 <= self.rows[v] < self.kernel.n_targets:
                raise IndexError(f"Variable {v} has no row in the kernel.")

    def solve(self, const Py_ssize_t[::1] problems, Py_ssize_t capacity, Worker worker):
        """Solve these problems, none of which has more than `capacity` variables."""
        kernel = self.kernel
        if n_bytes := cache_bytes_for(kernel, capacity, self.resources.column_bytes):
            kernel = CachedKernel(kernel, capacity, n_bytes)
        cdef Solver solver = Solver(capacity, kernel, self.options, self.resources, worker)
        solver.variables.n_groups = self.sums.shape[1]
        solver.is_support_known = self.batch.is_support_known and self.options.shrinking
        solver.is_cold = not self.is_warm
        try:
            self._solve(problems, solver)
        finally:
            solver.block.release_matrix()
        seconds = dict(zip(timings.SOLVER_PHASES, solver.seconds))
        self.solutions.timings.append(timings.Timings(seconds, solver.most_serial_seconds))
        solver.report_solved(problems.shape[0])

    cdef _solve(self, const Py_ssize_t[::1] problems, Solver solver):
        cdef bint saves = self.batch.saves_products and self.kernel.sums_entries
        cdef bint resumes = len(self.batch.saved_products) > 0
        cdef Py_ssize_t k, index, least = gradient_reuse.least_size(self.kernel)
        with nogil:
            for k in range(problems.shape[0]):
                index = problems[k]
                self._load(index, solver.variables)
                solver.reset(self.scale_range[index, 0], self.scale_range[index, 1])
                if resumes and solver.variables.size >= least:
                    with gil:
                        gradient_reuse.resume(self.batch.saved_products.get(index), solver)
                solver.solve()
                if saves and solver.variables.size >= least:
                    with gil:
                        self.solutions.products[index] = gradient_reuse.save_product(solver)
                self._record(index, solver)
                solver.gradient.worker.poll()

    cdef void _load(self, Py_ssize_t index, Variables variables) noexcept nogil:
        """Copy a problem's two classes, the second with its signs reversed, and find a start."""
        cdef Py_ssize_t side, own, against, source, v = 0
        cdef double sign, bound, total = 0
        for side in range(variables.n_groups):
            variables.sums[side] = self.sums[index, side]
            total += self.sums[index, side]
        for side in range(2):
            own, sign = self.pairs[index, side], 1 - 2 * side
            against = coef_row(self.pairs, index, side)
            for source in range(self.starts[own], self.starts[own + 1]):
                bound = sign * self.C[index] * self.bounds[source]
                variables.rows[v] = self.rows[source]
                variables.lower[v] = max(-LARGEST_BOUND, min(bound, 0))
                variables.upper[v] = min(LARGEST_BOUND, max(bound, 0))
                variables.state[v] = SECOND_GROUP if variables.n_groups > 1 and bound < 0 else 0
                variables.beta[v] = self.beta[against, source] if self.is_warm else 0
                variables.gradient[v] = sign * self.linear[source]
                if total:  # the sum is fixed, so the kernel's row terms shift the linear term
                    variables.gradient[v] -= total * self.row_terms[self.rows[source]]
                v += 1
        variables.size = v
        if self.is_warm:
            start_warm(variables, self.growth)
        else:
            start_cold(variables)

    cdef void _record(self, Py_ssize_t index, Solver solver) noexcept nogil:
        cdef Py_ssize_t side, own, against, source, v = 0, n_bounded = 0
        cdef double value, shift = 0
        for side in range(2):
            own, against = self.pairs[index, side], coef_row(self.pairs, index, side)
            for source in range(self.starts[own], self.starts[own + 1]):
                value = solver.variables.beta[v]
                if value or self.is_warm:  # pages that stay zero take no memory
                    self.beta[against, source] = value
                if value:
                    shift += value * self.row_terms[self.rows[source]]
                    n_bounded += value == solver.variables.lower[v] + solver.variables.upper[v]
                v += 1
        cdef double threshold = solver.active.threshold(0), accuracy = solver.stopping.accuracy()
        self.table[FIRST_THRESHOLD, index] = self.table[SECOND_THRESHOLD, index] = threshold
        if solver.variables.n_groups > 1:
            self.table[SECOND_THRESHOLD, index] = solver.active.threshold(1)
        self.table[SHIFT, index] = shift
        self.table[OBJECTIVE, index] = solver.gradient.objective()
        self.table[VIOLATION, index] = solver.active.violation
        self.table[ACCURACY, index] = accuracy
        self.table[BOUNDARY_SLACK, index] = max(0, solver.active.highest[0] - threshold)
        self.table[BOUNDARY_SLACK, index] += 2 * accuracy
        self.table[N_STEPS, index] = solver.stopping.n_steps
        self.table[N_BOUNDED, index] = n_bounded
        self.table[OUTCOME, index] = solver.stopping.outcome()
