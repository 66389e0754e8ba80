"""The random search is scikit-learn's. The adaptive one finds what the grid finds, for less."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform, randint
from search_support import (
    TIGHT,
    NotingScaler,
    assert_same_scores,
    assert_same_table,
    classes,
    on_training,
    targets,
)
from sklearn.base import clone
from sklearn.datasets import make_friedman1, make_moons
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GroupKFold,
    RandomizedSearchCV,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

X, y = classes()
MOONS = make_moons(2400, noise=0.3, random_state=0)  # enough rows for a sample to come first
GRID = {"C": 4.0 ** np.arange(-2, 4), "gamma": 4.0 ** np.arange(-3, 3)}


def adaptive(model, grid=None, **arguments):
    arguments = {"random_state": 0, "error_score": "raise", **arguments}
    return SVMSearchCV(model, grid, strategy="adaptive", **arguments)


@pytest.mark.parametrize(
    "grid",
    [
        {"C": loguniform(0.1, 10), "gamma": [0.01, 0.1]},
        [{"kernel": ["poly"], "degree": randint(1, 4)}, {"gamma": loguniform(0.01, 1)}],
        {"C": [0.1, 1, 10], "gamma": [0.01, 0.1, 1]},
    ],
)
def test_the_random_search_is_scikit_learns(grid):
    arguments = {"n_iter": 5, "random_state": 3, "cv": 2, "scoring": "roc_auc"}
    found = SVMSearchCV(SVC(tol=TIGHT), grid, strategy="random", **arguments).fit(X, y)
    expected = RandomizedSearchCV(SVC(tol=TIGHT), grid, **arguments).fit(X, y)
    assert_same_table(found, expected)
    assert found.best_params_ == expected.best_params_


@pytest.mark.parametrize("strategy", ["grid", "random", "adaptive"])
@pytest.mark.parametrize("kernel", ["laplacian", "chi2"])
def test_every_strategy_takes_the_other_kernels(strategy, kernel):
    model, (X, y) = SVC(kernel=kernel, tol=TIGHT), classes(40, 300)
    search = SVMSearchCV(model, strategy=strategy, scoring="roc_auc", cv=2, random_state=0)
    search.set_params(error_score="raise").fit(abs(X), y)
    scores = cross_val_score(search.best_estimator_, abs(X), y, scoring="roc_auc", cv=2)
    assert search.best_score_ == pytest.approx(scores.mean())


@pytest.fixture(scope="module")
def on_moons():
    return adaptive(SVC(tol=1e-6), GRID, scoring="roc_auc", return_train_score=True).fit(*MOONS)


def test_the_results_say_what_was_tried(on_moons):
    results, best = on_moons.cv_results_, on_moons.best_index_
    tried = [tuple(each.values()) for each in results["params"]]
    assert len(set(tried)) == len(tried) < 36
    assert set(results["n_rows"]) == {640, 1920}
    splits = np.array([results[f"split{k}_test_score"] for k in range(5)])
    assert_array_equal(np.isfinite(splits).sum(axis=0), results["n_folds"])
    assert_allclose(np.nanmean(splits, axis=0), results["mean_test_score"])
    assert np.isfinite(results["mean_train_score"]).all()
    n_folds = results["n_folds"]
    assert n_folds.min() < n_folds[best]
    assert results["n_rows"][best] == 1920
    order = np.lexsort((-results["mean_test_score"], -results["n_folds"], -results["n_rows"]))
    assert order[0] == best
    assert (np.diff(results["rank_test_score"][order]) >= 0).all()


def test_the_best_score_and_model_are_those_of_ordinary_fits(on_moons):
    model = clone(on_moons.best_estimator_)
    scores = cross_val_score(model, *MOONS, scoring="roc_auc")
    n_folds = on_moons.cv_results_["n_folds"][on_moons.best_index_]
    assert on_moons.best_score_ == pytest.approx(scores[:n_folds].mean(), abs=1e-4)
    assert_array_equal(model.fit(*MOONS).dual_coef_, on_moons.best_estimator_.dual_coef_)


def test_the_same_result_for_any_number_of_workers(on_moons):
    other = clone(on_moons).set_params(n_jobs=3).fit(*MOONS)
    assert other.cv_results_["params"] == on_moons.cv_results_["params"]
    assert_same_scores(other, on_moons, atol=0)


@pytest.mark.parametrize(
    ("model", "data", "margin"),
    [
        (SVC(), make_moons(300, noise=0.3, random_state=0), 0.004),
        (SVR(), make_friedman1(150, 5, noise=2, random_state=0), 0.008),
    ],
)
def test_as_good_as_the_grid_in_fewer_steps(monkeypatch, model, data, margin):
    steps, grid = [], {"C": 4.0 ** np.arange(-2, 7), "gamma": 4.0 ** np.arange(-4, 2)}
    on_training(monkeypatch, lambda _, fit: steps.append(fit.report.n_steps[0]))
    found = adaptive(model, grid).fit(*data)
    spent = sum(steps)
    assert found.best_score_ >= SVMSearchCV(model, grid).fit(*data).best_score_ - margin
    assert spent < sum(steps) - spent


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (SVC(kernel="linear"), ["C"]),
        (SVC(kernel="poly"), ["C", "gamma"]),
        (SVC(kernel="precomputed"), ["C"]),
        (SVC(kernel=lambda A, B: A @ B.T), ["C"]),
        (NuSVC(), ["gamma", "nu"]),
        (OneClassSVM(), ["gamma", "nu"]),
        (LinearSVC(), ["C"]),
        (SVR(), ["C", "epsilon", "gamma"]),
        (NuSVR(), ["C", "gamma"]),
        (LinearSVR(), ["C", "epsilon"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_estimator_has_default_ranges(model, names):
    is_regressor = type(model).__name__.endswith("R")
    X, y = targets(60) if is_regressor else classes(60)
    X = X @ X.T if getattr(model, "kernel", "") == "precomputed" else X
    arguments = {"scoring": None if is_regressor else "roc_auc", "cv": 2}
    search = adaptive(model, **arguments).fit(X, y)
    assert list(search.best_params_) == names
    assert search.best_score_ >= cross_val_score(model, X, y, **arguments).mean() - 0.01


def test_default_ranges_follow_the_units_of_the_data():
    X, y = targets(60)
    plain = adaptive(SVR(tol=1e-7), cv=2).fit(X, y).best_params_
    scaled = adaptive(SVR(tol=1e-4), cv=2).fit(sp.csr_array(X / 32), 1024 * y).best_params_
    assert scaled == {name: 1024 * value for name, value in plain.items()}


def test_default_ranges_are_those_of_the_rows_that_reach_the_svm():
    shrink = FunctionTransformer(lambda X: X / 32)
    plain = adaptive(SVC(), cv=2).fit(X, y).best_params_
    piped = adaptive(make_pipeline(shrink, SVC()), cv=2).fit(X, y).best_params_
    assert piped == {"svc__C": plain["C"], "svc__gamma": 1024 * plain["gamma"]}


def test_a_default_range_is_extended_while_its_edge_wins():
    X = np.random.default_rng(0).random((150, 1)) + 10 * (np.arange(150)[:, None] % 3)
    search = adaptive(SVR(), cv=2).fit(X, np.sin(10 * X[:, 0]))
    gammas = search.cv_results_["param_gamma"]
    assert 2**6 / np.median((X - X.T) ** 2 / 2) < search.best_params_["gamma"] < gammas.max()
    assert search.best_score_ > 0.9


def test_distributions_kernels_and_earlier_steps():
    grid = [
        {"svc__kernel": ["linear"], "svc__C": [0.1, 1]},
        {"svc__C": loguniform(0.1, 100), "svc__gamma": loguniform(0.01, 10), "pca": [PCA(1), None]},
    ]
    model, (X, y) = make_pipeline(PCA(), SVC()), (each[:200] for each in MOONS)
    search = adaptive(model, grid, n_iter=4, cv=2, scoring=["f1", "accuracy"], refit="accuracy")
    results = search.fit(X, y).cv_results_
    assert search.best_params_["pca"] is None
    assert search.best_score_ == results["mean_test_accuracy"].max() > 0.87
    assert len(set(results["param_svc__gamma"].compressed())) == 4


def test_a_grid_too_large_to_list():
    values = np.geomspace(1e-3, 1e2, 1000)
    grid = {"C": values, "gamma": values, "epsilon": values, "tol": values[:100]}
    search = adaptive(SVR(), grid, cv=[(np.arange(60), np.arange(60, 90))]).fit(*targets())
    assert len(search.cv_results_["params"]) < 1000
    assert search.best_score_ > 0.9


def test_earlier_steps_are_not_refitted_for_each_move():
    NotingScaler.fits.clear()
    grid = {"svc__gamma": np.geomspace(1e-3, 10, 50)}
    adaptive(make_pipeline(NotingScaler(), SVC()), grid, cv=3, refit=False).fit(X, y)
    assert len(NotingScaler.fits) == 3


def sampled_rows(cv, y, **params):
    """The training and test rows of every fit of an adaptive search, with the weights it got."""
    seen = []

    class Noting(SVC):
        def fit(self, X, y, sample_weight=None):
            self.seen_ = X[:, 0].astype(int), sample_weight
            return super().fit(X[:, 1:], y, sample_weight)

    def score(model, X, y, sample_weight=None):
        seen.append((*model.seen_, X[:, 0].astype(int)))
        return 0.5

    X = np.c_[np.arange(len(y)), MOONS[0]]
    adaptive(Noting(), {"C": [1]}, cv=cv, scoring=score, refit=False).fit(X, y, **params)
    assert min(len(train) for train, *_ in seen) < 700
    return seen


def test_rare_classes_groups_and_weights_survive_the_sampling():
    y, groups, weights = MOONS[1].copy(), np.arange(2400) % 40, np.arange(2400) % 7 / 2
    y[1:7] = 2
    for train, got, test in sampled_rows(GroupKFold(5), y, groups=groups, sample_weight=weights):
        assert not set(groups[train]) & set(groups[test])
        assert set(range(1, 7)) <= {*train, *test}
        assert_array_equal(got, weights[train])
        assert len(train) == 1920 or got.all()


def test_the_past_stays_before_the_future():
    for train, _, test in sampled_rows(TimeSeriesSplit(5), MOONS[1]):
        assert (np.diff(np.r_[train, test]) > 0).all()


def test_a_candidate_that_fails_only_on_a_sample_gets_all_the_rows():
    class Demanding(StandardScaler):
        def fit(self, X, y=None):
            if len(X) < 1000:
                raise ValueError("Too few rows.")
            return super().fit(X)

    grid = {
        "demanding": [PCA(1), Demanding()],
        "svc__C": 4.0 ** np.arange(-1, 6),
        "svc__gamma": [9],
    }
    search = adaptive(make_pipeline(Demanding(), SVC()), grid).fit(*MOONS)
    assert isinstance(search.best_params_["demanding"], Demanding)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_candidate_that_always_fails_is_reported():
    search = adaptive(SVC(), {"C": [-1, 1]})
    with pytest.raises(ValueError, match="'C' parameter"):
        search.fit(*MOONS)
    with pytest.warns(FitFailedWarning, match="'C' parameter"):
        assert search.set_params(error_score=0).fit(*MOONS).best_params_ == {"C": 1}


def test_the_progress_bar_ends_full(capsys):
    search = adaptive(SVC(), GRID, cv=2, verbose=1, n_jobs=2).fit(X, y)
    n_fits = search.cv_results_["n_folds"].sum()
    assert f" {n_fits}/{n_fits} " in capsys.readouterr().err.split("\r")[-1]
