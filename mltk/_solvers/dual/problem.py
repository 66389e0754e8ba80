"""The quadratic program behind every SVM, and its solution.

A problem maximises  linear'b - b'Kb / 2  with  lower <= b <= upper  and a fixed sum per group.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Indices
from ..parallel import MemoryBudget
from ..reporting import ProgressMeter
from .timings import Timings

ROUNDING = 1e-13  # values that differ by this share of their size count as equal


class SavedProduct(NamedTuple):
    """A point, its product with the kernel, and how far that may be from a fresh product."""

    beta: Floats
    product: Floats
    error: float


@dataclass(frozen=True)
class ProblemBatch:
    """Problems that share their variables: each takes those of two classes.

    The second class has the signs of `linear` and `bounds` reversed. With two sums, the variables
    that are negative form the second group.

    Attributes
    ----------
    rows, linear, bounds
        One number per variable, which lies between zero and C times its bound.
    starts
        Class c has the variables starts[c] : starts[c + 1].
    pairs, C, sums
        One row per problem: its two classes, its cost, and what each group adds up to.
    scale_range
        Limits on the solver's estimate of each problem's decision values. Where those are as small
        as `tol`, a violation of `tol` would allow any model, so the solver aims lower.
    guess
        A warm start, laid out like `Solutions.beta`. Solving overwrites it.
    growth, is_support_known
        C over that of the guess, and whether its non-zero variables are nearly the solution's.
    saved_products, saves_products
        The guess's K @ beta by problem, and whether to save those of the solutions.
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
    saves_products: bool = False

    @property
    def sizes(self) -> Indices:
        """The number of variables in each problem."""
        counts = self.starts[1:] - self.starts[:-1]
        return np.asarray(counts[self.pairs[:, 0]] + counts[self.pairs[:, 1]])


@dataclass(frozen=True)
class Options:
    """What the user asks of a fit. `max_steps` counts a problem's SMO steps; -1 is no limit."""

    tol: float = 1e-3
    shrinking: bool = True
    max_steps: int = -1
    cache_bytes: float = 200 * 2**20
    n_threads: int | None = None


class Resources(NamedTuple):
    """What the problems that are being solved together share.

    Attributes
    ----------
    budget
        The memory for all their blocks and factors.
    max_block_size, column_bytes
        The most variables in one block, and the most memory for one problem's kept columns.
    """

    budget: MemoryBudget
    max_block_size: int
    column_bytes: int = 0
    progress: ProgressMeter | None = None


class Outcome(IntEnum):
    """Why the solver stopped. Only the first is a success."""

    CERTIFIED = 0
    STEP_LIMIT = 1
    STALLED = 2  # the violation no longer falls
    IMPRECISE = 3  # float64 cannot resolve a violation as small as tol
    COLLAPSED = 4  # nu-SVC's optimum has no margin to divide by
    UNRESOLVED = 5  # nu-SVC's violation is within tol, but large beside its margin


class Solutions(NamedTuple):
    """Where the solver stopped on a batch. Most fields are rows of `table`, one entry a problem.

    Attributes
    ----------
    beta
        Each variable's value in its problem with each other class, in class order.
    products
        K @ beta of the larger problems, if the batch asks for it.
    timings
        Those of each run of problems.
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
    timings: list[Timings]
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
    def before_solving(cls, batch: ProblemBatch) -> Self:
        """Room for the results."""
        shape = len(batch.starts) - 2, len(batch.rows)
        table = np.zeros((len(cls._fields) - 4, len(batch.pairs)))
        beta = np.zeros(shape) if batch.guess is None else batch.guess
        return cls(beta, {}, [], table, *table)

    @property
    def intercept(self) -> Floats:
        """The constants of the decision functions on the centred kernel."""
        return (self.first_threshold + self.second_threshold) / 2
