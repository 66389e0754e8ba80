"""How near the optimum a fitted model is, from the attributes that both libraries publish.

Every type minimises b'Kb/2 - p'b over signed variables b in boxes, with the sum of each group of
variables fixed. With g = p - Kb, a solution is optimal when, in each group, no variable that can
rise has a larger g than one that can fall. The intercept lies between those two.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._solvers.arrays import Floats, Indices
from ..svm import SVC, SVR, NuSVC, OneClassSVM
from ..svm._base import BaseSVM
from ._gram import Gram

AT_BOUND = 1e-9  # a variable this near its bound, as a share of it, is on it


class Optimality(NamedTuple):
    """A dual objective and a KKT violation."""

    objective: float
    violation: float


class Side(NamedTuple):
    """Variables b = sign * alpha with alpha in [0, bound], and their g."""

    sign: int
    alpha: Floats
    bound: Floats | float
    g: Floats

    def extremes(self) -> tuple[float, float]:
        """The largest g that can rise, and the smallest that can fall."""
        can_grow, can_shrink = self.alpha < self.bound * (1 - AT_BOUND), self.alpha > 0
        rises, falls = (can_grow, can_shrink) if self.sign > 0 else (can_shrink, can_grow)
        return self.g[rises].max(initial=-np.inf), self.g[falls].min(initial=np.inf)


def optimality(fitted: Any, settings: BaseSVM, gram: Gram, y: NDArray[Any]) -> Optimality:
    """Judge either library's model as a solution of the problem that `settings` was fitted to."""
    coef = fitted.dual_coef_.toarray() if sp.issparse(fitted.dual_coef_) else fitted.dual_coef_
    if isinstance(settings, SVC | NuSVC):
        objectives, violations = zip(*_of_pairs(fitted, coef, settings, gram, y), strict=True)
        return Optimality(float(sum(objectives)), max(violations))
    beta, intercept = np.zeros(len(y)), fitted.intercept_[0]
    beta[fitted.support_] = coef.ravel()
    pull = gram.matmul(np.arange(len(y)), beta)
    if isinstance(settings, OneClassSVM):
        violation = _violation([[Side(1, beta, 1.0, -pull)]], intercept)
        return Optimality(float(beta @ pull / 2), violation)
    # The sum of beta is zero, so an offset in y would only add rounding.
    offset = np.median(y.astype(float))
    y, epsilon = y - offset, settings.epsilon if isinstance(settings, SVR) else 0.0
    sides = [
        Side(sign, np.maximum(sign * beta, 0), settings.C, y - pull - sign * epsilon)
        for sign in (1, -1)
    ]
    groups = [sides] if isinstance(settings, SVR) else [[side] for side in sides]
    objective = beta @ (pull / 2 - y) + epsilon * abs(beta).sum()
    return Optimality(float(objective), _violation(groups, intercept - offset))


def _of_pairs(
    fitted: Any, coef: Floats, settings: SVC | NuSVC, gram: Gram, y: NDArray[Any]
) -> Iterator[Optimality]:
    n_classes, labels = len(settings.classes_), np.searchsorted(settings.classes_, y)
    members = [np.flatnonzero(labels == label) for label in range(n_classes)]
    sign = -1 if n_classes == 2 else 1  # with two classes, the public signs are turned round
    coef_by_row = np.zeros((n_classes - 1, len(y)))
    coef_by_row[:, fitted.support_] = sign * coef
    pairs = combinations(range(n_classes), 2)
    for (first, second), intercept in zip(pairs, sign * fitted.intercept_, strict=True):
        rows = np.concatenate([members[first], members[second]])
        is_first = labels[rows] == first
        beta = np.where(is_first, coef_by_row[second - 1, rows], coef_by_row[first, rows])
        weights = settings.class_weight_[labels[rows]]
        yield _of_pair(settings, gram, rows, is_first, beta, weights, intercept)


def _of_pair(
    settings: SVC | NuSVC,
    gram: Gram,
    rows: Indices,
    is_first: NDArray[np.bool_],
    beta: Floats,
    weights: Floats,
    intercept: float,
) -> Optimality:
    if isinstance(settings, SVC):
        bounds, linear = settings.C * weights, np.where(is_first, 1.0, -1.0)
    else:
        margin = settings.nu * weights.sum() / abs(beta).sum()  # the model was divided by this
        bounds, linear = weights, np.zeros(len(rows))
        beta, intercept = margin * beta, margin * intercept
    pull = gram.matmul(rows, beta)
    sides = [
        Side(sign, abs(beta[own]), bounds[own], (linear - pull)[own])
        for sign, own in ((1, is_first), (-1, ~is_first))
    ]
    groups = [sides] if isinstance(settings, SVC) else [[side] for side in sides]
    return Optimality(float(beta @ (pull / 2 - linear)), _violation(groups, intercept))


def _violation(groups: list[list[Side]], intercept: float) -> float:
    """The groups' largest violation, or the intercept's distance from its range if that is more."""
    intervals, worst = [], 0.0
    for sides in groups:
        rising, falling = zip(*(side.extremes() for side in sides), strict=True)
        worst = max(worst, max(rising) - min(falling))
        intervals.append(sorted([max(rising), min(falling)]))
    low, high = np.mean(intervals, axis=0)
    return float(max(worst, low - intercept, intercept - high))
