"""Kernel values in plain float64. A check of the solver must share no arithmetic with it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_outlier_detector
from sklearn.metrics.pairwise import additive_chi2_kernel, manhattan_distances
from sklearn.utils import _safe_indexing, gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._solvers import Floats, Indices

BATCH_VALUES = 1 << 21
DENSE_SHARE = 0.05  # of non-zeros, above which dense products are faster


class ReferenceGram:
    """The kernel of any library's fitted estimator, among the rows that it was fitted on."""

    def __init__(self, fitted: Any, X: Any) -> None:
        self._kernel, self._degree, self._coef0 = fitted.kernel, fitted.degree, fitted.coef0
        self._gamma = getattr(fitted, "gamma_", fitted.gamma)
        self._centre: Floats | None = None
        if not callable(self._kernel):
            X = sp.csr_array(X, dtype=float) if sp.issparse(X) else np.asarray(X, dtype=float)
            if sp.issparse(X) and self._kernel != "precomputed":
                X = _narrowed(X)
            is_full = sp.issparse(X) and X.nnz > DENSE_SHARE * X.shape[0] * X.shape[1]
            if is_full or (sp.issparse(X) and self._kernel == "chi2"):  # which needs an array
                X = X.toarray()
            if self._kernel == "rbf":
                X = _centred(X)[0]
            elif self._kernel == "linear" and not is_outlier_detector(fitted):
                X, self._centre = _centred(X)
        self._X = X

    def matmul(self, rows: Indices, coef: Floats) -> Floats:
        """K[rows, rows] @ coef."""
        columns, coef = rows[coef != 0], coef[coef != 0]
        if not len(columns):
            return np.zeros(len(rows))
        is_matrix = self._kernel == "precomputed"
        sources = columns if is_matrix else _safe_indexing(self._X, columns)
        if self._centre is not None:
            # The coefficients sum to zero, so centring the sources leaves the weights as they are.
            weights = sources.T @ coef
            return np.asarray(self._X[rows] @ weights + self._centre @ weights)
        batches = gen_batches(len(rows), max(1, BATCH_VALUES // len(columns)))
        return np.concatenate([self._block(rows[batch], sources) @ coef for batch in batches])

    def _block(self, rows: Indices, sources: Any) -> Any:
        if self._kernel == "precomputed":
            return self._X[np.ix_(rows, sources)]
        targets = _safe_indexing(self._X, rows)
        if callable(self._kernel):
            K = self._kernel(targets, sources)
            return K if sp.issparse(K) else np.asarray(K, dtype=float)
        # The kernels are written out, since scikit-learn's refuse a degree or gamma of zero.
        if self._kernel == "laplacian":
            return np.exp(-self._gamma * manhattan_distances(targets, sources))
        if self._kernel == "chi2":
            return np.exp(self._gamma * additive_chi2_kernel(targets, sources))
        products = safe_sparse_dot(targets, sources.T, dense_output=True)
        if self._kernel == "linear":
            return products
        if self._kernel in ("rbf", "tanimoto"):
            squares = row_norms(targets, squared=True)[:, None] + row_norms(sources, squared=True)
            if self._kernel == "tanimoto":
                return (products + (squares == 0)) / (squares - products + (squares == 0))
            return np.exp(-self._gamma * np.maximum(squares - 2 * products, 0))
        arguments = self._gamma * products + self._coef0
        return np.tanh(arguments) if self._kernel == "sigmoid" else arguments**self._degree


def _narrowed(X: sp.csr_array) -> sp.csr_array:
    """X without its empty columns, and with the 32-bit indices that scikit-learn's loops need."""
    used, indices = np.unique(X.indices, return_inverse=True)
    arrays = X.data.copy(), indices.astype(np.int32), X.indptr.astype(np.int32)
    return sp.csr_array(arrays, shape=(X.shape[0], max(1, len(used))))


def _centred(X: Any) -> tuple[Any, Floats]:
    """X around its median, and that. Products of rows far from zero cancel when they are summed."""
    if not sp.issparse(X):
        centre = np.median(X, axis=0)
        return X - centre, centre
    is_full = 2 * np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0]  # else the median is 0
    full, centre = _centred(X[:, is_full].toarray())
    X = sp.hstack([X[:, ~is_full], sp.csr_array(full)], format="csr")
    return X, np.r_[np.zeros(X.shape[1] - len(centre)), centre]
