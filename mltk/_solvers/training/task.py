"""One kernel SVM to train: its type, its targets and its weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..models import class_pairs


@dataclass(frozen=True)
class Task:
    """One SVM to train on some rows.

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
    def target_centre(self) -> float:
        """A median target, which moves to the intercept. Left in y, it would round gradients."""
        y = self.y[self.rows_by_class[0]].astype(float)
        return float(np.partition(y, len(y) // 2)[len(y) // 2])

    @property
    def pairs(self) -> Indices:
        """The two classes of each problem. A task without classes has one problem."""
        return class_pairs(max(2, self.n_classes))

    def without(self, rows: Indices) -> Self:
        """The same task, with these rows absent."""
        weights = self.weights.copy()
        weights[rows] = 0
        return replace(self, weights=weights)
