"""The quadratic program behind every SVM, and its solution."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a C-ordered float64 array, or a canonical float64 CSR matrix


@dataclass(frozen=True)
class Problem:
    """Maximise linear'b - b'Kb / 2 with lower <= b <= upper, keeping each group's sum at its start.

    Attributes
    ----------
    rows
        Each variable's row of the kernel. Variables may share a row.
    linear, lower, upper
        One number per variable. Bounds may be infinite.
    start
        A point within the bounds; zeros by default.
    groups
        0 or 1 per variable, for the forms that fix two sums; one group by default.
    """

    rows: Indices
    linear: Floats
    lower: Floats
    upper: Floats
    start: Floats | None = None
    groups: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Settings:
    """How far to solve, and with what means."""

    tol: float = 1e-3
    shrinking: bool = True
    max_steps: int = -1  # pair steps; negative for no limit
    max_block_size: int = 2048


class Outcome(Enum):
    """Why the solver stopped. Only the first is a success."""

    CERTIFIED = 0
    STEP_LIMIT = 1
    STALLED = 2  # the violation no longer falls
    IMPRECISE = 3  # float64 cannot resolve a violation as small as tol


@dataclass(frozen=True)
class Solution:
    """Where the solver stopped.

    Attributes
    ----------
    rows, beta
        The kernel rows and values of the non-zero variables, in the problem's order.
    violation
        The largest KKT violation over all variables, good to float64.
    thresholds
        Per group, the gradient of its free variables: the multiplier of its sum.
    """

    rows: Indices
    beta: Floats
    thresholds: tuple[float, ...]
    objective: float
    violation: float
    n_steps: int
    outcome: Outcome
