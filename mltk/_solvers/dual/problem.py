"""The quadratic program behind every SVM, and its solution."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..parallel.budget import MemoryBudget

ROUNDING = 1e-13  # values that differ by this share of their size count as equal


class SavedProduct(NamedTuple):
    """A point, its product with the kernel, and how far that may be from a fresh product."""

    beta: Floats
    product: Floats
    error: float


@dataclass(frozen=True)
class Problem:
    """Maximise linear'b - b'Kb / 2 with lower <= b <= upper, and a fixed sum per group.

    Training states its problems as a `Batch`. This general form lets tests give `Solver` any other.

    Attributes
    ----------
    rows
        Each variable's row of the kernel. Variables may share a row.
    linear, lower, upper
        One number per variable. Bounds may be infinite.
    sums
        What the variables of each group add up to.
    groups
        0 or 1 per variable, for the forms that fix two sums; one group by default.
    start
        A feasible point. The default, zeros, suits only sums of zero.
    is_support_known
        Whether the start's non-zero variables are nearly those of the solution.
    scale_range
        Limits on the solver's estimate of the decision values' size. Where those are as small as
        `tol`, a violation of `tol` would allow any model, so the solver aims lower.
    """

    rows: Indices
    linear: Floats
    lower: Floats
    upper: Floats
    sums: tuple[float, ...] = (0.0,)
    groups: NDArray[np.uint8] | None = None
    start: Floats | None = None
    is_support_known: bool = False
    scale_range: tuple[float, float] = (1.0, 1.0)


@dataclass(frozen=True)
class Batch:
    """Problems that share their variables: each takes those of two classes.

    The second class has the signs of `linear` and `bounds` reversed. With two sums, the variables
    that are negative form the second group.

    Attributes
    ----------
    rows, linear, bounds
        One number per variable, which lies between zero and C times its bound.
    starts
        Class c has the variables starts[c] : starts[c + 1].
    pairs, C, sums, scale_range
        One row per problem: its two classes, its cost, and the rest as in `Problem`.
    guess
        A warm start, laid out like `Solutions.beta`. Solving overwrites it.
    growth, is_support_known, saved_products
        C over that of the guess; as in `Problem`; and the guess's K @ beta, by problem.
    """

    rows: Indices
    linear: Floats
    bounds: Floats
    starts: Indices
    pairs: Indices
    C: Floats
    sums: Floats
    scale_range: Floats
    guess: Floats | None = None
    growth: float = 1.0
    is_support_known: bool = False
    saved_products: Mapping[int, SavedProduct] = field(default_factory=dict)

    @property
    def sizes(self) -> Indices:
        """The number of variables in each problem."""
        counts = self.starts[1:] - self.starts[:-1]
        return np.asarray(counts[self.pairs[:, 0]] + counts[self.pairs[:, 1]])


class Progress(Protocol):
    """Follows a fit. Any of the solver's threads may call it."""

    def expect(self, n_problems: int) -> None:
        """Add this many problems to the total."""

    def on_round(self, violation: float, n_active: int) -> None:
        """Show the state of an unfinished problem."""

    def on_solved(self) -> None:
        """Count one more problem as solved."""


@dataclass(frozen=True)
class Settings:
    """How far to solve, and with what means."""

    tol: float = 1e-3
    shrinking: bool = True
    max_steps: int = -1  # SMO steps; negative for no limit
    max_block_size: int = 2048
    progress: Progress | None = None
    saves_product: bool = False
    budget: MemoryBudget | None = None  # for the blocks and factors of all problems in progress
    column_budget: MemoryBudget | None = None  # for the kernel columns that problems keep


class Outcome(IntEnum):
    """Why the solver stopped. Only the first is a success."""

    CERTIFIED = 0
    STEP_LIMIT = 1
    STALLED = 2  # the violation no longer falls
    IMPRECISE = 3  # float64 cannot resolve a violation as small as tol
    COLLAPSED = 4  # nu-SVC's optimum has no margin to divide by
    UNRESOLVED = 5  # nu-SVC's violation is within tol, but large beside its margin


class Solutions(NamedTuple):
    """Where the solver stopped on a `Batch`. Most fields are rows of `table`, one entry a problem.

    Attributes
    ----------
    beta
        Each variable's value in its problem with each other class, in class order.
    products
        K @ beta of the larger problems, if the settings ask for it.
    first_threshold, second_threshold
        Per group, the gradient of its free variables, which is the multiplier of its sum.
    shift
        The sum of beta times the kernel's row terms.
    violation, accuracy
        The KKT violation over all variables, and the most error in the gradients behind it.
    boundary_slack
        How far the first group's threshold is below the gradients that can rise, with their error.
    """

    beta: Floats
    products: dict[int, SavedProduct]
    table: Floats
    first_threshold: Floats
    second_threshold: Floats
    shift: Floats
    objective: Floats
    violation: Floats
    accuracy: Floats
    boundary_slack: Floats
    n_steps: Floats
    n_bounded: Floats
    outcome: Floats

    @classmethod
    def before_solving(cls, batch: Batch) -> Self:
        """Room for the results."""
        shape = len(batch.starts) - 2, len(batch.rows)
        table = np.zeros((len(cls._fields) - 3, len(batch.pairs)))
        return cls(np.zeros(shape) if batch.guess is None else batch.guess, {}, table, *table)

    @property
    def intercept(self) -> Floats:
        """The constants of the decision functions on the centred kernel."""
        return (self.first_threshold + self.second_threshold) / 2
