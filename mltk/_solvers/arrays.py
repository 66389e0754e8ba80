"""The arrays that the solvers take and return."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a C-ordered float64 array, or a canonical float64 CSR matrix


def as_float64(X: Matrix) -> Matrix:
    """An array or CSR matrix in the solver's precision and order; a copy only if need be."""
    return X.astype(float, copy=False) if sp.issparse(X) else np.ascontiguousarray(X, dtype=float)


def count_rows(X: Any) -> int:
    """The length of a matrix, or of any other sequence."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def count_bytes(X: Matrix) -> int:
    """The memory that an array or a CSR matrix takes."""
    return int(
        sum(each.nbytes for each in ((X.data, X.indices, X.indptr) if sp.issparse(X) else [X]))
    )
