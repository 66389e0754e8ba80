"""Awkward data gives the right model, or says what is wrong with it."""

import math
import re
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from twins import classes, dense, task

from mltk import svm
from mltk.compare import kkt_violations
from mltk.svm import SVC


@pytest.mark.parametrize("n_rows", [100, 800])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_shifting_the_data_keeps_the_model(n_rows, storage, kernel):
    (X, y), shift = classes(n_rows), 1e8
    plain = SVC(kernel=kernel, gamma=0.3, tol=1e-7).fit(X, y)
    moved = SVC(kernel=kernel, gamma=0.3, tol=1e-7).fit(storage(X + shift), y)
    assert_allclose(moved.decision_function(X + shift), plain.decision_function(X), atol=1e-4)
    if kernel == "linear":
        assert_allclose(dense(moved.coef_), plain.coef_, atol=1e-5)


def test_many_steps_leave_the_coefficients_balanced():
    X, y = classes(300, 2)
    model = SVC(kernel="linear", C=3000).fit(X, y)
    assert model.n_iter_ > 1000
    assert abs(math.fsum(model.dual_coef_[0])) <= 16 * np.spacing(3000.0)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("factor", [2.0**-400, 2.0**400])
def test_scaling_the_data_keeps_the_model_when_gamma_follows(kernel, factor):
    X, y = classes(700)
    plain, scaled = SVC(kernel=kernel).fit(X, y), SVC(kernel=kernel).fit(X * factor, y)
    assert_allclose(scaled.decision_function(X * factor), plain.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_scaling_the_data_keeps_the_linear_model_when_c_follows(factor):
    X, y = classes(700)
    plain = SVC(kernel="linear", tol=1e-7).fit(X, y)
    scaled = SVC(kernel="linear", tol=1e-7, C=factor**-2).fit(X * factor, y)
    assert_allclose(scaled.coef_ * factor, plain.coef_, atol=1e-5)


@pytest.mark.parametrize(
    ("factor", "params"),
    [
        (1e200, {}),
        (1e-200, {}),
        (1e200, {"gamma": 1.0}),
        (1e200, {"kernel": "linear"}),
        (1e3, {"kernel": "poly", "degree": 80, "gamma": 1.0}),
    ],
)
def test_values_beyond_float64_are_refused(factor, params):
    X, y = classes(40)
    with pytest.raises(ValueError, match="Rescale X"):
        SVC(**params).fit(X * factor, y)


def test_predicting_beyond_float64_is_refused():
    X, y = classes(40)
    with pytest.raises(ValueError, match="Rescale X"):
        SVC(kernel="poly").fit(X, y).predict(X * 1e120)


def test_a_near_diagonal_kernel_makes_every_row_a_support_vector():
    X, y = np.random.default_rng(0).normal(size=(3000, 10)), np.arange(3000) % 2
    model = SVC(gamma=100.0).fit(X, y)
    assert len(model.support_) == 3000
    assert kkt_violations(model, X, y) <= 1e-3


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(
    "X", [np.full((900, 3), 0.1), sp.csr_array((900, 3))], ids=["dense", "csr"]
)
def test_identical_rows_predict_the_larger_class(kernel, X):
    model = SVC(kernel=kernel).fit(X, np.arange(900) % 3 > 0)
    assert model.gamma_ == (kernel != "linear")
    assert_allclose(model.decision_function(X), 1)


def test_a_hard_margin_on_separable_points():
    model = SVC(kernel="linear", C=np.inf).fit([[0.0], [1.0], [3.0]], [0, 0, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1, -2], atol=1e-3)


def test_reaching_max_iter_warns_with_the_violation():
    X, y = classes(200, n_classes=3)
    with pytest.warns(ConvergenceWarning, match="3 of 3 sub-problems.*violation.*max_iter"):
        model = SVC(max_iter=5).fit(X, y)
    assert_array_equal(model.n_iter_, 5)
    assert model.fit_status_ == 1
    assert_allclose(model.kkt_violation_, kkt_violations(model, X, y))


def test_a_huge_c_on_inseparable_points_is_solved():
    model = SVC(kernel="linear", C=1e9).fit([[0.0], [1.0], [2.0]], [0, 1, 0])
    assert_allclose(model.dual_coef_, [[-5e8, -5e8, 1e9]])
    assert_allclose(model.decision_function([[0.0], [2.0]]), -1, atol=1e-3)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_corners_of_a_grid_on_unscaled_data_are_solved_or_warn(name, kernel):
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[:200], y[:200]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = getattr(svm, name)(kernel=kernel, C=2.0**15, gamma=2.0**-15).fit(X, y)
    assert len(caught) == model.fit_status_
    if caught:
        assert re.search(r"violation of .*[Ss]cale the features", str(caught[0].message))
    else:
        assert kkt_violations(model, X, y) <= 1.1e-3  # the oracle's own rounding shows here


def test_an_ill_conditioned_polynomial_reaches_its_optimum():
    x, y = np.array([0.5, -1.0, 4.0, 1.5, -7.0, 9.0]), np.arange(6) % 2
    model = SVC(kernel="poly", degree=4, gamma=1, C=100).fit(x[:, None], y)
    assert model.objective_ == pytest.approx(-480.81, rel=1e-4)


def test_two_close_points_under_a_huge_kernel_lie_on_their_margins():
    X = np.array([[10000.0, 3.0], [10000.0, 4.0]])
    model = SVC(kernel="poly", degree=2, gamma=0.5).fit(X, [0, 1])
    assert_allclose(model.decision_function(X), [-1, 1], atol=1e-2)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
def test_scaling_the_targets_scales_the_model_when_c_follows(name, factor):
    X, y = task(name, 150)
    params = {"C": factor} | ({"epsilon": 0.1 * factor} if name == "SVR" else {})
    plain, scaled = getattr(svm, name)().fit(X, y), getattr(svm, name)(**params).fit(X, y * factor)
    assert_allclose(scaled.predict(X) / factor, plain.predict(X), atol=2e-2)


def test_a_far_outlier_on_the_margin_cannot_be_certified_to_any_tolerance():
    X, y = classes(40)
    X[0] *= 1e7
    with pytest.warns(ConvergenceWarning, match="rounding in float64"):
        SVC(kernel="linear", tol=1e-9).fit(X, np.r_[1 - y[0], y[1:]])


def test_a_kernel_too_large_for_the_tolerance_warns():
    X, y = classes(60)
    with pytest.warns(ConvergenceWarning, match="rounding in float64.*Rescale"):
        SVC(kernel="poly", gamma=1.0).fit(np.r_[X, X] * 1e4, np.r_[y, 1 - y])
