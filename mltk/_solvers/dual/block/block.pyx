"""A working set's own dense copy of the problem, on which the steps are taken."""

cimport cython

from ...kernels.kernel cimport Indices
from ...parallel.memory cimport cut, release, reserve
from ..state.variables cimport group_of
from ...simd.dispatch cimport is_precise, padded_width, round_up

from ... import costs

cdef double LOAD_WORK = costs.LOAD_BLOCK
cdef Py_ssize_t SHORT_ROW = 128  # up to here, `dot` rounds no more often than a tile's sum does
cdef double LARGEST_LOCAL_GRADIENT = 1e9  # larger ones are clipped; they are far from violating


cdef void copy_in(Block block, real* matrix) noexcept nogil:
    """Copy the members, with gradients that are small near the threshold, to suit float32."""
    cdef real* gradient = <real*>block.local_gradient
    cdef Py_ssize_t k, v
    cdef double local
    for k in range(block.size):
        v = block.members[k]
        (<real*>block.diagonal)[k] = matrix[k * block.stride + k]
        if v == PADDING:
            gradient[k] = block.lower[k] = block.upper[k] = 0
            place(block, k, 0, matrix)
            continue
        local = block.variables.gradient[v] - block.gradient.active.middle(group_at(block, k))
        local = min(LARGEST_LOCAL_GRADIENT, max(-LARGEST_LOCAL_GRADIENT, local / block.unit))
        gradient[k] = <real>local
        block.lower[k], block.upper[k] = block.variables.lower[v], block.variables.upper[v]
        place(block, k, block.variables.beta[v], matrix)


@cython.final
cdef class Block:
    """Each group of variables lies in a segment of whole vectors."""

    def __init__(self, Gradient gradient not None, MemoryBudget budget not None):
        self.variables, self.gradient, self.budget = gradient.variables, gradient, budget

    def __dealloc__(self):
        release(&self.area)

    cdef void reset(self) noexcept nogil:
        self.excess[0] = self.excess[1] = self.work = self.n_entries = self.n_reads = self.gain = 0
        self.relaxation = 1

    cdef void release_matrix(self) noexcept nogil:
        """Return the block's memory to the budget."""
        release(&self.area)
        self.budget.release(self.n_bytes_held)
        self.n_bytes_held = 0

    cdef int load(self, WorkingSet working_set) except -1 nogil:
        """Compute the kernel among the working set, and copy its variables."""
        cdef char* cursor = NULL
        self.loops, self.unit = self.gradient.loops, self.gradient.active.violation
        self.size = round_up(working_set.size, self.loops.lanes)
        self.size += (self.variables.n_groups - 1) * self.loops.lanes
        self.stride = padded_width(self.loops, self.size)
        self._plan(&cursor)
        if <Py_ssize_t>cursor > self.n_bytes_held:
            self.release_matrix()
            self.budget.acquire(<Py_ssize_t>cursor, self.gradient.worker)
            self.n_bytes_held = <Py_ssize_t>cursor
        cursor = reserve(&self.area, <Py_ssize_t>cursor)
        self._plan(&cursor)
        self._arrange(working_set)
        self.holds_active_set = working_set.holds_active_set
        self.work += LOAD_WORK + <double>self.size * self.stride * self.gradient.kernel.entry_work
        self.n_entries += <double>self.size * self.size
        cdef Indices rows = Indices(self.rows, self.size)
        self.gradient.kernel.fill(
            self.gradient.worker, self.loops, rows, rows, self.matrix, self.stride
        )
        if is_precise(self.loops):
            copy_in(self, <double*>self.matrix)
        else:
            copy_in(self, <float*>self.matrix)
        return 0

    cdef void commit(self) noexcept nogil:
        """Copy the new values back, and queue the changes for the gradient."""
        cdef Py_ssize_t k, v
        for k in range(self.size):
            v, self.changes[k] = self.members[k], 0
            if v != PADDING:
                self.changes[k] = self.beta[k] - self.variables.beta[v]
                self.gradient.record_move(v, self.variables.beta[v], self.beta[k])
                self.variables.move(v, self.beta[k])

    cdef int update_gradient(self) except -1 nogil:
        """Apply the committed changes, from the block's own values if it has all that they need."""
        cdef Py_ssize_t k
        if not (self.holds_active_set and is_precise(self.loops) and self.size <= SHORT_ROW):
            return self.gradient.update()
        for k in range(self.size):
            if self.members[k] != PADDING:
                self.variables.gradient[self.members[k]] -= self.loops.dot(
                    <double*>self.matrix + k * self.stride, self.changes, self.size
                )
        self.gradient.add_plain_errors()
        return 0

    cdef void _plan(self, char** cursor) noexcept nogil:
        cdef Py_ssize_t row_bytes = self.stride * self.loops.item_size
        self.members = <Py_ssize_t*>cut(cursor, self.size * sizeof(Py_ssize_t))
        self.rows = <Py_ssize_t*>cut(cursor, self.size * sizeof(Py_ssize_t))
        self.beta = <double*>cut(cursor, self.size * sizeof(double))
        self.changes = <double*>cut(cursor, self.size * sizeof(double))
        self.lower = <double*>cut(cursor, self.size * sizeof(double))
        self.upper = <double*>cut(cursor, self.size * sizeof(double))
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
