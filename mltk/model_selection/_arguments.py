"""What each argument of the search may be. The splitter and the scorer check their own."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..svm._parameters import ParameterError, Rule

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
}


def check_arguments(values: Mapping[str, Any]) -> None:
    """Raise for the first bad one."""
    for name, rule in RULES.items():
        if not rule.allows(values[name]):
            raise ParameterError(
                f"The {name!r} parameter of SVMSearchCV must be {rule.wording}. "
                f"Got {values[name]!r} instead."
            )


def check_refit_metric(refit: Any, metrics: Sequence[str] | None) -> None:
    """With several metrics, `refit` must say how to choose."""
    if metrics and refit and not callable(refit) and refit not in metrics:
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key "
            f"({', '.join(map(repr, metrics))}), a callable or False. Got {refit!r}."
        )
