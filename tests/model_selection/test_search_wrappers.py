"""Wrappers, samplers, linear SVMs and other estimators give the results of `GridSearchCV`."""

import pickle
from typing import ClassVar

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from search_support import (
    TIGHT,
    NotingScaler,
    assert_same_scores,
    classes,
    like_grid_search,
    prefixed,
    targets,
)
from sklearn import config_context, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from mltk._solvers.linear import LinearTrainer
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR

X, y = classes()
Y = targets()[1]
GRID = {"C": [5, 0.5], "gamma": [0.02, 0.3]}
WEIGHTS = 1 + np.arange(len(y)) % 3


def scaled_targets(regressor):
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def calibrated(classifier, **options):
    return CalibratedClassifierCV(classifier, **{"cv": 2, **options})


WRAPPED = [
    (calibrated(SVC(tol=TIGHT)), "estimator", y, "neg_log_loss"),
    (calibrated(SVC(tol=TIGHT), ensemble=False, n_jobs=2), "estimator", y, "neg_brier_score"),
    (scaled_targets(SVR(tol=TIGHT)), "regressor", 100 * Y, None),
    (OneVsRestClassifier(SVC(tol=TIGHT)), "estimator", classes(n_classes=3)[1], None),
    (MultiOutputRegressor(SVR(tol=TIGHT)), "estimator", np.c_[Y, -(Y**2)], None),
]


@pytest.mark.parametrize(("model", "name", "y", "scoring"), WRAPPED)
def test_wrappers(model, name, y, scoring):
    like_grid_search(model, prefixed(name, GRID), X, y, scoring=scoring, cv=2)


@pytest.mark.parametrize(("model", "name", "y", "scoring"), WRAPPED[1:])
def test_the_adaptive_search_finds_the_svm_in_a_wrapper(model, name, y, scoring):
    split = [(np.arange(60), np.arange(60, 90))]
    search = SVMSearchCV(model, scoring=scoring, cv=split, strategy="adaptive", error_score="raise")
    assert {f"{name}__C", f"{name}__gamma"} <= set(search.fit(X, y).best_params_)


@pytest.mark.parametrize(("model", "name", "y", "scoring"), [WRAPPED[0], WRAPPED[2]])
def test_weights_pass_through_a_wrapper(model, name, y, scoring):
    grid, params = {f"{name}__C": [0.5, 5]}, {"sample_weight": WEIGHTS}
    like_grid_search(model, grid, X, y, params, scoring=scoring, cv=2)


def test_routed_weights_pass_through_a_wrapper():
    with config_context(enable_metadata_routing=True):
        model = scaled_targets(SVR(tol=TIGHT).set_fit_request(sample_weight="cost"))
        scorer = get_scorer("r2").set_score_request(sample_weight=False)
        like_grid_search(model, {"regressor__C": [0.5, 5]}, X, Y, {"cost": WEIGHTS}, scoring=scorer)


def test_the_parameters_of_a_wrapper_and_of_the_steps_inside_it():
    model = calibrated(make_pipeline(NotingScaler(), SVC(tol=TIGHT, gamma=0.1)))
    grid = {"cv": [2, 3], "estimator__notingscaler__factor": [1, 3], "estimator__svc__C": [1, 9]}
    like_grid_search(model, grid, X, y, scoring="neg_log_loss", cv=2)


@pytest.mark.parametrize("strategy", ["grid", "adaptive"])
@pytest.mark.parametrize("inner", [SVC(), make_pipeline(StandardScaler(), SVC())], ids=repr)
def test_a_frozen_estimator_is_left_alone(strategy, inner):
    frozen = FrozenEstimator(clone(inner).fit(X[::2], y[::2]))
    before, grid = pickle.dumps(frozen), {"method": ["sigmoid", "isotonic"]}
    options = {"cv": 2, "error_score": "raise", "scoring": "neg_brier_score"}
    found = SVMSearchCV(calibrated(frozen), grid, strategy=strategy, **options).fit(X, y)
    assert pickle.dumps(frozen) == before
    assert_same_scores(found, GridSearchCV(calibrated(frozen), grid, **options).fit(X, y))


def test_a_scorer_sees_an_ordinary_wrapper():
    def inner_C(model, X, y):
        assert type(model.regressor_) is SVR
        assert "fit" not in vars(model.regressor_) | vars(model.regressor)
        return model.regressor_.C + model.regressor.C

    grid = {"regressor__C": [1, 1e5, 1e6]}
    like_grid_search(scaled_targets(SVR()), grid, X[:20], Y[:20], scoring=inner_C, cv=2)


class NotingSampler(RandomUnderSampler):
    seen: ClassVar[list] = []

    def fit_resample(self, X, y):
        self.seen.append(X.tobytes())
        return super().fit_resample(X, y)


def test_a_sampler_runs_once_per_fold_and_on_the_training_rows_alone():
    model = make_sampling_pipeline(NotingSampler(random_state=0), StandardScaler(), SVC(tol=TIGHT))
    grid, uneven = prefixed("svc", GRID), y * (np.arange(len(y)) % 2)
    NotingSampler.seen.clear()
    SVMSearchCV(model, grid, cv=KFold(3), refit=False, n_jobs=2).fit(X, uneven)
    assert sorted(NotingSampler.seen) == sorted(X[rows].tobytes() for rows, _ in KFold(3).split(X))
    like_grid_search(model, grid, X, uneven, scoring="roc_auc", return_train_score=True)


def test_other_estimators_get_ordinary_fits():
    model = Pipeline([("scale", StandardScaler()), ("last", SVC(tol=TIGHT))])
    like_grid_search(model, {"last": [svm.LinearSVC(random_state=0)], "last__C": [1, 0.01]}, X, y)
    like_grid_search(svm.SVC(), GRID, X, y)


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [(LinearSVC(tol=1e-12), y, "roc_auc"), (LinearSVR(tol=1e-12), Y, None)],
)
def test_a_linear_svm_starts_each_C_from_the_last(monkeypatch, model, y, scoring):
    grid = {"C": [1, 0.01, 0.1]}
    like_grid_search(model, grid, X, y, {"sample_weight": WEIGHTS}, scoring=scoring)
    starts, train = [], LinearTrainer.train

    def spy(self, C, init, **options):
        starts.append((C, init is not None))
        return train(self, C, init, **options)

    monkeypatch.setattr(LinearTrainer, "train", spy)
    SVMSearchCV(model, grid, cv=2, refit=False).fit(X, y)
    assert starts == [(0.01, False), (0.1, True), (1, True)] * 2
