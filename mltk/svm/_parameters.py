"""What each estimator parameter may be, and the error for anything else."""

import math
import sys
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._solvers import KERNELS


class ParameterError(ValueError, TypeError):
    """A bad parameter. Like scikit-learn's, it can be caught as either of its bases."""


class Rule(NamedTuple):
    """A test of a value, and the words that complete "must be"."""

    allows: Callable[[Any], bool]
    wording: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.wording}, or {other.wording}",
        )


def _number(allows: Callable[[float], bool], wording: str) -> Rule:
    return Rule(lambda value: isinstance(value, Real) and allows(float(value)), wording)


def _integer(least: int, most: int = 2**31 - 1) -> Rule:
    return Rule(
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
        f"an integer from {least} to {most}",
    )


def _one_of(*names: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, str) and value in names, " or ".join(map(repr, names))
    )


def _instance(kind: Any, wording: str) -> Rule:
    return Rule(lambda value: isinstance(value, kind), wording)


_NONE = _instance(type(None), "None")
_FLAG = _instance(bool | np.bool_, "True or False")
_POSITIVE = _number(lambda value: 0 < value < math.inf, "a finite number above 0")
_NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "a finite number of 0 or more")

RULES = {
    "C": _number(lambda value: value > 0, "a number above 0"),
    "break_ties": _FLAG,
    "cache_size": _POSITIVE,
    "class_weight": _NONE | _one_of("balanced") | _instance(dict, "a dict from class to weight"),
    "coef0": _number(math.isfinite, "a finite number"),
    "decision_function_shape": _one_of("ovo", "ovr"),
    "degree": _integer(0),
    "epsilon": _NOT_NEGATIVE,
    "gamma": _one_of("scale", "auto") | _NOT_NEGATIVE,
    "kernel": _one_of(*(name for name in KERNELS if name != "callable"))
    | Rule(callable, "a callable"),
    "max_iter": _integer(-1, sys.maxsize),
    "n_threads": _NONE | _integer(1, 4096),
    "nu": _number(lambda value: 0 < value <= 1, "a number above 0, up to 1"),
    "probability": _FLAG | _one_of("deprecated"),
    "random_state": _NONE
    | _integer(0, 2**32 - 1)
    | _instance(np.random.RandomState, "a numpy.random.RandomState"),
    "shrinking": _FLAG,
    "tol": _POSITIVE,
    "verbose": _FLAG | _integer(0),
    "warm_start": _FLAG,
}

_INTERCEPT_RULES = {"fit_intercept": _FLAG, "intercept_scaling": _POSITIVE}
_SHARED_LINEAR_RULES = {
    **RULES,
    **_INTERCEPT_RULES,
    "C": _POSITIVE,
    "dual": _FLAG | _one_of("auto"),
    "max_iter": _integer(0, sys.maxsize),
}
LINEAR_RULES = {
    "linear_svc": {
        **_SHARED_LINEAR_RULES,
        "loss": _one_of("hinge", "squared_hinge"),
        "multi_class": _one_of("ovr", "crammer_singer"),
        "penalty": _one_of("l1", "l2"),
    },
    "linear_svr": {
        **_SHARED_LINEAR_RULES,
        "loss": _one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    },
}
L1_MIN_C_RULES = {**_INTERCEPT_RULES, "loss": _one_of("squared_hinge", "log")}
COMPRESS_RULES = {"n_vectors": _NONE | _integer(1), "max_change": _NOT_NEGATIVE}


def is_linear(estimator: Any) -> bool:
    """Whether this SVM is one of the two that have weights in place of support vectors."""
    return estimator._mltk_type in LINEAR_RULES


def check_estimator_parameters(estimator: Any) -> None:
    """Raise for an SVM's first bad parameter, or for some that scikit-learn refuses together."""
    name, values = type(estimator).__name__, vars(estimator)
    check_parameters(name, values, LINEAR_RULES.get(estimator._mltk_type, RULES))
    if is_linear(estimator) and (conflict := _linear_conflict(values)):
        raise ParameterError(f"Unsupported set of arguments of {name}: {conflict}.")


def _linear_conflict(values: Mapping[str, Any]) -> str | None:
    loss, dual, is_l1 = values["loss"], values["dual"], values.get("penalty") == "l1"
    if values.get("multi_class") == "crammer_singer":
        return None
    if is_l1 and loss == "hinge":
        return "penalty='l1' needs loss='squared_hinge'"
    if is_l1 and dual not in ("auto", False):
        return "penalty='l1' needs dual='auto' or False"
    if loss in ("hinge", "epsilon_insensitive") and not dual:
        return f"loss={loss!r} needs dual='auto' or True"
    return None


def check_parameters(
    estimator_name: str, values: Mapping[str, Any], rules: Mapping[str, Rule]
) -> None:
    """Raise for the first bad value among the parameters that have a rule."""
    for name, rule in rules.items():
        if name in values and not rule.allows(values[name]):
            raise ParameterError(
                f"The {name!r} parameter of {estimator_name} must be {rule.wording}. "
                f"Got {values[name]!r} instead."
            )
