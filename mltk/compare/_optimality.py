"""The KKT checker: how near the optimum any library's fitted SVM is, from its public attributes.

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
from sklearn.base import is_classifier, is_regressor

from .._solvers import Floats
from ._gram import ReferenceGram

AT_BOUND = 1e-9  # a variable this near its bound, as a share of it, is on it


class DualSolution(NamedTuple):
    """One problem's variables and their gradient."""

    b: Floats
    bound: Floats  # each variable lies between zero and this
    p: Floats
    Kb: Floats
    intercept: float
    has_two_groups: bool = False  # nu-SVC and nu-SVR fix the sum of each sign's variables
    margin: float = 1.0  # nu-SVC publishes b divided by this

    @property
    def objective(self) -> float:
        """The value that the solver minimises."""
        return float(self.b @ (self.Kb / 2 - self.p))

    def violation(self, at_bound: float = AT_BOUND) -> float:
        """The largest violation in a group, or the intercept's distance from its range if more."""
        is_positive, g = self.bound > 0, self.p - self.Kb
        can_grow, can_shrink = abs(self.b) < abs(self.bound) * (1 - at_bound), self.b != 0
        rising = np.where(np.where(is_positive, can_grow, can_shrink), g, -np.inf)
        falling = np.where(np.where(is_positive, can_shrink, can_grow), g, np.inf)
        groups: Any = (is_positive, ~is_positive) if self.has_two_groups else (slice(None),)
        ends = np.array([(rising[group].max(), falling[group].min()) for group in groups])
        low, high = np.sort(ends).mean(axis=0)
        return float(
            max(0, *(ends[:, 0] - ends[:, 1]), low - self.intercept, self.intercept - high)
        )


def kkt_violations(
    fitted: Any, X: Any, y: Any, weights: Any = 1.0, at_bound: float = AT_BOUND
) -> Floats:
    """Each problem's KKT violation. `weights` are the sample weights times the class weights."""
    return np.array([each.violation(at_bound) for each in dual_solutions(fitted, X, y, weights)])


def dual_solutions(fitted: Any, X: Any, y: Any, weights: Any = 1.0) -> Iterator[DualSolution]:
    """The solution of each problem that the estimator solved on these rows."""
    if not hasattr(fitted, "kernel"):
        raise TypeError(
            f"The KKT checker needs the dual solution of a kernel SVM, which a "
            f"{type(fitted).__name__} does not have."
        )
    gram, rows = ReferenceGram(fitted, X), np.arange(X.shape[0] if y is None else len(y))
    public = fitted.dual_coef_.toarray() if sp.issparse(fitted.dual_coef_) else fitted.dual_coef_
    coef, weights = np.zeros((len(public), len(rows))), np.broadcast_to(weights, len(rows))
    coef[:, fitted.support_.astype(int)] = public
    if is_classifier(fitted):
        yield from _of_pairs(fitted, gram, coef, np.asarray(y), weights)
        return
    b, Kb, intercept = coef[0], gram.matmul(rows, coef[0]), np.ravel(fitted.intercept_)[0]
    if not is_regressor(fitted):
        yield DualSolution(b, weights, np.zeros(len(b)), Kb, intercept)
        return
    # The sum of b is zero, so an offset in y would only add rounding.
    y, is_nu = np.asarray(y, dtype=float), _is_nu(fitted)
    offset, epsilon = np.median(y), 0.0 if is_nu else fitted.epsilon
    b, bound = np.r_[b.clip(min=0), b.clip(max=0)], fitted.C * np.r_[weights, -weights]
    p = np.r_[y - offset - epsilon, y - offset + epsilon]
    yield DualSolution(b, bound, p, np.r_[Kb, Kb], intercept - offset, is_nu)


def _of_pairs(
    fitted: Any, gram: ReferenceGram, coef: Floats, y: NDArray[Any], weights: Floats
) -> Iterator[DualSolution]:
    members = [np.flatnonzero((y == label) & (weights > 0)) for label in fitted.classes_]
    sign = -1 if len(members) == 2 else 1  # with two classes, the public signs are reversed
    pairs, is_nu = combinations(range(len(members)), 2), _is_nu(fitted)
    for (first, second), intercept in zip(pairs, sign * fitted.intercept_, strict=True):
        rows = np.r_[members[first], members[second]]
        signs = np.repeat([1.0, -1.0], [len(members[first]), len(members[second])])
        b = sign * np.r_[coef[second - 1, members[first]], coef[first, members[second]]]
        bound, Kb = signs * weights[rows], gram.matmul(rows, b)
        if is_nu:
            margin = fitted.nu * weights[rows].sum() / abs(b).sum()
            yield DualSolution(
                margin * b, bound, 0 * b, margin * Kb, margin * intercept, True, margin
            )
        else:
            yield DualSolution(b, fitted.C * bound, signs, Kb, intercept)


def _is_nu(fitted: Any) -> bool:
    return "nu" in fitted.get_params()
