"""Score fitted candidates as scikit-learn's searches do."""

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
from sklearn.metrics import check_scoring, get_scorer

from .._solvers import Indices
from ._data import SplitData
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

    def _metric(self, value: Any, scores: Scores) -> float | None:
        """One of several. A combined scorer gives a traceback in place of one that failed."""
        if isinstance(value, str) and isinstance(self.scorer, dict):
            scores.errors.append(value)
            value = FAILED
        return None if value is FAILED else _number(value)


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


@dataclass
class ScoredRows:
    """The test rows, or the training rows."""

    rows: Indices
    y: Any
    params: Parameters
    checked_labels: Any = None  # y, once scikit-learn has accepted it for an accuracy


class SplitScorer:
    """Fills in the scores of one split's records, on its test rows and maybe its training rows."""

    def __init__(self, data: SplitData, scoring: Scoring) -> None:
        self.data, self.scoring, split = data, scoring, data.split
        self.parts = [
            ScoredRows(rows, data.y(rows), data.metadata(rows, split.score_params))
            for rows in (split.test, split.train)[: 1 + scoring.with_train]
        ]
        # Routed metadata may be meant for a transformer, which only the pipeline can tell.
        is_routed = bool(split.score_params) and get_config()["enable_metadata_routing"]
        self._needs_whole = is_routed or not scoring.sees_only_predictions

    def score(self, record: Record, last: Any) -> None:
        """Score a fitted last step."""
        start = time.perf_counter()
        record.test = self._of_last_step(last, self.parts[0])
        record.score_time = time.perf_counter() - start
        if self.scoring.with_train:
            record.train = self._of_last_step(last, self.parts[1])

    def of_whole(self, estimator: Any, part: ScoredRows) -> Scores:
        """The scores of a whole fitted candidate, which gets the raw rows."""
        return self.scoring(estimator, self.data.X(part.rows), part.y, part.params)

    def _of_last_step(self, last: Any, part: ScoredRows) -> Scores:
        if self._needs_whole or not is_own_svm(last):
            steps = self.data.steps
            return self.of_whole(steps.ending_in(last) if steps else last, part)
        is_accuracy = self.scoring.is_accuracy and not part.params
        try:
            X = self.data.transformed(part.rows)
            # Checking the same labels again would take as long as a small fit, and hold the GIL.
            if is_accuracy and part.checked_labels is not None:
                return Scores(float(np.mean(last.predict(X) == part.checked_labels)))
        except Exception as error:
            return Scores(errors=[self.scoring.failure(error)])
        scores = self.scoring(last, X, part.y, part.params)
        if is_accuracy and not scores.errors and is_classifier(last):
            part.checked_labels = np.ravel(part.y)
        return scores
