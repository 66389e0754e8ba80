import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import classes

from mltk.svm import SVC


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_weight_counts_as_that_many_copies(class_weight, storage):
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
def test_a_class_without_weight_stays_but_is_never_predicted(absent, break_ties):
    X, y = classes(120, n_classes=4)
    present = ~np.isin(y, absent)
    params = {"class_weight": "balanced", "tol": 1e-8, "break_ties": break_ties}
    model = SVC(**params).fit(X, y, present)
    assert list(model.classes_) == [0, 1, 2, 3]
    assert np.isfinite(model.decision_function(X)).all()
    assert not np.isin(model.predict(X), absent).any()
    if not break_ties:
        assert_array_equal(model.predict(X), SVC(**params).fit(X[present], y[present]).predict(X))
