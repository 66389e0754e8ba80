"""Score the fitted candidates of one fold, by the shortest route that the scorers allow."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

from .._solvers.arrays import Indices
from ..svm import SVC, NuSVC
from ._fold import Fold
from ._plan import Parameters, is_own_svm
from ._results import Record
from ._scoring import Scores, Scoring

Input: TypeAlias = Callable[[Any], Any]  # gives a fitted SVM what it may predict from


@dataclass
class Part:
    """The test rows, or the training rows."""

    rows: Indices
    y: Any
    params: Parameters
    accepted_labels: NDArray[Any] | None = None  # y, once scikit-learn has taken an accuracy on it


class Judge:
    """Fills in the scores of a fold's records.

    Attributes
    ----------
    parts
        The test rows and, if they are scored too, the training rows.
    needs_only_last_step
        Whether scoring the last step on transformed rows is as good as scoring the pipeline.
    """

    def __init__(self, fold: Fold, scoring: Scoring, scores_train: bool) -> None:
        self.fold, self.scoring = fold, scoring
        split, data = fold.split, fold.data
        self.parts = [Part(split.test, data.y(split.test), split.test_score_params)]
        if scores_train:
            self.parts.append(Part(split.train, data.y(split.train), split.train_score_params))
        # Routed metadata may be meant for a transformer, which only the pipeline can tell.
        is_routed = bool(split.test_score_params) and get_config()["enable_metadata_routing"]
        self.needs_only_last_step = scoring.sees_only_predictions and not is_routed

    def score(self, record: Record, last: Any, inputs: Sequence[Input] | None = None) -> None:
        """Score a fitted last step. `inputs` replace the rows of each part."""
        start = time.perf_counter()
        record.test = self._scores(self.parts[0], last, inputs[0] if inputs else None)
        record.score_time = time.perf_counter() - start
        if len(self.parts) > 1:
            record.train = self._scores(self.parts[1], last, inputs[1] if inputs else None)

    def _scores(self, part: Part, estimator: Any, given: Input | None) -> Scores:
        try:
            if not (self.needs_only_last_step and is_own_svm(estimator)):
                estimator = self.fold.whole(estimator)
                X = self.fold.data.X(part.rows, estimator)
            else:
                X = given(estimator) if given else self.fold.scoring_X(part.rows, estimator)
            is_accuracy = (
                self.scoring.is_accuracy and type(estimator) in (SVC, NuSVC) and not part.params
            )
            # Checking the same labels again would take as long as a small fit, and hold the GIL.
            if is_accuracy and part.accepted_labels is not None:
                return Scores(float(np.mean(estimator.predict(X) == part.accepted_labels)))
        except Exception as error:
            return Scores(errors=[self.scoring.failure(error)])
        scores = self.scoring(estimator, X, part.y, part.params)
        if is_accuracy and not scores.errors:
            part.accepted_labels = np.ravel(part.y)
        return scores
