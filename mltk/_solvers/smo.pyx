"""Sequential minimal optimisation on one dense block of the kernel.

Each step raises the variable with the highest gradient and lowers the partner that promises the
largest gain, by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005).
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from .kernel cimport Indices
from .memory cimport cut, release, reserve
from .variables cimport group_of
from .vector_loops cimport is_precise, padded_width, real, round_up, unit_roundoff

cdef enum:
    PADDING = -1  # the member at a position that only completes a vector

cdef enum:  # rough costs, in multiply-adds
    LOAD_WORK = 50_000
    STEP_WORK = 3000
    MEMBER_WORK = 10  # per step

cdef double LARGEST_LOCAL_GRADIENT = 1e9  # so far from violating that the amount does not matter


cdef inline void place(Block block, Py_ssize_t k, double value, real* _precision) noexcept nogil:
    """Set the value at position k, and with it the directions in which it may move."""
    cdef Py_ssize_t v = block.members[k]
    block.beta[k] = value
    (<real*>block.rise_penalty)[k] = 0 if value < block.variables.upper[v] else -INFINITY
    (<real*>block.fall_penalty)[k] = 0 if value > block.variables.lower[v] else INFINITY


cdef void copy_in(Block block, real* matrix) noexcept nogil:
    """Copy the members, with gradients that are small near the threshold, to suit float32."""
    cdef real* gradient = <real*>block.local_gradient
    cdef Py_ssize_t k, v
    cdef double local, centre
    cdef int group
    for k in range(block.size):
        v = block.members[k]
        (<real*>block.diagonal)[k] = matrix[k * block.stride + k]
        if v == PADDING:
            gradient[k] = 0
            (<real*>block.rise_penalty)[k], (<real*>block.fall_penalty)[k] = -INFINITY, INFINITY
            continue
        group = group_of(block.variables.state[v])
        centre = (block.gradient.active.highest[group] + block.gradient.active.lowest[group]) / 2
        local = (block.variables.gradient[v] - centre) / block.unit
        gradient[k] = <real>min(LARGEST_LOCAL_GRADIENT, max(-LARGEST_LOCAL_GRADIENT, local))
        place(block, k, block.variables.beta[v], matrix)


cdef inline Py_ssize_t move_gradients(
    Block block, const real* row_up, const real* row_down, double step
) noexcept nogil:
    """Apply a step to the local gradient, and return the group that now violates most."""
    cdef Segment* segments = block.segments
    cdef Py_ssize_t group, first, worst = 0
    for group in range(block.variables.n_groups):
        first = block.firsts[group]
        block.loops.move_gradient(&segments[group], row_up + first, row_down + first, step)
        if violation_of(&segments[group]) > violation_of(&segments[worst]):
            worst = group
    return worst


cdef inline double violation_of(const Segment* segment) noexcept nogil:
    return segment.highest - segment.lowest


cdef inline double step_pair(
    Block block, Py_ssize_t up, Py_ssize_t down, double least_curvature, real* matrix
) noexcept nogil:
    """Move to the best point along e_up - e_down within the bounds, and return how far that was."""
    cdef const real* gradient = <const real*>block.local_gradient
    cdef const real* diagonal = <const real*>block.diagonal
    cdef double slope = block.unit * (<double>gradient[up] - gradient[down])
    cdef double curvature = (
        <double>diagonal[up] + diagonal[down] - 2.0 * matrix[up * block.stride + down]
    )
    cdef double upper = block.variables.upper[block.members[up]]
    cdef double lower = block.variables.lower[block.members[down]]
    cdef double room_up = upper - block.beta[up], room_down = block.beta[down] - lower
    cdef double step = min(slope / max(curvature, least_curvature), room_up, room_down)
    # A variable that ends within rounding of its bound lands on it, or it would count as free.
    cdef double reach = step + 2 * DBL_EPSILON * max(fabs(block.beta[up]), fabs(block.beta[down]))
    cdef double raised = upper if room_up <= reach else block.beta[up] + step
    cdef double lowered = lower if room_down <= reach else block.beta[down] - step
    # Millions of roundings would move the group's sum, so a step takes back those before it.
    cdef double* excess = &block.excess[group_of(block.variables.state[block.members[up]])]
    if lowered != lower and lower < lowered - excess[0] < block.beta[down]:
        lowered -= excess[0]
    excess[0] += (raised - block.beta[up]) + (lowered - block.beta[down])
    place(block, up, raised, matrix)
    place(block, down, lowered, matrix)
    return step


cdef Py_ssize_t take_steps(
    Block block, double goal, Py_ssize_t max_steps, real* matrix
) noexcept nogil:
    cdef Py_ssize_t group = move_gradients(block, matrix, matrix, 0), n_steps = 0, first, up, down
    cdef Segment* segment = &block.segments[group]
    cdef double least_curvature, step
    cdef real* row_up
    while violation_of(segment) * block.unit > goal and n_steps < max_steps:
        first = block.firsts[group]
        up = first + segment.top
        row_up = matrix + up * block.stride
        # Curvature below the rounding of the kernel, negative included, becomes tiny and positive.
        least_curvature = unit_roundoff(block.loops) * fabs(row_up[up]) + (
            1e-24 if real is float else 1e-280
        )
        down = first + block.loops.best_partner(segment, row_up + first, least_curvature)
        if block.members[down] == PADDING or (<real*>block.fall_penalty)[down]:
            break  # every gain underflowed
        step = step_pair(block, up, down, least_curvature, matrix)
        group = move_gradients(block, row_up, matrix + down * block.stride, step / block.unit)
        segment = &block.segments[group]
        n_steps += 1
    return n_steps


@cython.final
cdef class Block:
    """A working set's own copy of the problem, with each group in a segment of whole vectors."""

    def __init__(self, Gradient gradient not None):
        self.variables, self.gradient = gradient.variables, gradient

    def __dealloc__(self):
        release(&self.area)

    cdef int load(self, WorkingSet working_set) except -1 nogil:
        """Compute the kernel among the working set, and copy its variables."""
        cdef char* cursor = NULL
        self.loops, self.unit = self.gradient.loops, self.gradient.active.violation
        self.size = round_up(working_set.size, self.loops.lanes)
        self.size += (self.variables.n_groups - 1) * self.loops.lanes
        self.stride = padded_width(self.loops, self.size)
        self._plan(&cursor)
        cursor = reserve(&self.area, <Py_ssize_t>cursor)
        self._plan(&cursor)
        self._arrange(working_set)
        self.work += LOAD_WORK + <double>self.size * self.stride * self.gradient.kernel.entry_work
        self.gradient.kernel.fill(
            self.gradient.worker, self.loops, Indices(self.rows, self.size),
            self.matrix, self.stride,
        )
        if is_precise(self.loops):
            copy_in(self, <double*>self.matrix)
        else:
            copy_in(self, <float*>self.matrix)
        return 0

    cdef Py_ssize_t solve(self, double goal, Py_ssize_t max_steps) noexcept nogil:
        """Take pair steps until the block's violation is at most `goal`, and count them."""
        cdef Py_ssize_t n_steps
        if is_precise(self.loops):
            n_steps = take_steps(self, goal, max_steps, <double*>self.matrix)
        else:
            n_steps = take_steps(self, goal, max_steps, <float*>self.matrix)
        self.work += <double>n_steps * (STEP_WORK + MEMBER_WORK * self.size)
        return n_steps

    cdef void commit(self) noexcept nogil:
        """Copy the new values back, and queue the changes for the gradient."""
        cdef Py_ssize_t k, v
        for k in range(self.size):
            v = self.members[k]
            if v != PADDING:
                self.gradient.record_move(v, self.variables.beta[v], self.beta[k])
                self.variables.move(v, self.beta[k])

    cdef void _plan(self, char** cursor) noexcept nogil:
        cdef Py_ssize_t row_bytes = self.stride * self.loops.item_size
        self.members = <Py_ssize_t*>cut(cursor, self.size * sizeof(Py_ssize_t))
        self.rows = <Py_ssize_t*>cut(cursor, self.size * sizeof(Py_ssize_t))
        self.beta = <double*>cut(cursor, self.size * sizeof(double))
        self.local_gradient, self.diagonal = cut(cursor, row_bytes), cut(cursor, row_bytes)
        self.rise_penalty, self.fall_penalty = cut(cursor, row_bytes), cut(cursor, row_bytes)
        self.matrix = cut(cursor, self.size * row_bytes)

    cdef void _arrange(self, WorkingSet working_set) noexcept nogil:
        """Sort the members into segments, and fix the block's size."""
        cdef Py_ssize_t group, k, v, offset
        cdef Segment* segment
        self.size = 0
        for group in range(self.variables.n_groups):
            self.firsts[group] = self.size
            for k in range(working_set.size):
                v = working_set.members[k]
                if group_of(self.variables.state[v]) == group:
                    self.members[self.size], self.rows[self.size] = v, self.variables.rows[v]
                    self.size += 1
            while self.size % self.loops.lanes:
                self.members[self.size], self.rows[self.size] = PADDING, self.rows[0]
                self.size += 1
            segment, offset = &self.segments[group], self.firsts[group] * self.loops.item_size
            segment.size = self.size - self.firsts[group]
            segment.gradient = <char*>self.local_gradient + offset
            segment.rise_penalty = <char*>self.rise_penalty + offset
            segment.fall_penalty = <char*>self.fall_penalty + offset
            segment.diagonal = <char*>self.diagonal + offset
