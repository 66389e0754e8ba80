"""`max_time` and the progress bar. The search reads a clock that the tests move."""

import re
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from search_support import GRID, assert_same_table, classes
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mltk.model_selection import SVMSearchCV, _run
from mltk.svm import SVC, LinearSVC

X, y = classes()
MOONS = make_moons(2400, noise=0.3, random_state=0)  # enough rows for a sample to come first
MINUTE = 60


@pytest.fixture
def a_minute_per_fit(monkeypatch):
    """A scorer for accuracy, whose every call takes a minute on the search's clock."""
    calls = []
    monkeypatch.setattr(_run, "time", SimpleNamespace(time=lambda: MINUTE * len(calls)))
    return lambda model, X, y: calls.append(model) or model.score(X, y)


@pytest.mark.parametrize(("n_fits", "n_candidates", "n_folds"), [(4, 4, 1), (9, 6, 1), (13, 6, 2)])
def test_a_grid_that_is_cut_short_compares_on_equal_splits(
    a_minute_per_fit, n_fits, n_candidates, n_folds
):
    whole = SVMSearchCV(SVC(), GRID, cv=3).fit(X, y).cv_results_
    search = SVMSearchCV(SVC(), GRID, cv=3, scoring=a_minute_per_fit, max_time=n_fits * MINUTE)
    results = search.fit(X, y).cv_results_
    assert results["n_folds"].tolist() == [n_folds] * n_candidates
    rows = [whole["params"].index(each) for each in results["params"]]
    means = np.mean([whole[f"split{k}_test_score"][rows] for k in range(n_folds)], axis=0)
    assert_allclose(results["mean_test_score"], means)
    assert search.best_score_ == means.max()
    assert search.best_estimator_.shape_fit_ == X.shape


@pytest.mark.parametrize("n_fits", [1, 12, 45, 70, 80])
def test_an_adaptive_search_that_is_cut_short_has_a_good_winner(a_minute_per_fit, n_fits):
    options = {"scoring": a_minute_per_fit, "max_time": n_fits * MINUTE, "random_state": 0}
    search = SVMSearchCV(SVC(), strategy="adaptive", **options).fit(*MOONS)
    assert _run.time.time() <= n_fits * MINUTE
    assert search.score(*MOONS) > 0.89


@pytest.mark.parametrize("strategy", ["grid", "random", "adaptive"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ample_time_changes_nothing_and_no_time_still_gives_a_model(strategy, n_jobs):
    model, grid = make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 9], "svc__gamma": [0.1, 1]}
    options = {"strategy": strategy, "n_jobs": n_jobs, "cv": 2, "n_iter": 3, "random_state": 0}
    free, ample, none = (
        SVMSearchCV(model, grid, max_time=seconds, **options).fit(X, y)
        for seconds in (None, 1e300, 1e-9)
    )
    assert_same_table(ample, free)
    assert none.cv_results_["n_folds"].tolist() == [1]
    assert none.score(X, y) > 0.7


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_fit_in_progress_is_stopped(n_jobs):
    """The second candidate would take many minutes."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200_000, 8)), rng.integers(2, size=200_000)
    model = make_pipeline(LinearSVC())
    grid = [{}, {"linearsvc": [SVC(C=1e4)]}]
    split = [(np.arange(1000, len(y)), np.arange(1000))]
    search = SVMSearchCV(model, grid, cv=split, n_jobs=n_jobs, max_time=1, refit=False)
    assert search.fit(X, y).cv_results_["params"] == [{}]


@pytest.mark.parametrize(("strategy", "grid"), [("adaptive", None), ("grid", GRID)])
def test_the_bar_never_moves_back_and_is_full_only_at_the_end(monkeypatch, capsys, strategy, grid):
    ticks = count()
    monkeypatch.setattr("tqdm.std.time", lambda: float(next(ticks)))  # so that it shows every fit
    search = SVMSearchCV(SVC(), grid, cv=3, strategy=strategy, verbose=1, random_state=0)
    search.fit(*MOONS)
    lines = capsys.readouterr().err.strip().split("\r")
    shares = [int(re.search(r"(\d+)%", line)[1]) for line in lines]
    assert shares == sorted(shares)
    assert shares.index(100) == len(shares) - 1
    assert len(set(shares)) > 10
    stages = re.findall(r"stage (\d of \d, [\d,]+) rows, best 0\.\d+", "".join(lines))
    expected = ["1 of 1, 1,600"] if grid else ["1 of 2, 532", "2 of 2, 1,600"]
    assert list(dict.fromkeys(stages)) == expected
    assert f"refit, 2,400 rows, best {search.best_score_:.4g}" in lines[-1]
