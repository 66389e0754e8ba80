from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, classes, dense, in_domain, kernel_matrix

from mltk._solvers.models import prediction
from mltk.svm import SVC


def expansion(model, function, X):
    K, coef = kernel_matrix(function, X, model.support_vectors_), dense(model.dual_coef_)
    label = np.arange(len(model.classes_)).repeat(model.n_support_)
    pairs = combinations(range(len(model.classes_)), 2)
    sums = [K @ (coef[j - 1] * (label == i) + coef[i] * (label == j)) for i, j in pairs]
    return np.squeeze(np.transpose(sums) + model.intercept_)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_decision_values_are_the_expansion_whatever_the_batch(level, name, n_classes, storage):
    X, y = classes(300, 40, n_classes, density=0.15)
    X, function = in_domain(name, X), KERNELS[name]
    model = SVC(kernel=name, gamma=function.gamma, coef0=function.coef0)
    model.set_params(decision_function_shape="ovo").fit(storage(X[:200]), y[:200])
    expected = expansion(model, function, X)
    for rows in (slice(None), slice(1), slice(17, 42), slice(None, None, -7)):
        for form in (np.asarray, sp.csr_array):
            assert_allclose(model.decision_function(form(X[rows])), expected[rows], atol=1e-12)


def test_long_input_is_judged_in_batches(monkeypatch):
    X, y = classes(200, n_classes=3)
    model = SVC().fit(X, y)
    at_once = model.decision_function(X), model.predict(X)
    monkeypatch.setattr(prediction, "BATCH_VALUES", 1)
    assert_allclose(model.decision_function(X), at_once[0], atol=1e-13)
    assert_array_equal(model.predict(X), at_once[1])


def test_coef_gives_the_linear_decision_function_and_is_read_only():
    X, y = classes(100, n_classes=3)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X), atol=1e-12)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1
    assert not hasattr(SVC().fit(X, y), "coef_")


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_model_without_support_vectors_is_its_intercept(storage):
    X, y = classes(30)
    model = SVC(tol=3).fit(storage(X), y)
    assert len(model.support_) == 0
    assert_array_equal(model.decision_function(X), np.zeros(30))
    assert_array_equal(model.predict(X), sklearn.svm.SVC(tol=3).fit(X, y).predict(X))
