"""A large C, unscaled features and a small nu: fits that SMO steps alone would hardly finish."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from mltk.compare import kkt_violations
from mltk.svm import SVC, SVR, NuSVC, NuSVR


def noisy(n_rows, n_features=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, X[:, 0] + rng.normal(size=n_rows)


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
@pytest.mark.parametrize("estimator", [SVC, SVR, NuSVR])
def test_a_huge_c_is_certified(estimator, form):
    X, y = noisy(500)
    y = y > 0 if estimator is SVC else y
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 3], size=500)
    X = {"dense": X, "sparse": sp.csr_array(X), "precomputed": rbf_kernel(X, gamma=2)}[form]
    model = estimator(C=1e8, gamma=2, kernel="precomputed" if form == "precomputed" else "rbf")
    model.fit(X, y, sample_weight=weights)
    assert model.fit_status_ == 0
    assert kkt_violations(model, X, y, weights) <= 1e-3


def test_a_linear_fit_with_a_huge_c_minimises_the_absolute_error():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    A, eye = np.c_[X, np.ones(len(y))], sp.eye_array(len(y))
    oracle = linprog(
        np.r_[np.zeros(11), np.ones(2 * len(y))],
        A_eq=sp.hstack([A, eye, -eye]),
        b_eq=y,
        bounds=[(None, None)] * 11 + [(0, None)] * 2 * len(y),
    )
    model = SVR(kernel="linear", C=1e5, epsilon=0).fit(X, y)
    assert abs(model.predict(X) - y).sum() == pytest.approx(oracle.fun, rel=1e-6)


def test_hard_pairs_give_one_model_for_any_number_of_threads():
    X, y = noisy(900)
    y = np.digitize(y, [-0.6, 0.6])
    # The limit holds one pair's factor, so the threads must take turns.
    one, many = (SVC(C=1e9, gamma=4, cache_size=3, n_threads=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.dual_coef_, many.dual_coef_)
    assert_array_equal(one.intercept_, many.intercept_)
    assert kkt_violations(many, X, y).max() <= 1e-3


def test_a_small_margin_within_the_budget_is_resolved():
    X, y = noisy(300)
    model = NuSVC(nu=0.25, gamma=5).fit(X, y > 0)
    C = abs(model.dual_coef_).max()
    assert C > 100  # so tol alone would leave the decision values open by 0.1
    same = SVC(C=C, gamma=5, tol=1e-6).fit(X, y > 0)
    assert_allclose(model.decision_function(X), same.decision_function(X), atol=0.05)


def test_a_margin_beyond_the_budget_warns_and_a_lower_tol_resolves_it():
    X, y = noisy(1500, 5)
    with pytest.warns(ConvergenceWarning, match="boundary is still uncertain.*lower tol"):
        model = NuSVC(nu=0.1, probability=True).fit(X, y > 0)
    assert model.fit_status_ == 1
    assert model.kkt_violation_ <= 1e-3
    assert np.isfinite(model.predict_proba(X)).all()
    model = NuSVC(nu=0.1, tol=1e-9).fit(X, y > 0)
    assert model.score(X, y > 0) >= 0.9  # at most nu of the rows are margin errors
