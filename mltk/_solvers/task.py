"""What to train, with what means, and from where."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Indices
from .dual import solve
from .dual.problem import SavedProduct, Solutions
from .model import class_pairs


@dataclass(frozen=True)
class Task:
    """One SVM to train on the rows of a `Gram`.

    Attributes
    ----------
    svm_type
        LIBSVM's name: "c_svc", "nu_svc", "one_class", "epsilon_svr" or "nu_svr".
    y
        The targets. A classifier's are positions in `classes`; "one_class" ignores them.
    weights
        A row of weight k counts as k copies, and one of weight zero as absent.
    classes, class_weights
        A classifier's sorted labels, and a factor for the weights of each one's rows.
    C
        One cost, or one per pair of classes.
    """

    svm_type: str
    y: NDArray[Any]
    weights: Floats
    classes: NDArray[Any] | None = None
    class_weights: Floats | None = None
    C: float | Floats = 1.0
    nu: float = 0.5
    epsilon: float = 0.1

    @property
    def n_classes(self) -> int:
        """1 unless this is a classifier."""
        return 1 if self.classes is None else len(self.classes)

    @cached_property
    def row_weights(self) -> Floats:
        """The weights, times those of the classes."""
        if self.class_weights is None:
            return self.weights
        return np.asarray(self.weights * self.class_weights[self.y])

    @cached_property
    def rows_by_class(self) -> tuple[Indices, Indices]:
        """The rows that have weight, and where each class starts among them, with the end."""
        rows = self.row_weights.nonzero()[0]
        if self.classes is None:
            return rows, np.array([0, len(rows)])
        labels, starts = self.y[rows], np.zeros(max(2, self.n_classes) + 1, dtype=np.intp)
        np.bincount(labels, minlength=len(starts) - 1).cumsum(out=starts[1:])
        # NumPy sorts 16-bit numbers by radix, several times faster than wider ones.
        return rows[labels.astype(np.uint16).argsort(kind="stable")], starts

    @property
    def pairs(self) -> Indices:
        """The two classes of each problem. A task without classes has one problem."""
        return class_pairs(max(2, self.n_classes))

    def without(self, rows: Indices) -> Self:
        """The same task, with these rows absent."""
        weights = self.weights.copy()
        weights[rows] = 0
        return replace(self, weights=weights)


@dataclass(frozen=True)
class Options:
    """How far to solve, and with what resources. `max_steps` is per problem; -1 is no limit.

    `solve_all` may be replaced by a function that has the problems solved elsewhere.
    """

    tol: float = 1e-3
    shrinking: bool = True
    max_steps: int = -1
    cache_bytes: float = 200 * 2**20
    n_threads: int | None = None
    solve_all: Callable[..., list[Solutions]] = solve.solve_all


@dataclass(frozen=True)
class WarmStart:
    """A guess at the solution. The solver makes it feasible, and drops it if zero is better.

    Attributes
    ----------
    support, coef
        As in `Model`.
    C
        The cost that the guess was fitted with, if that may differ from the new one.
    is_support_known
        Whether the new support vectors are nearly the same, as in a fold of the same task.
    products
        By problem, K @ beta on the same `Gram` and rows. Only `train_path` saves these.
    """

    support: Indices
    coef: Floats
    C: float | None = None
    is_support_known: bool = False
    products: Mapping[int, SavedProduct] = field(default_factory=dict)
