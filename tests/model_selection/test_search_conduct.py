"""Progress, Ctrl-C, warnings, errors, and the use of the cores."""

import multiprocessing
import pickle
import threading
import warnings

import joblib
import numpy as np
import pytest
from search_support import GRID, assert_same_scores, classes, like_grid_search, on_training
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from threadpoolctl import threadpool_info

from mltk._solvers.parallel import default_thread_count, thread_scope
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, NuSVC

X, y = classes()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_progress_bar_counts_every_fit(capsys, n_jobs):
    SVMSearchCV(SVC(), GRID, cv=3, n_jobs=n_jobs).fit(X, y)
    assert capsys.readouterr() == ("", "")
    SVMSearchCV(SVC(), GRID, cv=3, n_jobs=n_jobs, verbose=1).fit(X, y)
    out, err = capsys.readouterr()
    assert not out
    assert "18/18" in err


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("n_rows", "n_values", "verbose", "strategy"),
    [
        (200_000, 2, 0, "grid"),
        (200, 3000, 0, "grid"),
        (200_000, 2, 1, "grid"),
        (200_000, 2, 0, "adaptive"),
    ],
)
def test_ctrl_c_stops_the_search_and_its_threads(
    stopped_by_ctrl_c, n_jobs, n_rows, n_values, verbose, strategy
):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 8)), rng.integers(2, size=n_rows)
    model, grid = SVC(C=1e4, verbose=verbose), {"gamma": np.linspace(0.01, 0.02, n_values)}
    search = SVMSearchCV(model, grid, n_jobs=n_jobs, strategy=strategy)
    before = set(threading.enumerate())
    with stopped_by_ctrl_c(inside="solve.py"):
        search.fit(X, y)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()
    assert not hasattr(search, "cv_results_")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_unconverged_candidates_are_summed_up_in_one_warning(n_jobs):
    search = SVMSearchCV(SVC(), {"C": [1, 2, 3, 4], "max_iter": [3, -1]}, n_jobs=n_jobs)
    with pytest.warns(ConvergenceWarning, match="4 of 8 candidates .*\n.* and 1 more") as caught:
        search.fit(X, y)
    assert len(caught) == 1
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_step_limit_counts_from_a_cold_start():
    like_grid_search(SVC(max_iter=10), GRID, X, y, scoring="roc_auc")


def test_failed_fits_get_the_error_score_and_one_warning():
    grid, uneven = {"nu": [0.1, 0.9]}, np.arange(len(y)) % 5 == 0
    with pytest.warns(FitFailedWarning, match="3 fits failed out of a total of 6") as caught:
        search = SVMSearchCV(NuSVC(), grid, cv=3, error_score=-1).fit(X, uneven)
    assert len(caught) == 1
    assert search.cv_results_["mean_test_score"][1] == -1
    assert search.best_params_ == {"nu": 0.1}
    with pytest.raises(ValueError, match="infeasible"):
        search.set_params(error_score="raise").fit(X, uneven)
    assert search.best_params_ == {"nu": 0.1}


@pytest.mark.parametrize("strategy", ["grid", "adaptive"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"scoring": lambda *_: np.nan},
        {"scoring": lambda *_: -np.inf, "refit": False},
        {"scoring": lambda model, X, y: 1 if len(y) == 22 else np.nan, "cv": 4},
        {"scoring": lambda *_: 1 / 0, "error_score": 0},
        {"scoring": ["accuracy", "neg_log_loss"], "refit": "neg_log_loss", "error_score": 0},
    ],
)
def test_a_search_without_a_finite_score_has_no_winner(strategy, arguments):
    with pytest.raises(ValueError, match="No candidate has a finite mean score"):
        SVMSearchCV(SVC(), {"C": [1, 2]}, strategy=strategy, **arguments).fit(X, y)


@pytest.mark.parametrize("strategy", ["grid", "adaptive"])
@pytest.mark.parametrize(
    "shared", ["_path.trainer_for", "_pipelines.Recorder.fit", "_pipelines.EarlierSteps.transform"]
)
def test_a_failure_of_the_shared_work_is_not_blamed_on_a_candidate(monkeypatch, strategy, shared):
    monkeypatch.setattr(f"mltk.model_selection.{shared}", lambda *_: 1 / 0)
    search = SVMSearchCV(make_pipeline(SVC()), {"svc__C": [1, 2]}, strategy=strategy)
    with pytest.raises(RuntimeError, match=r"(?s)a fault in mltk.*ZeroDivisionError"):
        search.fit(X, y)


def test_a_bad_C_fails_alone():
    with pytest.warns(FitFailedWarning, match="'C' parameter"):
        search = SVMSearchCV(SVC(), {"C": [1, -1, "big", 10]}, error_score=0).fit(X, y)
    assert (search.cv_results_["mean_test_score"] > 0).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"estimator": svm.SVC(), "param_grid": None},
            TypeError,
            "needs an estimator from mltk.svm",
        ),
        ({"estimator": SVC}, ValueError, "an estimator instance"),
        ({"param_grid": {"c": [1]}}, ValueError, "Invalid parameter 'c'"),
        ({"param_grid": {"C": 1}}, TypeError, "needs to be a list"),
        ({"param_grid": {"C": [-1]}}, ValueError, "All the 5 fits failed"),
        ({"param_grid": []}, ValueError, "no candidates"),
        ({"param_grid": {"C": 1}, "strategy": "adaptive"}, TypeError, "needs to be a list"),
        ({"param_grid": {"c": [1]}, "strategy": "adaptive"}, ValueError, "Invalid parameter 'c'"),
        ({"param_grid": {"C": [-1]}, "strategy": "adaptive"}, ValueError, "All the 5 fits failed"),
        ({"strategy": "best"}, ValueError, "'grid', 'random' or 'adaptive'"),
        ({"n_iter": 0}, ValueError, "n_iter"),
        ({"random_state": -1}, ValueError, "random_state"),
        ({"max_time": 0}, ValueError, "max_time"),
        ({"max_time": "1h"}, ValueError, "max_time"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"cv": iter([])}, ValueError, "no splits"),
        ({"scoring": ["accuracy", "f1"]}, ValueError, "refit must be set"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        SVMSearchCV(**{"estimator": SVC(), "param_grid": GRID, **arguments}).fit(X, y)


class OwnPipeline(Pipeline):
    pass


class OwnSVC(SVC):
    pass


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        OwnSVC(),
        OwnPipeline([("svm", SVC())]),
        make_pipeline(make_pipeline(SVC())),
        OneVsRestClassifier(SVC(), n_jobs=2),
    ],
    ids=repr,
)
def test_the_search_divides_the_cores_among_its_workers(monkeypatch, model):
    counts, together = [], threading.Barrier(3, timeout=60)

    def observe(options, _):
        counts.append(options.n_threads or default_thread_count())
        together.wait()

    on_training(monkeypatch, observe)
    with thread_scope(6):
        SVMSearchCV(model, {}, cv=3, n_jobs=3, refit=False, error_score="raise").fit(X, y)
    assert counts == [2, 2, 2]


@pytest.mark.parametrize("strategy", ["grid", "adaptive"])
def test_a_search_leaves_the_settings_of_the_process_alone(strategy):
    def settings():
        start_method = multiprocessing.get_start_method(allow_none=True)
        return list(warnings.filters), threadpool_info(), start_method

    def is_unchanged(*_):
        return settings() == before

    before = settings()
    search = SVMSearchCV(
        SVC(), {"C": [1]}, scoring=is_unchanged, cv=2, verbose=1, strategy=strategy
    )
    assert search.fit(X, y).best_score_ == 1
    assert search.set_params(n_jobs=2).fit(X, y).best_score_ == 1
    assert is_unchanged()


def test_worker_processes_share_the_cores_and_give_the_same_scores():
    def thread_count(*_):
        return default_thread_count()

    grid_search = GridSearchCV(SVC(), {"C": [1]}, scoring=thread_count, n_jobs=-1).fit(X, y)
    assert grid_search.best_score_ == 1
    search = SVMSearchCV(SVC(), GRID, scoring="roc_auc", n_jobs=-1)
    with joblib.parallel_config(backend="loky"):
        elsewhere = pickle.loads(pickle.dumps(search)).fit(X, y)
    assert_same_scores(elsewhere, search.fit(X, y), atol=0)
