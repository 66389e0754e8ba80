"""The search as an estimator: its parameters, the choice of the best candidate, and the refit."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from ..svm._data import canonical, count_rows
from ..svm._pickling import VersionedEstimator
from ._arguments import check_arguments, check_refit_metric
from ._dispatch import run_tasks
from ._fold import Split, as_indices, metadata_for
from ._plan import Parameters, default_grid, last_step, plan, with_parameters
from ._results import metric_names, report_failures, report_unconverged, tabulate
from ._scoring import Scoring
from ._tasks import Task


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
        check_arguments(vars(self))
        grid = default_grid(self.estimator) if self.param_grid is None else self.param_grid
        candidates = list(ParameterGrid(grid))
        if not candidates:
            raise ValueError("No fits were performed: param_grid has no candidates.")
        settings = plan(self.estimator, candidates)
        scoring = Scoring(self.estimator, self.scoring, self.error_score)
        names = list(scoring.scorer) if isinstance(scoring.scorer, dict) else None
        check_refit_metric(self.refit, names)
        fit_params, split_params, score_params = self._route(params)
        splits = self._splits(X, y, fit_params, split_params, score_params)

        with_train = bool(self.return_train_score)
        tasks = [
            Task(setting, split, setting.walks, scoring, with_train)
            for setting in settings
            for split in splits
        ]
        with _solver_warnings_held_back():
            records = run_tasks(tasks, X, y, self.n_jobs, self.pre_dispatch, bool(self.verbose))
        records.sort(key=lambda record: (record.candidate, record.split))
        report_failures(records, self.error_score)
        names = names or metric_names(records)  # a callable tells only by what it returns
        check_refit_metric(self.refit, names)
        parts = ["test", "train"] if with_train else ["test"]
        results = tabulate(records, candidates, names, parts, self.error_score)

        fitted = self._choose(results, bool(names))
        fitted.update(cv_results_=results, scorer_=scoring.scorer)
        fitted.update(n_splits_=len(splits), multimetric_=bool(names))
        if self.refit:
            fitted |= self._refit(fitted["best_params_"], X, y, fit_params)
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted
        _, refitted = last_step(fitted.get("best_estimator_"))
        report_unconverged(records, candidates, not getattr(refitted, "fit_status_", 0))
        return self

    def _route(self, params: Parameters) -> tuple[Parameters, Parameters, Parameters]:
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
        splitter, n_rows = (
            check_cv(self.cv, y, classifier=is_classifier(self.estimator)),
            count_rows(X),
        )
        splits = []
        for number, sides in enumerate(splitter.split(X, y, **split_params)):
            train, test = (as_indices(rows, n_rows) for rows in sides)
            shares = (train, fit_params), (train, score_params), (test, score_params)
            splits.append(
                Split(number, train, test, *(metadata_for(*each, n_rows) for each in shares))
            )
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
        with _solver_warnings_held_back():
            estimator.fit(*indexable(*((X,) if y is None else (X, y))), **fit_params)
        fitted = {"best_estimator_": estimator, "refit_time_": time.perf_counter() - start}
        if hasattr(estimator, "feature_names_in_"):
            fitted["feature_names_in_"] = estimator.feature_names_in_
        return fitted

    @property
    def set_callbacks(self) -> None:
        """Absent, so that scikit-learn knows not to count on its callbacks here."""
        raise AttributeError("SVMSearchCV calls no callbacks. For progress, set verbose=1.")


@contextmanager
def _solver_warnings_held_back() -> Iterator[None]:
    """The search sums them up. scikit-learn's `Parallel` takes the filter to the workers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The solver terminated early", ConvergenceWarning)
        yield
