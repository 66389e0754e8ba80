"""What a fitted SVM, perhaps inside a pipeline or a search, says about the points of a plane."""

from copy import copy
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._solvers.arrays import Floats, Indices
from ..svm._base import BaseSVM
from ..svm._data import canonical, count_rows

BATCH_ROWS = 10_000  # bounds the memory of many classes' pairs
SAME_POINT = 1e-6  # of a feature's range


class Plane:
    """A model of two features, and some rows in their plane."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self._steps, self._svm = _unwrap(estimator)
        self.is_classifier = is_classifier(self._svm)
        self._labels = self._svm.classes_ if self.is_classifier else np.array([1, -1])
        self.class_names = list(self._labels) if self.is_classifier else ["inlier", "outlier"]
        self._X = X
        self.points: Floats = _dense(check_array(canonical(X), accept_sparse=True, dtype=float))
        if self.points.shape[1] != 2:
            raise ValueError(f"A boundary needs 2 features, but X has {self.points.shape[1]}.")
        self.feature_names = [str(name) for name in getattr(X, "columns", ["", ""])]
        self.support_vectors = self._find_support_vectors()

    def grid(self, resolution: int, padding: float) -> tuple[Floats, Floats]:
        """A mesh over the rows and the support vectors."""
        shown = np.concatenate([self.points, self.support_vectors])
        low, high = shown.min(axis=0), shown.max(axis=0)
        room = np.where(high > low, padding * (high - low), np.maximum(1, abs(low) / 10))
        xx0, xx1 = np.meshgrid(*np.linspace(low - room, high + room, resolution).T)
        return xx0, xx1

    def evaluate(self, points: Floats) -> tuple[Indices, Floats]:
        """Each point's predicted class, and each class's least value against another there."""
        classes = np.empty(len(points), dtype=np.intp)
        leads = np.full((len(self._labels), len(points)), np.inf)
        by_pair = copy(self._svm)
        by_pair.decision_function_shape = "ovo"
        for batch in gen_batches(len(points), BATCH_ROWS):
            rows = self._transform(points[batch])
            classes[batch] = self._places(self._svm.predict(rows))
            values = by_pair.decision_function(rows).reshape(count_rows(rows), -1)
            if self.is_classifier and len(self._labels) == 2:
                values = -values  # the only case in which the second class is the positive one
            for pair, (first, second) in enumerate(combinations(range(len(leads)), 2)):
                np.minimum(leads[first, batch], values[:, pair], out=leads[first, batch])
                np.minimum(leads[second, batch], -values[:, pair], out=leads[second, batch])
        return classes, leads

    def point_classes(self, y: ArrayLike | None) -> Indices:
        """The rows' classes: those given, or else those predicted."""
        if y is None:
            return self.evaluate(self.points)[0]
        check_consistent_length(self.points, y)
        return self._places(column_or_1d(y))

    def _places(self, labels: NDArray[Any]) -> Indices:
        places = {label: place for place, label in enumerate(self._labels.tolist())}
        if unknown := set(labels.tolist()) - set(places):
            raise ValueError(f"y has labels {unknown}, which are not among {list(places)}.")
        return np.array([places[label] for label in labels.tolist()], dtype=np.intp)

    def _transform(self, points: Floats) -> Any:
        """Pass the points through the earlier steps, in the form in which X came."""
        rows: Any = points.copy()  # a step may overwrite it
        if hasattr(self._X, "iloc"):
            rows = type(self._X)(rows, columns=self._X.columns)
        elif hasattr(self._X, "schema"):
            rows = type(self._X)(dict(zip(self._X.columns, rows.T, strict=True)))
        elif sp.issparse(self._X):
            rows = sp.csr_array(rows)
        for step in self._steps:
            rows = step.transform(rows)
        return rows

    def _find_support_vectors(self) -> Floats:
        """In the plane's own coordinates, which earlier steps need not be able to give back."""
        svm = self._svm
        if svm.kernel == "precomputed":
            is_training_set = len(self.points) == svm.shape_fit_[0]
            return self.points[svm.support_ if is_training_set else []]
        vectors = _dense(svm._support_objects if callable(svm.kernel) else svm.support_vectors_)
        if not self._steps:
            return vectors
        if not len(vectors):
            return self.points[:0]
        rows = _dense(self._transform(self.points))
        spread = np.ptp(np.concatenate([rows, vectors]), axis=0)
        spread[spread == 0] = 1
        distances, _ = KDTree(vectors / spread).query(rows / spread, p=np.inf)
        return np.asarray(self.points[distances <= SAME_POINT])


def _unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers on the way to the SVM, and the SVM."""
    steps = []
    while not isinstance(estimator, BaseSVM):
        if isinstance(estimator, Pipeline):
            *earlier, estimator = (step for _, step in estimator.steps)
            steps += [step for step in earlier if step is not None and step != "passthrough"]
        elif hasattr(estimator, "refit"):
            message = "This %(name)s has no best_estimator_. Fit it with refit=True."
            check_is_fitted(estimator, "best_estimator_", msg=message)
            estimator = estimator.best_estimator_
        else:
            kind = f"{type(estimator).__module__}.{type(estimator).__name__}"
            raise TypeError(f"SVMBoundaryDisplay needs an estimator from mltk.svm. Got {kind}.")
    if is_regressor(estimator):
        raise TypeError(f"{type(estimator).__name__} is a regressor, which has no boundary.")
    check_is_fitted(estimator)
    if estimator.kernel == "precomputed" and not steps:
        raise ValueError("A precomputed kernel has no values for new points, so no boundary.")
    return steps, estimator


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sp.issparse(X) else X, dtype=float)
