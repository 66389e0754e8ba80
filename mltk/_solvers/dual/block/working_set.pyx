"""Choose the next block: the last one's free variables, the worst violators, and scattered ones.

Under a smooth kernel the worst violators are neighbours, and a few steps satisfy them all. While
few of a block's members move, violators from all over the data therefore get more of the next.

A large problem that starts at zero takes only scattered violators for one epoch. Blocks of the
worst ones would make the decision function swing, and most variables would then move twice.
"""

cimport cython
from libc.math cimport INFINITY, sqrt

import numpy as np

from ...parallel.memory cimport release, reserve
from ..state.top_k cimport Candidate, keep_top_scores, offer
from ..state.variables cimport CAN_FALL, CAN_RISE, FREE, MAX_GROUPS, N_STATES, group_of
from ...simd.dispatch cimport LARGEST_SEGMENT, round_up

from ... import costs

cdef enum:
    SIZE_STEP = 64   # whole tiles, so that little of a block is padding
    FIRST_SIZE = 128
    TRIES_PER_PLACE = 8
    EPOCH_TRIES = 4     # the epoch ends once fewer than one in so many violate, or move
    LEAST_EPOCH = 4000  # a smaller problem takes few rounds anyway
    SMALL_SIZE = 384   # a block of this size costs little with any kernel

cdef double SELECT_WORK = costs.SELECT_VARIABLE, STORE_WORK = costs.BLOCK_ENTRY
cdef double BLOCK_SHARE = 0.25  # a block may cost this share of the rest of a round
cdef double FEW_MOVED = 0.4, MANY_MOVED = 0.6  # these are shares of a block's members
cdef double MOST_SCATTERED = 0.75, SCATTER_STEP = 0.25
cdef double GOLDEN_RATIO = 0.6180339887498949  # its multiples spread evenly, however many there are


@cython.final
cdef class WorkingSet:
    """members[:size], oldest first."""

    def __init__(self, ActiveSet active not None, Py_ssize_t capacity):
        self.variables, self.active = active.variables, active
        self.capacity = min(max(capacity, SIZE_STEP), LARGEST_SEGMENT)
        self.members = np.empty(self.capacity, dtype=np.intp)
        self.is_member = np.zeros(self.variables.size, dtype=np.uint8)

    def __dealloc__(self):
        release(&self.area)

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.size):
            self.is_member[self.members[k]] = False
        self.size, self.target_size = 0, min(FIRST_SIZE, self.capacity)
        self.scattered_share = self.cursor = self.epoch_left = 0

    cdef void start_epoch(self) noexcept nogil:
        """Look at every variable once, in scattered order, before looking for the worst."""
        if self.variables.size >= LEAST_EPOCH and self.variables.n_groups == 1:
            self.epoch_left = self.variables.size

    cdef int select(self) except -1 nogil:
        """Choose the members. The active set's extremes must be up to date."""
        cdef Py_ssize_t k
        for k in range(self.size):
            self.is_member[self.members[k]] = False
        self.holds_active_set = self.active.size <= self.target_size
        if self.holds_active_set:
            self.size = self.active.size
            for k in range(self.size):
                self.members[k] = self.active.order[k]
            return 0
        if self.epoch_left > 0 and self.size:  # the first block must have both classes
            self.size = self._keep_free(self.target_size * 3 // 10)
            self._add_scattered(self.active.threshold(0), 0, EPOCH_TRIES)
            if self.size == self.target_size:
                return 0
            self.epoch_left = 0  # violators are rare, so the worst ones do better
            return self.select()
        self.size = self._keep_free(self.target_size * 5 // 8)
        self._add_worst(<Py_ssize_t>((self.target_size - self.size) * (1 - self.scattered_share)))
        if self.scattered_share:
            self._add_scattered(self.active.middle(0), self.active.middle(1), TRIES_PER_PLACE)
        return 0

    cdef void adapt(self, Py_ssize_t n_changed, Py_ssize_t n_steps, Kernel kernel) noexcept nogil:
        """Plan the next block. Its size is twice what moved in this one, or more if that is cheap.

        A block of q variables costs q^2 kernel entries. It is held to the cost of the update
        while its members move about once each, since smaller blocks then make the same progress.
        Sizes fall slowly, because a block that misses free variables zigzags.
        """
        if EPOCH_TRIES * n_changed < self.size:
            self.epoch_left = 0
        if n_changed < FEW_MOVED * self.size:
            self.scattered_share = min(MOST_SCATTERED, self.scattered_share + SCATTER_STEP)
        elif n_changed > MANY_MOVED * self.size:
            self.scattered_share = max(0, self.scattered_share - SCATTER_STEP)
        cdef double round_work = kernel.product_work(self.active.size, max(SIZE_STEP, n_changed))
        round_work += SELECT_WORK * self.active.size
        cdef double cheap = sqrt(BLOCK_SHARE * round_work / (kernel.entry_work + STORE_WORK))
        cdef double needed = 2 * n_changed
        if n_steps < n_changed:
            needed = min(needed, max(SMALL_SIZE, 2 * cheap))
        cdef Py_ssize_t wanted = max(<Py_ssize_t>max(needed, cheap), self.size * 2 // 3)
        self.target_size = min(self.capacity, max(FIRST_SIZE, round_up(wanted, SIZE_STEP)))

    cdef Py_ssize_t _keep_free(self, Py_ssize_t limit) noexcept nogil:
        """Move the newest free members, up to `limit`, to the front, and count them."""
        cdef Py_ssize_t k, v, n_free = 0
        for k in range(self.size):
            v = self.members[k]
            if self.variables.state[v] & FREE == FREE:
                self.members[n_free] = v
                n_free += 1
        cdef Py_ssize_t n_kept = min(limit, n_free)
        for k in range(n_kept):
            self.members[k] = self.members[n_free - n_kept + k]
            self.is_member[self.members[k]] = True
        return n_kept

    cdef int _add_worst(self, Py_ssize_t count) except -1 nogil:
        """Add up to `count` variables, equally from both ends of each group's gradient."""
        cdef Py_ssize_t n_lists = 2 * self.variables.n_groups, quota = count // n_lists, k, end
        cdef Candidate* room = <Candidate*>reserve(&self.area, 2 * count * sizeof(Candidate))
        cdef int group
        cdef TopK[2 * MAX_GROUPS] lists  # per group, those to raise and those to lower
        for end in range(n_lists):
            lists[end] = TopK(
                room + 2 * quota * end, 0, quota,
                -self.active.highest[end // 2] if end % 2 else self.active.lowest[end // 2],
            )
        for group in range(self.variables.n_groups):
            self._offer_all(&lists[2 * group], group)
        for end in range(n_lists):
            for k in range(lists[end].size):
                self._add(lists[end].items[k].variable)
        return 0

    cdef void _offer_all(self, TopK* lists, int group) noexcept nogil:
        """Find a group's best variables to raise, and to lower, among those not yet members."""
        cdef double[N_STATES] rise_penalty, fall_penalty
        cdef const Py_ssize_t* order = &self.active.order[0]
        cdef const double* gradient = &self.variables.gradient[0]
        cdef const unsigned char* states = &self.variables.state[0]
        cdef Py_ssize_t k, v
        cdef double rise, fall
        cdef int state
        for state in range(N_STATES):
            rise_penalty[state] = 0 if group_of(state) == group and state & CAN_RISE else INFINITY
            fall_penalty[state] = 0 if group_of(state) == group and state & CAN_FALL else INFINITY
        for k in range(self.active.size):
            v = order[k]
            rise = gradient[v] - rise_penalty[states[v]]
            fall = -gradient[v] - fall_penalty[states[v]]
            if (rise > lists[0].cutoff) | (fall > lists[1].cutoff) and not self.is_member[v]:
                offer(&lists[0], v, rise)
                offer(&lists[1], v, fall)
        keep_top_scores(&lists[0])
        keep_top_scores(&lists[1])

    cdef void _add_scattered(
        self, double first_middle, double second_middle, Py_ssize_t tries_per_place
    ) noexcept nogil:
        """Fill up with variables that can move towards the middle of their group's gradient."""
        cdef double[MAX_GROUPS] middle = [first_middle, second_middle]
        cdef Py_ssize_t v, tries = tries_per_place * (self.target_size - self.size)
        cdef int state
        cdef bint is_above
        while tries and self.size < self.target_size:
            tries, self.epoch_left = tries - 1, self.epoch_left - 1
            self.cursor += GOLDEN_RATIO
            self.cursor -= <int>self.cursor
            v = self.active.order[<Py_ssize_t>(self.cursor * self.active.size)]
            state = self.variables.state[v]
            is_above = self.variables.gradient[v] > middle[group_of(state)]
            if state & (CAN_RISE if is_above else CAN_FALL):
                self._add(v)

    cdef inline void _add(self, Py_ssize_t v) noexcept nogil:
        if not self.is_member[v]:
            self.members[self.size], self.is_member[v] = v, True
            self.size += 1
