"""The arrays that the solvers take and return, and how to bring a matrix into that form."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .kernels.rows import is_tidy_csr

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a C-ordered float64 array, or a canonical float64 CSR matrix

COMPRESSED_TYPES = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}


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


def count_rows(X: Any) -> int:
    """The length of a matrix, or of any other sequence."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def count_bytes(X: Matrix) -> int:
    """The memory that an array or a CSR matrix takes."""
    return int(
        sum(each.nbytes for each in ((X.data, X.indices, X.indptr) if sp.issparse(X) else [X]))
    )
