"""Judge any library's fitted SVM in float64, from its public attributes alone.

`weights` are the rows' sample weights times their class weights.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches

AT_BOUND = 1e-6  # relative slack for libraries that round their coefficients to float32


class Point(NamedTuple):
    """A solution b of: maximise linear'b - b'Kb / 2, with each variable between 0 and its reach."""

    beta: np.ndarray
    reach: np.ndarray
    linear: np.ndarray
    product: np.ndarray  # K @ b
    fixes_each_sign: bool = False  # the nu forms have a sum per sign
    divisor: float = 1.0  # nu-SVC's public coefficients are b divided by this

    def objective(self) -> float:
        return self.beta @ (self.product / 2 - self.linear) / self.divisor**2

    def violation(self) -> float:
        is_up, gradient = self.reach > 0, self.linear - self.product
        can_grow, can_shrink = abs(self.beta) < abs(self.reach) * (1 - AT_BOUND), self.beta != 0
        rising = np.where(np.where(is_up, can_grow, can_shrink), gradient, -np.inf)
        falling = np.where(np.where(is_up, can_shrink, can_grow), gradient, np.inf)
        groups = (is_up, ~is_up) if self.fixes_each_sign else (slice(None),)
        return max(0.0, *(rising[group].max() - falling[group].min() for group in groups))


def expansion(model: Any, X: Any, rows: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """K(X[rows], X) @ beta, by scikit-learn's pairwise kernels."""
    used = np.flatnonzero(beta)
    if not len(used):
        return np.zeros(len(rows))
    gamma, centres = getattr(model, "gamma_", model.gamma), X[used]
    kernel = {"metric": model.kernel, "gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    return np.concatenate(
        [
            pairwise_kernels(X[rows[batch]], centres, filter_params=True, **kernel) @ beta[used]
            for batch in gen_batches(len(rows), 2048)
        ]
    )


def coefficients(model: Any) -> np.ndarray:
    coef = model.dual_coef_
    return np.asarray(coef.toarray() if sp.issparse(coef) else coef, dtype=float)


def pair_points(model: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> Iterator[Point]:
    coef, support = abs(coefficients(model)), model.support_.astype(int)
    labels = np.unique(y, return_inverse=True)[1]
    for a, b in combinations(range(labels.max() + 1), 2):
        beta = np.zeros(len(y))
        in_a, in_b = labels[support] == a, labels[support] == b
        beta[support[in_a]], beta[support[in_b]] = coef[b - 1, in_a], -coef[a, in_b]
        rows = np.flatnonzero((labels == a) | (labels == b))
        signs = np.where(labels[rows] == a, 1.0, -1.0)
        reach, product = signs * weights[rows], expansion(model, X, rows, beta)
        if type(model).__name__ == "SVC":
            yield Point(beta[rows], model.C * reach, signs, product)
        else:
            margin = model.nu * weights[rows].sum() / abs(beta).sum()
            yield Point(margin * beta[rows], reach, 0 * signs, margin * product, True, margin)


def points(model: Any, X: Any, y: np.ndarray, weights: Any) -> list[Point]:
    """The solution of each of the model's sub-problems."""
    kind, rows = type(model).__name__, np.arange(X.shape[0])
    weights = np.broadcast_to(weights, len(rows))
    if kind.endswith("SVC"):
        return list(pair_points(model, X, y, weights))
    beta = np.zeros(len(rows))
    beta[model.support_.astype(int)] = coefficients(model)[0]
    product = expansion(model, X, rows, beta)
    if kind == "OneClassSVM":
        return [Point(beta, weights, 0 * beta, product)]
    epsilon = model.epsilon if kind == "SVR" else 0
    halves, reach = np.r_[beta.clip(min=0), beta.clip(max=0)], model.C * np.r_[weights, -weights]
    linear = np.r_[y - epsilon, y + epsilon]
    return [Point(halves, reach, linear, np.r_[product, product], kind == "NuSVR")]


def dual_objectives(model: Any, X: Any, y: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """LIBSVM's ``obj`` for each sub-problem."""
    return np.array([point.objective() for point in points(model, X, y, weights)])


def kkt_violations(model: Any, X: Any, y: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """LIBSVM's stopping quantity for each sub-problem."""
    return np.array([point.violation() for point in points(model, X, y, weights)])
