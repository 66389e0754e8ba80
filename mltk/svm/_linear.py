"""The linear kernel's weight vectors."""

import scipy.sparse as sp

from .._solvers.arrays import Matrix
from .._solvers.kernels.layout import centre_of, features_in_use, renumbered, subtract
from .._solvers.kernels.rows import is_far_from_origin
from ._coefficients import Coefficients


def without_offset(vectors: Matrix, model: Coefficients) -> Matrix:
    """Centre support vectors far from the origin, if that changes nothing but the rounding."""
    if is_far_from_origin(vectors) and model.is_balanced():
        return subtract(vectors, centre_of(vectors))
    return vectors


def weight_vectors(vectors: Matrix, model: Coefficients) -> Matrix:
    """Each decision function's normal vector; sparse if the support vectors are."""
    if not sp.issparse(vectors):
        return model.by_function() @ without_offset(vectors, model)
    used = features_in_use(vectors)
    narrow = model.by_function() @ without_offset(renumbered(vectors, used), model)
    arrays = narrow.data, used[narrow.indices], narrow.indptr
    return sp.csr_array(arrays, shape=(narrow.shape[0], vectors.shape[1])).sorted_indices()
