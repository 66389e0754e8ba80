"""Turn the caller's data into what the solver reads, without ever changing it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._solvers.arrays import Floats, Matrix
from .._solvers.kernels.rows import is_tidy_csr

COMPRESSED_TYPES = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}
MATRIX_FORM = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
MOST_ROWS = 2**31 - 1  # `support_` is int32, as in scikit-learn
SMALL_SIZE = 1 << 20  # up to here, the fixed cost of scikit-learn's validation would show


def training_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[Matrix, NDArray[Any]]:
    """Validate X and y, and note the features on the estimator. Novelty detection gets zeros."""
    if max(getattr(X, "shape", ())[:1], default=0) > MOST_ROWS:
        raise ValueError(f"X has {X.shape[0]:,} rows, and the limit is {MOST_ROWS:,}.")
    X = canonical(X)
    if y is None and is_outlier_detector(estimator):
        X = as_float64(X) if _is_plain_matrix(X) else validate_data(estimator, X, **MATRIX_FORM)
        estimator.n_features_in_ = X.shape[1]
        return X, np.zeros(X.shape[0])
    if _is_plain_matrix(X) and _is_plain(y) and y.shape == X.shape[:1]:
        estimator.n_features_in_ = X.shape[1]
        return as_float64(X), y
    X, y = validate_data(estimator, X, y, **MATRIX_FORM)
    return X, y


def new_rows(estimator: BaseEstimator, X: Any) -> Matrix:
    """Validate rows against the features that the estimator was fitted on."""
    X = canonical(X)
    if (
        _is_plain_matrix(X)
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return as_float64(X)
    return validate_data(estimator, X, reset=False, **MATRIX_FORM)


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


def as_float64(X: Matrix) -> Matrix:
    """An array or CSR matrix in the solver's precision and order; a copy only if need be."""
    return X.astype(float, copy=False) if sp.issparse(X) else np.ascontiguousarray(X, dtype=float)


def canonical(X: Any) -> Any:
    """Sparse X as a checked CSR array with sorted, distinct indices; anything else as it is."""
    if not sp.issparse(X) or X.ndim != 2:
        return X
    X = X if X.format == "csr" else _checked(X).tocsr()
    X = sp.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    if not is_tidy_csr(np.ravel(X.indptr), np.ravel(X.indices), X.shape[1]):
        X = _checked(X).copy()
        X.sum_duplicates()
    return X


def _checked(X: Any) -> Any:
    """A new object on X's arrays, with indices that compiled code, SciPy's too, can trust."""
    if X.format == "coo":
        return sp.coo_array((X.data, (X.row, X.col)), shape=X.shape)
    if X.format in COMPRESSED_TYPES:
        X = COMPRESSED_TYPES[X.format]((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format()
        if (np.diff(X.indptr) < 0).any():  # check_format skips this when the last one is zero
            raise ValueError("The indptr of a sparse matrix must not decrease.")
    return X


def widened(A: Matrix, width: int) -> Matrix:
    """A with zeros up to this width. Those take no memory, since a wider result is sparse."""
    if A.shape[1] == width:
        return A
    A = sp.csr_array(A)
    return sp.csr_array((A.data, A.indices, A.indptr), shape=(A.shape[0], width))


def public_sparse(A: Any) -> Any:
    """A in the CSR type that scikit-learn is configured to return."""
    wants_array = get_config().get("sparse_interface") == "sparray"
    return sp.csr_array(A) if wants_array else sp.csr_matrix(A)


def count_rows(X: Any) -> int:
    """The length of a matrix, or of any other sequence."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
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
