"""Copies of a row are solved as one variable, and the model still lists the caller's rows."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from twins import ESTIMATORS, KERNELS, task, values_of

from mltk import svm
from mltk._solvers import KernelTrainer, Options, Task
from mltk._solvers.rows import first_copies
from mltk._solvers.training import copies
from mltk.compare import kkt_violations


def coarse(name):
    X, y = task(name, 1200, n_features=3, n_classes=3)
    return X.round(), y.round()


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_first_copies_are_those_of_a_dictionary(storage):
    X, y = coarse("SVC")
    seen = {}
    expected = [
        seen.setdefault((*x, label), i) for i, (x, label) in enumerate(zip(X, y, strict=True))
    ]
    assert np.signbit(X[X == 0]).any()
    assert_array_equal(first_copies(storage(X), np.arange(len(y)), y.astype(float)), expected)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_model_is_optimal_for_the_callers_rows(monkeypatch, name, is_weighted):
    X, y = coarse(name)
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 7], len(X)) if is_weighted else 1.0
    model = getattr(svm, name)(gamma=0.3, tol=1e-7).fit(X, y, weights)
    assert kkt_violations(model, X, y, weights).max() <= 1e-7
    assert_array_equal(model.support_vectors_, X[model.support_])

    monkeypatch.setattr(copies, "LEAST_ROWS", np.inf)
    plain = getattr(svm, name)(gamma=0.3, tol=1e-7).fit(X, y, weights)
    assert_allclose(model.objective_, plain.objective_, rtol=1e-6)
    assert_allclose(values_of(model, X), values_of(plain, X), atol=1e-4)


def test_steps_follow_the_distinct_rows_and_values_are_libsvms():
    X, y = task("SVC", 120)
    X, y = np.tile(X, (25, 1)), np.tile(y, 25)
    model = svm.SVC(gamma=0.3, tol=1e-6, warm_start=True).fit(X, y)
    once = svm.SVC(gamma=0.3, tol=1e-6, C=25).fit(X[:120], y[:120])
    assert model.n_iter_ <= 1.5 * once.n_iter_
    expected = sklearn.svm.SVC(gamma=0.3, tol=1e-6).fit(X, y).decision_function(X[:120])
    assert_allclose(model.decision_function(X[:120]), expected, atol=1e-4)
    assert model.fit(X, y).n_iter_ < 5


def test_probabilities_are_those_without_merging(monkeypatch):
    X, y = coarse("SVC")
    model = svm.SVC(tol=1e-7, probability=True, random_state=0)
    merged = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(copies, "LEAST_ROWS", np.inf)
    assert_allclose(merged, model.fit(X, y).predict_proba(X), atol=1e-4)


def test_a_hard_margin_on_copies():
    X, y = coarse("SVC")
    assert svm.SVC(C=np.inf).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1
    with pytest.raises(ValueError, match="not separable"):
        svm.SVC(C=np.inf).fit(X, y)


def test_the_bounded_copies_are_counted():
    X, y = coarse("SVC")
    task_of_rows = Task("c_svc", y.astype(np.intp), np.ones(len(y)), np.arange(3), C=0.3)
    fit = KernelTrainer(KERNELS["rbf"], X, task_of_rows, Options()).fit()
    assert_array_equal(fit.report.n_bounded, (abs(fit.model.coef_by_function()) == 0.3).sum(axis=1))


def test_a_fold_without_any_weighted_row():
    X, y = coarse("SVC")
    weights = np.arange(len(y)) < 3
    model = svm.SVC(probability=True, random_state=0).fit(X, y, weights)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
