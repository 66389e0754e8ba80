"""Score a fitted candidate as scikit-learn's searches do."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from numbers import Real
from typing import Any, TypeAlias

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring, get_scorer

from ._plan import Parameters

Scorer: TypeAlias = Callable[..., Any]
MADE_SCORER = type(get_scorer("accuracy"))  # what `make_scorer` returns


@dataclass
class Scores:
    """A candidate's scores on one set of rows."""

    values: float | dict[str, float] | None = None  # None for a failure of all the metrics
    errors: list[str] = field(default_factory=list)
    unweighted: list[str] = field(default_factory=list)  # the scorers that refused the weights


class Scoring:
    """The search's `scoring` and `error_score`.

    Attributes
    ----------
    scorer
        One scorer, or a dict of them by name.
    sees_only_predictions
        Whether the scorers are of scikit-learn's making. They score a last step on transformed
        rows as they would the pipeline; any other callable gets the whole of it, and raw rows.
    is_accuracy
        Whether the only metric is accuracy, if the estimator is one of our classifiers.
    """

    def __init__(self, estimator: BaseEstimator, scoring: Any, error_score: float | str) -> None:
        self.error_score = error_score
        self._combined = check_scoring(estimator, scoring, raise_exc=error_score == "raise")
        self.scorer: Scorer | dict[str, Scorer] = self._combined
        given = [scoring]
        if isinstance(scoring, list | tuple | set | dict):
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
            self.scorer = {name: check_scoring(estimator, each) for name, each in named.items()}
            given = list(named.values())
        self.sees_only_predictions = all(
            each is None or isinstance(each, str | MADE_SCORER) for each in given
        )
        self.is_accuracy = scoring is None or (isinstance(scoring, str) and scoring == "accuracy")

    def __call__(self, estimator: BaseEstimator, X: Any, y: Any, params: Parameters) -> Scores:
        """Score, with failures noted unless `error_score` is "raise"."""
        scores, arguments = Scores(), (estimator, X) if y is None else (estimator, X, y)
        if isinstance(self.scorer, dict) and _are_unrouted(params):
            # Each scorer decides for itself whether it takes weights.
            values = {
                name: self._attempt(scorer, arguments, params, scores)
                for name, scorer in self.scorer.items()
            }
        else:
            values = self._attempt(self._combined, arguments, params, scores)
        if isinstance(values, Mapping):
            scores.values = {name: self._metric(value, scores) for name, value in values.items()}
        elif values is not FAILED:
            scores.values = _number(values)
        return scores

    def failure(self, error: Exception) -> str:
        """The traceback of the error being handled, which is raised instead if the user asked."""
        if self.error_score == "raise":
            raise error
        return traceback.format_exc()

    def _attempt(
        self, scorer: Scorer, arguments: tuple[Any, ...], params: Parameters, scores: Scores
    ) -> Any:
        try:
            if not _are_unrouted(params):
                return scorer(*arguments, **params)
            try:
                if _may_take_weights(scorer):
                    return scorer(*arguments, **params)
            except TypeError as error:  # a scorer does not tell which arguments its metric has
                if "unexpected keyword argument 'sample_weight'" not in str(error):
                    raise
            scores.unweighted.append(getattr(scorer, "__name__", repr(scorer)))
            return scorer(*arguments)
        except Exception as error:
            scores.errors.append(self.failure(error))
            return FAILED

    def _metric(self, value: Any, scores: Scores) -> float:
        """One of several. A combined scorer gives a traceback in place of one that failed."""
        if isinstance(value, str) and isinstance(self.scorer, dict):
            scores.errors.append(value)
            value = FAILED
        return float(self.error_score) if value is FAILED else _number(value)


FAILED = object()


def _are_unrouted(params: Parameters) -> bool:
    """Whether these are weights that the search passes on unasked."""
    return bool(params) and not get_config()["enable_metadata_routing"]


def _may_take_weights(scorer: Scorer) -> bool:
    is_scikit_learns = type(scorer).__module__ == MADE_SCORER.__module__
    return is_scikit_learns or "sample_weight" in signature(scorer).parameters


def _number(score: Any) -> float:
    if getattr(score, "size", None) == 1 and hasattr(score, "item"):
        score = score.item()
    if not isinstance(score, Real):
        raise ValueError(f"scoring must return a number, got {score!r} ({type(score)}) instead.")
    return float(score)
