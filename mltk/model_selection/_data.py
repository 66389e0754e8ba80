"""One split of the data, as it reaches the last step of a pipeline."""

from dataclasses import dataclass, replace
from typing import Any

import joblib
from sklearn.utils import _safe_indexing, indexable

from .._solvers import Indices, count_rows
from ._pipelines import EarlierSteps
from ._plan import CandidateGroup, Parameters


@dataclass(frozen=True)
class Split:
    """The rows of one split, and the metadata of all rows."""

    number: int
    train: Indices
    test: Indices
    fit_params: Parameters
    score_params: Parameters


class SplitData:
    """The caller's data under one split, before and after a group's earlier steps."""

    def __init__(
        self, X: Any, y: Any, split: Split, group: CandidateGroup, steps: EarlierSteps | None = None
    ) -> None:
        self._X, self._y = indexable(X, y)
        self.split, self.group, self.steps = split, group, steps
        self._transformed: dict[int, Any] = {}

    def X(self, rows: Indices) -> Any:
        """A copy of these rows. Of a kernel matrix, only the training rows' columns."""
        if not self.group.is_pairwise:
            return _safe_indexing(self._X, rows)
        if getattr(self._X, "shape", None) != (count_rows(self._X),) * 2:
            raise ValueError("With a precomputed kernel, X must be a square array or matrix.")
        return _safe_indexing(_safe_indexing(self._X, rows), self.split.train, axis=1)

    def y(self, rows: Indices) -> Any:
        """The targets of these rows, if there are any."""
        return None if self._y is None else _safe_indexing(self._y, rows)

    def metadata(self, rows: Indices, params: Parameters) -> Parameters:
        """These rows of each value that has an entry per row, and the other values whole."""
        n_rows = count_rows(self._X)

        def is_per_row(value: Any) -> bool:
            if hasattr(value, "shape"):
                return tuple(value.shape[:1]) == (n_rows,)
            return isinstance(value, list | tuple | range) and len(value) == n_rows

        return {
            name: _safe_indexing(indexable(value)[0], rows) if is_per_row(value) else value
            for name, value in params.items()
        }

    def fit_steps(self) -> None:
        """Fit everything but the last step, once, on the training rows alone."""
        if self.group.last_name and not self.steps:
            self.steps = EarlierSteps.fit(self.group.estimator, *self.raw_training_arguments())

    def portable(self, steps: EarlierSteps) -> EarlierSteps:
        """The steps to send to other processes: without X, if transforming gives the same."""
        try:
            is_same = joblib.hash(self.transformed(self.split.train)) == joblib.hash(steps.X)
        except Exception:  # scoring meets the same error, and reports it
            is_same = False
        return replace(steps, X=None) if is_same else steps

    def raw_training_arguments(self) -> tuple[Any, Any, Parameters]:
        """X, y and the metadata for the `fit` of a whole candidate."""
        rows = self.split.train
        return self.X(rows), self.y(rows), self.metadata(rows, self.split.fit_params)

    def training_arguments(self) -> tuple[Any, Any, Parameters]:
        """X, y and the metadata for the `fit` of the last step."""
        if not (steps := self.steps):
            return self.raw_training_arguments()
        X = self.transformed(self.split.train) if steps.X is None else steps.X
        return X, steps.y, steps.fit_params

    def transformed(self, rows: Indices) -> Any:
        """The split's `train` or `test` rows, as the last step gets them to predict."""
        if id(rows) not in self._transformed:
            X = self.X(rows)
            self._transformed[id(rows)] = self.steps.transform(X) if self.steps else X
        return self._transformed[id(rows)]
