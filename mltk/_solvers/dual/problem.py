"""The quadratic program behind every SVM, and its solution."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices


class SavedProduct(NamedTuple):
    """A point, its product with the kernel, and how far that may be from a fresh product."""

    beta: Floats
    product: Floats
    error: float


@dataclass(frozen=True)
class Problem:
    """Maximise linear'b - b'Kb / 2 with lower <= b <= upper, and a fixed sum per group.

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
    saved_product
        That of the same variables' solution for a smaller C.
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
    saved_product: SavedProduct | None = None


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
    max_steps: int = -1  # pair steps; negative for no limit
    max_block_size: int = 2048
    progress: Progress | None = None
    saves_product: bool = False


class Outcome(IntEnum):
    """Why the solver stopped. Only the first is a success."""

    CERTIFIED = 0
    STEP_LIMIT = 1
    STALLED = 2  # the violation no longer falls
    IMPRECISE = 3  # float64 cannot resolve a violation as small as tol
    COLLAPSED = 4  # nu-SVC's optimum has no margin to divide by


@dataclass(frozen=True)
class Solution:
    """Where the solver stopped.

    Attributes
    ----------
    rows, beta
        The kernel rows and values of the non-zero variables, in the problem's order.
    violation, accuracy
        The KKT violation over all variables, and the most error in the gradients behind it.
    headroom
        How far the first group's threshold is below the gradients that can rise, with their error.
    shift
        What to subtract from the intercept for a kernel that is not centred.
    thresholds
        Per group, the gradient of its free variables: the multiplier of its sum.
    """

    rows: Indices
    beta: Floats
    thresholds: tuple[float, ...]
    shift: float
    objective: float
    violation: float
    accuracy: float
    headroom: float
    n_steps: int
    n_bounded: int
    outcome: Outcome
    product: SavedProduct | None

    @property
    def intercept(self) -> float:
        """The constant of the decision function, K @ beta + intercept."""
        return sum(self.thresholds) / len(self.thresholds)
