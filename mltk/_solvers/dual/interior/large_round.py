"""One interior-point round: the variables and the matrix that fit its work and its memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import costs
from ...arrays import Floats, Indices
from ...kernels import Kernel
from ...linalg import PackedCholesky, padded
from ...parallel import MemoryBudget, Worker
from .hessians import DenseHessian, Hessian, LowRankHessian
from .low_rank import kernel_diagonal, pivoted_cholesky
from .mehrotra import solve_by_interior_point
from .subproblem import Subproblem

EPSILON = float(np.finfo(float).eps)
ENTRY_BYTES = 8

DENSE_ITERATIONS = 11  # a round costs so many whole factorisations, since the last are smaller
LOW_RANK_ITERATIONS = 20
KERNEL_PASSES = 8  # a dense iteration passes over the kernel so many times
LEAST_ROUND_WORK = LOW_RANK_ITERATIONS * costs.INTERIOR_ITERATION

SPARE_ROWS = 1.5  # a dense round has this many rows for each that is free or violates
LEAST_ROWS = 1024  # the blocks' own Newton steps already solve a smaller part
NEARLY_ALL = 0.8  # above this share of the rows it takes all, so that it is the last round
LARGEST_RANK = 0.3  # beyond this share of the rows, the whole matrix is as cheap
RANK_ROUNDINGS = 32  # what is left of a diagonal entry is rounding, below this many
LARGEST_TERM = 100  # a term beyond so many times tol / EPSILON could never be certified


class State(NamedTuple):
    """The solver's variables, its two thresholds, and the violation that it aims for."""

    rows: Indices
    lower: Floats
    upper: Floats
    beta: Floats
    gradient: Floats
    groups: NDArray[np.uint8]
    thresholds: Floats
    tolerance: float

    @property
    def can_move(self) -> NDArray[np.bool_]:
        return self.lower < self.upper

    @property
    def n_rows(self) -> int:
        """Variables that share a row are neighbours."""
        return 1 + int(np.count_nonzero(np.diff(self.rows)))

    def urgency(self) -> Floats:
        """How hard the gradient pushes each variable in a direction in which it has room."""
        slope = self.gradient - self.thresholds[self.groups]
        rising = np.where(self.beta < self.upper, slope, -np.inf)
        falling = np.where(self.beta > self.lower, -slope, -np.inf)
        return np.maximum(rising, falling)


class Move(NamedTuple):
    """The variables of a round, where they ended, whether they were all, and what that took."""

    members: Indices
    beta: Floats
    is_whole: bool
    n_iterations: int
    work: float


@dataclass(frozen=True)
class LargeRound:
    """A round on all rows by a low-rank factor, or on as many as fit by a dense one.

    The factors count towards `budget`, of which the worker must hold nothing. `exact_state` is
    costly, and is called only once a round is certain. `goal_at` turns thresholds into a violation.
    """

    kernel: Kernel
    worker: Worker
    budget: MemoryBudget
    exact_state: Callable[[], State]
    goal_at: Callable[[Floats], float]

    def highest_rank(self, state: State) -> int:
        """The highest rank that fits the memory and is cheaper than a dense factor."""
        row_bytes = ENTRY_BYTES * padded(state.n_rows) * (1 + LARGEST_RANK)
        return int(min(self.budget.limit / row_bytes, LARGEST_RANK * state.n_rows))

    def affordable_rank(self, state: State, allowance: float) -> int:
        """The highest rank whose round also fits this much work."""
        work = max(0, allowance - _low_rank_work(state, 0)) / LOW_RANK_ITERATIONS / state.n_rows
        rank = math.sqrt(costs.INTERIOR_ENTRY**2 + 2 * work) - costs.INTERIOR_ENTRY
        return int(min(rank, self.highest_rank(state)))

    def solve_low_rank(self, state: State, max_rank: int) -> Move | None:
        """Solve for all variables, if a factor of this rank gives their gradients well enough."""
        rows = np.unique(state.rows[state.can_move])
        # Errors of random sign in the kernel add up like the 2-norm of the variables' changes.
        harmless = state.tolerance / 4 / np.sqrt(np.square(state.upper - state.lower).sum())
        n_entries = max_rank * padded(len(rows)) + PackedCholesky.n_entries(max_rank)
        with self.budget.held(n_entries * ENTRY_BYTES, self.worker):
            # A sample's rank is no higher, and is much cheaper to find too high.
            stride = len(rows) // (3 * max_rank)
            if stride > 1 and self._factor(rows[::stride].copy(), harmless, max_rank) is None:
                return None
            factor = self._factor(rows, harmless, max_rank)
            if factor is None:
                return None
            hessian = LowRankHessian(self.worker, factor, len(rows))
            return self._solve(rows, hessian, _low_rank_work(state, len(factor)))

    def affordable_rows(
        self, state: State, candidates: Indices, allowance: float
    ) -> Indices | None:
        """The candidates' rows that are most likely to move, if the work allows enough of them."""
        largest = min(state.n_rows, PackedCholesky.largest_size(self.budget.limit / ENTRY_BYTES))
        if largest < 2 or self._dense_work(min(LEAST_ROWS, largest)) > allowance:
            return None
        candidates = candidates[state.can_move[candidates]]
        urgency = state.urgency()[candidates]
        size = math.ceil(SPARE_ROWS * len(np.unique(state.rows[candidates[urgency > 0]])))
        size = max(size, LEAST_ROWS)
        size = largest if size > NEARLY_ALL * state.n_rows else min(size, largest)
        if self._dense_work(size) > allowance:
            return None
        ranked = state.rows[candidates[np.argsort(-urgency, kind="stable")]]
        rows, firsts = np.unique(ranked, return_index=True)
        return np.sort(rows[np.argsort(firsts)[:size]])

    def solve_dense(self, rows: Indices) -> Move:
        """Solve for the variables of these rows, while the others stay where they are."""
        with self.budget.held(PackedCholesky.n_entries(len(rows)) * ENTRY_BYTES, self.worker):
            hessian = DenseHessian(self.kernel, self.worker, rows)
            return self._solve(rows, hessian, self._dense_work(len(rows)))

    def _factor(self, rows: Indices, harmless: float, max_rank: int) -> Floats | None:
        diagonal = kernel_diagonal(self.kernel, self.worker, rows)
        negligible = np.maximum(RANK_ROUNDINGS * EPSILON * diagonal, harmless)
        return pivoted_cholesky(self.kernel, self.worker, rows, diagonal, negligible, max_rank)

    def _solve(self, rows: Indices, hessian: Hessian, work: float) -> Move:
        state = self.exact_state()
        members = np.flatnonzero(np.isin(state.rows, rows) & state.can_move)
        own_rows, start = np.searchsorted(rows, state.rows[members]), state.beta[members]
        diagonal = abs(kernel_diagonal(self.kernel, self.worker, rows))
        curvature = np.maximum(diagonal, EPSILON * diagonal.max())[own_rows]
        reach = abs(start) + LARGEST_TERM * state.tolerance / EPSILON / curvature
        problem = Subproblem(
            own_rows,
            np.unique(state.groups[members], return_inverse=True)[1],
            np.maximum(state.lower[members], -reach),
            np.minimum(state.upper[members], reach),
            start,
            state.gradient[members],
            curvature,
        )
        beta, n_iterations = solve_by_interior_point(problem, hessian, self.goal_at)
        return Move(members, beta, len(members) == state.can_move.sum(), n_iterations, work)

    def _dense_work(self, size: int) -> float:
        passes = size**2 * self.kernel.entry_work * KERNEL_PASSES
        return DENSE_ITERATIONS * (size**3 / 6 + passes + 2 * costs.INTERIOR_ITERATION)


def _low_rank_work(state: State, rank: int) -> float:
    products = state.n_rows * rank * (rank / 2 + costs.INTERIOR_ENTRY)
    passes = costs.INTERIOR_VARIABLE * len(state.rows)
    return LOW_RANK_ITERATIONS * (costs.INTERIOR_ITERATION + passes + products)
