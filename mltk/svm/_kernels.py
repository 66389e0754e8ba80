"""The three ways to give a kernel: by name, as a precomputed matrix, or as a callable."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d

from .._solvers.arrays import Floats, Indices, Matrix
from .._solvers.kernels.expansion import expand, expand_matrix
from .._solvers.kernels.functions import KernelFunction, TrainingKernel, refuse_overflow
from .._solvers.kernels.layout import without_unused_features
from .._solvers.kernels.stored_kernel import StoredKernel
from ._coefficients import Coefficients
from ._data import canonical, count_rows, new_rows, training_data, widened
from ._linear import without_offset

KernelParameter: TypeAlias = str | Callable[[Any, Any], Any]

# Differences between K[i, j] and K[j, i], as shares of the largest entry.
ROUNDING_ASYMMETRY = 1e-14
SUSPECT_ASYMMETRY = 1e-4


class KernelSource(ABC):
    """What a fit and a prediction do differently for each kind of kernel.

    `support` is whatever `keep` returned at the fit.
    """

    def check_training(self, estimator: BaseEstimator, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        """Validate the arguments of `fit`."""
        return training_data(estimator, X, y)

    def check_new(self, estimator: BaseEstimator, X: Any) -> Any:
        """Validate the argument of `predict`."""
        return new_rows(estimator, X)

    @abstractmethod
    def gram(self, X: Any) -> TrainingKernel:
        """The kernel to train on."""

    @abstractmethod
    def keep(self, X: Any, rows: Indices) -> Any:
        """What predictions will need to know of these training rows."""

    @abstractmethod
    def expand(
        self, X: Any, support: Any, model: Coefficients, n_threads: int | None
    ) -> list[Floats]:
        """Each group's kernel values for X, weighed by its coefficients."""


class Named(KernelSource):
    """One of the solver's own kernel functions."""

    def __init__(self, function: KernelFunction) -> None:
        self.function = function

    def gram(self, X: Matrix) -> TrainingKernel:
        return self.function.gram(X)

    def keep(self, X: Matrix, rows: Indices) -> Matrix:
        return X[rows]

    def expand(
        self, X: Matrix, support: Matrix, model: Coefficients, n_threads: int | None
    ) -> list[Floats]:
        width = max(X.shape[1], support.shape[1])  # they differ only for a loaded model
        X, support = without_unused_features(widened(X, width), widened(support, width))
        if self.function.name == "linear":
            support = without_offset(support, model)
        return expand(self.function, X, support, model.coef, model.groups, n_threads)


class Precomputed(KernelSource):
    """X holds kernel values, with a column per training row."""

    def check_training(self, estimator: BaseEstimator, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        X, y = training_data(estimator, self._dense(X), y)
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed matrix must be a square matrix; X has shape {X.shape}.")
        return X, y

    def check_new(self, estimator: BaseEstimator, X: Any) -> Any:
        return new_rows(estimator, self._dense(X))

    def gram(self, X: Floats) -> TrainingKernel:
        return stored_kernel(X)

    def keep(self, X: Floats, rows: Indices) -> Indices:
        return rows

    def expand(
        self, X: Floats, support: Indices, model: Coefficients, n_threads: int | None
    ) -> list[Floats]:
        if X.shape[1] <= support.max():
            raise ValueError(
                f"X has {X.shape[1]} columns of kernel values, but the model needs "
                f"{support.max() + 1}."
            )
        return expand_matrix(X.take(support, axis=1), model.coef, model.groups)

    @staticmethod
    def _dense(X: Any) -> Any:
        if sp.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported. Pass a dense array.")
        return X


class Custom(KernelSource):
    """A function of two sequences of any objects, which reach it as the caller gave them."""

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def check_training(self, estimator: BaseEstimator, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        if is_outlier_detector(estimator):
            y = np.zeros(count_rows(X))
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        return canonical(X) if sp.issparse(X) and X.format != "csr" else X, y

    def check_new(self, estimator: BaseEstimator, X: Any) -> Any:
        if not count_rows(X):
            raise ValueError("X has 0 samples; at least one is required.")
        return canonical(X) if sp.issparse(X) and X.format != "csr" else X

    def gram(self, X: Any) -> TrainingKernel:
        return stored_kernel(self._matrix(X, X))

    def keep(self, X: Any, rows: Indices) -> Any:
        return _safe_indexing(X, rows)

    def expand(
        self, X: Any, support: Any, model: Coefficients, n_threads: int | None
    ) -> list[Floats]:
        return expand_matrix(self._matrix(X, support), model.coef, model.groups)

    def _matrix(self, X: Any, Z: Any) -> Floats:
        K = self.function(X, Z)
        K = np.ascontiguousarray(K.toarray() if sp.issparse(K) else K, dtype=float)
        expected = count_rows(X), count_rows(Z)
        if K.shape != expected:
            raise ValueError(f"The kernel returned shape {K.shape}, where {expected} is needed.")
        if not np.isfinite(K).all():
            raise ValueError("The kernel returned NaN or infinity.")
        return K


def kernel_source(
    kernel: KernelParameter, gamma: float = 0.0, degree: int = 0, coef0: float = 0.0
) -> KernelSource:
    """The source for these parameters."""
    if callable(kernel):
        return Custom(kernel)
    if kernel == "precomputed":
        return Precomputed()
    return Named(KernelFunction(kernel, gamma, degree, coef0))


def stored_kernel(K: Floats) -> TrainingKernel:
    """The kernel of a square, finite matrix. Only its symmetric part enters the objective."""
    kernel = StoredKernel(K)
    largest = float(np.max(kernel.magnitude)) ** 2
    refuse_overflow(largest)
    if kernel.asymmetry > SUSPECT_ASYMMETRY * largest:
        warnings.warn(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{kernel.asymmetry:.3g}. Their mean is used.",
            stacklevel=6,
        )
    if kernel.asymmetry > ROUNDING_ASYMMETRY * largest:
        kernel = StoredKernel(np.ascontiguousarray((K + K.T) / 2))
    return TrainingKernel.of(kernel)
