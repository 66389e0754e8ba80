"""Score fitted candidates as scikit-learn's searches do, from known decision values if possible."""

import time
import traceback
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from inspect import signature
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, check_scoring, get_scorer, r2_score
from sklearn.utils import Tags, get_tags

from .._solvers import Floats, Indices, Model, one_vs_rest_scores, winners
from ._data import FoldData
from ._plan import Parameters, is_own_svm
from ._report import Record, Scores

Scorer: TypeAlias = Callable[..., Any]
MADE_SCORER = type(get_scorer("accuracy"))  # what `make_scorer` returns
FAILED = object()


class Scoring:
    """The search's `scoring`, `error_score` and `return_train_score`.

    Attributes
    ----------
    scorer
        One scorer, or a dict of them by name.
    sees_only_predictions
        Whether scikit-learn made all the scorers. Any other callable may look into the estimator,
        so it gets the whole fitted candidate and the raw rows.
    metric
        The name of the one that decides, if `refit` gives it.
    perfect_score
        That metric's best value: 0 for a negated error, else 1; None if it is a user's function.
    unweighted
        The scorers that take no `sample_weight`, by name; the name of a single one is None.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        scoring: Any,
        error_score: float | str,
        with_train: bool,
        refit: Any,
    ) -> None:
        self.metric = refit if isinstance(refit, str) else None
        self.error_score, self.with_train = error_score, with_train
        self._combined = check_scoring(estimator, scoring, raise_exc=error_score == "raise")
        self.scorer: Scorer | dict[str, Scorer] = self._combined
        given: dict[Any, Any] = {None: scoring}
        scorers: dict[Any, Scorer] = {None: self._combined}
        if isinstance(scoring, list | tuple | set | dict):
            given = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
            scorers = {name: check_scoring(estimator, each) for name, each in given.items()}
            self.scorer = scorers
        self.sees_only_predictions = all(
            each is None or isinstance(each, str | MADE_SCORER) for each in given.values()
        )
        deciding = self.metric if self.metric in given else next(iter(given))
        self.perfect_score = _perfect_score(given[deciding], scorers[deciding])
        self.is_accuracy = scoring is None or (isinstance(scoring, str) and scoring == "accuracy")
        self.unweighted = {name: each for name, each in scorers.items() if not _takes_weights(each)}

    def __call__(self, estimator: BaseEstimator, X: Any, y: Any, params: Parameters) -> Scores:
        """Score, with failures noted unless `error_score` is "raise"."""
        scores, arguments = Scores(), (estimator, X) if y is None else (estimator, X, y)
        are_weights = bool(params) and not get_config()["enable_metadata_routing"]

        def attempt(name: str | None, scorer: Scorer) -> Any:
            try:
                return scorer(
                    *arguments, **{} if are_weights and name in self.unweighted else params
                )
            except Exception as error:
                scores.errors.append(self.failure(error))
                return FAILED

        if isinstance(self.scorer, dict) and are_weights:
            values = {name: attempt(name, scorer) for name, scorer in self.scorer.items()}
        else:
            values = attempt(None, self._combined)
        if isinstance(values, Mapping):
            scores.values = {name: self._metric(value, scores) for name, value in values.items()}
        elif values is not FAILED:
            scores.values = _number(values)
        return scores

    def without_raising(self) -> "Scoring":
        """The same, but a failure scores NaN."""
        lenient = copy(self)
        lenient.error_score = np.nan
        return lenient

    def failure(self, error: Exception) -> str:
        """The traceback of the error being handled, which is raised instead if the user asked."""
        if self.error_score == "raise":
            raise error
        return traceback.format_exc()

    def _metric(self, value: Any, scores: Scores) -> float:
        """One of several. A combined scorer gives a traceback in place of one that failed."""
        if isinstance(value, str) and isinstance(self.scorer, dict):
            scores.errors.append(value)
            value = FAILED
        return float(self.error_score) if value is FAILED else _number(value)


def _perfect_score(given: Any, scorer: Scorer) -> float | None:
    if given is None or isinstance(given, str | MADE_SCORER):
        return float(getattr(scorer, "_sign", 1) > 0)
    return None


def _takes_weights(scorer: Scorer) -> bool:
    """GridSearchCV's test. scikit-learn has no public way to read a scorer's metric."""
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


def _number(score: Any) -> float:
    if getattr(score, "size", None) == 1 and hasattr(score, "item"):
        score = score.item()
    if not isinstance(score, Real):
        raise ValueError(f"scoring must return a number, got {score!r} ({type(score)}) instead.")
    return float(score)


class Predictions:
    """Answers a scorer as a fitted SVM would, from the decision values of the rows being scored.

    For any other method, it builds the fitted SVM.
    """

    def __init__(self, svm: Any, model: Model, values: Floats, build: Callable[[], Any]) -> None:
        self._svm, self._model, self._values, self._build = svm, model, values, build

    def __getattr__(self, name: str) -> Any:
        if name == "classes_" and self._model.classes is not None:
            return self._model.classes
        return getattr(self._build(), name)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._svm)

    def predict(self, X: Any) -> Any:
        """The labels or targets."""
        if self._model.classes is None:
            return self._values[0].copy()
        return self._model.classes.take(winners(self._model, self._values))

    @property
    def decision_function(self) -> Callable[[Any], Any]:
        """Only classifiers have one."""
        if (classes := self._model.classes) is None:
            raise AttributeError("decision_function")

        def decision_function(X: Any) -> Any:  # scorers go by this name
            values = self._values
            return -values[0] if len(classes) == 2 else one_vs_rest_scores(values, len(classes))

        return decision_function

    def score(self, X: Any, y: Any, **params: Any) -> Any:
        """Accuracy, or R^2."""
        metric = r2_score if self._model.classes is None else accuracy_score
        return metric(y, self.predict(X), **params)

    @staticmethod
    def can_replace(svm: Any) -> bool:
        """Whether this SVM turns decision values into answers as the methods above do."""
        if is_classifier(svm):
            return not svm.break_ties and svm.decision_function_shape == "ovr"
        return hasattr(svm, "score")


@dataclass
class ScoredRows:
    """The test rows, or the training rows."""

    rows: Indices
    y: Any
    params: Parameters
    checked_labels: Any = None  # y, once scikit-learn has accepted it for an accuracy


class FoldScorer:
    """Fills in the scores of one split's records.

    Attributes
    ----------
    parts
        The test rows and, if they are scored too, the training rows.
    needs_only_predictions
        Whether `Predictions` may replace the fitted candidate.
    """

    def __init__(self, data: FoldData, scoring: Scoring) -> None:
        self.data, self.scoring, split = data, scoring, data.split
        self.parts = [
            ScoredRows(rows, data.y(rows), data.metadata(rows, split.score_params))
            for rows in (split.test, split.train)[: 1 + scoring.with_train]
        ]
        # Routed metadata may be meant for a transformer, which only the pipeline can tell.
        is_routed = bool(split.score_params) and get_config()["enable_metadata_routing"]
        self.needs_only_predictions = scoring.sees_only_predictions and not is_routed

    def score(self, record: Record, last_step_for: Callable[[int], Any]) -> None:
        """Score a fit, given as a function from a part's position to the fitted last step."""
        start = time.perf_counter()
        record.test = self._scores(0, last_step_for)
        record.score_time = time.perf_counter() - start
        if self.scoring.with_train:
            record.train = self._scores(1, last_step_for)

    def _scores(self, position: int, last_step_for: Callable[[int], Any]) -> Scores:
        part, is_accuracy = self.parts[position], False
        try:
            estimator = last_step_for(position)
            is_svm = isinstance(estimator, Predictions) or is_own_svm(estimator)
            if is_svm and self.needs_only_predictions:
                X = self.data.transformed(part.rows)
                is_accuracy = self.scoring.is_accuracy and not part.params
            else:
                estimator, X = self.data.whole(estimator), self.data.X(part.rows)
            # Checking the same labels again would take as long as a small fit, and hold the GIL.
            if is_accuracy and part.checked_labels is not None:
                return Scores(float(np.mean(estimator.predict(X) == part.checked_labels)))
        except Exception as error:
            return Scores(errors=[self.scoring.failure(error)])
        scores = self.scoring(estimator, X, part.y, part.params)
        if is_accuracy and not scores.errors and is_classifier(estimator):
            part.checked_labels = np.ravel(part.y)
        return scores
