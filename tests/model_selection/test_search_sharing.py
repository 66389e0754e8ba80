"""What the search shares is really shared, and changes no score."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from search_support import (
    GRID,
    TIGHT,
    NotingScaler,
    assert_same_scores,
    classes,
    like_grid_search,
    on_training,
    prefixed,
)
from sklearn.base import is_regressor
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

from mltk.compare import kkt_violations
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

X, y = classes()
WIDE_X, WIDE_Y = classes(120, 400, n_classes=3)
WIDE_GRID = {"C": [0.3, 3, 30], "gamma": [0.001, 0.004]}


@pytest.fixture
def solutions(monkeypatch):
    """The report of every fit that the solver makes."""
    found = []
    on_training(monkeypatch, lambda _, fit: found.append(fit.report))
    return found


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_earlier_steps_are_fitted_once_per_fold_and_setting_on_the_training_rows(n_jobs):
    NotingScaler.fits.clear()
    model = Pipeline([("scale", NotingScaler()), ("svm", SVC())])
    grid = {"scale__factor": [1, 2], **prefixed("svm", GRID)}
    SVMSearchCV(model, grid, cv=KFold(3), n_jobs=n_jobs, refit=False).fit(X, y)
    expected = [(factor, X[rows].tobytes()) for factor in (1, 2) for rows, _ in KFold(3).split(X)]
    assert sorted(NotingScaler.fits) == sorted(expected)


def test_a_path_of_C_takes_fewer_steps_than_cold_starts(solutions):
    steps = []
    for kind in (SVMSearchCV, GridSearchCV):
        solutions.clear()
        kind(SVC(), {"C": np.geomspace(1, 4, 12)}, cv=2, refit=False).fit(*classes(400))
        steps.append(sum(each.n_steps.sum() for each in solutions))
    assert steps[0] < 0.8 * steps[1]


def test_a_larger_C_that_cannot_change_the_solution_is_not_solved(solutions):
    blobs = make_blobs(60, centers=[[0, 0], [9, 9]], random_state=0)
    grid = {"C": [1e-3, 1e2, 1e3, 1e4]}
    search = SVMSearchCV(SVC(), grid, cv=3, refit=False, scoring="roc_auc").fit(*blobs)
    assert len(solutions) == 3 * 2
    assert_same_scores(search, GridSearchCV(SVC(), grid, cv=3, scoring="roc_auc").fit(*blobs))


def test_a_class_with_a_small_weight_keeps_the_path_going():
    blobs = make_blobs(60, centers=[[0, 0], [5, 5]], random_state=0)
    model = SVC(class_weight={0: 1e-5}, tol=TIGHT)
    scoring = lambda svm, X, y: svm.decision_function(X).mean()  # noqa: E731
    for each in (scoring, None):
        search = like_grid_search(model, {"C": [1e2, 1e3, 1e7]}, *blobs, scoring=each)
        assert np.ptp(search.cv_results_["mean_test_score"]) > 0.1


@pytest.mark.parametrize("data", [classes(1400), (WIDE_X, WIDE_Y)], ids=["narrow", "wide"])
def test_every_candidate_is_optimal_to_tol(data):
    rows = np.arange(len(data[1]))

    def violation(svm, X, y):
        return kkt_violations(svm, X, y).max()

    grid = {"C": np.geomspace(0.01, 1e4, 7), "gamma": [0.001, 0.1]}
    search = SVMSearchCV(SVC(), grid, scoring=violation, cv=[(rows, rows)], refit=False).fit(*data)
    assert search.cv_results_["mean_test_score"].max() <= 1e-3


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, lambda X: X + 1e6])
def test_wide_rows_in_any_form(form):
    like_grid_search(SVC(tol=TIGHT), WIDE_GRID, form(WIDE_X), WIDE_Y, return_train_score=True)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_regression_on_wide_rows(kernel):
    grid = {"C": [0.1, 1], "gamma": [1e-4, 1e-3]}
    like_grid_search(SVR(kernel=kernel, coef0=0.5, tol=TIGHT), grid, WIDE_X, WIDE_X[:, 0])


@pytest.mark.parametrize("n_twins", [2, 30])
def test_distances_between_near_twins_stay_exact(n_twins):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(120 // n_twins, 400)), n_twins, axis=0)
    X += 1e-8 * rng.normal(size=X.shape)
    cv, grid = KFold(3, shuffle=True, random_state=0), {"C": [0.1, 1, 10], "gamma": [1e13]}
    like_grid_search(SVR(tol=TIGHT), grid, X, rng.normal(size=120), cv=cv)


@pytest.mark.parametrize("cache_size", [8, 30])
def test_stored_values_stay_within_cache_size(cache_size):
    X, y = classes(1500, 520)
    search = SVMSearchCV(SVC(cache_size=cache_size), WIDE_GRID, cv=2, refit=False)
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= cache_size * 2**20 + 2 * X.nbytes


@pytest.mark.parametrize("data", [(X, y), (WIDE_X, WIDE_Y)])
def test_the_scores_are_the_same_for_any_number_of_workers(data):
    search = SVMSearchCV(SVR(tol=TIGHT), WIDE_GRID, cv=3)
    one, *others = (search.set_params(n_jobs=n).fit(*data).cv_results_ for n in (1, 2, 5))
    for other in others:
        assert_allclose(other["mean_test_score"], one["mean_test_score"], rtol=0, atol=0)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("model", "n_classes", "metric"),
    [(SVR(), 2, "r2"), (NuSVR(), 2, "r2"), (SVC(), 2, "roc_auc"), (SVC(), 4, "accuracy")],
)
def test_a_long_path_on_many_rows(form, model, n_classes, metric):
    X, y = classes(1600, n_classes=n_classes)
    options = {"scoring": metric, "cv": [(np.arange(1400), np.arange(1400, 1600))]}
    grid = {"C": [1e-9, 0.01, 0.03, 0.1, 1, 1, 7]}
    found = SVMSearchCV(model, grid, error_score="raise", **options).fit(form(X), y)
    assert_same_scores(found, GridSearchCV(model, grid, **options).fit(X, y), atol=0.006)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(42))
def test_random_searches_score_as_grid_search_does(seed):
    """Each seed draws a kernel, a size, a form of X, and scales of X, y and C."""
    rng = np.random.default_rng(seed)
    kind = (SVC, SVR, NuSVR, NuSVC, OneClassSVM, LinearSVC, LinearSVR)[seed % 7]
    n_rows, n_features = ((120, 4), (1200, 8), (200, 400))[seed // 7 % 3]
    X, y_scale = rng.normal(size=(n_rows, n_features)), 10.0 ** rng.choice([-3, 0, 5])
    y = X[:, 0] + X[:, 1] ** 2 / 2 + 0.3 * rng.normal(size=n_rows)
    model, x_scale = kind(tol=1e-6), 10.0 ** rng.choice([-3, 0, 3])
    if hasattr(model, "kernel"):
        model.kernel = str(rng.choice(["rbf", "rbf", "linear", "poly", "laplacian"]))
    if kind is OneClassSVM:  # around the origin, a linear or cubic one has no boundary to find
        model.kernel = "rbf"
    if is_regressor(model):
        y, scoring, unit = y * y_scale, "r2", y_scale
        model.set_params(**{"tol": 1e-6 * unit} if hasattr(model, "kernel") else {})
        model.set_params(**{"epsilon": 0.1 * unit} if hasattr(model, "epsilon") else {})
    else:
        y, scoring, unit = y > 0.4, "roc_auc", 1
    unit /= x_scale**2 if getattr(model, "kernel", "linear") == "linear" else 1
    Cs = unit * 10.0 ** rng.uniform(-6, -3) * np.array([1, 1.3, 30, 1000])
    grid = {"C": Cs} if hasattr(model, "C") else {"nu": [0.613, 0.707]}
    X = (sp.csr_array if rng.random() < 0.3 else np.asarray)(X * x_scale)
    found, expected = (
        search(model, grid, scoring=scoring, cv=2, refit=False).fit(X, y)
        for search in (SVMSearchCV, GridSearchCV)
    )
    assert np.isfinite(found.cv_results_["mean_test_score"]).all()
    assert_same_scores(found, expected, atol=0.01)


def test_a_target_in_dollars():
    X = np.random.default_rng(0).normal(size=(1200, 10))
    found, expected = (
        search(SVR(), {"C": [1, 100, 1e4, 1e6]}, cv=2, refit=False).fit(X, 1e5 * X[:, 0])
        for search in (SVMSearchCV, GridSearchCV)
    )
    assert_same_scores(found, expected, atol=1e-3)
