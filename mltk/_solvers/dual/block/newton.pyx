"""Newton steps on a block's free variables, for blocks on which SMO steps converge slowly.

One free variable per group, its anchor, is eliminated by the group's fixed sum. A step that
meets a bound leaves that variable there, and goes on with the rest.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from .block cimport group_at, is_free, move_gradients, place
from ...linalg.factor cimport LEAVE_OUT, factor_row, leave_out, plan_factor, solve_in_place
from ...parallel.memory cimport cut, release, reserve
from ...simd.dispatch cimport is_precise, real, unit_roundoff

from ... import costs

cdef Py_ssize_t MAX_SIZE = 1024  # this keeps a step well under a second, and its factor at 8 MB
cdef double MEMBER_WORK = costs.NEWTON_MEMBER, ENTRY_WORK = costs.NEWTON_ENTRY
cdef double ROW_WORK = costs.NEWTON_ROW
cdef double RIDGE_ROUNDINGS = 2  # more curvature than the kernel's rounding can take away
cdef double LEAST_COST_FACTOR = 0.25, HIGHEST_COST_FACTOR = 16
cdef double LARGE_COST_FACTOR = 4  # a large step meets many bounds, which multiplies its cost


cdef inline double room(Block block, Py_ssize_t k, double value, double speed) noexcept nogil:
    """How long position k can move at this speed."""
    if speed == 0:
        return INFINITY
    return max(0, ((block.upper[k] if speed > 0 else block.lower[k]) - value) / speed)


cdef inline double iteration_work(double size) noexcept nogil:
    return size * (6 * size + ROW_WORK)


cdef inline double start_work(Block block, double size) noexcept nogil:
    """The cost of factorising, and of updating the local gradient afterwards."""
    return size * (size * (size / 2 + ENTRY_WORK) + MEMBER_WORK * block.size + 2 * ROW_WORK)


cdef void factorise(Newton newton, const real* matrix) noexcept nogil:
    """Set the slope and curvature along the directions e_k - e_anchor."""
    cdef const real* gradient = <const real*>newton.block.local_gradient
    cdef Py_ssize_t size = newton.factor.size, stride = newton.block.stride, i, j, k, anchor
    cdef double[MAX_GROUPS] at_anchor
    cdef double ridge, rounding = RIDGE_ROUNDINGS * unit_roundoff(newton.block.loops) * sqrt(size)
    cdef const real* own
    cdef const real* anchors
    cdef double* row
    memset(newton.slope, 0, newton.factor.width * sizeof(double))
    for i in range(size):
        k = newton.positions[i]
        anchor = newton.anchors[group_at(newton.block, k)]
        own, anchors = matrix + k * stride, matrix + anchor * stride
        newton.values[i] = newton.block.beta[k]
        newton.slope[i] = newton.block.unit * (<double>gradient[k] - gradient[anchor])
        ridge = rounding * (fabs(own[k]) + fabs(anchors[anchor]))
        for j in range(MAX_GROUPS):
            anchor = max(0, newton.anchors[j])
            at_anchor[j] = <double>own[anchor] - anchors[anchor]
        newton.factor.offsets[i] = i * newton.factor.width
        row = newton.factor.data + newton.factor.offsets[i]
        for j in range(i, size):
            k = newton.positions[j]
            row[j] = (<double>own[k] - anchors[k]) - at_anchor[group_at(newton.block, k)]
        row[i] += ridge
        factor_row(&newton.factor, 0, i, ridge / 2, LEAVE_OUT)


cdef void move_block(Newton newton, real* matrix) noexcept nogil:
    """Put the block at the values reached."""
    cdef Py_ssize_t stride = newton.block.stride, i, k, anchor
    cdef double* excess = newton.block.excess
    cdef double change, value
    cdef int group
    for i in range(newton.factor.size):
        k = newton.positions[i]
        group, change = group_at(newton.block, k), newton.values[i] - newton.block.beta[k]
        anchor = newton.anchors[group]
        excess[group] += change
        place(newton.block, k, newton.values[i], matrix)
        move_gradients(newton.block, matrix + k * stride, matrix + anchor * stride, change)
    for group in range(newton.block.variables.n_groups):
        k = newton.anchors[group]
        if k >= 0:
            value = newton.block.beta[k] - excess[group]
            value = min(newton.block.upper[k], max(newton.block.lower[k], value))
            excess[group] += value - newton.block.beta[k]
            place(newton.block, k, value, matrix)


@cython.final
cdef class Newton:
    """Alternates with the SMO steps, more often if it gains more than they do per unit of work."""

    def __init__(self, Block block not None):
        self.block = block

    def __dealloc__(self):
        release(&self.area)

    cdef void reset(self) noexcept nogil:
        cdef bint is_large = self.block.variables.size > MAX_SIZE
        self.budget, self.cost_factor = 0, LARGE_COST_FACTOR if is_large else 1

    cdef bint step_if_worthwhile(self, double pair_work, double pair_gain) except -1 nogil:
        """Take a step if the SMO steps, with this latest run, have cost as much; say if so."""
        cdef Py_ssize_t size = self._choose_anchors(), k, i = 0, n_iterations
        cdef double work = start_work(self.block, size), gain = self.block.gain
        cdef char* cursor = NULL
        self.budget += pair_work
        if not 1 < size <= MAX_SIZE or self.budget < self.cost_factor * work:
            return False
        self._plan(size, &cursor)
        cursor = reserve(&self.area, <Py_ssize_t>cursor)
        self._plan(size, &cursor)
        for k in range(self.block.size):
            if is_free(self.block, k) and k != self.anchors[group_at(self.block, k)]:
                self.positions[i] = k
                i += 1
        if is_precise(self.block.loops):
            factorise(self, <double*>self.block.matrix)
            n_iterations = self._minimise()
            move_block(self, <double*>self.block.matrix)
        else:
            factorise(self, <float*>self.block.matrix)
            n_iterations = self._minimise()
            move_block(self, <float*>self.block.matrix)
        work += n_iterations * iteration_work(size)
        self.block.work += work
        self.block.n_reads += <double>size * size * (n_iterations + size / 10.0)
        if (self.block.gain - gain) * pair_work > pair_gain * work:
            self.budget, self.cost_factor = 0, max(LEAST_COST_FACTOR, self.cost_factor / 2)
        else:
            self.budget = min(0, self.budget - self.cost_factor * work)
            self.cost_factor = min(HIGHEST_COST_FACTOR, 2 * self.cost_factor)
        self.block.gradient.worker.poll()
        return True

    cdef Py_ssize_t _choose_anchors(self) noexcept nogil:
        """Take each group's variable with the most room, and count the other free ones."""
        cdef double[MAX_GROUPS] most = [0, 0]
        cdef Py_ssize_t k, n_free = 0
        cdef double space, value
        cdef int group
        self.anchors[0] = self.anchors[1] = -1
        for k in range(self.block.size):
            value, group = self.block.beta[k], group_at(self.block, k)
            space = min(self.block.upper[k] - value, value - self.block.lower[k])
            n_free += space > 0
            if space > most[group]:
                most[group], self.anchors[group] = space, k
        return n_free - (self.anchors[0] >= 0) - (self.anchors[1] >= 0)

    cdef void _plan(self, Py_ssize_t size, char** cursor) noexcept nogil:
        self.factor = plan_factor(size, cursor)
        self.positions = <Py_ssize_t*>cut(cursor, size * sizeof(Py_ssize_t))
        self.values = <double*>cut(cursor, size * sizeof(double))
        self.slope = <double*>cut(cursor, self.factor.width * sizeof(double))
        self.direction = <double*>cut(cursor, self.factor.width * sizeof(double))

    cdef Py_ssize_t _minimise(self) noexcept nogil:
        """Take projected steps until optimal or an anchor meets a bound, and count them."""
        cdef double[MAX_GROUPS] anchor_shift = [0, 0], anchor_speed
        cdef Py_ssize_t n_iterations = 0, blocker = 0, i, k
        cdef double length, limit, ascent
        cdef int group
        while blocker >= 0 and n_iterations < MAX_SIZE // 2:
            memcpy(self.direction, self.slope, self.factor.width * sizeof(double))
            solve_in_place(&self.factor, self.direction, 1)
            ascent = self.factor.loops.dot(self.slope, self.direction, self.factor.size)
            n_iterations += 1
            if not 0 < ascent < INFINITY:
                break
            length, blocker, anchor_speed[0], anchor_speed[1] = 1, -1, 0, 0
            for i in range(self.factor.size):
                k = self.positions[i]
                anchor_speed[group_at(self.block, k)] -= self.direction[i]
                limit = room(self.block, k, self.values[i], self.direction[i])
                if limit < length:
                    length, blocker = limit, i
            for group in range(MAX_GROUPS):
                k = max(0, self.anchors[group])
                limit = room(
                    self.block, k, self.block.beta[k] + anchor_shift[group], anchor_speed[group]
                )
                if limit < length:
                    length, blocker = limit, -1
            for group in range(MAX_GROUPS):
                anchor_shift[group] += length * anchor_speed[group]
            for i in range(self.factor.size):
                k = self.positions[i]
                limit = self.values[i] + length * self.direction[i]
                self.values[i] = min(self.block.upper[k], max(self.block.lower[k], limit))
                self.slope[i] *= 1 - length
            self.block.gain += length * (1 - length / 2) * ascent
            if blocker >= 0:
                k = self.positions[blocker]
                self.values[blocker] = (
                    self.block.upper[k] if self.direction[blocker] > 0 else self.block.lower[k]
                )
                leave_out(&self.factor, blocker)
        return n_iterations
