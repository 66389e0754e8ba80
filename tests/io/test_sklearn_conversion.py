"""`to_sklearn` and `from_sklearn` keep the predictions, or refuse."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from shipping_cases import (
    LIBSVM_FILES,
    NAMED_KERNELS,
    NEW,
    TARGETS,
    X,
    fit,
    has_ties,
    labels,
    loaded_classifier,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import linear_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from mltk import svm
from mltk.io import from_sklearn, load_libsvm_model, to_sklearn
from mltk.model_selection import SVMSearchCV
from mltk.nn import NeuralClassifier
from mltk.svm import SVC, SVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")
KERNEL_ESTIMATORS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


class WithoutMltk(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("mltk")
        return super().find_class(module, name)


def shipped(model):
    return WithoutMltk(io.BytesIO(pickle.dumps(to_sklearn(model)))).load()


def assert_same(found, expected, rows=NEW):
    for name in ("predict", "decision_function", "score_samples", "predict_proba"):
        assert hasattr(found, name) == hasattr(expected, name)
        if hasattr(found, name):
            a, b = (getattr(each, name)(rows) for each in (found, expected))
            if a.dtype.kind != "f":
                assert_array_equal(a, b)
            else:
                is_iterated = name == "predict_proba" and a.shape[1] == 2
                assert_allclose(a, b, atol=0.005 if is_iterated else 1e-9)


def dense(A):
    return A.toarray() if sp.issparse(A) else A


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("kernel", [*sorted({*NAMED_KERNELS} - {"tanimoto"}), linear_kernel])
@pytest.mark.parametrize("name", KERNEL_ESTIMATORS)
def test_to_sklearn_and_back(name, kernel, sparse):
    model = fit(getattr(svm, name)(kernel=kernel, coef0=-0.2, tol=1e-4), sparse=sparse)
    converted = shipped(model)
    assert type(converted) is getattr(sklearn.svm, name)
    assert converted.tol == 1e-4
    assert_same(converted, model)
    assert_same(from_sklearn(converted), model)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", KERNEL_ESTIMATORS)
def test_from_sklearn_and_back_restores_every_attribute(name, n_classes, sparse):
    model = getattr(sklearn.svm, name)(kernel="linear")
    model = fit(model.set_params(probability=True) if "SVC" in name else model, n_classes, sparse)
    converted = from_sklearn(model)
    assert type(converted) is getattr(svm, name)
    assert_same(converted, model)
    assert_allclose(dense(converted.coef_), dense(model.coef_), atol=1e-12)
    again = to_sklearn(converted)
    assert again.get_params() == model.get_params()
    assert again.n_support_.sum() == len(model.support_)
    # Without classes, scikit-learn's sparse fit leaves _n_support partly unset.
    unread = {"_num_iter", "_gamma"} | (set() if "SVC" in name else {"_n_support"})
    for key in vars(model).keys() - model.get_params().keys() - unread:
        assert_array_equal(dense(getattr(again, key)), dense(getattr(model, key)), key)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LinearSVC", {}),
        ("LinearSVC", {"penalty": "l1", "fit_intercept": False}),
        ("LinearSVC", {"multi_class": "crammer_singer"}),
        ("LinearSVR", {"epsilon": 0.2}),
    ],
)
def test_linear_estimators(name, settings, n_classes):
    ours, theirs = (getattr(each, name)(max_iter=10**5, **settings) for each in (svm, sklearn.svm))
    for model, convert, twin in ((ours, shipped, theirs), (theirs, from_sklearn, ours)):
        converted = convert(fit(model, n_classes))
        assert type(converted) is type(twin)
        assert settings.items() <= converted.get_params().items()
        assert_same(converted, model)
        if "penalty" in settings:
            assert_same(convert(model.sparsify()), model)


def test_a_linear_copy_can_be_refitted_with_the_default_parameters():
    fit(to_sklearn(fit(svm.LinearSVC())))
    assert fit(from_sklearn(fit(sklearn.svm.LinearSVC()))).fit_status_ == 0


@pytest.mark.parametrize("n_classes", [2, 5])
def test_probabilities_and_tied_votes(n_classes):
    model = fit(SVC(C=100, probability=True), n_classes)
    assert n_classes == 2 or has_ties(model, NEW)
    for settings in ({}, {"decision_function_shape": "ovo"}, {"break_ties": True}):
        model.set_params(**{"decision_function_shape": "ovr"} | settings)
        assert_same(shipped(model), model)


def test_precomputed_and_callable_kernels():
    for kind, convert in ((SVC, shipped), (sklearn.svm.SVC, from_sklearn)):
        model = kind(kernel="precomputed").fit(X @ X.T, labels(3))
        assert_same(convert(model), model, NEW @ X.T)
        model = kind(kernel=linear_kernel).fit(X, labels(3))
        assert_same(convert(model), model)


def test_a_classifier_from_a_file_keeps_the_order_that_settles_ties():
    model, rows = loaded_classifier()
    with pytest.warns(UserWarning, match=r"classes_ keeps that order, \[7, -3, 2\]"):
        converted = shipped(model)
    assert_array_equal(converted.predict(rows), model.predict(rows))
    columns = np.argsort(converted.classes_)
    assert_allclose(converted.predict_proba(rows)[:, columns], model.predict_proba(rows))


def test_a_regressor_from_a_file():
    model = load_libsvm_model(LIBSVM_FILES / "nu_svr.model")
    assert_same(shipped(model), model)


def test_degenerate_models():
    for model in (fit(SVR(epsilon=100)), fit(SVC(class_weight={"birch": 0}))):
        assert_same(shipped(model), model)
    on_boundary = OneClassSVM(kernel="linear").fit(np.zeros((4, 6)))
    assert_same(shipped(on_boundary), on_boundary)


def test_the_fit_counts_and_not_later_parameters():
    model = fit(SVC(kernel="poly")).set_params(kernel="rbf", degree=5)
    assert_same(shipped(model), model)


def test_the_copy_shares_nothing_and_can_be_refitted():
    model = fit(SVC(C=3))
    before, converted = pickle.dumps(model), to_sklearn(model)
    for value in vars(converted).values():
        if isinstance(value, np.ndarray):
            value[...] = 0
    assert pickle.dumps(model) == before
    assert_same(fit(converted), fit(sklearn.svm.SVC(C=3)))
    assert_same(fit(from_sklearn(converted)), model)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), SVC()),
        make_pipeline(StandardScaler(), SVMSearchCV(SVC(), {"C": [1, 10]}, cv=2)),
        CalibratedClassifierCV(SVC(), cv=2),
        GridSearchCV(make_pipeline(SVC()), {"svc": [SVC(C=2), SVC(C=5)]}, cv=2),
        SVC(),
    ],
    ids=["pipeline", "search", "calibration", "grid", "alone"],
)
def test_svms_inside_other_estimators_on_named_columns(model):
    table, new = (pd.DataFrame(each, columns=list("abcdef")) for each in (X, NEW))
    converted = shipped(model.fit(table, labels(3)))
    assert_same(converted, model, new)
    assert_same(from_sklearn(converted), model, new)
    with pytest.raises(ValueError, match="feature names"):
        converted.predict(new.rename(columns={"a": "z"}))


@pytest.mark.parametrize("name", ["SVC", "LinearSVR", "OneClassSVM"])
def test_metadata_requests_are_kept(name):
    with sklearn.config_context(enable_metadata_routing=True):
        model = getattr(svm, name)().set_fit_request(sample_weight="w")
        if hasattr(model, "score"):
            model.set_score_request(sample_weight=False)
    converted = shipped(fit(model))
    for each in (converted, from_sklearn(converted)):
        assert str(each.get_metadata_routing()) == str(model.get_metadata_routing())


def test_a_pipeline_with_a_lambda():
    model = make_pipeline(FunctionTransformer(lambda rows: rows**2), SVR()).fit(X, TARGETS)
    assert_same(to_sklearn(model), model)


def test_what_cannot_be_converted_is_named():
    class Tuned(SVC):
        pass

    with pytest.raises(NotFittedError):
        to_sklearn(make_pipeline(StandardScaler(), SVC()))
    with pytest.raises(TypeError, match="not an SVM of mltk"):
        to_sklearn(fit(sklearn.svm.SVC()))
    with pytest.raises(TypeError, match="not an SVM of scikit-learn"):
        from_sklearn(fit(SVC()))
    with pytest.raises(TypeError, match="no counterpart of this NeuralClassifier"):
        to_sklearn(NeuralClassifier())
    with pytest.raises(TypeError, match="Tuned is a subclass"):
        to_sklearn(Tuned().fit(X, labels(2)))
    with pytest.raises(ValueError, match="class without weight"):
        to_sklearn(fit(SVC(probability=True, class_weight={"ash": 0})))
    with pytest.raises(ValueError, match="class without weight"):
        from_sklearn(sklearn.svm.SVC().fit(X, labels(3), sample_weight=labels(3) != 1))
    with pytest.raises(ValueError, match=r"decision values differ .* far from the origin"):
        to_sklearn(SVC(kernel="linear").fit(X + 1e8, labels(2)))


@pytest.mark.parametrize(
    ("method", "change", "cause"),
    [
        ("decision_function", lambda values: values + 1e-4, "decision values differ"),
        ("predict", lambda found: found[::-1], "labels differ"),
        ("predict_proba", lambda p: p[:, ::-1], "probabilities differ"),
        ("predict", lambda found: found.renamed, "predict fails with: .*renamed"),
    ],
)
def test_a_scikit_learn_that_reads_the_state_differently_is_caught(
    method, change, cause, monkeypatch
):
    model, real = fit(SVC(probability=True)), getattr(sklearn.svm.SVC, method)
    monkeypatch.setattr(sklearn.svm.SVC, method, lambda self, rows: change(real(self, rows)))
    with pytest.raises(ValueError, match=cause):
        to_sklearn(model)
