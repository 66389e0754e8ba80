"""The same arguments give the same results as in `GridSearchCV`."""

from inspect import signature

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from search_support import (
    GRID,
    TIGHT,
    assert_same_scores,
    classes,
    like_grid_search,
    prefixed,
    targets,
)
from sklearn import config_context, svm
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, get_scorer, make_scorer
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder

import mltk.model_selection
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

X, y = classes()
WEIGHTS = np.arange(len(y)) % 4 / 2
NU_GRID = {"nu": [0.4, 0.6], "gamma": [0.1, 0.3]}
CASES = [
    (SVC, GRID, classes(n_classes=3), None),
    (NuSVC, NU_GRID, classes(), "roc_auc"),
    (SVR, {**GRID, "epsilon": [0.1, 0.5]}, targets(), None),
    # Where nu * n / 2 is whole, no variable need be free, and the intercept is not unique.
    (NuSVR, {**GRID, "nu": [0.43]}, targets(), "neg_mean_absolute_error"),
    (OneClassSVM, NU_GRID, classes(), "roc_auc"),
]


def test_the_public_surface_extends_that_of_grid_search():
    assert mltk.model_selection.__all__ == ["SVMSearchCV"]
    ours, theirs = (signature(kind).parameters for kind in (SVMSearchCV, GridSearchCV))
    assert [(each.name, each.kind) for each in ours.values()][: len(theirs)] == [
        (each.name, each.kind) for each in theirs.values()
    ]
    assert list(ours)[len(theirs) :] == ["strategy", "n_iter", "random_state", "max_time"]
    for name in list(theirs)[2:]:
        assert repr(ours[name].default) == repr(theirs[name].default)


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(("kind", "grid", "data", "scoring"), CASES)
def test_every_estimator_scores_as_libsvm_does(kind, grid, data, scoring, in_pipeline):
    ours, theirs = kind(tol=TIGHT), getattr(svm, kind.__name__)(tol=TIGHT)
    if in_pipeline:
        ours, theirs = (Pipeline([("scale", StandardScaler()), ("m", m)]) for m in (ours, theirs))
        grid = prefixed("m", grid)
    found = like_grid_search(ours, grid, *data, scoring=scoring)
    expected = GridSearchCV(theirs, grid, cv=3, scoring=scoring).fit(*data)
    assert_same_scores(found, expected, atol=1e-4)
    assert found.best_params_ == expected.best_params_
    assert_array_equal(*(each.cv_results_["rank_test_score"] for each in (found, expected)))


def test_the_default_grid_is_the_guides():
    search = SVMSearchCV(make_pipeline(MinMaxScaler(), SVC()), cv=2).fit(X[:30], y[:30])
    powers = [
        (np.log2(each["svc__C"]), np.log2(each["svc__gamma"]))
        for each in search.cv_results_["params"]
    ]
    assert powers == [(c, gamma) for c in range(-5, 16, 2) for gamma in range(-15, 4, 2)]
    assert search.param_grid is None


@pytest.mark.parametrize(("model", "name"), [(SVC(kernel="linear"), "C"), (NuSVC(), "gamma")])
def test_the_default_grid_has_only_what_matters_to_the_estimator(model, name):
    assert list(SVMSearchCV(model, cv=2).fit(X[:30], y[:30]).best_params_) == [name]


def test_a_list_of_grids_over_kernels():
    grid = [
        {"kernel": ["linear", laplacian_kernel], "C": [1, 0.1, 1.0]},
        {"kernel": ["poly"], "degree": [2, 3], "gamma": ["scale", 0.1], "C": [0.5, 2]},
        {"class_weight": ["balanced", {0: 3}, None], "C": [0.5, 50]},
        {},
    ]
    like_grid_search(SVC(tol=TIGHT), grid, X, y, scoring="roc_auc", return_train_score=True)


def two_metrics(estimator, X, y):
    return {"hits": estimator.score(X, y), "reach": abs(estimator.decision_function(X)).mean()}


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["accuracy", "roc_auc"], "roc_auc"),
        (("f1", "recall"), False),
        ({"a": make_scorer(accuracy_score), "b": lambda model, X, y: model.score(X, y)}, "b"),
        (two_metrics, "reach"),
        (two_metrics, lambda results: 2),
        ("f1", False),
    ],
)
def test_scorers_and_refit(scoring, refit):
    model, grid = make_pipeline(StandardScaler(), SVC(tol=TIGHT)), prefixed("svc", GRID)
    search = like_grid_search(model, grid, X, y, scoring=scoring, refit=refit)
    if isinstance(refit, str):
        assert search.best_index_ == search.cv_results_[f"mean_test_{refit}"].argmax()
        expected = GridSearchCV(model, grid, scoring=scoring, refit=refit, cv=3).fit(X, y)
        assert search.score(X, y) == expected.score(X, y)
    assert hasattr(search, "best_estimator_") == bool(refit)


def test_probabilities():
    model = SVC(tol=TIGHT, probability=True, random_state=0)
    search = like_grid_search(model, {"C": [0.1, 1]}, X, y, scoring="neg_log_loss")
    assert_allclose(search.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(2, random_state=0),
        TimeSeriesSplit(2),
        [(np.arange(90) < 60, np.arange(90) >= 60)],
        [([*range(40), *range(20)], list(range(-30, 0)))],
    ],
)
def test_splitters(cv):
    like_grid_search(SVC(tol=TIGHT), GRID, X, y, cv=cv)


@pytest.mark.parametrize("scoring", [None, "roc_auc", ["accuracy", "f1"]])
def test_groups_and_weights(scoring):
    params = {"groups": np.arange(len(y)) % 7, "sample_weight": WEIGHTS}
    arguments = {"scoring": scoring, "refit": False, "return_train_score": True}
    like_grid_search(SVC(tol=TIGHT), GRID, X, y, params, cv=GroupKFold(3), **arguments)


def test_a_scorer_that_takes_no_weights_is_named_once():
    search = SVMSearchCV(SVC(), GRID, cv=2, scoring=two_metrics, refit=False)
    with pytest.warns(UserWarning, match="two_metrics does not support sample_weight") as caught:
        search.fit(X, y, sample_weight=WEIGHTS)
    assert len(caught) == 1


def test_weights_for_the_steps_of_a_pipeline():
    params = {"svc__sample_weight": WEIGHTS, "standardscaler__sample_weight": list(WEIGHTS[::-1])}
    model = make_pipeline(StandardScaler(), SVC(tol=TIGHT))
    like_grid_search(model, prefixed("svc", GRID), X, y, params, scoring="roc_auc")


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_metadata_routing(in_pipeline):
    with config_context(enable_metadata_routing=True):
        model, grid = SVC(tol=TIGHT).set_fit_request(sample_weight="cost"), GRID
        if in_pipeline:
            scaler = StandardScaler().set_fit_request(sample_weight=False)
            model, grid = make_pipeline(scaler, model), prefixed("svc", GRID)
        scorer = get_scorer("roc_auc").set_score_request(sample_weight="worth")
        params = {"cost": WEIGHTS, "worth": WEIGHTS[::-1], "groups": np.arange(len(y)) % 5}
        like_grid_search(model, grid, X, y, params, scoring=scorer, cv=GroupKFold(2), n_jobs=None)


@pytest.mark.parametrize("form", [sp.csr_array, sp.coo_matrix, np.ndarray.tolist, np.float32])
def test_forms_of_data(form):
    like_grid_search(SVC(tol=TIGHT), GRID, form(X), np.array(["no", "yes"])[y].tolist())


def test_a_data_frame_and_a_step_whose_fit_transform_is_special():
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(len(y))[::-1])
    frame["kind"] = np.array(list("xyz"))[(y + np.arange(len(y)) % 2)]
    columns = make_column_transformer((CrossFitted(), ["kind"]), remainder=StandardScaler())
    model, grid = make_pipeline(columns, SVC(tol=TIGHT)), prefixed("svc", GRID)
    search = like_grid_search(
        model, grid, frame, pd.Series(y), scoring="roc_auc", return_train_score=True
    )
    assert list(search.feature_names_in_) == list(frame.columns)


class CrossFitted(TargetEncoder):
    def fit_transform(self, X, y):
        return self.fit(X, y).transform(X) + np.sin(np.arange(len(y)))[:, None]


def test_text():
    words = np.array(["red green", "green blue", "blue pink", "pink red grey"])
    text = list(words[2 * y + (X[:, 0] > 0)])
    grid = {"tfidfvectorizer__use_idf": [True, False], "svc__C": [0.01, 1]}
    like_grid_search(make_pipeline(TfidfVectorizer(), SVC(tol=TIGHT)), grid, text, y)


def test_a_precomputed_kernel():
    like_grid_search(SVC(kernel="precomputed", tol=TIGHT), {"C": [0.1, 9]}, rbf_kernel(X), y)


def test_a_grid_may_make_a_pipelines_kernel_precomputed():
    grid = {"svc__kernel": ["precomputed", "rbf"], "svc__C": [0.1, 9]}
    like_grid_search(make_pipeline(SVC(tol=TIGHT)), grid, rbf_kernel(X), y)


@pytest.mark.filterwarnings("ignore:The scoring")
def test_a_metric_that_takes_any_keyword_is_not_weighted():
    scorer = make_scorer(lambda true, predicted, **more: accuracy_score(true, predicted, **more))
    with pytest.warns(UserWarning, match="so the fits are weighted and its scores are not"):
        like_grid_search(SVC(tol=TIGHT), GRID, X, y, {"sample_weight": WEIGHTS}, scoring=scorer)


def test_steps_that_are_parameters_themselves():
    model = Pipeline([("first", StandardScaler()), ("last", SVC(tol=TIGHT))])
    last = [SVC(tol=TIGHT), SVC(kernel="linear", tol=TIGHT), svm.SVC(tol=TIGHT)]
    grid = {"first": ["passthrough", None, PCA(2)], "last": last, "last__C": [0.1, 1]}
    like_grid_search(model, grid, X, y, scoring="roc_auc")
    assert not any(hasattr(each, "classes_") or each.C != 1 for each in last)


class Flipped(SVC):
    def fit(self, X, y):
        X *= -1
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("last", "prefix"),
    [(Flipped(tol=TIGHT), "last"), (make_pipeline(PCA(2), SVC(tol=TIGHT)), "last__svc")],
)
def test_a_last_step_with_a_fit_of_its_own(last, prefix):
    model = Pipeline([("first", StandardScaler()), ("last", last)])
    like_grid_search(model, prefixed(prefix, GRID), X, y, scoring="roc_auc")


def test_nested_cross_validation():
    found, expected = (
        cross_val_score(clone(kind(SVR(tol=TIGHT), GRID, cv=2)), *targets(), cv=KFold(2))
        for kind in (SVMSearchCV, GridSearchCV)
    )
    assert_allclose(found, expected)


def test_the_callers_data_and_estimator_stay_as_they_were():
    model, mine = make_pipeline(StandardScaler(copy=False), SVC(tol=TIGHT)), X.copy()
    found = SVMSearchCV(model, prefixed("svc", GRID), cv=3, refit=False, n_jobs=2).fit(mine, y)
    assert_array_equal(mine, X)
    assert not hasattr(model[0], "mean_")
    assert not hasattr(model[1], "support_")
    assert_same_scores(found, GridSearchCV(model, prefixed("svc", GRID), cv=3).fit(mine, y))
