"""Turn the caller's data into what the solver reads, without ever changing it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils import check_array, gen_batches

from .._solvers.problem import Floats, Matrix

MATRIX_FORM = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
COMPRESSED_TYPES = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}
BATCH_VALUES = 1 << 16


def canonical(X: Any) -> Any:
    """Sparse X as a checked CSR array with sorted, distinct indices; anything else as it is."""
    if not sp.issparse(X) or X.ndim != 2:
        return X
    X = _checked(X if X.format == "csr" else _checked(X).tocsr())
    if not X.has_canonical_format:
        X = X.copy()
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


def public_sparse(A: Any) -> Any:
    """A in the CSR type that scikit-learn is configured to return."""
    wants_array = get_config().get("sparse_interface") == "sparray"
    return sp.csr_array(A) if wants_array else sp.csr_matrix(A)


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


def resolve_gamma(gamma: float | str, X: Matrix, weights: Floats) -> float:
    """The number that the `gamma` parameter stands for on this data."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / X.shape[1])
    with np.errstate(all="ignore"):
        shares = weights / weights.max()
        spread = _total_variance(X, shares / shares.sum())
    if spread == 0 and X.max() == X.min():
        return 1.0
    if not np.finfo(float).tiny < spread < np.inf:
        raise ValueError(
            "The variance of X is too large or too small to give a finite gamma='scale'. Rescale X."
        )
    return 1 / spread


def _total_variance(X: Matrix, shares: Floats) -> float:
    """n_features * X.var(), with each row counted by its share, and no copy of dense X."""
    first = X[[0]].max()  # taken out beforehand, so that constant data has no variance at all
    # Sums, not dot products: those would leave BLAS threads spinning against the solver's.
    mean = first + (shares * _row_sums(X, first, power=1)).sum() / X.shape[1]
    return float((shares * _row_sums(X, mean, power=2)).sum())


def _row_sums(X: Matrix, origin: float, power: int) -> Floats:
    n_rows, n_features = X.shape
    if sp.issparse(X):
        stored = sp.csr_array(((X.data - origin) ** power, X.indices, X.indptr), shape=X.shape)
        n_zeros = n_features - np.diff(X.indptr).astype(float)
        return np.asarray(stored.sum(axis=1) + n_zeros * (-origin) ** power)
    batches = gen_batches(n_rows, max(1, BATCH_VALUES // n_features))
    return np.concatenate([((X[batch] - origin) ** power).sum(axis=1) for batch in batches])
