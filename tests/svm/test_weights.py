import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import ESTIMATORS, classes, task, values_of

from mltk import svm
from mltk.svm import SVC, NuSVC


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_counts_a_weight_as_copies(name, kernel):
    X, y = task(name, 90)
    X, weights = X + 2, np.random.default_rng(0).integers(-1, 4, size=90)
    model, copies = getattr(svm, name)(kernel=kernel, tol=1e-9), weights.clip(min=0)
    expected = values_of(model.fit(X.repeat(copies, 0), y.repeat(copies)), X)
    assert_allclose(values_of(model.fit(X, y, weights), X), expected, atol=1e-6)
    assert_array_equal(X[model.support_], model.support_vectors_)
    assert (weights[model.support_] > 0).all()


@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_a_class_weight_is_a_weight_on_each_of_its_rows(kind):
    X, y = classes(90)
    by_class = kind(gamma=0.2, tol=1e-8, class_weight={1: 3}).fit(X, y)
    by_row = kind(gamma=0.2, tol=1e-8).fit(X, y, 1 + 2 * y)
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X), atol=1e-6)


def test_balanced_classes_count_sample_weights():
    X, y = classes(40)[0], np.arange(40) % 2
    assert_allclose(SVC(class_weight="balanced").fit(X, y, 1 + 2 * y).class_weight_, [2, 2 / 3])


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_gamma_and_class_weights_count_a_weight_as_copies(class_weight, storage):
    X, y = classes(90, n_classes=3, density=0.7)
    weights = np.random.default_rng(0).integers(-1, 4, size=90)
    copies = weights.clip(min=0)
    weighted = SVC(tol=1e-8, class_weight=class_weight).fit(storage(X), y, weights)
    repeated = SVC(tol=1e-8, class_weight=class_weight).fit(X.repeat(copies, 0), y.repeat(copies))
    assert weighted.gamma_ == pytest.approx(1 / (5 * X.repeat(copies, 0).var()))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)
    assert (weights[weighted.support_] > 0).all()


@pytest.mark.parametrize("absent", [[0], [2], [3], [0, 1]])
@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_a_class_without_weight_stays_but_is_never_predicted(kind, absent, break_ties):
    X, y = classes(120, n_classes=4)
    present = ~np.isin(y, absent)
    params = {"class_weight": "balanced", "tol": 1e-8, "break_ties": break_ties}
    model = kind(probability=True, **params).fit(X, y, present)
    assert list(model.classes_) == [0, 1, 2, 3]
    assert np.isfinite(model.decision_function(X)).all()
    assert not np.isin(model.predict(X), absent).any()
    assert not model.predict_proba(X)[:, absent].any()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    if not break_ties:
        assert_array_equal(model.predict(X), kind(**params).fit(X[present], y[present]).predict(X))
