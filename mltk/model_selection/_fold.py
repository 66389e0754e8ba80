"""One split of the data, as it reaches the last step of a pipeline."""

import time
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import get_routing_for_object

from .._solvers.arrays import Indices
from ..svm._data import count_rows
from ._plan import Parameters, Setting


@dataclass(frozen=True)
class Split:
    """The rows of one split, and their share of the metadata."""

    number: int
    train: Indices
    test: Indices
    fit_params: Parameters
    train_score_params: Parameters
    test_score_params: Parameters


def metadata_for(rows: Indices, metadata: Parameters, n_rows: int) -> Parameters:
    """Take these rows of whatever has an entry per row, and leave the rest whole."""

    def is_per_row(value: Any) -> bool:
        if hasattr(value, "shape"):
            return tuple(value.shape[:1]) == (n_rows,)
        return isinstance(value, list | tuple | range) and len(value) == n_rows

    return {
        name: _safe_indexing(indexable(value)[0], rows) if is_per_row(value) else value
        for name, value in metadata.items()
    }


class SplitData:
    """The caller's data under one split. Each request gets a copy, which a step may overwrite."""

    def __init__(self, X: Any, y: Any, split: Split) -> None:
        self._X, self._y = indexable(X, y)
        self.split = split

    def X(self, rows: Indices, estimator: Any) -> Any:
        """These rows. Of a kernel matrix, only the training rows' columns."""
        if not (isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise):
            return _safe_indexing(self._X, rows)
        shape = getattr(self._X, "shape", None)
        if shape is None or shape != (count_rows(self._X),) * 2:
            raise ValueError("With a precomputed kernel, X must be a square array or matrix.")
        return _safe_indexing(_safe_indexing(self._X, rows), self.split.train, axis=1)

    def y(self, rows: Indices) -> Any:
        """The targets of these rows, if there are any."""
        return None if self._y is None else _safe_indexing(self._y, rows)


@dataclass(frozen=True)
class EarlierSteps:
    """A pipeline fitted up to its last step, and the arguments that this step would be given."""

    pipeline: Pipeline
    X: Any  # None if `transform` can make it again
    fit_params: Parameters
    seconds: float

    @classmethod
    def fit(cls, setting: Setting, data: SplitData) -> Self:
        """Fit on the training rows alone."""
        start, rows = time.perf_counter(), data.split.train
        pipeline = clone(setting.estimator)
        X = data.X(rows, pipeline)
        name, last = pipeline.steps[-1]
        pipeline.steps[-1] = name, (recorder := Recorder(last))
        pipeline.fit(X, data.y(rows), **data.split.fit_params)
        pipeline.steps[-1] = name, last
        return cls(pipeline, recorder.X_, recorder.params_, time.perf_counter() - start)

    def transform(self, data: SplitData, rows: Indices) -> Any:
        """These rows, as the pipeline would hand them to its last step for a prediction."""
        X = data.X(rows, self.pipeline)
        for _, step in self.pipeline.steps[:-1]:
            if step is not None and step != "passthrough":
                X = step.transform(X)
        return X

    def lightened(self, data: SplitData) -> Self:
        """Drop the training rows before a journey, unless `fit_transform` made special ones."""
        try:
            again = self.transform(data, data.split.train)
            return replace(self, X=None) if joblib.hash(again) == joblib.hash(self.X) else self
        except Exception:  # scoring will meet it too, and report it
            return self

    def ending_in(self, last: BaseEstimator) -> Pipeline:
        """The whole fitted pipeline."""
        pipeline = copy(self.pipeline)
        pipeline.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], last)]
        return pipeline


class Recorder(BaseEstimator):
    """Takes the last step's place, so that the pipeline itself does the fitting and routing."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Keep the arguments."""
        self.X_, self.params_ = X, params
        return self

    def get_metadata_routing(self) -> Any:
        """Ask for what the real step asks for."""
        return get_routing_for_object(self.estimator)


class Fold:
    """The arguments of the last step's `fit` and `score`, each transformed at most once."""

    def __init__(self, data: SplitData, earlier: EarlierSteps | None) -> None:
        self.data, self.earlier, self.split = data, earlier, data.split
        self.fit_params = earlier.fit_params if earlier else data.split.fit_params
        self._transformed: dict[int, Any] = {}

    def training_X(self, estimator: BaseEstimator) -> Any:
        """What this last step is fitted on."""
        if self.earlier and self.earlier.X is not None:
            return self.earlier.X
        return self.scoring_X(self.split.train, estimator)

    def scoring_X(self, rows: Indices, estimator: BaseEstimator) -> Any:
        """What this last step is scored on. `rows` is the split's `train` or `test`."""
        if not self.earlier:
            return self.data.X(rows, estimator)
        if id(rows) not in self._transformed:
            self._transformed[id(rows)] = self.earlier.transform(self.data, rows)
        return self._transformed[id(rows)]

    def whole(self, last: BaseEstimator) -> BaseEstimator:
        """The fitted candidate that ends in this step."""
        return self.earlier.ending_in(last) if self.earlier else last


def as_indices(rows: Any, n_rows: int) -> Indices:
    """A splitter's rows as numbers, whether it gave those or a mask."""
    rows = np.asarray(rows)
    return np.arange(n_rows)[rows] if rows.size else np.arange(0)
