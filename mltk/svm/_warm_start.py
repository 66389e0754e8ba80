"""An earlier fit's coefficients, as a start for the next one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._solvers.arrays import Floats, Indices
from .._solvers.dual.problem import Problem
from .._solvers.dual.starts import warm_started


@dataclass(frozen=True)
class WarmStart:
    """Only a guess: the solver repairs it, recomputes its gradient, and drops it if it is bad."""

    coef: Floats  # with a last column of zeros, for the rows that were no support vectors
    columns: Indices  # of each row
    growth: float  # of C

    @classmethod
    def of(cls, support: Indices, coef: Floats, n_rows: int, growth: float) -> Self:
        """Take the coefficients of those support vectors that are among `n_rows` rows."""
        columns = np.full(n_rows, -1)
        is_present = (support >= 0) & (support < n_rows)
        columns[support[is_present]] = np.flatnonzero(is_present)
        padded = np.concatenate([coef, np.zeros((len(coef), 1))], axis=1)
        return cls(padded, columns, growth if 0 < growth < np.inf else 1.0)

    def apply(self, problem: Problem, first: int = 0, second: int = 1) -> Problem:
        """Start the problem between these two classes, or the only one, from the guess."""
        against = np.where(problem.upper > 0, second - 1, first)
        return warm_started(problem, self.coef[against, self.columns[problem.rows]], self.growth)
