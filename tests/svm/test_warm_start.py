import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from twins import ESTIMATORS, task, values_of

from mltk import svm
from mltk.compare import kkt_violations


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_solved_problem_takes_next_to_no_more_steps(name):
    X, y = task(name, 400, n_classes=3)
    model = getattr(svm, name)(warm_start=True, tol=1e-5).fit(X, y)
    cold_steps = np.sum(model.n_iter_)
    assert np.sum(model.set_params(tol=1e-4).fit(X, y).n_iter_) <= cold_steps / 50


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
def test_a_nearby_c_takes_fewer_steps_to_the_same_optimum(name):
    X, y = task(name, 600, n_classes=3)
    warm = getattr(svm, name)(warm_start=True, C=4).fit(X, y).set_params(C=4.1).fit(X, y)
    cold = clone(warm).fit(X, y)
    assert np.sum(warm.n_iter_) < np.sum(cold.n_iter_)
    assert_allclose(warm.objective_, cold.objective_, rtol=1e-5)


CHANGES = {
    "fewer rows": lambda X, y: (X[:70], y[:70], None),
    "more rows": lambda X, y: (np.r_[X, X + 1], np.r_[y, y], None),
    "other targets": lambda X, y: (X, y[::-1], None),
    "fewer classes": lambda X, y: (X, y > 0.5, None),
    "other features": lambda X, y: (X[::-1, :3], y, None),
    "weights": lambda X, y: (X, y, np.arange(len(y)) % 3 / 2),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_start_that_no_longer_fits_does_no_harm(name, change):
    X, y = task(name, 150, n_classes=3)
    model = getattr(svm, name)(warm_start=True, tol=1e-8).fit(X, y)
    X, y, weights = CHANGES[change](X, y)
    model.fit(X, y, weights)
    assert_allclose(values_of(model, X), values_of(clone(model).fit(X, y, weights), X), atol=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, -3.0])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_spoilt_coefficients_are_not_trusted(name, value):
    X, y = task(name, 100)
    model = getattr(svm, name)(warm_start=True).fit(X, y)
    expected = model.objective_
    model.dual_coef_[0, ::3] = value
    assert_allclose(model.fit(X, y).objective_, expected, rtol=1e-2)
    assert kkt_violations(model, X, y) <= 1e-3


WINDOWS = {
    "sliding": lambda rows: rows[60:3060],
    "growing at the front": lambda rows: np.roll(rows, 60)[:3060],
    "shuffled": lambda rows: np.random.default_rng(0).permutation(rows[:3000]),
}


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("name", ["SVC", "NuSVR", "OneClassSVM"])
def test_support_vectors_are_followed_by_their_values(name, window, storage):
    X, y = task(name, 3200, n_features=8, n_classes=3)
    rows = WINDOWS[window](np.arange(3200))
    model = getattr(svm, name)(warm_start=True, gamma=0.2).fit(X[:3000], y[:3000])
    cold = clone(model).fit(X[rows], y[rows])
    model.fit(storage(X[rows]), y[rows])
    assert np.sum(model.n_iter_) < np.sum(cold.n_iter_)
    assert_allclose(model.objective_, cold.objective_, rtol=1e-4)


def test_rescaled_rows_keep_their_places_and_unrelated_ones_start_cold():
    X, y = task("SVC", 3000)
    model = svm.SVC(warm_start=True).fit(X[:1500], y[:1500])
    cold_steps = model.n_iter_
    assert model.fit(1.001 * X[:1500], y[:1500]).n_iter_ < cold_steps / 2
    assert model.fit(X[1500:], y[1500:]).n_iter_ == clone(model).fit(X[1500:], y[1500:]).n_iter_
