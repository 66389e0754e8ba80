"""The search as an estimator: its parameters, the choice of the best candidate, and the refit."""

import time
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler
from sklearn.utils import check_random_state, indexable

from .._solvers import count_rows
from ..svm import VersionedEstimator, check_parameters, convergence_log
from ._adaptive import adaptive_search
from ._arguments import RULES, check_refit_metric, make_splits, route
from ._data import Split
from ._grid import default_grid, grid_search
from ._plan import Parameters, with_parameters
from ._progress import SearchProgress
from ._report import Trials, metric_names, report_failures, report_unconverged, tabulate
from ._run import Runner
from ._score import Scoring


class SVMSearchCV(GridSearchCV, VersionedEstimator):
    """Tune an SVM by cross-validation: `GridSearchCV` with shared work, or an adaptive search.

    It fits a pipeline's earlier steps once per split and setting of their own parameters, and
    starts each C from the solution for the one before. Every candidate is still solved to `tol`, so
    a grid's scores differ from those of `GridSearchCV` only as two solutions within `tol` may.

    Parameters
    ----------
    estimator : estimator
        One of `mltk.svm`: bare, as the last step of a `Pipeline`, or in a wrapper such as
        `CalibratedClassifierCV`. Any other estimator gets ordinary fits, and needs a `param_grid`.
    param_grid : dict or list of dicts, default=None
        The values to try for each parameter. The random and adaptive strategies also take SciPy's
        distributions. Where it names neither C nor gamma, the adaptive strategy adds ranges chosen
        from the data, and the estimator's own values. The default of the other strategies is the
        grid of LIBSVM's guide: C = 2^-5, 2^-3, ..., 2^15 and gamma = 2^-15, 2^-13, ..., 2^3.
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
        The score of a candidate whose fit or scoring fails. If no candidate has a score of its
        own, `fit` raises.
    return_train_score : bool, default=False
        Whether to score the training rows too.
    strategy : {"grid", "random", "adaptive"}, default="grid"
        "grid" scores every candidate on every split. "random" scores those that
        `RandomizedSearchCV` would draw. "adaptive" gives more folds and, from 1,500 training rows
        on, more rows to the best candidates and their neighbours alone. On that many rows it
        favours a smaller C where scores are nearly level, and may score its winner on one fold. Of
        several metrics, it follows the one that `refit` names, or else the first.
    n_iter : int, default=10
        For "random", the number of candidates. For "adaptive", the number of values that stand for
        each distribution.
    random_state : int, RandomState or None, default=None
        Seeds the random candidates, and the adaptive search's samples.
    max_time : float, default=None
        The seconds after which the search stops, even within a fit of mltk's, and the best
        candidate so far wins. The refit is extra, and so is the time to get a first score.

    Attributes
    ----------
    cv_results_ : dict of arrays
        A row per candidate, with the columns of `GridSearchCV`. The times are those really spent:
        work that is shared counts once. An adaptive search lists the candidates that it tried, each
        with its scores on the most rows that it got, and adds the columns `n_rows` (training rows)
        and `n_folds`. Those with more rows and folds rank first, and untried splits are NaN. A
        search that `max_time` cut short has the same form.
    best_estimator_ : estimator
        The best candidate, fitted on all the data. Needs `refit`.
    best_index_ : int
        Its row in `cv_results_`. With several metrics, this and the next two need `refit`.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its mean test score, which is optimistic for being the best of many. Absent
        if `refit` is a callable.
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
        strategy: str = "grid",
        n_iter: int = 10,
        random_state: int | np.random.RandomState | None = None,
        max_time: float | None = None,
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
        self.strategy = strategy
        self.n_iter = n_iter
        self.random_state = random_state
        self.max_time = max_time

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"max_time": None, **state})  # pickles of 0.2.0 lack it

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score the candidates by cross-validation, and refit the best.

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
        if isinstance(self.param_grid, Sequence) and not self.param_grid:
            raise ValueError("No fits were performed: param_grid has no candidates.")
        with_train = bool(self.return_train_score)
        scoring = Scoring(self.estimator, self.scoring, self.error_score, with_train, self.refit)
        names = list(scoring.scorer) if isinstance(scoring.scorer, dict) else None
        check_refit_metric(self.refit, names)
        splits = make_splits(self.estimator, self.cv, X, y, *route(self, params, scoring))

        with SearchProgress(bool(self.verbose), scoring.metric, self.max_time) as progress:
            trials = self._try_candidates(splits, scoring, Runner(X, y, self, progress))
            records = sorted(trials.records, key=lambda record: (record.candidate, record.split))
            names = names or metric_names(records)  # a callable tells only by what it returns
            check_refit_metric(self.refit, names)
            parts = ["test", "train"] if scoring.with_train else ["test"]
            results = tabulate(trials, len(splits), names, parts, self.error_score)
            deciding = [scoring.metric] if names and scoring.metric else names or ["score"]
            report_failures(records, results, deciding, self.error_score)

            fitted = self._choose(results, bool(names))
            fitted.update(cv_results_=results, scorer_=scoring.scorer)
            fitted.update(n_splits_=len(splits), multimetric_=bool(names))
            with convergence_log() as refit_failures:
                if self.refit:
                    progress.start_refit(count_rows(X), fitted.get("best_score_"))
                    fitted |= self._refit(fitted["best_params_"], X, y, splits[0].fit_params)
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = kept | fitted
        report_unconverged(records, trials.candidates, not refit_failures)
        return self

    def _try_candidates(self, splits: list[Split], scoring: Scoring, runner: Runner) -> Trials:
        if self.strategy == "adaptive":
            rng = check_random_state(self.random_state)
            return adaptive_search(
                self.estimator, self.param_grid, splits, scoring, runner, self.n_iter, rng
            )
        grid = default_grid(self.estimator) if self.param_grid is None else self.param_grid
        if self.strategy == "random":
            candidates = list(ParameterSampler(grid, self.n_iter, random_state=self.random_state))
        else:
            candidates = list(ParameterGrid(grid))
        return grid_search(self.estimator, candidates, splits, scoring, runner)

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
