"""On data of awkward shapes, the adaptive search finds a good model, and never a worse one."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR

# Such scales need a C at which float64 cannot certify every candidate.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

N_TRAIN = 120
rng = np.random.default_rng(0)
Z, NOISE, SQUARE = rng.normal(size=(600, 4)), rng.normal(size=600), rng.random((600, 2))
ROW, PLANE, LINEAR = np.arange(600), Z[:, 1] + Z[:, 2], SVC(kernel="linear")


def bowl(X):
    return X[:, 0] + X[:, 1] ** 2


def with_column(values):
    return np.c_[values, Z[:, 1:]]


def idle(size):
    return np.where(ROW[:, None] % 5 > 0, size * Z, Z)


INCOME, TIMESTAMP = with_column(6e4 * np.exp(Z[:, 0])), with_column(1.7e9 + 3e6 * SQUARE[:, 0])
LARGE, OUTLIERS = with_column(1e3 * Z[:, 0]), np.where(ROW[:, None] % 49 == 0, 1e4 * Z, Z)
TARGETS = np.c_[Z[:, 0] + 0.2 * NOISE, Z[:, 1] ** 2 + 0.2 * NOISE[::-1]]

# The model, X, y, and the least test score. Chance is 0.5 for a classifier, and 0 for a regressor.
CASES = {
    "income, linear": (LINEAR, INCOME, PLANE > 0, 0.9),
    "income, all small": (LINEAR, INCOME / 1e5, PLANE > 0, 0.9),
    "income, sparse": (LINEAR, sp.csr_array(LARGE / 1e5), PLANE > 0, 0.9),
    "income, LinearSVC": (LinearSVC(), INCOME / 1e5, PLANE > 0, 0.9),
    "income, LinearSVR": (LinearSVR(), INCOME, 1e5 * PLANE, 0.9),
    "income, linear SVR": (SVR(kernel="linear"), INCOME, PLANE, 0.9),
    "income, RBF": (SVC(), INCOME, PLANE > 0, 0.8),
    "large column, RBF": (SVC(), LARGE, PLANE > 0, 0.8),
    "large column that matters": (SVC(), LARGE, PLANE + Z[:, 0] > 0, 0.85),
    "large column, poly": (SVC(kernel="poly", coef0=1), LARGE, PLANE > 0, 0.8),
    "large column, nu": (NuSVC(), LARGE, PLANE > 0, 0.8),
    "large column, SVR": (SVR(), LARGE, PLANE, 0.8),
    "timestamp": (LINEAR, TIMESTAMP, PLANE > 0, 0.9),
    "two far clusters": (SVC(), with_column(1e4 * (ROW % 2)), Z[:, 1] * Z[:, 2] > 0, 0.75),
    "idle rows": (make_pipeline(StandardScaler(), SVR()), idle(1e-3), bowl(idle(1e-3)), 0.7),
    "idle rows, dollars": (SVR(), idle(1e-6), 1e5 * bowl(idle(1e-6)), 0.7),
    "idle rows, NuSVR": (NuSVR(), idle(1e-3), bowl(idle(1e-3)), 0.7),
    "idle rows, linear": (LinearSVR(), idle(1e-4), idle(1e-4)[:, 0], 0.9),
    "idle rows, classes": (SVC(), idle(1e-3), bowl(idle(1e-3)) > 0.5, 0.9),
    "equal rows": (SVC(), idle(0), bowl(idle(0)) > 0.5, 0.92),
    "outlying rows": (SVC(), OUTLIERS, bowl(Z) > 0.5, 0.85),
    "large target first": (MultiOutputRegressor(SVR()), Z, TARGETS * [1e5, 1], 0.7),
    "large target last": (MultiOutputRegressor(SVR()), Z, TARGETS * [1, 1e5], 0.7),
    "small targets": (MultiOutputRegressor(SVR()), Z, TARGETS * [1e-7, 1e-3], 0.3),
    "linear targets": (MultiOutputRegressor(LinearSVR()), Z, Z[:, :2] * [1e5, 1], 0.9),
    "tiny features": (SVC(gamma=1), 1e-8 * Z, bowl(Z) > 0.5, 0.85),
    "checkerboard": (SVC(), SQUARE, (3 * SQUARE).astype(int).sum(axis=1) % 2, 0.75),
    "a rare class": (SVC(), Z, bowl(Z) > 3.5, 0.9),
    "noise": (SVC(), Z, NOISE > 0, 0.4),
    "noise beside an income": (LINEAR, INCOME, NOISE > 0, 0.4),
    "constant rows": (SVC(), 0 * Z, NOISE > 0, 0.4),
    "constant target": (SVR(), Z, np.ones(600), 1 - 1e-9),
}


def adaptive(model, grid=None, **arguments):
    return SVMSearchCV(model, grid, strategy="adaptive", random_state=0, cv=2, **arguments)


@pytest.mark.parametrize(("model", "X", "y", "least"), CASES.values(), ids=CASES)
def test_a_good_model_that_is_not_below_the_untuned_one(model, X, y, least):
    train, test = (X[:N_TRAIN], y[:N_TRAIN]), (X[N_TRAIN:], y[N_TRAIN:])
    untuned = clone(model).fit(*train).score(*test)
    assert adaptive(model, error_score="raise").fit(*train).score(*test) > max(
        least, untuned - 0.05
    )


@pytest.mark.parametrize(
    ("model", "own"),
    [
        (SVC(C=37, gamma=1e-12), {"C": 37, "gamma": 1e-12}),
        (SVC(kernel="linear"), {"C": 1}),
        (NuSVC(nu=0.33, gamma="auto"), {"gamma": 0.25, "nu": 0.33}),
        (LinearSVR(C=3), {"C": 3, "epsilon": 0}),
    ],
    ids=str,
)
def test_the_estimators_own_values_are_tried_once(model, own):
    assert adaptive(model).fit(Z[:60], PLANE[:60] > 0).cv_results_["params"].count(own) == 1


def test_own_values_that_need_all_the_rows_are_not_lost_on_a_sample():
    def score(svm, X, y):
        is_own = (svm.C, svm.gamma) == (3, 7)
        return (0.9 if svm.shape_fit_[0] > 1000 else 0.1) if is_own else 0.7 - 1e-3 * np.log(svm.C)

    X = np.arange(2400.0)[:, None] % 2
    search = adaptive(SVC(C=3, gamma=7), scoring=score).fit(X, X[:, 0])
    assert search.best_params_ == {"C": 3, "gamma": 7}


def test_each_choice_of_a_grid_without_C_or_gamma_gets_ranges_of_its_own():
    model = make_pipeline(StandardScaler(), SVC())
    grid = [
        {"svc__kernel": ["linear"]},
        {"standardscaler": [None, FunctionTransformer(lambda X: X / 2**20)], "svc__tol": [1e-3]},
    ]
    search = adaptive(model, grid).fit(Z[:90], bowl(Z[:90]) > 0.5)
    best = {}
    for params, score in zip(
        *map(search.cv_results_.get, ("params", "mean_test_score")), strict=True
    ):
        assert "svc__C" in params
        assert ("svc__gamma" in params) == ("svc__kernel" not in params)
        choice = params.get("standardscaler", "linear")
        best[choice] = max(score, best.get(choice, 0))
    linear, plain, shrunk = best.values()
    assert linear < plain == pytest.approx(shrunk, abs=0.03)


def test_a_grid_with_C_is_searched_as_it_is():
    search = adaptive(SVC(), {"C": [3, 5]}).fit(Z[:60], PLANE[:60] > 0)
    assert search.cv_results_["params"] == [{"C": 3}, {"C": 5}]
