import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from twins import classes

from mltk.svm import SVC


# The checks that weights equal repeated rows compare to 1e-7, which takes a tighter tol.
@parametrize_with_checks([SVC(tol=1e-9)])
@pytest.mark.filterwarnings("default")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_clones_and_pickles_predict_the_same(storage):
    X, y = classes(100, n_classes=3)
    model = SVC(kernel="poly", coef0=1).fit(storage(X), y)
    for twin in (pickle.loads(pickle.dumps(model)), clone(model).fit(storage(X), y)):
        assert_array_equal(twin.decision_function(X), model.decision_function(X))


def test_a_pickle_names_nothing_private():
    assert b"_solvers" not in pickle.dumps(SVC().fit(*classes(20)))


def test_parameters_set_after_a_fit_do_not_change_its_model():
    X, y = classes(50)
    model = SVC().fit(X, y)
    before = model.decision_function(X)
    assert_array_equal(model.set_params(kernel="poly", gamma=9).decision_function(X), before)
    assert not hasattr(model.set_params(kernel="linear"), "coef_")


def test_a_parallel_grid_search_over_a_pipeline_agrees_with_scikit_learn():
    grid = {"svc__C": [0.1, 1, 10], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, n_jobs=2).fit(
            *load_wine(return_X_y=True)
        )
        for kind in (SVC, sklearn.svm.SVC)
    )
    assert ours.best_params_ == theirs.best_params_
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_verbose_prints_a_summary(capsys):
    model = SVC(verbose=True).fit(*classes(50))
    assert f"{len(model.support_)} support vectors" in capsys.readouterr().out
