import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mltk._solvers import KERNELS
from mltk._solvers.compression import examples, objective, search
from mltk.compare import compare_with_libsvm
from mltk.io import load_libsvm_model, save_libsvm_model, to_onnx, to_sklearn
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM, compress, model_of

X, y = make_moons(1200, noise=0.3, random_state=0)
NEW = make_moons(3000, noise=0.3, random_state=1)[0]
QUARTERS = 2 * y + (X[:, 0] > 0.5)
TARGETS = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * np.random.default_rng(0).normal(size=len(X))
CASES = {
    "two classes": (SVC(probability=True, random_state=0), y),
    "four classes": (SVC(probability=True, random_state=0), QUARTERS),
    "nu-SVC": (NuSVC(nu=0.3), y),
    "SVR": (SVR(), 1e6 + TARGETS),
    "nu-SVR": (NuSVR(), TARGETS),
    "one class": (OneClassSVM(nu=0.2), None),
}


@pytest.fixture(autouse=True)
def _few_steps(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", search.LEAST_STEPS)


def change(full, small, rows):
    old, new = full.predict(rows), small.predict(rows)
    return np.mean((old - new) ** 2) / old.var() if is_regressor(full) else np.mean(old != new)


def fitted(name, rows=X):
    estimator, targets = CASES[name]
    return clone(estimator).fit(rows, targets)


@pytest.mark.parametrize("name", CASES)
def test_the_search_finds_a_small_model_that_holds_on_new_rows(name):
    full = fitted(name)
    before = pickle.dumps(full)
    small = compress(full, NEW[:1500], max_change=0.02, random_state=0)
    assert type(small) is type(full)
    assert small.get_params() == full.get_params()
    assert pickle.dumps(full) == before
    assert len(small.support_vectors_) <= len(full.support_) / 10
    assert small.compression_["n_vectors_before"] == len(full.support_)
    assert small.compression_["change"] <= 0.02
    assert change(full, small, NEW[1500:]) < 0.03


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("name", ["two classes", "four classes", "SVR", "one class"])
def test_the_result_goes_wherever_a_model_goes(name, form, tmp_path):
    full = fitted(name, form(X))
    small = compress(full, form(X), n_vectors=24, random_state=0)
    assert small.support_vectors_.shape == (24, 2)
    assert type(small.support_vectors_) is type(full.support_vectors_)
    assert type(small.dual_coef_) is type(full.dual_coef_)
    assert change(full, small, NEW) < 0.01
    if hasattr(full, "predict_proba"):
        assert abs(small.predict_proba(NEW) - full.predict_proba(NEW)).mean() < 0.01
    save_libsvm_model(small, tmp_path / "small")
    loaded = load_libsvm_model(tmp_path / "small")
    for copy in pickle.loads(pickle.dumps(small)), to_sklearn(small), loaded:
        assert_allclose(copy.predict(NEW), small.predict(NEW), rtol=1e-12)
    assert compress(loaded, X, n_vectors=12, random_state=0).support_vectors_.shape == (12, 2)


def test_the_result_exports_to_onnx():
    runtime = pytest.importorskip("onnxruntime")
    small = compress(fitted("four classes"), X, n_vectors=12, random_state=0)
    session = runtime.InferenceSession(to_onnx(small, X).SerializeToString())
    assert_allclose(session.run(None, {"X": NEW})[1], small.predict_proba(NEW), atol=1e-9)


@pytest.mark.parametrize("name", ["two classes", "four classes", "nu-SVR", "one class"])
def test_the_gradient_is_that_of_the_loss(name, monkeypatch):
    monkeypatch.setattr(objective, "FLOAT32_NORMS", (0, 0))
    model = model_of(fitted(name))
    sizes, rng = np.full(model.n_classes, 2), np.random.default_rng(0)
    loss = objective.Objective(model, examples.labelled(model, X, False, 1), sizes, 1)

    def settled(at, step):
        for Z in [at.vectors + step] * 80:
            at = loss.at(Z, at.values)
        return at

    at = settled(loss.start(X[: sizes.sum()]), 0)
    step = 1e-4 * rng.normal(size=at.vectors.shape)
    slope = (settled(at, step).loss - settled(at, -step).loss) / 2
    assert slope == pytest.approx(np.vdot(at.gradient, step), rel=0.01)


def test_the_result_has_no_certificate_and_refits_from_scratch():
    full = SVC(warm_start=True).fit(X, y)
    small = compress(full, X, n_vectors=6, random_state=0)
    assert not {"kkt_violation_", "objective_", "fit_status_", "support_"} & vars(small).keys()
    assert compare_with_libsvm(small, X[:200], y[:200]).agree
    assert_array_equal(small.fit(X, y).dual_coef_, full.dual_coef_)
    assert not hasattr(small, "compression_")


@pytest.mark.parametrize("size", [{"max_change": 0}, {"n_vectors": 1000}])
def test_the_own_vectors_stay_if_nothing_smaller_is_asked_or_good_enough(size):
    full = SVR().fit(X[:30], TARGETS[:30])
    same = compress(full, X, random_state=0, **size)
    assert_array_equal(same.support_vectors_, full.support_vectors_)
    assert_array_equal(same.predict(NEW), full.predict(NEW))
    assert not np.shares_memory(same.support_vectors_, full.support_vectors_)
    assert same.compression_["change"] == 0


@pytest.mark.parametrize("size", [{}, {"n_vectors": 12}])
@pytest.mark.parametrize("rare_rows_given", [20, 0])
def test_a_rare_class_is_kept(size, rare_rows_given):
    centres = [[0, 0], [2, 0], [1, 3]]
    rows, labels = make_blobs(
        [2000, 2000, 20], centers=centres, cluster_std=[1, 1, 0.3], random_state=0, shuffle=False
    )
    full = SVC(class_weight="balanced").fit(rows, labels)
    small = compress(full, rows[: 4000 + rare_rows_given], random_state=0, **size)
    rare = np.random.default_rng(0).normal(centres[2], 0.3, (500, 2))
    assert len(small.support_vectors_) < 100
    assert np.mean(small.predict(rare) == 2) > 0.95


def test_what_is_far_from_all_rows_stays_an_outlier():
    full = fitted("one class")
    small = compress(full, X, n_vectors=8, random_state=0)
    around = np.random.default_rng(0).uniform(-12, 12, (5000, 2))
    assert small.offset_ == full.offset_
    assert change(full, small, around) < 0.002


@pytest.mark.parametrize(
    ("rows", "parameters"),
    [
        (X + 1e7, {}),
        (X + 1e4 * (np.arange(len(X)) % 2)[:, None], {"gamma": 1}),
        (X, {"gamma": 0.005, "C": 1e5}),
        (X, {"C": 1e-3}),
        (X.round(), {}),
        (sp.csr_array((X.ravel(), [5, 2**30] * len(X), 2 * np.arange(len(X) + 1))), {}),
    ],
    ids=["far", "two places", "wide kernel", "tiny C", "copies", "huge index"],
)
def test_awkward_data(rows, parameters):
    full = SVC(**parameters).fit(rows, y)
    assert change(full, compress(full, rows, n_vectors=30, random_state=0), rows) < 0.01


def test_degenerate_models():
    weightless = SVC(class_weight={1: 0}).fit(X, QUARTERS)
    assert change(weightless, compress(weightless, X, n_vectors=15, random_state=0), NEW) < 0.02
    for constant in SVR(epsilon=99).fit(X, y), SVR(gamma=0).fit(X, y):
        assert_allclose(compress(constant, X).predict(NEW), constant.predict(NEW))
    full = fitted("two classes")
    assert change(full, compress(full, X[[0] * 10], n_vectors=10, random_state=0), NEW) < 0.03


@pytest.mark.parametrize("kind", [GridSearchCV, SVMSearchCV])
def test_a_search_of_a_pipeline_on_a_frame(kind):
    frame, names = pd.DataFrame(100 * X, columns=["a", "b"]), np.array(["no", "yes"])[y]
    pipeline = make_pipeline(StandardScaler(), "passthrough", SVC())
    with pytest.raises(NotFittedError):
        compress(full := kind(pipeline, {"svc__C": [1]}, cv=2), frame)
    small = compress(full.fit(frame, names), frame, n_vectors=10, random_state=0)
    assert type(small) is kind
    assert len(small.best_estimator_[-1].support_vectors_) == 10
    assert len(full.best_estimator_[-1].support_vectors_) > 100
    assert change(full, small, frame) < 0.01


def test_the_result_depends_on_neither_threads_nor_kept_kernel_values(monkeypatch):
    monkeypatch.setattr(objective, "useful_threads", lambda n_threads, _: n_threads)
    full = fitted("four classes")
    one = compress(full.set_params(n_threads=1), X, n_vectors=12, random_state=0)
    monkeypatch.setattr(objective, "KEPT_ENTRIES", 0)
    two = compress(full.set_params(n_threads=2), X, n_vectors=12, random_state=0)
    assert_array_equal(one.support_vectors_, two.support_vectors_)


def test_memory_does_not_grow_with_rows_times_vectors(monkeypatch):
    monkeypatch.setattr(objective, "KEPT_ENTRIES", 0)
    monkeypatch.setattr(search, "MOST_STEPS", 1)
    full, rows = fitted("SVR").set_params(n_threads=1), np.tile(NEW, (5, 1))
    tracemalloc.start()
    compress(full, rows, n_vectors=300)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 300 * 4


def test_progress_and_ctrl_c(capsys, stopped_by_ctrl_c):
    full = fitted("two classes")
    compress(full, X, n_vectors=4)
    assert capsys.readouterr().err == ""
    compress(full, X, n_vectors=4, verbose=True)
    assert "1/1 sizes" in capsys.readouterr().err
    with stopped_by_ctrl_c():
        compress(full, X, max_change=0, verbose=True)


@pytest.mark.parametrize("name", [name for name in KERNELS if name != "rbf"])
def test_other_kernels_are_refused_by_name(name):
    rows = abs(X[:20]) @ abs(X[:20]).T
    full = SVC(kernel=(lambda a, b: a @ b.T) if name == "callable" else name).fit(rows, y[:20])
    with pytest.raises(ValueError, match=f"Only the 'rbf' kernel .* '{name}'"):
        compress(full, rows)


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (X, {"n_vectors": 1}, "keep at least 2"),
        (X, {"n_vectors": 2.5}, "'n_vectors' parameter"),
        (X, {"max_change": np.nan}, "'max_change' parameter"),
        (X[:9], {}, "at least 10 rows"),
        (X[:, :1], {}, "1 features"),
        (X * np.nan, {}, "NaN"),
    ],
)
def test_bad_arguments(rows, arguments, message):
    with pytest.raises(ValueError, match=message):
        compress(SVC().fit(X[:50], y[:50]), rows, **arguments)


def test_other_models_are_refused():
    for other in LinearSVC(), sklearn.svm.SVC():
        with pytest.raises(TypeError, match=f"not a .*{type(other).__name__}"):
            compress(other.fit(X, y), X)
    with pytest.raises(NotFittedError):
        compress(SVC(), X)
