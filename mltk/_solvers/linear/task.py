"""What a linear SVM is to fit, and within which limits."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from .design import Design
from .l2 import JointProblem
from .problem import LinearProblem


class LinearOptions(NamedTuple):
    """The relative duality gap to reach, and the limits on the work."""

    tol: float = 1e-4
    max_iter: int = 1000
    n_threads: int | None = None
    keeps_duals: bool = False  # a warm start can use the duals, a number per row and class


@dataclass(frozen=True)
class LinearTask:
    """The targets, the loss and the penalty.

    A row costs C * its weight. A one-vs-rest problem multiplies that by `class_weights` for its
    own class only; a binary or a Crammer-Singer problem does so for every class.
    """

    y: NDArray[Any]  # float64 targets, or positions among the classes
    weights: Floats
    class_weights: Floats | None  # None for regression
    bias: float = 1.0  # the constant feature; 0 for no intercept
    is_squared: bool = True
    is_l1: bool = False
    is_joint: bool = False  # Crammer-Singer, for three classes or more
    epsilon: float = 0.0

    @property
    def n_outputs(self) -> int:
        """The number of weight vectors."""
        n_classes = 0 if self.class_weights is None else len(self.class_weights)
        return n_classes if n_classes > 2 else 1

    @property
    def n_problems(self) -> int:
        """The number of problems, which are solved and certified separately."""
        return 1 if self.is_joint else self.n_outputs

    def problem(
        self, design: Design, index: int, C: float, trace: float
    ) -> LinearProblem | JointProblem:
        """One of the problems. `trace` is the sum of the rows' weights times squared lengths."""
        costs, trace = C * self.weights, C * trace
        if self.class_weights is None:
            lower, upper = self.y - self.epsilon, self.y + self.epsilon
            return LinearProblem(design, lower, upper, costs, trace, self.is_squared, self.is_l1)
        is_one_vs_rest, trace = self.n_problems > 1, trace * max(1, self.class_weights.max())
        if is_one_vs_rest and self.class_weights[index] != 1:
            costs[self.y == index] *= self.class_weights[index]
        elif not is_one_vs_rest and (self.class_weights != 1).any():
            costs *= self.class_weights[self.y]
        if self.is_joint:
            return JointProblem(design, self.y, costs, trace, np.eye(self.n_outputs)[self.y])
        sides = (self.y == index).astype(np.intp) if is_one_vs_rest else self.y
        lower, upper = np.take([-np.inf, 1], sides), np.take([-1, np.inf], sides)
        return LinearProblem(design, lower, upper, costs, trace, self.is_squared, self.is_l1)
