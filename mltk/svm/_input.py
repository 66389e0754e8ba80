"""Validate the caller's data, without ever changing it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import validate_data

from .._solvers import KERNELS, Floats, Matrix, as_float64, canonical, count_rows
from ._parameters import check_estimator_parameters, is_linear

MATRIX_FORM = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
# Kernel values are read where they lie, since a matrix of them may fill the memory.
KERNEL_VALUES_FORM = {"dtype": [np.float64, np.float32]}
FEATURE_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
MOST_ROWS = 2**31 - 1  # `support_` is int32, as in scikit-learn
SMALL_SIZE = 1 << 20  # on smaller arrays, the fixed cost of scikit-learn's validation would show


@dataclass(frozen=True)
class TrainingData:
    """The validated arguments of `fit`, and the attributes that describe their features."""

    X: Any
    y: NDArray[Any]  # novelty detection has zeros here
    weights: Floats
    features: dict[str, Any]


def check_training(
    estimator: BaseEstimator, X: Any, y: Any, sample_weight: ArrayLike | None = None
) -> TrainingData:
    """Validate an SVM's parameters and training data. The estimator is not changed."""
    check_estimator_parameters(estimator)
    draft = without_features(estimator)
    if estimator._mltk_type == "one_class":
        y = np.zeros(count_rows(X)) if callable(estimator.kernel) else None
    if is_linear(estimator):
        X, y = _training_data(draft, X, y)
    elif callable(estimator.kernel):
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        X = _for_callable(X)
    elif estimator.kernel == "precomputed":
        X, y = _kernel_matrix(draft, X, y)
    else:
        X, y = _training_data(draft, X, y)
        _refuse_negative(estimator.kernel, X)
    features = {name: vars(draft)[name] for name in FEATURE_ATTRIBUTES if name in vars(draft)}
    return TrainingData(X, y, _row_weights(sample_weight, len(y)), features)


def check_new_rows(estimator: BaseEstimator, X: Any) -> Any:
    """Validate the argument of a kernel estimator's `predict`."""
    kernel = getattr(estimator, "_mltk_kernel", (estimator.kernel,))[0]
    if kernel == "precomputed":
        _refuse_sparse_kernel_values(X)
        return new_rows(estimator, X, KERNEL_VALUES_FORM)
    if not callable(kernel):
        is_loaded = not hasattr(estimator, "n_features_in_")
        X = _rows_for_loaded(estimator, X) if is_loaded else new_rows(estimator, X)
        _refuse_negative(kernel, X)
        return X
    if not count_rows(X):
        raise ValueError("X has 0 samples; at least one is required.")
    return _for_callable(X)


def without_features(estimator: BaseEstimator) -> Any:
    """A shallow copy that has forgotten the features of any earlier fit."""
    draft = object.__new__(type(estimator))
    draft.__dict__ = {k: v for k, v in vars(estimator).items() if k not in FEATURE_ATTRIBUTES}
    return draft


def _for_callable(X: Any) -> Any:
    """A callable kernel gets the rows as the caller gave them, if they can be indexed."""
    return canonical(X) if sp.issparse(X) and X.format != "csr" else X


def _kernel_matrix(estimator: BaseEstimator, K: Any, y: Any) -> tuple[Any, NDArray[Any]]:
    """Validate a precomputed matrix. The pass that checks its symmetry finds NaN and infinity."""
    _refuse_sparse_kernel_values(K)
    K, y = _training_data(estimator, K, y, KERNEL_VALUES_FORM | {"ensure_all_finite": False})
    if K.shape[0] != K.shape[1]:
        assert_all_finite(K, input_name="X")
        raise ValueError(f"Precomputed matrix must be a square matrix; X has shape {K.shape}.")
    return K, y


def _refuse_sparse_kernel_values(K: Any) -> None:
    if sp.issparse(K):
        raise TypeError("Sparse precomputed kernels are not supported. Pass a dense array.")


def _rows_for_loaded(estimator: BaseEstimator, X: Any) -> Matrix:
    """Validate rows for a model from a file, which has no feature names and no feature count.

    Sparse rows may end at their last non-zero, but a narrow dense array has lost a column.
    """
    X = canonical(X)
    X = as_float64(X) if _is_plain_matrix(X) else check_array(X, input_name="X", **MATRIX_FORM)
    if X.shape[1] < (needed := estimator.support_vectors_.shape[1]) and not sp.issparse(X):
        raise ValueError(
            f"X has {X.shape[1]} features, but this {type(estimator).__name__} is expecting at "
            f"least {needed}. If the last ones are all zero, add them or pass a sparse matrix."
        )
    return X


def _refuse_negative(kernel: str, X: Matrix) -> None:
    if KERNELS[kernel].needs_non_negative and (X.data if sp.issparse(X) else X).min(initial=0) < 0:
        raise ValueError(
            f"Negative values in data passed to the {kernel} kernel, which is defined only for "
            "values of 0 or more, such as counts. Rescale X, as MinMaxScaler(clip=True) does."
        )


def _training_data(
    estimator: BaseEstimator, X: Any, y: Any, form: dict[str, Any] = MATRIX_FORM
) -> tuple[Matrix, NDArray[Any]]:
    """Validate X and y, and note the features on the estimator. Novelty detection gets zeros."""
    if max(getattr(X, "shape", ())[:1], default=0) > MOST_ROWS:
        raise ValueError(f"X has {X.shape[0]:,} rows, and the limit is {MOST_ROWS:,}.")
    X = canonical(X)
    if y is None and is_outlier_detector(estimator):
        X = as_float64(X) if _is_plain_matrix(X) else validate_data(estimator, X, **form)
        estimator.n_features_in_ = X.shape[1]
        return X, np.zeros(X.shape[0])
    if _is_plain_matrix(X) and _is_plain(y) and y.shape == X.shape[:1]:
        estimator.n_features_in_ = X.shape[1]
        return as_float64(X), y
    X, y = validate_data(estimator, X, y, **form)
    return X, y


def new_rows(estimator: BaseEstimator, X: Any, form: dict[str, Any] = MATRIX_FORM) -> Matrix:
    """Validate rows against the features that the estimator was fitted on."""
    X = canonical(X)
    if (
        _is_plain_matrix(X)
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return as_float64(X)
    return validate_data(estimator, X, reset=False, **form)


def _is_plain(A: Any) -> bool:
    """Whether this is a small array of finite numbers, which validation would pass as it is."""
    return (
        type(A) is np.ndarray
        and A.size <= SMALL_SIZE
        and A.dtype.kind in "biuf"
        and A.itemsize <= 8
        and bool(np.isfinite(A).all())
    )


def _is_plain_matrix(X: Any) -> bool:
    return _is_plain(X.data if sp.issparse(X) else X) and X.ndim == 2 and min(X.shape) > 0


def _row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One weight per row. As in scikit-learn, a negative one counts as zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (weights > 0).any():
        raise ValueError("Invalid input: every sample weight is zero or negative.")
    return np.asarray(np.maximum(weights, 0))
