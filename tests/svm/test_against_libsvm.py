"""scikit-learn's estimators are LIBSVM, and the oracle here."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from objectives import dual_objectives
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from twins import ESTIMATORS, classes, dense, task, values_of

import mltk.svm
from mltk.compare import kkt_violations


def fit_both(name, X, y, sample_weight=None, **params):
    # LIBSVM may never reach a tol below the rounding of its float32 kernel.
    theirs = getattr(sklearn.svm, name)(max_iter=50_000, **params)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs.fit(X, y, sample_weight)
    return getattr(mltk.svm, name)(**params).fit(X, y, sample_weight), theirs


def own_parameters(name, rng):
    C, nu = 10 ** rng.uniform(-1.5, 1), rng.uniform(0.1, 0.8)
    return {
        "SVC": {"C": C, "decision_function_shape": "ovo"},
        "NuSVC": {"nu": rng.uniform(0.55, 0.65), "decision_function_shape": "ovo"},
        "SVR": {"C": C, "epsilon": rng.uniform(0, 0.4)},
        "NuSVR": {"C": C, "nu": nu},
        "OneClassSVM": {"nu": nu},
    }[name]


@pytest.mark.parametrize("seed", range(28))
@pytest.mark.parametrize("name", ESTIMATORS)
def test_random_problems_reach_the_same_optimum(name, seed):
    rng = np.random.default_rng([seed, ESTIMATORS.index(name)])
    n_features, density = [(3, 1.0), (20, 1.0), (80, 0.1), (2000, 0.005)][rng.integers(4)]
    n_rows, n_classes = rng.choice([24, 100, 140, 450, 900]), rng.choice([2, 2, 4])
    X, y = task(name, n_rows, n_features, n_classes, density, seed)
    if name == "NuSVC":  # even classes, far enough apart to leave a margin
        y = np.arange(n_rows) % n_classes
        X[:, :2] += 2 * np.c_[y % 2, y // 2]
    if name == "OneClassSVM":  # a hull around the origin would have no boundary
        X[:, 0] += 4
    X = sp.csr_matrix(X) if density < 1 or rng.random() < 0.3 else X
    kernel = ["linear", "poly", "rbf", "sigmoid"][seed % 4]
    # The sigmoid kernel has one optimum only where it is nearly linear.
    gamma = (0.005 if kernel == "sigmoid" else rng.uniform(0.2, 1)) / (n_features * density)
    weights = rng.uniform(0.5, 2, n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    ours, theirs = fit_both(
        name,
        X,
        y,
        weights,
        kernel=kernel,
        gamma=gamma,
        coef0=rng.uniform(0, 1) * (-0.3 if kernel == "sigmoid" else 1),
        degree=rng.integers(2, 4),
        shrinking=bool(rng.integers(2)),
        tol=1e-7,
        **own_parameters(name, rng),
    )
    mine, reference = (dual_objectives(model, X, y, weights) for model in (ours, theirs))
    violations = kkt_violations(ours, X, y, weights)
    assert violations.max() <= 1e-7
    # In a tube of no width both variables of a row may be non-zero, which its coefficient hides.
    if name != "NuSVR" or abs(ours.dual_coef_).sum() > 0.999 * ours.nu * ours.C * weights.sum():
        assert_allclose(ours.kkt_violation_, violations, atol=2e-9)
    assert_allclose(ours.objective_, mine, rtol=1e-5)  # gradients at a bound may be float32
    if theirs.fit_status_ and name.endswith("SVR"):  # LIBSVM is still zigzagging
        assert mine <= reference + 1e-9
        return
    # LIBSVM keeps kernel values in float32, which is what limits the agreement. nu-SVC's
    # objective is divided by its margin, and so has the first-order error of that.
    assert_allclose(mine, reference, rtol=1e-3 if name == "NuSVC" else 1e-6)
    expected = values_of(theirs, X)
    assert_allclose(values_of(ours, X), expected, atol=2e-3 * max(1, abs(expected).mean()))


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_real_classes_with_the_defaults(level, name, load):
    X, y = load(return_X_y=True)
    X = scale(X)
    ours, theirs = fit_both(name, X[::2], y[::2])
    assert kkt_violations(ours, X[::2], y[::2]).max() <= 1e-3
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.998
    assert ours.score(X[1::2], y[1::2]) > 0.92


@pytest.mark.parametrize("name", ["SVR", "NuSVR", "OneClassSVM"])
def test_real_measurements_with_the_defaults(level, name):
    X, y = map(scale, load_diabetes(return_X_y=True))
    ours, theirs = fit_both(name, X, y)
    assert kkt_violations(ours, X, y) <= 1e-3
    assert_allclose(values_of(ours, X), values_of(theirs, X), atol=5e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_fitted_attributes_have_the_same_types_signs_and_values(name, n_classes, storage):
    X, y = task(name, 80, 12, n_classes)
    params = {"SVC": {"C": 0.1, "class_weight": {"b": 2}}, "NuSVC": {"nu": 0.4}}.get(name, {})
    y = np.array(["d", "b", "c", "a"])[y] if name.endswith("SVC") else y
    ours, theirs = fit_both(name, storage(X + 1), y, kernel="linear", tol=1e-9, **params)
    attributes = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "coef_"]
    for attribute in attributes + [a for a in ("offset_", "class_weight_") if hasattr(ours, a)]:
        mine, reference = getattr(ours, attribute), getattr(theirs, attribute)
        if attribute == "n_support_" and len(reference) == 1:  # 1.7 counts non-zeros if sparse
            reference = np.full_like(reference, len(theirs.support_))
        assert (type(mine), mine.dtype) == (type(reference), reference.dtype), attribute
        assert_allclose(dense(mine), dense(reference), rtol=1e-4, atol=1e-4, err_msg=attribute)
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for attribute in ("fit_status_", "shape_fit_", "n_features_in_", "classes_"):
        assert_array_equal(getattr(ours, attribute, None), getattr(theirs, attribute, None))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_signature_is_scikit_learns(name):
    kind, theirs = getattr(mltk.svm, name), getattr(sklearn.svm, name)().get_params()
    extra = {"n_threads": None, "warm_start": False}
    extra |= {"probability": False} if "probability" in theirs else {}
    assert kind().get_params() == theirs | extra
    model = kind(**theirs).fit(*task(name, 40))
    assert model.fit_status_ == 0
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_settings_that_depend_on_the_data(gamma, class_weight, storage):
    X, y = classes(150, 6, 3, density=0.5)
    params = {"gamma": gamma, "class_weight": class_weight, "tol": 1e-7}
    ours, theirs = fit_both("SVC", storage(3 * X), y, **params)
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


def test_tied_votes_with_and_without_break_ties():
    X, y = classes(90, 2, 5)
    grid = np.random.default_rng(1).uniform(-3, 3, size=(3000, 2))
    predictions = []
    for break_ties in (False, True):
        ours, theirs = fit_both("SVC", X, y, kernel="linear", tol=1e-6, break_ties=break_ties)
        predictions.append(ours.predict(grid))
        assert_array_equal(predictions[-1], theirs.predict(grid))
    assert np.not_equal(*predictions).any()


def test_novelty_scores_and_labels():
    X, _ = classes(300)
    ours, theirs = fit_both("OneClassSVM", X[:200], None, nu=0.2, tol=1e-7)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-5)
    assert_array_equal(ours.predict(X[200:]), theirs.predict(X[200:]))
    assert_array_equal(ours.fit_predict(X), ours.predict(X))
