"""--scale for rows in LIBSVM's format. scikit-learn's scalers cannot shift sparse data."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array

from .._solvers import Floats, Indices
from ._libsvm import LARGEST_INT, only_features, varying_features


class RangeScaler(TransformerMixin, BaseEstimator):
    """Map each varying feature onto [-1, 1], but leave the zeros of a mostly zero one alone.

    Attributes
    ----------
    indices_, centres_, radii_ : ndarray
        Feature `indices_[k]` becomes (x - centres_[k]) / radii_[k]. Other features become 0.
    """

    @classmethod
    def restored(cls, indices: Indices, centres: Floats, radii: Floats) -> Self:
        """The fitted scaler that a model file describes. Damaged values raise `ValueError`."""
        indices, centres, radii = table = np.array([indices, centres, radii], dtype=float)
        are_rising = np.array_equal(indices, np.unique(indices.round().clip(0, LARGEST_INT)))
        if not (np.isfinite(table).all() and are_rising and (radii > 0).all()):
            raise ValueError
        self = cls()
        self.indices_, self.centres_, self.radii_ = indices.astype(np.intp), centres, radii
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the features."""
        X = _sparse(X)
        self.indices_, lows, highs = varying_features(X)
        varying = only_features(X, self.indices_)
        counts = np.bincount(varying.indices[varying.data != 0], minlength=len(lows))
        self.centres_ = np.where(2 * counts >= X.shape[0], lows / 2 + highs / 2, 0)
        self.radii_ = np.maximum(highs / 2 - lows / 2, np.finfo(float).tiny)
        return self

    def transform(self, X: Any) -> sp.csr_array:
        """The scaled rows, with their features in the same columns."""
        is_dense, X, width = not sp.issparse(X), _sparse(X), int(self.indices_.max(initial=0)) + 1
        if is_dense and X.shape[1] < width:
            raise ValueError(f"X has {X.shape[1]} features, but the model needs {width}.")
        centres = sp.csr_array(self.centres_[None])[np.zeros(X.shape[0], dtype=int)]
        moved = (only_features(X, self.indices_) - centres).sorted_indices()
        with np.errstate(over="ignore"):
            values = moved.data / self.radii_[moved.indices]
        if not np.isfinite(values).all():
            raise ValueError("A feature is too far outside its range in training to be scaled.")
        arrays = values, self.indices_[moved.indices], moved.indptr
        return sp.csr_array(arrays, shape=(X.shape[0], max(X.shape[1], width)))

    def examples(self, features: Floats) -> Floats:
        """Rows with these features."""
        X = np.pad(
            features, [(0, 0), (0, max(0, self.indices_.max(initial=0) + 1 - features.shape[1]))]
        )
        X[:, self.indices_] = X[:, self.indices_] * self.radii_ + self.centres_
        return X

    def onnx_columns(self, columns: list[Any]) -> list[Any]:
        """The same transformation of a graph's columns, for `to_onnx`."""
        from .._onnx import columns_of, matrix

        centres, radii = np.zeros(len(columns)), np.full(len(columns), np.inf)
        centres[self.indices_], radii[self.indices_] = self.centres_, self.radii_
        return columns_of((matrix(columns) - centres) / radii, len(columns))


def _sparse(X: Any) -> sp.csr_array:
    return sp.csr_array(check_array(X, accept_sparse="csr", dtype=float, input_name="X"))
