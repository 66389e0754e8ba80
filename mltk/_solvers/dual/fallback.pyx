"""When to leave the SMO steps for a round of the interior-point method, and how to come back.

SMO steps need more work the larger C is, without limit, while the cost of an interior-point round
is known beforehand. A round is taken once the SMO steps have cost as much or, sooner, when they
are forecast to. The outer loop then goes on from the round's result, and certifies it as usual.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log10

import numpy as np

from ..simd.dispatch cimport is_precise
from .state.variables cimport FREE, SECOND_GROUP

from . import interior

# The first check comes after this much work, or so many products with the whole kernel if more.
cdef double LEAST_WORK = 1e8, LEAST_PASSES = 3
cdef double CHECK_GROWTH = 1.3
cdef double NEAR_DECADES = 2  # the allowance shrinks within so many powers of ten of the goal
cdef double PAUSE = 0.05  # after a round, SMO steps take at least this share of its work
cdef double RELUCTANCE_GROWTH = 4
cdef double GOAL_SHARE = 0.5  # a round aims at this share of tol, which leaves room for rounding
cdef double LEAST_ALLOWANCE = interior.LEAST_ROUND_WORK
cdef Py_ssize_t LEAST_STEPS = interior.MAX_ITERATIONS  # an iteration counts towards max_iter

# A forecast is capped at the work so far times n_free / FREE_PER_MULTIPLE, or times MOST_FORECAST.
# With few free variables, the blocks' Newton steps often end a fit sooner than its rate suggests.
cdef double MOST_FORECAST = 8, FREE_PER_MULTIPLE = 160
cdef double LEAST_EXPONENT = 0.08  # the objective must still grow like this power of the work


@cython.final
cdef class Fallback:
    """The schedule of one problem's interior-point rounds. It counts work, so it is repeatable."""

    def __init__(self, Stopping stopping not None):
        self.stopping, self.block = stopping, stopping.block
        self.gradient, self.active = stopping.gradient, stopping.active

    cdef void reset(self) noexcept nogil:
        cdef Py_ssize_t size = self.gradient.variables.size
        cdef double one_pass = self.gradient.kernel.product_work(size, size)
        self.next_check = max(LEAST_WORK, LEAST_PASSES * one_pass)
        self.work_at_check = self.gain_at_check = self.work_at_round = self.rate = 0
        self.last_stall, self.reluctance = 0, 1
        self.least_rank = self.n_rounds = 0

    cdef bint is_due(self, double goal) noexcept nogil:
        """Whether to consider a round: after enough work, and before giving up."""
        return (
            (self.stopping.work() >= self.next_check or self._is_stalled())
            and self.stopping.max_steps - self.stopping.n_steps >= LEAST_STEPS
            and self.stopping.is_unfinished(goal)
        )

    cdef int take_round_if_affordable(self) except -1 nogil:
        self._measure_rate()
        cdef double allowance = self._allowance()
        if self._is_stalled():
            allowance, self.last_stall = INFINITY, self.stopping.deadline
        allowance = min(allowance, self.stopping.budget_left() * self._work_per_effort())
        if allowance < LEAST_ALLOWANCE:
            return 0
        with gil, np.errstate(all="ignore"):
            move = self._find_move(allowance)
            if move is not None:
                old_gap = self.active.duality_gap()
                self._account_for(move, self._move(move.members, move.beta), old_gap)
        return 0

    cdef bint _is_stalled(self) noexcept nogil:
        """Whether the solver is about to give up, with no check since its last progress."""
        return (
            is_precise(self.gradient.loops)
            and not self.stopping.is_progressing()
            and self.last_stall != self.stopping.deadline
        )

    cdef double _work_per_effort(self) noexcept nogil:
        return (1 + self.stopping.work()) / (1 + self.stopping.effort())

    cdef void _measure_rate(self) noexcept nogil:
        """The first check has no rate, because the start's gains say little about later ones."""
        cdef double work = self.stopping.work()
        if 0 < self.work_at_check < work:
            self.rate = (self.block.gain - self.gain_at_check) / (work - self.work_at_check)
        self.work_at_check, self.gain_at_check = work, self.block.gain
        self.next_check = CHECK_GROWTH * work

    cdef double _allowance(self) noexcept nogil:
        """The most work that a round may take: a guess at what the SMO steps still need."""
        cdef double spent = self.stopping.work() - self.work_at_round
        cdef double decades = log10(self.active.violation / self.stopping.goal(1))
        cdef double as_much_again = spent * min(1, decades / NEAR_DECADES)
        cdef double most = spent * min(MOST_FORECAST, self._count_free() / FREE_PER_MULTIPLE)
        return max(as_much_again, min(self._forecast(), most)) / self.reluctance

    cdef double _forecast(self) noexcept nogil:
        """The work to close the duality gap at the latest rate, or zero if that would mislead.

        Once the objective levels off, the gap is mostly C times small violations, and falls fast.
        """
        cdef double objective = self.gradient.objective()  # roughly, if gradients were dropped
        if not 0 < LEAST_EXPONENT * objective < self.rate * self.stopping.work():
            return 0
        return self.active.duality_gap() / self.rate

    cdef Py_ssize_t _count_free(self) noexcept nogil:
        cdef Py_ssize_t k, count = 0
        for k in range(self.active.size):
            count += self.gradient.variables.state[self.active.order[k]] & FREE == FREE
        return count

    def _find_move(self, double allowance):
        """Solve by a low-rank factor, or else by a dense one, if either is within the allowance."""
        large_round = interior.LargeRound(
            self.gradient.kernel, self.gradient.worker, self.block.budget,
            self._exact_state, self._goal_at,
        )
        state = self._state()
        rank = large_round.affordable_rank(state, allowance)
        if self.least_rank < rank >= min(2 * self.least_rank, large_round.highest_rank(state)):
            self.block.release_matrix()
            move = large_round.solve_low_rank(state, rank)
            if move is not None:
                return move
            self.least_rank = rank
        # The dropped gradients are out of date, so the first choice of rows is only an estimate.
        order = np.asarray(self.active.order)[:self.gradient.variables.size]
        if large_round.affordable_rows(state, order[:self.active.size], allowance) is None:
            return None
        with nogil:
            self.gradient.reconstruct()
            self.active.measure()
        rows = large_round.affordable_rows(self._state(), order, allowance)
        if rows is None:
            return None
        self.block.release_matrix()
        return large_round.solve_dense(rows)

    def _state(self):
        variables = self.gradient.variables
        groups = np.asarray(variables.state) // SECOND_GROUP
        arrays = [variables.rows, variables.lower, variables.upper, variables.beta]
        return interior.State(
            *[np.asarray(each)[:variables.size] for each in [*arrays, variables.gradient, groups]],
            np.array([self.active.threshold(0), self.active.threshold(1)]),
            self.stopping.tolerance_at(self.stopping.margin()),
        )

    def _exact_state(self):
        """Make every variable active, with a gradient that is good to float64."""
        with nogil:
            self.gradient.reconstruct()
            self.stopping.continue_in_float64()
        self.gradient.recompute_all(self.stopping.tolerance_at(0) / 100)
        self.active.measure()
        return self._state()

    def _goal_at(self, thresholds):
        cdef double gap = thresholds[0] - (thresholds[1] if len(thresholds) > 1 else 0)
        return GOAL_SHARE * self.stopping.tolerance_at(fabs(gap) / len(thresholds))

    cdef double _move(self, const Py_ssize_t[::1] members, const double[::1] beta) except? -1:
        """Give these variables their new values, and return what that adds to the objective."""
        state = self._state()
        changes, old_gradient = np.subtract(beta, state.beta[members]), state.gradient[members]
        cdef Py_ssize_t k, v
        with nogil:
            for k in range(members.shape[0]):
                v = members[k]
                self.gradient.record_move(v, self.gradient.variables.beta[v], beta[k])
                self.gradient.variables.move(v, beta[k])
            self.gradient.update()
        return (changes * (old_gradient + state.gradient[members])).sum() / 2

    def _account_for(self, move, double gain, double old_gap):
        """A partial round that halves the duality gap earns another. Any other delays the next."""
        self.n_rounds += 1
        self.stopping.n_steps += move.n_iterations
        self.stopping.budget_end -= move.work / self._work_per_effort()
        self.block.gain += gain
        self.work_at_round = self.work_at_check = self.stopping.work()
        self.gain_at_check = self.block.gain
        self.next_check = self.work_at_check + PAUSE * move.work
        if not move.is_whole and self.active.duality_gap() < old_gap / 2:
            self.work_at_round -= move.work
        else:
            self.reluctance *= RELUCTANCE_GROWTH
