"""Evaluation of a fitted SVM on two features, also from within a pipeline or a search."""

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

from .._solvers import Floats, Indices, canonical, count_rows
from ..svm import KernelSVM, LinearSVM, model_of

BATCH_ROWS = 10_000  # bounds the memory for the decision values of all class pairs
MATCH_TOLERANCE = 1e-6  # rows closer than this share of each feature's range count as equal


class Plane:
    """A fitted SVM of two input features, with the rows to plot."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self._steps, self._svm = _unwrap(estimator)
        self.is_classifier = is_classifier(self._svm)
        # One-vs-rest sets each class's margin against all others at once, not along its border.
        is_one_vs_rest = getattr(self._svm, "multi_class", None) == "ovr"
        self.has_margins = self.is_classifier and not (
            is_one_vs_rest and len(self._svm.classes_) > 2
        )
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
        border = np.where(high > low, padding * (high - low), np.maximum(1, abs(low) / 10))
        xx0, xx1 = np.meshgrid(*np.linspace(low - border, high + border, resolution).T)
        return xx0, xx1

    def evaluate(self, points: Floats) -> tuple[Indices, Floats]:
        """Return each point's class index, and each class's lowest pairwise decision value."""
        if isinstance(self._svm, LinearSVM):
            return self._evaluate_linear(points)
        classes = np.empty(len(points), dtype=np.intp)
        lowest = np.full((len(self._labels), len(points)), np.inf)
        pairwise = copy(self._svm)
        pairwise.decision_function_shape = "ovo"
        for batch in gen_batches(len(points), BATCH_ROWS):
            rows = self._transform(points[batch])
            classes[batch] = self._class_indices(self._svm.predict(rows))
            values = pairwise.decision_function(rows).reshape(count_rows(rows), -1)
            if self.is_classifier and len(self._labels) == 2:
                values = -values  # with two classes, a positive value means the second
            for pair, (first, second) in enumerate(combinations(range(len(lowest)), 2)):
                np.minimum(lowest[first, batch], values[:, pair], out=lowest[first, batch])
                np.minimum(lowest[second, batch], -values[:, pair], out=lowest[second, batch])
        return classes, lowest

    def _evaluate_linear(self, points: Floats) -> tuple[Indices, Floats]:
        """A linear model has a score per class, so a pair's decision value is their difference."""
        scores = self._svm.decision_function(self._transform(points)).T
        if scores.ndim == 1:
            return (scores > 0).astype(np.intp), np.stack([-scores, scores])
        second, best = np.sort(scores, axis=0)[-2:]
        return scores.argmax(axis=0), scores - np.where(scores == best, second, best)

    def point_classes(self, y: ArrayLike | None) -> Indices:
        """The rows' classes: those given, or else those predicted."""
        if y is None:
            return self.evaluate(self.points)[0]
        check_consistent_length(self.points, y)
        return self._class_indices(column_or_1d(y))

    def _class_indices(self, labels: NDArray[Any]) -> Indices:
        indices = {label: index for index, label in enumerate(self._labels.tolist())}
        if unknown := set(labels.tolist()) - set(indices):
            raise ValueError(f"y has labels {unknown}, which are not among {list(indices)}.")
        return np.array([indices[label] for label in labels.tolist()], dtype=np.intp)

    def _transform(self, points: Floats) -> Any:
        """Apply the pipeline's transformers to the points, given in the same container as X."""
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
        """Return the support vectors in the coordinates of X.

        A pipeline's steps may have no inverse, so the rows of X are transformed and matched.
        """
        svm = self._svm
        if isinstance(svm, LinearSVM):
            return self.points[:0]  # it keeps none
        if svm.kernel == "precomputed":
            is_training_set = len(self.points) == svm.shape_fit_[0]
            return self.points[svm.support_ if is_training_set else []]
        vectors = _dense(model_of(svm).vectors)
        if not self._steps:
            return vectors
        if not len(vectors):
            return self.points[:0]
        rows = _dense(self._transform(self.points))
        spread = np.ptp(np.concatenate([rows, vectors]), axis=0)
        spread[spread == 0] = 1
        distances, _ = KDTree(vectors / spread).query(rows / spread, p=np.inf)
        return np.asarray(self.points[distances <= MATCH_TOLERANCE])


def _unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers that precede the SVM, and the SVM."""
    steps = []
    while not isinstance(estimator, KernelSVM | LinearSVM):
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
    if getattr(estimator, "kernel", None) == "precomputed" and not steps:
        raise ValueError("A precomputed kernel has no values for new points, so no boundary.")
    return steps, estimator


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sp.issparse(X) else X, dtype=float)
