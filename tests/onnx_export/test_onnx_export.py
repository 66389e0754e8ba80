"""What onnxruntime computes from `skl2onnx.to_onnx` is what the estimator computes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from shipping_cases import (
    NAMED_KERNELS,
    NAMES,
    NEW,
    TARGETS,
    X,
    fit,
    has_ties,
    labels,
    loaded_classifier,
)
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mltk.io import to_sklearn
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
to_onnx = pytest.importorskip("skl2onnx").to_onnx


def session_of(graph):
    onnx.checker.check_model(graph, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), settings)


def run(model, rows=NEW, dtype="f4", target_opset=None, **options):
    rows = rows.astype(dtype)
    graph = to_onnx(model, rows[:1], options=options or None, target_opset=target_opset)
    session = session_of(graph)
    results = session.run(None, {"X": rows})
    for declared, result in zip(session.get_outputs(), results, strict=True):
        if isinstance(result, np.ndarray):
            assert list(result.shape[1:]) == declared.shape[1:]
    return results


def assert_same(model, rows=NEW, tolerance=2e-7, **settings):
    def close(found, expected):
        assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())

    if is_regressor(model):
        return close(run(model, rows, **settings)[0], model.predict(rows)[:, None])
    has_probabilities = hasattr(model, "predict_proba")
    label, scores = run(
        model, rows, **settings, **{"raw_scores": True} if has_probabilities else {}
    )
    values = model.decision_function(rows)
    assert_array_equal(label.ravel(), model.predict(rows))
    if values.ndim == 1:
        values = np.c_[-values, values] if hasattr(model, "classes_") else values[:, None]
    close(scores, values)
    if has_probabilities:
        label, scores = run(model, rows, zipmap=False, **settings)
        assert_array_equal(label, model.predict(rows))
        close(scores, model.predict_proba(rows))


@pytest.mark.parametrize("kernel", NAMED_KERNELS)
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_every_estimator_and_kernel(kind, kernel):
    assert_same(fit(kind(kernel=kernel, gamma=0.4, coef0=-0.2)))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("kind", "n_classes"), [(LinearSVC, 2), (LinearSVC, 4), (LinearSVR, 0)])
def test_linear_estimators(kind, n_classes, fit_intercept):
    model = fit(kind(fit_intercept=fit_intercept), n_classes)
    assert_same(model)
    assert_same(fit(make_pipeline(StandardScaler(), model), n_classes), tolerance=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_sparse_weights_and_joint_classes(n_classes):
    assert_same(fit(LinearSVC(penalty="l1", C=0.1), n_classes).sparsify())
    assert_same(fit(LinearSVC(multi_class="crammer_singer"), n_classes))


@pytest.mark.parametrize("kernel", NAMED_KERNELS)
def test_sparse_support_vectors_in_float64(kernel):
    model = fit(SVC(kernel=kernel), 2, sparse=True)
    assert_same(model, dtype="f8", tolerance=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("target_opset", [12, None])
def test_probabilities(n_classes, target_opset):
    model = fit(SVC(probability=True, random_state=0), n_classes)
    assert_same(model, dtype="f8", tolerance=1e-12, target_opset=target_opset)


def test_tied_votes_and_pair_values():
    model = fit(SVC(C=100), 5)
    assert has_ties(model, NEW)
    assert_same(model)
    assert (model.predict(NEW) != model.set_params(break_ties=True).predict(NEW)).any()
    assert_same(model)
    assert_same(model.set_params(break_ties=False, decision_function_shape="ovo"))


@pytest.mark.parametrize("weightless", [["ash"], ["birch", "elm"]])
def test_classes_without_weight(weightless):
    assert_same(fit(SVC(probability=True, class_weight=dict.fromkeys(weightless, 0))))


def test_a_model_from_a_file_keeps_its_class_order_and_takes_wider_rows():
    model, rows = loaded_classifier()
    for each in (rows, np.c_[rows, rows[:, 0] / 2]):
        assert_same(model, each)
    with pytest.raises(ValueError, match="but the SVM needs"):
        run(model, rows[:, :-1])


def test_a_precomputed_kernel():
    model = SVC(kernel="precomputed").fit(X @ X.T, labels(3))
    assert_same(model, NEW @ X.T, dtype="f8", tolerance=1e-12)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_rows_far_from_the_origin(kernel, storage):
    model = SVC(kernel=kernel).fit(storage(X + 1e11), labels(3))
    assert_same(model, NEW + 1e11, dtype="f8", tolerance=1e-10)


def test_clusters_far_from_each_other():
    rows = X + 1e8 * (np.arange(len(X)) % 2)[:, None]
    assert_same(SVR(gamma=1).fit(rows, TARGETS), rows + 0.1, dtype="f8", tolerance=1e-10)


def test_a_model_without_support_vectors():
    model = fit(SVR(epsilon=100))
    assert not len(model.support_)
    assert_same(model)


@pytest.mark.parametrize("classes", [[False, True], [-1.0, 4.0], [3, 2**60], ["", "b"]], ids=repr)
def test_kinds_of_label(classes):
    assert_same(SVC().fit(X, np.array(classes)[labels(2)]))


@pytest.mark.parametrize("classes", [NAMES, np.arange(5) - 1], ids=["text", "numbers"])
def test_the_options_of_a_pipeline(classes):
    model = make_pipeline(StandardScaler(), SVC(probability=True)).fit(X, classes[labels(3)])
    expected, classes = model.predict_proba(NEW), classes[:3].tolist()
    label, maps = run(model)
    assert_array_equal(label, model.predict(NEW))
    assert_allclose(pd.DataFrame(maps)[classes], expected, atol=1e-5)
    assert_allclose(np.transpose(run(model, zipmap="columns")[1:]), expected, atol=1e-5)
    _, table, names = run(model, zipmap=False, output_class_labels=True)
    assert_allclose(table, expected, atol=1e-5)
    assert names.tolist() == classes
    assert_array_equal(model.classes_[run(model, nocl=True)[0]], label)
    assert_allclose(run(model, raw_scores=True)[1], model.decision_function(NEW), atol=1e-5)
    with pytest.raises(NameError, match="zip_map"):
        run(model[-1], zip_map=False)


@pytest.mark.parametrize("has_text", [False, True])
def test_a_data_frame(has_text):
    table, steps = pd.DataFrame(X.astype("f4"), columns=list("abcdef")), [SVC()]
    if has_text:
        table["c"] = pd.Series(NAMES[labels(2)], dtype=object)
        steps.insert(0, make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough"))
    model = make_pipeline(*steps).fit(table, labels(3))
    session = session_of(to_onnx(model, table[:1]))
    label, scores = session.run(None, {name: table[[name]].to_numpy() for name in table})
    assert_array_equal(label, model.predict(table))
    assert_allclose(scores, model.decision_function(table), atol=1e-5)


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_grid_search(is_piped):
    model = SVC(probability=True)
    model = make_pipeline(StandardScaler(), model) if is_piped else model
    search = GridSearchCV(model, {}, cv=2).fit(X, labels(3))
    label, scores = run(search, zipmap=False)
    assert_array_equal(label, search.predict(NEW))
    assert_allclose(scores, search.predict_proba(NEW), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, OneVsRestClassifier])
def test_a_wrapper_is_right_once_skl2onnx_has_met_the_class(wrapper, n_classes):
    run(fit(SVC()))
    model = wrapper(SVC()).fit(X, labels(n_classes))
    # Without this, skl2onnx compares the one score of two classes with 0.5.
    options = {"raw_scores": True} if wrapper is OneVsRestClassifier and n_classes == 2 else {}
    label, scores = run(model, zipmap=False, **options)
    assert_array_equal(label, model.predict(NEW))
    if hasattr(model, "predict_proba"):
        assert_allclose(scores, model.predict_proba(NEW), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Attribute `prob:FutureWarning")  # skl2onnx reads them
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
def test_the_outputs_are_those_of_scikit_learns_graph(kind, n_classes):
    ours = fit(kind(), n_classes)
    theirs = to_sklearn(ours)
    if isinstance(theirs, sklearn.svm.SVC):
        theirs.probability = False  # skl2onnx takes the default, "deprecated", for True
    options = {"raw_scores": True} if kind is SVC and n_classes == 2 else None
    graphs = [to_onnx(each, X[:1].astype("f4"), options=options) for each in (ours, theirs)]
    sessions = [onnxruntime.InferenceSession(each.SerializeToString()) for each in graphs]
    found, expected = ([each.name for each in s.get_outputs()] for s in sessions)
    assert found == expected
    for mine, other in zip(*(s.run(None, {"X": NEW.astype("f4")}) for s in sessions), strict=True):
        assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
        assert (mine == other).all() or np.allclose(mine, other, atol=1e-4)


def test_what_cannot_be_exported_is_named(monkeypatch):
    with pytest.raises(NotFittedError):
        run(SVC())
    with pytest.raises(ValueError, match="callable kernel"):
        run(fit(SVC(kernel=lambda a, b: a @ b.T)))
    with pytest.raises(ValueError, match="5 features, but the SVM has 6"):
        run(fit(SVC()), NEW[:, :5])
    with pytest.raises(ValueError, match="target_opset=12"):
        run(fit(SVC()), target_opset=11)
    with pytest.raises(ValueError, match="text or 64-bit integers"):
        run(SVC().fit(X, labels(2).astype(np.uint64) << np.uint64(63)))
    with pytest.raises(ValueError, match="break_ties"):
        run(fit(SVC(break_ties=True, decision_function_shape="ovo")))
    monkeypatch.setattr("mltk._onnx.decision.MOST_BYTES", 100)
    with pytest.raises(ValueError, match="too large for ONNX"):
        run(fit(SVC()))


FIRST_EXPORT = """
import sys, mltk
assert not {"numpy", "sklearn"} & set(sys.modules)
if sys.argv[1] == "patched":
    mltk.patch_sklearn()
import mltk.io, mltk.svm, numpy as np
X = np.arange(12, dtype="f4")[:, None]
model = mltk.svm.SVC(probability=True).fit(X, list("aaaabbbbcccc"))
assert not {"onnx", "skl2onnx"} & set(sys.modules)
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
for _ in range(2):
    label, maps = InferenceSession(to_onnx(model, X[:1]).SerializeToString()).run(None, {"X": X})
    assert (label == model.predict(X)).all()
    assert np.allclose([row["b"] for row in maps], model.predict_proba(X)[:, 1])
"""


@pytest.mark.parametrize("state", ["plain", "patched"])
def test_the_first_export_of_a_process_needs_no_registration(state):
    subprocess.run([sys.executable, "-c", FIRST_EXPORT, state], check=True)
