"""Find the SVM inside pipelines and wrappers, and fit the steps before it on their own."""

import sys
import time
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object


def nested_name(*names: str) -> str:
    """The name of a parameter of a parameter, as `set_params` takes it."""
    return "__".join(filter(None, names))


def last_step(estimator: Any) -> tuple[str, Any]:
    """The innermost last step of nested pipelines, and the parameter name that reaches it.

    An unknown subclass of Pipeline counts as a step, as it may pass its data on differently.
    """
    known = Pipeline, getattr(sys.modules.get("imblearn.pipeline"), "Pipeline", None)
    names = []
    while type(estimator) in known and (inner := inner_estimator(estimator)):
        names.append(inner[0])
        estimator = inner[1]
    return nested_name(*names), estimator


def innermost(estimator: Any) -> tuple[str, Any]:
    """The estimator inside all pipelines and wrappers, and the parameter name that reaches it."""
    names = []
    while inner := inner_estimator(estimator):
        names.append(inner[0])
        estimator = inner[1]
    return nested_name(*names), estimator


def inner_estimator(estimator: Any) -> tuple[str, Any] | None:
    """A pipeline's last step, or what a wrapper wraps, with its name."""
    if isinstance(estimator, FrozenEstimator):  # its contents are never tuned or fitted again
        return None
    if isinstance(estimator, Pipeline):
        inner = list(estimator.steps[-1:])
    else:
        inner = [(name, getattr(estimator, name, None)) for name in ("estimator", "regressor")]
    return next(((name, each) for name, each in inner if hasattr(each, "fit")), None)


class Recorder(BaseEstimator):
    """Takes the last step's place, so that the pipeline itself does the fitting and routing."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Keep the arguments."""
        self.arguments_ = X, y, params
        return self

    def get_metadata_routing(self) -> Any:
        """Request what the real step requests."""
        return get_routing_for_object(self.estimator)


@dataclass(frozen=True)
class EarlierSteps:
    """A pipeline fitted up to its last step, and the arguments of that step's `fit`."""

    estimator: Any
    X: Any  # None if transforming the training rows gives the same
    y: Any
    fit_params: dict[str, Any]
    seconds: float

    @classmethod
    def fit(cls, estimator: Any, X: Any, y: Any, params: Any) -> Self:
        """Fit a clone of everything but the last step."""
        start, whole = time.perf_counter(), clone(estimator)
        name, last = last_step(whole)
        whole.set_params(**{name: Recorder(last)}).fit(X, y, **params)
        X, y, params = vars(last_step(whole)[1]).pop("arguments_")
        return cls(whole, X, y, params, time.perf_counter() - start)

    def transform(self, X: Any) -> Any:
        """New rows, as the last step gets them. Samplers act on training rows alone."""
        estimator = self.estimator
        while not isinstance(estimator, Recorder):
            for _, step in estimator.steps[:-1]:
                is_sampler = type(estimator) is not Pipeline and hasattr(step, "fit_resample")
                if step is not None and step != "passthrough" and not is_sampler:
                    X = step.transform(X)
            estimator = estimator.steps[-1][1]
        return X

    def ending_in(self, last: Any) -> Any:
        """The whole fitted estimator, given its fitted last step."""
        return _ending_in(self.estimator, last)


def _ending_in(estimator: Any, last: Any) -> Any:
    if isinstance(estimator, Recorder):
        return last
    estimator, (name, inner) = copy(estimator), estimator.steps[-1]
    estimator.steps = [*estimator.steps[:-1], (name, _ending_in(inner, last))]
    return estimator
