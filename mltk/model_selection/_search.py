"""The search as an estimator: its parameters, the choice of the best candidate, and the refit."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from .._solvers import canonical, count_rows
from ..svm import Rule, VersionedEstimator, check_parameters, convergence_log
from ._data import Split
from ._plan import Parameters, default_grid, plan, with_parameters
from ._report import metric_names, report_failures, report_unconverged, tabulate
from ._run import ProgressBar, Runner, Task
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
}


class SVMSearchCV(GridSearchCV, VersionedEstimator):
    """Grid search for mltk's SVMs: `GridSearchCV`, with work shared between the candidates.

    It fits a pipeline's earlier steps once per split and setting of their own parameters, shares
    the kernel values of wide rows within the SVM's `cache_size`, and starts each C from the
    solution for the one before. Every candidate is still solved to `tol` and certified, so scores
    differ from those of `GridSearchCV` only as two solutions within `tol` may.

    Parameters
    ----------
    estimator : estimator
        One of `mltk.svm`, bare or as the last step of a `Pipeline`.
    param_grid : dict or list of dicts, default=None
        The values to try for each parameter. The default is the grid of LIBSVM's guide, as far as
        the SVM has its parameters: C = 2^-5, 2^-3, ..., 2^15 and gamma = 2^-15, 2^-13, ..., 2^3.
    scoring : str, callable, list, tuple or dict, default=None
        One metric or several. The default is the estimator's `score`, which `OneClassSVM` lacks.
    n_jobs : int, default=None
        The number of workers, or -1 for one per core. They are threads, unless
        `joblib.parallel_config` names a backend.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all the data. With several metrics, the name of the
        one that decides. A callable gets `cv_results_` and returns the best candidate's index.
    cv : int, splitter or iterable of (train, test), default=None
        The default is five folds, stratified for a classifier.
    verbose : int, default=0
        Above zero, show a progress bar on standard error.
    pre_dispatch : int or str, default="2*n_jobs"
        How many units of work joblib hands out ahead.
    error_score : "raise" or float, default=nan
        The score of a candidate whose fit or scoring fails.
    return_train_score : bool, default=False
        Whether to score the training rows too.

    Attributes
    ----------
    cv_results_ : dict of arrays
        A row per candidate, with the columns of `GridSearchCV`. The times are those really spent:
        work that is shared counts once.
    best_estimator_ : estimator
        The best candidate, fitted on all the data. Needs `refit`.
    best_index_ : int
        Its row in `cv_results_`. With several metrics, this and the next two need `refit`.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its mean test score. Absent if `refit` is a callable.
    scorer_ : callable or dict of callables
        The scorer, or one per metric.
    multimetric_ : bool
        Whether there are several metrics.
    n_splits_ : int
        The number of splits.
    refit_time_ : float
        The seconds that the refit took.
    classes_, n_features_in_, feature_names_in_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mltk.model_selection import SVMSearchCV
    >>> from mltk.svm import SVC
    >>> search = SVMSearchCV(SVC(), {"C": [0.01, 1], "gamma": [0.001, 0.1]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1, 'gamma': 0.1}
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, in any form that the estimator takes.
        y : array-like of shape (n_samples,), default=None
            The targets.
        **params : dict
            `groups` goes to the splitter, and the rest to the estimator's `fit`; `sample_weight`
            weighs the scores too. With metadata routing enabled, each goes where it is requested.

        Returns
        -------
        self : object
            The fitted search. If the fit raises, the search stays as it was.

        Warns
        -----
        ConvergenceWarning
            Once, for all the candidates that ended without a certificate.
        FitFailedWarning
            Once, for all the fits that raised.
        """
        check_parameters("SVMSearchCV", vars(self), RULES)
        grid = default_grid(self.estimator) if self.param_grid is None else self.param_grid
        candidates = list(ParameterGrid(grid))
        if not candidates:
            raise ValueError("No fits were performed: param_grid has no candidates.")
        groups = plan(self.estimator, dict(enumerate(candidates)))
        scoring = Scoring(
            self.estimator, self.scoring, self.error_score, bool(self.return_train_score)
        )
        names = list(scoring.scorer) if isinstance(scoring.scorer, dict) else None
        _check_refit_metric(self.refit, names)
        splits = self._splits(X, y, *self._route(params, scoring))

        tasks = [Task(group, split, group.paths, scoring) for group in groups for split in splits]
        n_fits = len(candidates) * len(splits)
        with ProgressBar(
            desc="SVMSearchCV", total=n_fits, unit="fit", disable=not self.verbose
        ) as bar:
            records = Runner(X, y, self.n_jobs, self.pre_dispatch, bar).run(tasks)
        records.sort(key=lambda record: (record.candidate, record.split))
        report_failures(records, self.error_score)
        names = names or metric_names(records)  # a callable tells only by what it returns
        _check_refit_metric(self.refit, names)
        parts = ["test", "train"] if scoring.with_train else ["test"]
        results = tabulate(records, candidates, names, parts, self.error_score)

        fitted = self._choose(results, bool(names))
        fitted.update(cv_results_=results, scorer_=scoring.scorer)
        fitted.update(n_splits_=len(splits), multimetric_=bool(names))
        with convergence_log() as refit_failures:
            if self.refit:
                fitted |= self._refit(fitted["best_params_"], X, y, splits[0].fit_params)
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted
        report_unconverged(records, candidates, not refit_failures)
        return self

    def _route(
        self, params: Parameters, scoring: Scoring
    ) -> tuple[Parameters, Parameters, Parameters]:
        """The metadata for the estimator, the splitter and the scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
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

    def _splits(
        self,
        X: Any,
        y: Any,
        fit_params: Parameters,
        split_params: Parameters,
        score_params: Parameters,
    ) -> list[Split]:
        if X is None:
            raise ValueError("SVMSearchCV needs data, but X is None.")
        X, y = indexable(canonical(X), y)  # refuses a malformed sparse X before SciPy indexes it
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        rows, splits = np.arange(count_rows(X)), []
        for number, sides in enumerate(splitter.split(X, y, **split_params)):
            # A splitter may give masks, lists or negative indices.
            train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in sides)
            splits.append(Split(number, train, test, fit_params, score_params))
        if not splits:
            raise ValueError("No fits were performed: cv gave no splits. Is it a used-up iterator?")
        return splits

    def _choose(self, results: dict[str, Any], is_multimetric: bool) -> dict[str, Any]:
        """The attributes that name the best candidate."""
        if callable(self.refit):
            index = self.refit(results)
            if not isinstance(index, Integral):
                raise TypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
            if not 0 <= int(index) < len(results["params"]):
                raise IndexError(f"best_index_ index out of range: refit gave {index}.")
            return {"best_index_": index, "best_params_": results["params"][index]}
        if is_multimetric and not self.refit:
            return {}
        metric = self.refit if is_multimetric else "score"
        index = results[f"rank_test_{metric}"].argmin()
        return {
            "best_index_": index,
            "best_params_": results["params"][index],
            "best_score_": results[f"mean_test_{metric}"][index],
        }

    def _refit(self, best: Parameters, X: Any, y: Any, fit_params: Parameters) -> dict[str, Any]:
        """The attributes that come from fitting the best candidate on all the data."""
        estimator, start = with_parameters(self.estimator, best), time.perf_counter()
        estimator.fit(*indexable(*((X,) if y is None else (X, y))), **fit_params)
        fitted = {"best_estimator_": estimator, "refit_time_": time.perf_counter() - start}
        if hasattr(estimator, "feature_names_in_"):
            fitted["feature_names_in_"] = estimator.feature_names_in_
        return fitted

    @property
    def set_callbacks(self) -> None:
        """Absent, so that scikit-learn knows not to count on its callbacks here."""
        raise AttributeError("SVMSearchCV calls no callbacks. For progress, set verbose=1.")


def _check_refit_metric(refit: Any, metrics: Sequence[str] | None) -> None:
    """With several metrics, `refit` must say how to choose."""
    if metrics and refit and not callable(refit) and refit not in metrics:
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key "
            f"({', '.join(map(repr, metrics))}), a callable or False. Got {refit!r}."
        )
