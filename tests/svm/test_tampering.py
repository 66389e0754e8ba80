"""Predictions follow the public attributes, and none of their values can crash the process."""

import contextlib
import copy

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from twins import ESTIMATORS, classes, dense, task, values_of

from mltk import svm

DAMAGE = [
    lambda A: A[:-1],
    lambda A: A[..., :-1],
    lambda A: A.T,
    lambda A: A[None],
    lambda A: A * -1,
    lambda A: A * 10**6,
    lambda A: A * np.nan,
    lambda A: A.astype(np.float32),
    lambda A: A.astype(object),
    lambda A: np.empty(0),
    lambda A: sp.csc_array(np.atleast_2d(A)),
    lambda A: None,
    lambda A: "text",
]
ATTRIBUTES = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_"]
ATTRIBUTES += ["classes_", "probA_", "probB_", "n_features_in_"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_damage_gives_an_exception_or_a_result_per_row(name, kernel):
    X, y = task(name, 60, n_classes=3)
    X, new = (X @ X.T,) * 2 if kernel == "precomputed" else (X, X.repeat(40, axis=0))
    fitted = getattr(svm, name)(kernel=kernel)
    fitted.set_params(**{"probability": True} if name.endswith("SVC") else {}).fit(X + 9, y)
    n_results = 0
    for attribute in filter(vars(fitted).__contains__, ATTRIBUTES):
        for damage in DAMAGE:
            model = copy.copy(fitted)
            with contextlib.suppress(ValueError, TypeError, IndexError, AttributeError):
                setattr(model, attribute, damage(np.array(getattr(model, attribute))))
                for rows in (new[:1], new):
                    assert len(getattr(model, "predict_proba", model.predict)(rows)) == len(rows)
                n_results += 1
    assert n_results


@pytest.mark.parametrize("attribute", ["support_vectors_", "n_support_", "dual_coef_"])
def test_attributes_that_no_longer_fit_together_are_named(attribute):
    X, y = classes(60, n_classes=3)
    model = svm.SVC().fit(X, y)
    setattr(model, attribute, getattr(model, attribute)[1:])
    with pytest.raises(ValueError, match="was altered"):
        model.predict(X)


def test_malformed_sparse_support_vectors_are_refused():
    X, y = classes(60)
    model = svm.SVC().fit(sp.csr_array(X), y)
    model.support_vectors_.indices[3] = 10**9
    with pytest.raises(ValueError, match="ind"):
        model.predict(X)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_deliberate_edit_takes_effect(name):
    X, y = task(name, 60)
    model = getattr(svm, name)().fit(X, y)
    before = values_of(model, X)
    model.dual_coef_, model.intercept_ = 2 * dense(model.dual_coef_), 2 * model.intercept_ + 1
    assert_allclose(values_of(model, X), 2 * before + 1, atol=1e-12)
