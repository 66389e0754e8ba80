"""The quadratic program behind every SVM, and its solution."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices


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
        The least and the most that the decision values' size may be taken for. Where they are
        small, the solver goes on below `tol`, which would say nothing about them.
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


class Progress(Protocol):
    """Follows a fit. Any of the solver's threads may call it."""

    def expect(self, n_problems: int) -> None:
        """So many more problems are about to be solved."""

    def on_round(self, violation: float, n_active: int) -> None:
        """Some more blocks of a problem are done."""

    def on_solved(self) -> None:
        """A problem is done."""


@dataclass(frozen=True)
class Settings:
    """How far to solve, and with what means."""

    tol: float = 1e-3
    shrinking: bool = True
    max_steps: int = -1  # pair steps; negative for no limit
    max_block_size: int = 2048
    progress: Progress | None = None


class Outcome(Enum):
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
    violation
        The largest KKT violation over all variables, good to float64.
    headroom
        How far the first group's threshold must rise to be surely above every gradient that can.
    thresholds
        Per group, the gradient of its free variables: the multiplier of its sum.
    """

    rows: Indices
    beta: Floats
    thresholds: tuple[float, ...]
    objective: float
    violation: float
    headroom: float
    n_steps: int
    outcome: Outcome

    @property
    def intercept(self) -> float:
        """The constant of the decision function, K @ beta + intercept."""
        return sum(self.thresholds) / len(self.thresholds)
