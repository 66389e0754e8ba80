"""scikit-learn's SVC is LIBSVM, and the oracle here."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from optimality import dual_objectives, kkt_violations
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.preprocessing import scale
from twins import classes, dense

from mltk.svm import SVC


def fit_both(X, y, sample_weight=None, **params):
    return [kind(**params).fit(X, y, sample_weight) for kind in (SVC, sklearn.svm.SVC)]


@pytest.mark.parametrize("seed", range(48))
def test_random_problems_reach_the_same_optimum(seed):
    rng = np.random.default_rng(seed)
    n_features, density = [(3, 1.0), (20, 1.0), (80, 0.1), (2000, 0.005)][rng.integers(4)]
    n_rows = rng.choice([12, 100, 140, 450, 900])
    X, y = classes(n_rows, n_features, rng.choice([2, 2, 4]), density, seed)
    X = sp.csr_matrix(X) if density < 1 or rng.random() < 0.3 else X
    kernel = ["linear", "poly", "rbf", "sigmoid"][seed % 4]
    # The sigmoid kernel has one optimum only where it is nearly linear.
    gamma = (0.005 if kernel == "sigmoid" else rng.uniform(0.2, 1)) / (n_features * density)
    weights = rng.uniform(0.3, 2, n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    ours, theirs = fit_both(
        X,
        y,
        weights,
        kernel=kernel,
        gamma=gamma,
        coef0=rng.uniform(0, 1) * (-0.3 if kernel == "sigmoid" else 1),
        degree=rng.integers(2, 4),
        C=10 ** rng.uniform(-1.5, 1),
        shrinking=bool(rng.integers(2)),
        tol=1e-6,
        decision_function_shape="ovo",
    )
    assert_allclose(dual_objectives(ours, X, y), dual_objectives(theirs, X, y), rtol=1e-7)
    assert_allclose(ours.objective_, dual_objectives(ours, X, y), rtol=1e-6)
    # LIBSVM keeps kernel values in float32, which is what limits the agreement.
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3, rtol=1e-4)
    violations = kkt_violations(ours, X, y, weights)
    assert violations.max() <= 1e-6
    assert_allclose(ours.kkt_violation_, violations, atol=2e-9)


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
def test_real_data_with_the_defaults(level, load):
    X, y = load(return_X_y=True)
    X = scale(X)
    ours, theirs = fit_both(X[::2], y[::2])
    assert kkt_violations(ours, X[::2], y[::2]).max() <= 1e-3
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.998
    assert ours.score(X[1::2], y[1::2]) > 0.93


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_fitted_attributes_have_the_same_types_signs_and_values(n_classes, storage):
    X, y = classes(80, 12, n_classes)
    labels = np.array(["d", "b", "c", "a"])[y]
    ours, theirs = fit_both(
        storage(X), labels, kernel="linear", C=0.1, tol=1e-9, class_weight={"b": 2}
    )
    assert_array_equal(ours.classes_, theirs.classes_)
    for name in ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "coef_"]:
        mine, reference = getattr(ours, name), getattr(theirs, name)
        assert (type(mine), mine.dtype) == (type(reference), reference.dtype), name
        assert_allclose(dense(mine), dense(reference), atol=1e-5, err_msg=name)
    assert_array_equal(ours.class_weight_, theirs.class_weight_)
    assert (ours.n_iter_.shape, ours.n_iter_.dtype) == (theirs.n_iter_.shape, theirs.n_iter_.dtype)
    for name in ("fit_status_", "shape_fit_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_the_signature_is_scikit_learns():
    theirs = sklearn.svm.SVC().get_params()
    assert SVC().get_params() == theirs | {"probability": False, "n_threads": None}
    assert SVC(**theirs).fit(*classes(20)).fit_status_ == 0


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_settings_that_depend_on_the_data(gamma, class_weight, storage):
    X, y = classes(150, 6, 3, density=0.5)
    ours, theirs = fit_both(storage(3 * X), y, gamma=gamma, class_weight=class_weight, tol=1e-7)
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


def test_tied_votes_with_and_without_break_ties():
    X, y = classes(90, 2, 5)
    grid = np.random.default_rng(1).uniform(-3, 3, size=(3000, 2))
    predictions = []
    for break_ties in (False, True):
        ours, theirs = fit_both(X, y, kernel="linear", tol=1e-6, break_ties=break_ties)
        predictions.append(ours.predict(grid))
        assert_array_equal(predictions[-1], theirs.predict(grid))
    assert np.not_equal(*predictions).any()
