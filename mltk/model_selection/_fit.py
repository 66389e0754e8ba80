"""Fit the candidates of one split, by the route that shares the most work."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple

import joblib
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import check_cv

from .._solvers import WarmStart
from ..svm import LinearSVC, LinearSVR, convergence_log, linear_path
from ._data import FoldData
from ._distance_cache import StoredKernels
from ._path import PathTrainer
from ._pipelines import Preprocessing, inner_estimator, innermost, last_step, nested_name
from ._plan import CPath, Parameters, is_own_svm
from ._report import Record
from ._score import FoldScorer, Predictions, Scoring

LEAST_CANDIDATES = 3  # for which storing kernel values is faster than computing them
# These only clone their inner estimator and fit it, on data that does not depend on its parameters.
KNOWN_WRAPPERS = CalibratedClassifierCV, TransformedTargetRegressor


class Fitted(NamedTuple):
    """A candidate's last step, fitted."""

    last_step_for: Callable[[int], Any]  # what to score with, given the position of a scored part
    unconverged: str | None  # why it has no certificate
    solution: WarmStart | None = None


class FoldFitter:
    """Fits and scores paths of C on one split."""

    def __init__(self, data: FoldData, scoring: Scoring) -> None:
        self.split, self.scorer = data.split.number, FoldScorer(data, scoring)
        cache_share = float(data.group.n_candidates >= LEAST_CANDIDATES)
        self.fitter = StepFitter(*data.training_arguments(), cache_share, self.scorer)

    def records(self, path: CPath, starts: Mapping[int, WarmStart] | None) -> Iterator[Record]:
        """Yield each candidate's record. After a failure, the path starts again at the next C."""
        fits = previous = None
        for position, candidate in enumerate(path.candidates):
            record, start = Record(candidate, self.split), time.perf_counter()
            try:
                fits = fits or self.fitter.fits(path.tail(position), (starts or {}).get(candidate))
                fitted = next(fits)
            except Exception as error:
                record.fit_error, fits = self.scorer.scoring.failure(error), None
            record.fit_time = time.perf_counter() - start
            if previous and not record.fit_error and fitted is previous[0]:
                record = replace(previous[1], candidate=candidate, fit_time=0.0, score_time=0.0)
            elif not record.fit_error:
                record.unconverged = fitted.unconverged
                record.solution = None if starts is None else fitted.solution
                self.scorer.score(record, fitted.last_step_for)
                previous = fitted, record
            yield record


class StepFitter:
    """Fits last steps on one training set."""

    def __init__(
        self, X: Any, y: Any, params: Parameters, cache_share: float, scorer: FoldScorer | None
    ) -> None:
        self.X, self.y, self.params, self.scorer = X, y, params, scorer
        self.stored = StoredKernels(cache_share)
        # For each set of rows that a wrapper fits its inner estimator on.
        self._inner: dict[Hashable, tuple[Preprocessing, StepFitter]] = {}

    def fits(self, path: CPath, init: WarmStart | None = None) -> Iterator[Fitted]:
        """A fit per C of the path."""
        if type(path.estimator) in KNOWN_WRAPPERS and (inner := inner_estimator(path.estimator)):
            return self._wrapped(path, *inner)
        if set(self.params) <= {"sample_weight"}:
            if is_own_svm(path.estimator):
                return self._kernel_path(path, init)
            if type(path.estimator) in (LinearSVC, LinearSVR):
                return self._linear_path(path)
        return (self._fit(_with_C(path.estimator, C)) for C in path.Cs)

    def _fit(self, estimator: Any) -> Fitted:
        """An ordinary fit, on a copy of the data, which the estimator might overwrite."""
        with convergence_log() as failures:
            arguments = deepcopy((self.X,) if self.y is None else (self.X, self.y))
            estimator.fit(*arguments, **self.params)
        return Fitted(lambda part: estimator, failures[0].cause if failures else None)

    def _kernel_path(self, path: CPath, init: WarmStart | None) -> Iterator[Fitted]:
        """Warm-started fits. One that a larger C does not change is yielded again."""
        scorer, svm, previous = self.scorer, path.estimator, None
        trainer = PathTrainer(svm, self.X, self.y, self.params.get("sample_weight"))
        needs_only_predictions = scorer is not None and scorer.needs_only_predictions
        if scorer and needs_only_predictions and Predictions.can_replace(svm):
            with suppress(Exception):  # scoring meets the same error, and reports it
                trainer.watch([scorer.data.transformed(part.rows) for part in scorer.parts])
        for C, fit in zip(path.Cs, trainer.fits(path.Cs, init, self.stored), strict=True):
            if fit is not previous or not needs_only_predictions:
                previous, failure, state = fit, fit.report.failure, fit.state
                solution = None if failure else WarmStart(state.support, state.coef, state.C)
                cause = failure.cause if failure else None
                fitted = Fitted(partial(trainer.last_step, fit, C), cause, solution)
            yield fitted

    def _linear_path(self, path: CPath) -> Iterator[Fitted]:
        weights = self.params.get("sample_weight")
        fits = linear_path(path.estimator, self.X, self.y, weights, path.Cs)
        for _ in path.Cs:
            with convergence_log() as failures:
                svm = next(fits)
            yield Fitted(
                partial(lambda svm, part: svm, svm), failures[0].cause if failures else None
            )

    def _wrapped(self, path: CPath, name: str, inner: Any) -> Iterator[Fitted]:
        """The wrapper runs its own `fit`, while each fit inside it continues a path of its own."""
        inner_path = replace(path, estimator=last_step(inner)[1])
        cache_share = self.stored.cache_share / _count_inner_fits(path.estimator)
        paths: dict[Hashable, Iterator[Fitted]] = {}
        current: dict[Hashable, Fitted] = {}

        def fit_inner(position: int, X: Any, y: Any, params: Parameters) -> Any:
            key = path.outside, joblib.hash((X, y, params))
            if key not in self._inner:
                steps = Preprocessing.fit(inner, X, y, params)
                fitter = StepFitter(steps.X, steps.y, steps.fit_params, cache_share, None)
                self._inner[key] = steps, fitter
            steps, fitter = self._inner[key]
            if key not in paths:
                paths[key] = fitter.fits(inner_path.tail(position))
            if key not in current:
                current[key] = next(paths[key])
            return steps.ending_in(current[key].last_step_for(0))

        for position, C in enumerate(path.Cs):
            wrapper = _with_C(path.estimator, C)
            plain = getattr(wrapper, name)
            setattr(wrapper, name, _fitted_by(partial(fit_inner, position), plain))
            current.clear()
            with joblib.parallel_config(backend="sequential"):
                fitted = self._fit(wrapper)
            setattr(wrapper, name, plain)
            for key in self._inner.keys() - current.keys():  # such as the folds of an unseeded cv
                del self._inner[key]
                paths.pop(key, None)
            causes = filter(None, (each.unconverged for each in current.values()))
            yield fitted._replace(unconverged=next(causes, fitted.unconverged))


def _with_C(estimator: Any, C: Any) -> Any:
    estimator = clone(estimator, safe=False)
    if C is not None:
        estimator.set_params(**{nested_name(innermost(estimator)[0], "C"): C})
    return estimator


def _count_inner_fits(wrapper: Any) -> float:
    """How many inner estimators share one `cache_size`; infinite if only the data can tell."""
    try:
        return float(check_cv(wrapper.cv).get_n_splits() + 1) if hasattr(wrapper, "cv") else 1
    except (TypeError, ValueError):
        return float("inf")


def _fitted_by(fit_copy: Callable[[Any, Any, Parameters], Any], template: Any) -> Any:
    """A clone whose `fit`, like that of its own clones, takes the state that `fit_copy` returns."""
    estimator = clone(template)

    @wraps(estimator.fit)  # wrappers look for `sample_weight` in the signature
    def fit(X: Any, y: Any, **params: Any) -> Any:
        estimator.__dict__ = dict(vars(fit_copy(X, y, params)))
        return estimator

    estimator.fit, estimator.__sklearn_clone__ = fit, partial(_fitted_by, fit_copy, template)
    return estimator
