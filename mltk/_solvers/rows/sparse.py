"""Bring sparse matrices into the solvers' form, and change their columns."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..arrays import Indices, Matrix
from .views import is_tidy_csr

COMPRESSED_TYPES = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}
MOST_ENTRIES_PER_NONZERO = 5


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


def without_unused_features(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
    """Renumber the features of very wide sparse data, so that memory follows those in use."""
    if (used := few_features_in_use(X, Z)) is None:
        return X, Z
    narrow = renumbered(X, used)
    return narrow, narrow if Z is X else renumbered(Z, used)


def few_features_in_use(X: Matrix, Z: Matrix) -> Indices | None:
    """The features in use, if both matrices are sparse and have more columns than values."""
    is_mostly_unused = sp.issparse(X) and sp.issparse(Z) and X.shape[1] > X.nnz + Z.nnz
    return features_in_use(X, Z) if is_mostly_unused else None


def features_in_use(*matrices: Matrix) -> Indices:
    """The features that any of these sparse matrices stores, and always the first."""
    return np.unique(np.concatenate([[0], *(A.indices for A in matrices)]))


def renumbered(A: Matrix, used: Indices) -> Matrix:
    """Sparse A with only these features, which include all that it stores."""
    arrays = A.data, np.searchsorted(used, A.indices), A.indptr
    return sp.csr_array(arrays, shape=(A.shape[0], len(used)))


def densified_if_full(X: Matrix) -> Matrix:
    """X as an array, unless that takes far more memory than it does."""
    is_full = sp.issparse(X) and X.shape[0] * X.shape[1] <= MOST_ENTRIES_PER_NONZERO * X.nnz
    return X.toarray() if is_full else X
