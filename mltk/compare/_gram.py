"""Kernel values in plain float64. A check of the solver must share no arithmetic with it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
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
        if not callable(self._kernel):
            X = sp.csr_array(X, dtype=float) if sp.issparse(X) else np.asarray(X, dtype=float)
            is_full = sp.issparse(X) and X.nnz > DENSE_SHARE * X.shape[0] * X.shape[1]
            if is_full or (sp.issparse(X) and self._kernel == "chi2"):  # chi2_kernel needs arrays
                X = X.toarray()
            if self._kernel == "rbf":
                X = _centred(X)
        self._X = X

    def matmul(self, rows: Indices, coef: Floats) -> Floats:
        """K[rows, rows] @ coef."""
        columns, coef = rows[coef != 0], coef[coef != 0]
        if not len(columns):
            return np.zeros(len(rows))
        is_matrix = self._kernel == "precomputed"
        sources = columns if is_matrix else _safe_indexing(self._X, columns)
        batches = gen_batches(len(rows), max(1, BATCH_VALUES // len(columns)))
        return np.concatenate([self._block(rows[batch], sources) @ coef for batch in batches])

    def _block(self, rows: Indices, sources: Any) -> Any:
        if self._kernel == "precomputed":
            return self._X[np.ix_(rows, sources)]
        targets = _safe_indexing(self._X, rows)
        if callable(self._kernel):
            K = self._kernel(targets, sources)
            return K if sp.issparse(K) else np.asarray(K, dtype=float)
        # LIBSVM's kernels are written out, since scikit-learn's refuse a degree or gamma of zero.
        if self._kernel not in ("linear", "poly", "rbf", "sigmoid"):
            return pairwise_kernels(targets, sources, metric=self._kernel, gamma=self._gamma)
        products = safe_sparse_dot(targets, sources.T, dense_output=True)
        if self._kernel == "linear":
            return products
        if self._kernel == "rbf":
            squares = row_norms(targets, squared=True)[:, None] + row_norms(sources, squared=True)
            return np.exp(-self._gamma * np.maximum(squares - 2 * products, 0))
        arguments = self._gamma * products + self._coef0
        return np.tanh(arguments) if self._kernel == "sigmoid" else arguments**self._degree


def _centred(X: Any) -> Any:
    """X around its median, since distances computed from products cancel far from the origin."""
    if not sp.issparse(X):
        return X - np.median(X, axis=0)
    is_full = 2 * np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0]  # else the median is 0
    full = sp.csr_array(_centred(X[:, is_full].toarray()))
    return sp.hstack([X[:, ~is_full], full], format="csr")
