from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, classes, in_domain

from mltk._solvers import costs, decision_values, winners
from mltk.svm import SVC, model_of


@pytest.fixture(autouse=True)
def screen_small_jobs(monkeypatch):
    monkeypatch.setattr(costs, "SET_UP_SCREENING", 0)
    monkeypatch.setattr(costs, "SCREEN_VALUE", 0)
    monkeypatch.setattr(costs, "SCREEN_LEAD", 0)


def near_the_boundary(model, X):
    """Points within 1e-9 of the way between two rows from where the label changes."""

    def labels(rows):
        return winners(model, decision_values(model, rows))

    near, far = X[:60].copy(), X[60:120].copy()
    own = labels(near)
    for _ in range(30):
        middle = (near + far) / 2
        is_same = labels(middle) == own
        near[is_same], far[~is_same] = middle[is_same], middle[~is_same]
    return np.r_[near, far]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "n_features"), [(name, 8) for name in KERNELS if name != "linear"] + [("rbf", 400)]
)
def test_labels_are_those_of_float64_even_at_the_boundary(name, n_features, n_classes):
    X, y = classes(900, n_features, n_classes)
    X = in_domain(name, X + np.random.default_rng(1).normal(size=X.shape) * n_features**0.25)
    svm = SVC(kernel=name, gamma=0.001 if name == "sigmoid" else "scale").fit(X, y)
    model = model_of(svm)
    new = np.r_[X, near_the_boundary(model, X)]
    exact, rough = (decision_values(model, new, for_labels=each) for each in (False, True))
    assert (rough != exact).any(axis=0).mean() > 0.5
    for form in (np.asarray, sp.csr_array):
        assert_array_equal(svm.predict(form(new)), winners(model, exact))
    expected = svm.set_params(break_ties=True).decision_function(new)
    assert_array_equal(
        svm.predict(new), expected > 0 if n_classes == 2 else expected.argmax(axis=1)
    )


def test_values_that_float32_cannot_settle_come_from_float64():
    X, y = classes(900, 8)
    model = model_of(SVC(C=0.1).fit(X, y))
    cancelling = 1e6 * np.c_[np.ones((1, 200)), -np.ones((1, 200))]
    model = replace(
        model, vectors=np.r_[model.vectors, X[:200], X[:200]], coef=np.c_[model.coef, cancelling]
    )
    assert_allclose(decision_values(model, X, for_labels=True), decision_values(model, X), 0, 0)
