import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.ensemble import AdaBoostClassifier, BaggingRegressor, StackingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from twins import ESTIMATORS, classes, task, values_of

from mltk import svm
from mltk.svm import SVC, NuSVC


def expected_failures(estimator):
    reason = "Its class weights make any usual nu infeasible."
    return {"check_class_weight_classifiers": reason} if isinstance(estimator, NuSVC) else {}


# The checks that weights equal repeated rows compare to 1e-7, which takes a tighter tol. Their
# uneven classes need a smaller nu.
@parametrize_with_checks(
    [
        getattr(svm, name)(tol=1e-9, **({"nu": 0.2} if name == "NuSVC" else {}))
        for name in ESTIMATORS
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("default")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_clones_and_pickles_predict_the_same(name, storage):
    X, y = task(name, 100, n_classes=3)
    model = getattr(svm, name)(kernel="poly", coef0=1).fit(storage(X), y)
    for twin in (pickle.loads(pickle.dumps(model)), clone(model).fit(storage(X), y)):
        assert_array_equal(values_of(twin, X), values_of(model, X))
    assert b"mltk._" not in pickle.dumps(model)
    assert b"mltk.svm._" not in pickle.dumps(model)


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


EXACT = {"gamma": 0.2, "tol": 1e-8}
META_ESTIMATORS = {
    "calibration": lambda m: (CalibratedClassifierCV(m.SVC(**EXACT), cv=3), "predict_proba"),
    "one-vs-rest": lambda m: (OneVsRestClassifier(m.SVC(**EXACT)), "decision_function"),
    "stacking": lambda m: (StackingClassifier([("nu", m.NuSVC(**EXACT))], cv=3), "predict_proba"),
    "boosting": lambda m: (AdaBoostClassifier(m.SVC(C=300, **EXACT), n_estimators=3), "predict"),
    "bagging": lambda m: (
        BaggingRegressor(m.SVR(**EXACT), 3, max_samples=0.7, random_state=0),
        "predict",
    ),
    "elimination": lambda m: (RFE(m.SVC(kernel="linear", **EXACT)), "transform"),
    "selection": lambda m: (SelectFromModel(m.NuSVR(kernel="linear", **EXACT)), "transform"),
}


@pytest.mark.parametrize("kind", META_ESTIMATORS)
def test_meta_estimators_give_what_they_give_on_scikit_learns(kind):
    X, y = classes(120, 6, 3)
    ours, theirs = (
        getattr(estimator.fit(X, y), method)(X)
        for estimator, method in map(META_ESTIMATORS[kind], (svm, sklearn.svm))
    )
    assert_allclose(ours, theirs, atol=1e-3)


def test_cross_validation_slices_a_precomputed_kernel_both_ways():
    X, y = classes(90)
    assert_array_equal(
        cross_val_predict(SVC(kernel="precomputed"), X @ X.T, y),
        cross_val_predict(SVC(kernel="linear"), X, y),
    )


def test_weights_are_routed_through_a_pipeline():
    (X, y), weights = classes(80), np.arange(80) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(SVC().set_fit_request(sample_weight=True))
        pipeline.fit(X, y, sample_weight=weights)
    assert_array_equal(pipeline[0].dual_coef_, SVC().fit(X, y, weights).dual_coef_)


def test_feature_names_are_checked_and_forgotten_with_their_fit():
    X, y = classes(40, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = SVC().fit(frame, y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a", "c"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_verbose_shows_the_violation_the_active_set_and_the_pairs(capsys):
    SVC(verbose=True).fit(*classes(90, n_classes=3))
    output = capsys.readouterr()
    assert not output.out
    assert all(part in output.err for part in ("3/3", "violation=", "active="))


def test_verbose_2_gives_each_phases_share_of_the_time(capsys):
    SVC(verbose=2).fit(*classes(1500))
    rows = [line.split() for line in capsys.readouterr().err.splitlines() if line.endswith("%")]
    shares = {row[0]: float(row[-1][:-1]) for row in rows}
    assert 0 < shares.pop("serial") <= 100
    assert {"prepare", "select", "blocks", "steps", "update", "certify"} < shares.keys()
    assert sum(shares.values()) == pytest.approx(100, abs=0.6)
