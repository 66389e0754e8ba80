"""Judge any library's fitted SVC in float64, from its public attributes alone."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches

AT_BOUND = 1e-6  # relative slack for libraries that round their coefficients to float32


def expansion(model: Any, X: Any, centres: Any, coef: np.ndarray) -> np.ndarray:
    """K(X, centres) @ coef, by scikit-learn's pairwise kernels."""
    gamma = getattr(model, "gamma_", model.gamma)
    kernel = {"metric": model.kernel, "gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    return np.concatenate(
        [
            pairwise_kernels(X[rows], centres, filter_params=True, **kernel) @ coef
            for rows in gen_batches(X.shape[0], 2048)
        ]
    )


def pair_solutions(model: Any, X: Any, y: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Per class pair: its rows, their signs, their signed variables b, and K @ b."""
    coef = abs(model.dual_coef_.toarray() if sp.issparse(model.dual_coef_) else model.dual_coef_)
    support, labels = model.support_.astype(int), np.unique(y, return_inverse=True)[1]
    for a, b in combinations(range(labels.max() + 1), 2):
        beta = np.zeros(len(y))
        in_a, in_b = labels[support] == a, labels[support] == b
        beta[support[in_a]], beta[support[in_b]] = coef[b - 1, in_a], -coef[a, in_b]
        rows, used = np.flatnonzero((labels == a) | (labels == b)), np.flatnonzero(beta)
        signs = np.where(labels[rows] == a, 1.0, -1.0)
        yield rows, signs, beta[rows], expansion(model, X[rows], X[used], beta[used])


def dual_objectives(model: Any, X: Any, y: np.ndarray) -> np.ndarray:
    """LIBSVM's ``obj`` for each pair."""
    pairs = pair_solutions(model, X, y)
    return np.array([beta @ (product / 2 - signs) for _, signs, beta, product in pairs])


def kkt_violations(model: Any, X: Any, y: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    """LIBSVM's stopping quantity for each pair. `weights` are the rows' multipliers of C."""
    cost = np.broadcast_to(model.C * weights, len(y))
    violations = []
    for rows, signs, beta, product in pair_solutions(model, X, y):
        can_grow, can_shrink = abs(beta) < cost[rows] * (1 - AT_BOUND), beta != 0
        gradient = signs - product
        highest = gradient[np.where(signs > 0, can_grow, can_shrink)].max(initial=-np.inf)
        lowest = gradient[np.where(signs > 0, can_shrink, can_grow)].min(initial=np.inf)
        violations.append(max(0.0, highest - lowest))
    return np.array(violations)
