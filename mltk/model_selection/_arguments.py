"""Check the search's parameters, and turn the arguments of `fit` into splits."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from .._solvers import canonical, count_rows
from ..svm import Rule
from ._data import Split
from ._plan import Parameters
from ._score import Scoring

# The splitter and the scorer check their own arguments.
RULES = {
    "estimator": Rule(
        lambda value: hasattr(value, "fit") and not isinstance(value, type),
        "an estimator instance, such as SVC()",
    ),
    "param_grid": Rule(
        lambda value: value is None or isinstance(value, Mapping | list | tuple),
        "a dict, a list of dicts, or None",
    ),
    "n_jobs": Rule(
        lambda value: value is None or (isinstance(value, Integral) and value != 0),
        "an integer other than 0, or None",
    ),
    "refit": Rule(
        lambda value: isinstance(value, bool | np.bool_ | str) or callable(value),
        "True or False, the name of a metric, or a callable",
    ),
    "verbose": Rule(
        lambda value: isinstance(value, Integral | np.bool_) and int(value) >= 0,
        "an integer of 0 or more",
    ),
    "pre_dispatch": Rule(
        lambda value: isinstance(value, str) or (isinstance(value, Integral) and int(value) > 0),
        "an integer above 0, or an expression such as '2*n_jobs'",
    ),
    "error_score": Rule(
        lambda value: isinstance(value, Real) or (isinstance(value, str) and value == "raise"),
        "'raise' or a number",
    ),
    "return_train_score": Rule(lambda value: isinstance(value, bool | np.bool_), "True or False"),
    "strategy": Rule(
        lambda value: isinstance(value, str) and value in ("grid", "random", "adaptive"),
        "'grid', 'random' or 'adaptive'",
    ),
    "n_iter": Rule(
        lambda value: isinstance(value, Integral) and int(value) > 0, "an integer above 0"
    ),
    "random_state": Rule(
        lambda value: (
            isinstance(value, np.random.RandomState | None)
            or (isinstance(value, Integral) and 0 <= int(value) < 2**32)
        ),
        "an integer from 0 to 2**32 - 1, a RandomState, or None",
    ),
    "max_time": Rule(
        lambda value: value is None or (isinstance(value, Real) and float(value) > 0),
        "a number of seconds above 0, or None",
    ),
}


def check_refit_metric(refit: Any, metrics: Sequence[str] | None) -> None:
    """With several metrics, `refit` must say how to choose."""
    if metrics and refit and not callable(refit) and refit not in metrics:
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key "
            f"({', '.join(map(repr, metrics))}), a callable or False. Got {refit!r}."
        )


def route(
    search: BaseEstimator, params: Parameters, scoring: Scoring
) -> tuple[Parameters, Parameters, Parameters]:
    """The metadata for the estimator, the splitter and the scorer."""
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params)
        return (
            dict(routed.estimator.fit),
            dict(routed.splitter.split),
            dict(routed.scorer.score),
        )
    fit_params = dict(params)
    groups, weights = fit_params.pop("groups", None), params.get("sample_weight")
    for scorer in () if weights is None else scoring.unweighted.values():
        warnings.warn(
            f"The scoring {getattr(scorer, '__name__', scorer)} does not support "
            "sample_weight, so the fits are weighted and its scores are not.",
            stacklevel=3,
        )
    return fit_params, {"groups": groups}, {} if weights is None else {"sample_weight": weights}


def make_splits(
    estimator: BaseEstimator,
    cv: Any,
    X: Any,
    y: Any,
    fit_params: Parameters,
    split_params: Parameters,
    score_params: Parameters,
) -> list[Split]:
    """The splits, each with the metadata for fitting and scoring."""
    if X is None:
        raise ValueError("SVMSearchCV needs data, but X is None.")
    X, y = indexable(canonical(X), y)  # refuses a malformed sparse X before SciPy indexes it
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    rows, splits = np.arange(count_rows(X)), []
    for number, sides in enumerate(splitter.split(X, y, **split_params)):
        # A splitter may give masks, lists or negative indices.
        train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in sides)
        splits.append(Split(number, train, test, fit_params, score_params))
    if not splits:
        raise ValueError("No fits were performed: cv gave no splits. Is it a used-up iterator?")
    return splits
