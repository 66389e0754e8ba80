"""Problems at the edge of having a solution give a sensible model, or say why they cannot."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from twins import classes

from mltk.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

X, _ = classes(40, 2)


@pytest.mark.parametrize("n_rare", [4, 7, 10])
def test_an_infeasible_nu_names_one_that_works(n_rare):
    y = np.arange(40) < n_rare
    rows = X + 4 * y[:, None]
    with pytest.raises(ValueError, match="infeasible") as caught:
        NuSVC(nu=0.9).fit(rows, y)
    largest = float(re.search(r"at most (\d\.\d+)", str(caught.value))[1])
    assert largest == pytest.approx(n_rare / 20, rel=1e-5)
    assert NuSVC(nu=largest).fit(rows, y).score(rows, y) > 0.8


def test_nu_of_one_makes_every_row_a_support_vector():
    for model in (OneClassSVM(nu=1), NuSVC(nu=1), NuSVR(nu=1, C=0.01)):
        model.fit(X, X[:, 0] > np.median(X[:, 0]))
        assert len(model.support_) == 40
        assert np.isfinite(model.intercept_).all()


def test_a_collapsed_margin_is_named():
    with pytest.warns(ConvergenceWarning, match="margin collapsed"):
        model = NuSVC(nu=0.2).fit(np.r_[X, X], np.arange(80) < 40)
    assert np.isfinite(model.decision_function(X)).all()


def test_duplicates_with_opposite_labels_cancel():
    model = SVC().fit(np.r_[X, X], np.arange(80) < 40)
    assert_allclose(model.decision_function(X), 0, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "y"),
    [(SVC(kernel="linear", C=np.inf), [0, 1, 0]), (SVR(kernel="linear", C=np.inf), [0, 5, 0])],
)
def test_a_hard_margin_that_cannot_be_met_is_refused(model, y):
    with pytest.raises(ValueError, match="not separable"):
        model.fit([[0.0], [1.0], [2.0]], y)


@pytest.mark.parametrize("model", [SVR(), NuSVR()])
@pytest.mark.parametrize("n_rows", [1, 40])
def test_constant_targets_give_a_constant(model, n_rows):
    assert_allclose(model.fit(X[:n_rows], np.full(n_rows, 7.0)).predict(X), 7)


def test_a_tube_around_all_the_targets_needs_no_support_vectors():
    model = SVR(epsilon=10).fit(X, X[:, 0])
    assert model.support_vectors_.shape == (0, 2)
    assert_allclose(model.predict(X), (X[:, 0].min() + X[:, 0].max()) / 2)


@pytest.mark.parametrize("nu", [1e-5, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("n_rows", [200, 900])
def test_only_rows_at_their_bound_can_be_outliers(nu, n_rows):
    rows, _ = classes(n_rows, 4)
    model = OneClassSVM(nu=nu).fit(rows)
    outliers = np.flatnonzero(model.predict(rows) == -1)
    assert np.isin(outliers, model.support_[model.dual_coef_[0] == 1]).all()
    assert nu * n_rows - len(model.support_) <= 0 <= nu * n_rows - len(outliers)


def test_identical_rows_are_all_inliers():
    assert_array_equal(OneClassSVM().fit_predict(np.full((30, 2), 0.1)), 1)
