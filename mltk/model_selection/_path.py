"""Fit a pipeline's last step for each C of a path, starting each fit from the one before."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from functools import partial
from typing import Any, NamedTuple

from ..svm import (
    LinearSVC,
    LinearSVR,
    check_training,
    convergence_log,
    fitted_copy,
    linear_path,
    trainer_for,
)
from ._plan import CPath, Parameters, is_own_svm


class Fitted(NamedTuple):
    """A fitted estimator, and how its fit ended."""

    estimator: Any
    unconverged: str | None  # the reason why the fit has no certificate


def fit_path(path: CPath, X: Any, y: Any, params: Parameters) -> Iterator[Fitted]:
    """Yield a fit per C. Wrappers and other libraries' estimators get ordinary fits."""
    if set(params) <= {"sample_weight"}:
        if is_own_svm(path.estimator):
            return _kernel_path(path, X, y, params.get("sample_weight"))
        if type(path.estimator) in (LinearSVC, LinearSVR):
            fits = linear_path(path.estimator, X, y, params.get("sample_weight"), path.Cs)
            return (_logged(partial(next, fits)) for _ in path.Cs)
    return (_logged(partial(fit_alone, path.estimator_with(C), X, y, params)) for C in path.Cs)


def fit_alone(estimator: Any, X: Any, y: Any, params: Parameters) -> Any:
    """An ordinary fit, on a copy of the data, which the estimator might overwrite."""
    estimator.fit(*deepcopy((X,) if y is None else (X, y)), **params)
    return estimator


def _logged(fit: Callable[[], Any]) -> Fitted:
    with convergence_log() as failures:
        return Fitted(fit(), failures[0].cause if failures else None)


def _kernel_path(path: CPath, X: Any, y: Any, weights: Any) -> Iterator[Fitted]:
    svm = copy(path.estimator)
    data = check_training(svm, X, y, weights)
    trainer = trainer_for(svm, data)
    Cs: list[Any] = [C or trainer.task.C for C in path.Cs]
    for C, fit in zip(path.Cs, trainer.path(Cs), strict=True):
        if C:
            svm.C = C
        failure = fit.report.failure
        yield Fitted(fitted_copy(svm, data, trainer.task, fit), failure and failure.cause)
