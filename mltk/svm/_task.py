"""From an estimator's parameters and validated data to a `KernelTrainer`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing, check_random_state

from .._solvers import KERNELS, Floats, KernelFunction, KernelTrainer, Matrix, Options, Task
from .._solvers.rows import distances_from_constant, row_moments
from ._input import TrainingData
from ._labels import encode_labels

MOST_CLASSES = 4096  # this many classes make 8 million pairs


def trainer_for(estimator: Any, data: TrainingData) -> KernelTrainer:
    """The trainer of the SVM that the estimator's parameters describe, on this data."""
    task, function = _task(estimator, data), _function(estimator, data)
    cache_bytes = estimator.cache_size * 2**20
    options = Options(
        estimator.tol, estimator.shrinking, estimator.max_iter, cache_bytes, estimator.n_threads
    )
    rng = check_random_state(estimator.random_state) if wants_probabilities(estimator) else None
    return KernelTrainer(function, data.X, task, options, rng)


def kernel_function(kernel: Any, gamma: float, degree: int, coef0: float) -> KernelFunction:
    """The function for a kernel's name, or for the user's callable."""
    if callable(kernel):
        return KernelFunction("callable", gamma, degree, coef0, kernel, _safe_indexing)
    return KernelFunction(kernel, gamma, degree, coef0)


def wants_probabilities(estimator: Any) -> bool:
    """Whether a fit must calibrate. scikit-learn's default, "deprecated", means False."""
    return getattr(estimator, "probability", False) not in (False, "deprecated")


def _task(estimator: Any, data: TrainingData) -> Task:
    """The SVM to train. A classifier needs at least two classes with weight."""
    svm_type = estimator._mltk_type
    own = {k: float(v) for k, v in vars(estimator).items() if k in ("C", "nu", "epsilon")}
    if not svm_type.endswith("svc"):
        return Task(svm_type, data.y, data.weights, None, None, **own)
    classes, y, factors, n_weighted = encode_labels(data.y, data.weights, estimator.class_weight)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}, since every pair "
            "of them needs a machine of its own. If y is a quantity, use SVR."
        )
    if n_weighted < 2:
        raise ValueError("Invalid input: the rows with positive weights are not of two classes.")
    return Task(svm_type, y, data.weights, classes, factors, **own)


def _function(estimator: Any, data: TrainingData) -> KernelFunction:
    """The kernel function, with gamma resolved on this data."""
    kernel, gamma = estimator.kernel, 0.0
    if not callable(kernel) and "gamma" in KERNELS[kernel].parameters:
        gamma = _resolve_gamma(estimator.gamma, data.X, data.weights, KERNELS[kernel].measure)
    return kernel_function(kernel, gamma, int(estimator.degree), float(estimator.coef0))


def _resolve_gamma(gamma: float | str, X: Matrix, weights: Floats, measure: str) -> float:
    """Resolve "scale" and "auto" on this data, with each row counted by its weight.

    "scale" is one over the mean distance of the rows from one that holds X.mean() throughout. For
    the squared Euclidean distance, which also serves for products, that is n_features * X.var().
    """
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / X.shape[1])
    if not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
    with np.errstate(all="ignore"):
        shares = weights / weights.max()
        shares /= shares.sum()
        if measure in ("product", "distance"):
            spread = _total_variance(X, shares)
        else:
            spread = _mean_distance(X, shares, measure)
    if spread == 0 and _is_constant(X):
        return 1.0
    if not np.finfo(float).tiny < spread < np.inf:
        raise ValueError(
            "The variance of X is too large or too small to give a finite gamma='scale'. Rescale X."
        )
    return 1 / spread


def _total_variance(X: Matrix, shares: Floats) -> float:
    """n_features * X.var(): the variance within the rows, plus that between them."""
    means, squared_deviations = row_moments(X)
    means -= means[0]  # constant data then has a variance of exactly zero
    # A dot product here would leave BLAS threads spinning against the solver's.
    means -= (shares * means).sum()
    return float((shares * (squared_deviations + X.shape[1] * means**2)).sum())


def _mean_distance(X: Matrix, shares: Floats, measure: str) -> float:
    means, _ = row_moments(X)
    mean = means[0] + (shares * (means - means[0])).sum()  # this mean is exact on constant data
    return float((shares * distances_from_constant(X, mean, measure)).sum())


def _is_constant(X: Matrix) -> bool:
    values = X.data if sp.issparse(X) else X
    has_zeros = values.size < X.shape[0] * X.shape[1]
    return bool((values == (0 if has_zeros else values.flat[0])).all())
