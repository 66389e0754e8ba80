"""`mltk.io.to_onnx` sees one row, and its graph must then match the model on many others."""

import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from shipping_cases import NAMED_KERNELS, NAMES, NEW, TARGETS, X, fit, labels
from sklearn import ensemble, preprocessing
from sklearn.base import clone, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, RANSACRegressor, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from mltk.io import to_onnx
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")

SOFT = SVC(probability=True, random_state=0)
SCALED = make_pipeline(StandardScaler(), SOFT)
MEMBERS = [("a", SCALED), ("b", "drop"), ("c", LogisticRegression())]
CLASSIFIERS = {
    "bare": SOFT,
    "search": SVMSearchCV(SCALED, {"svc__C": [1, 10]}, cv=2),
    "other steps": make_pipeline(make_union(PCA(2), SelectFromModel(LinearSVC())), LinearSVC()),
    "one-vs-rest": OneVsRestClassifier(SVC()),
    "one-vs-rest, linear": OneVsRestClassifier(LinearSVC()),
    "one-vs-rest, soft": OneVsRestClassifier(SOFT),
    "one-vs-rest, regressor": OneVsRestClassifier(SVR()),
    "one-vs-one": OneVsOneClassifier(LinearSVC()),
    "sigmoid": CalibratedClassifierCV(SOFT, cv=2),
    "sigmoid, pipeline": CalibratedClassifierCV(SCALED, cv=2),
    "isotonic": CalibratedClassifierCV(LinearSVC(), method="isotonic", cv=2),
    "stack": ensemble.StackingClassifier(MEMBERS, cv=2, passthrough=True),
    "stack of scores": ensemble.StackingClassifier(
        MEMBERS, SOFT, stack_method="decision_function", cv=2
    ),
    "stack, mixed": ensemble.StackingClassifier(
        [("a", SVC()), ("b", GaussianNB()), ("c", RidgeClassifier())], cv=2
    ),
    "hard vote": ensemble.VotingClassifier(MEMBERS),
    "soft vote": ensemble.VotingClassifier(MEMBERS, voting="soft", weights=np.r_[1, 5, 2]),
    "bag": ensemble.BaggingClassifier(SVC(), 3, max_features=4, random_state=0),
    "boost": ensemble.AdaBoostClassifier(LinearSVC(), n_estimators=3, random_state=0),
}
REGRESSORS = {
    "stack": ensemble.StackingRegressor([("a", SVR()), ("b", LinearSVR())], cv=2),
    "vote": ensemble.VotingRegressor([("a", SVR()), ("b", LinearSVR())], weights=np.r_[1, 3]),
    "bag": ensemble.BaggingRegressor(SVR(), 3, max_features=4, random_state=0),
    "boost": ensemble.AdaBoostRegressor(SVR(), n_estimators=3, random_state=0),
    "ransac": RANSACRegressor(SVR(), min_samples=40, max_trials=3, random_state=0),
    "scaled target": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
    "ranged target": TransformedTargetRegressor(SVR(), transformer=preprocessing.MinMaxScaler()),
    "log target": TransformedTargetRegressor(SVR(), func=np.log1p, inverse_func=np.expm1),
}


def run(graph, rows):
    onnx.checker.check_model(graph)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    is_table = hasattr(rows, "columns")
    return session.run(None, {n: rows[[n]].to_numpy() for n in rows} if is_table else {"X": rows})


def assert_same(model, graph, rows):
    first, *rest = run(graph, rows)
    expected = model.predict(rows)
    if is_regressor(model):
        assert_allclose(first, expected.reshape(len(rows), -1), rtol=1e-5, atol=1e-5)
    else:
        assert_array_equal(first, expected)
    if rest and hasattr(model, "predict_proba"):
        shares = pd.DataFrame(rest[0])  # skl2onnx may give a dict per row
        assert_allclose(shares[sorted(shares)], model.predict_proba(rows), atol=1e-5)


def assert_right_or_refused_by_skl2onnx(model):
    for kind in (SVC, LinearSVC, SVR, LinearSVR):
        kind().onnx_parser()
    try:
        graph = skl2onnx.to_onnx(model, NEW[:1].astype("f4"))
    except (ValueError, RuntimeError):
        return
    assert_same(model, graph, NEW.astype("f4"))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers(name, n_classes):
    model = fit(clone(CLASSIFIERS[name]), n_classes)
    graph = to_onnx(model, NEW[:1])
    assert_same(model, graph, NEW)
    assert not len(run(graph, NEW[:0])[0])
    assert_right_or_refused_by_skl2onnx(model)


@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors(name):
    model = clone(REGRESSORS[name]).fit(X, TARGETS + 3)
    assert_same(model, to_onnx(model, NEW[:1].astype("f4")), NEW.astype("f4"))
    assert_right_or_refused_by_skl2onnx(model)


@pytest.mark.filterwarnings("ignore:Label not", "ignore:Option zipmap")
@pytest.mark.parametrize(
    "model",
    [OneVsRestClassifier(SVC()), MultiOutputClassifier(SVC()), MultiOutputRegressor(SVR())],
    ids=repr,
)
def test_several_targets(model):
    Y = np.c_[labels(2), X[:, 3] > 0.4, np.zeros(len(X))].astype(int)
    model.fit(X, Y if isinstance(model, OneVsRestClassifier) else Y[:, :2] * [3, 5])
    assert_same(model, to_onnx(model, NEW[:1]), NEW)
    assert_right_or_refused_by_skl2onnx(model)


@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(SVC(), cv=2),
        TunedThresholdClassifierCV(SOFT, scoring="f1", cv=2),
        FixedThresholdClassifier(SOFT, threshold=0.3, pos_label=1),
        CalibratedClassifierCV(FrozenEstimator(SVC().fit(X, labels(2) + 1)), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_thresholds_and_frozen_estimators(model):
    model.fit(X, labels(2) + 1)
    assert_same(model, to_onnx(model, NEW[:1]), NEW)


def table(n_rows, seed, towns):
    rng = np.random.default_rng(seed)
    odds = 0.6 ** np.arange(len(towns))
    return pd.DataFrame(
        {
            "home town": rng.choice(np.array(towns, object), n_rows, p=odds / odds.sum()),
            "label": pd.Categorical(rng.choice(NAMES[:2], n_rows)),
            "rooms": rng.integers(1, 5, n_rows),
            "floor": rng.choice([0.5, 2, np.nan], n_rows),
            "time": np.where(rng.random(n_rows) < 0.2, np.nan, 1.7e9 + rng.random(n_rows)),
            "size": rng.random(n_rows, "f4"),
            "is new": rng.random(n_rows) < 0.5,
            "never": np.nan,
        }
    )


@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:Found unknown")
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore", drop="if_binary"),
        OneHotEncoder(handle_unknown="ignore", max_categories=3),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=9, drop="first"),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        ),
        OrdinalEncoder(
            handle_unknown="use_encoded_value",
            unknown_value=-1,
            encoded_missing_value=-2,
            min_frequency=9,
        ),
    ],
    ids=range(5),
)
def test_a_table_with_gaps_and_rare_and_unknown_categories(encoder):
    towns = ["Ayr", np.nan, "", "Zürich", "Ely", "Bath", "Rye"]
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (encoder, ["home town", "label", "rooms", "floor"]),
        (numbers, ["time", "never", "rooms"]),
        remainder="passthrough",
    )
    model = make_pipeline(columns, "passthrough", SVR()).fit(table(len(X), 0, towns), TARGETS)
    new = table(300, 1, ["Hull", *towns]).iloc[:, ::-1]
    assert_same(model, to_onnx(model, new[:1]), new)


def test_an_unknown_category_fails_where_the_encoder_refuses_it():
    model = make_pipeline(OneHotEncoder(), SVC()).fit([["a"], ["b"]], [0, 1])
    graph = to_onnx(model, [["a"], ["b"]])
    with pytest.raises(Exception, match="out of data bounds"):
        run(graph, np.array([["c"]], object))


def test_quantiles_with_ties():
    model = make_pipeline(preprocessing.QuantileTransformer(n_quantiles=40), SVR())
    model.fit(X.round(1), TARGETS)
    assert_same(model, to_onnx(model, NEW[:1]), np.r_[NEW, X.round(1), -NEW])


def test_temperature_scaling():
    pytest.importorskip("sklearn", "1.8")
    model = fit(CalibratedClassifierCV(SVC(), method="temperature", cv=2))
    assert_same(model, to_onnx(model, NEW[:1]), NEW)


def test_text_and_a_step_with_subgraphs():
    texts = np.array(["Été chaud", "hiver FROID", "été sec", "froid sec"], object)
    model = make_pipeline(TfidfVectorizer(token_pattern=r"[^ ]+"), LinearSVC()).fit(
        texts, [0, 1] * 2
    )
    assert_array_equal(run(to_onnx(model, texts), texts[:, None])[0], model.predict(texts))
    model = fit(make_pipeline(KNNImputer(), SVC()))
    assert_same(model, to_onnx(model, NEW[:1]), NEW)


def test_sparse_rows_in_several_batches(monkeypatch):
    monkeypatch.setattr("mltk._onnx.export.BATCH_VALUES", 500)
    model = fit(SVC(), sparse=True)
    assert_same(model, to_onnx(model, sp.coo_array(NEW)), NEW)


@pytest.mark.parametrize("kernel", NAMED_KERNELS)
def test_blocks_of_any_size_and_rows_that_are_not_finite(kernel, monkeypatch):
    monkeypatch.setattr("mltk._onnx.decision.BLOCK_VALUES", 1)
    bad = np.array([[np.nan, 0, 0, 0, 0, 0], [0, 0, np.nan, 0, 0, 0], [0, np.inf, 0, 0, 0, 0]])
    model = fit(clone(SOFT).set_params(kernel=kernel), sparse=True)
    graph = skl2onnx.to_onnx(model, NEW[:1], options={"zipmap": False})
    for n_rows in (1, 64, 65, 299):
        assert_same(model, graph, NEW[:n_rows])
    assert [each.shape for each in run(graph, NEW[:0])] == [(0,), (0, 4)]
    assert np.isnan(run(graph, bad)[1]).all()
    label, scores = run(to_onnx(fit(OneClassSVM(kernel=kernel), sparse=True), NEW), bad)
    assert (label == -1).all()
    assert np.isnan(scores).all()


class Contrary(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


class Doubled(SVR):
    def predict(self, X):
        return 2 * super().predict(X)


def test_a_graph_that_would_be_wrong_is_refused():
    for kind in (Contrary, Doubled):
        with pytest.raises(ValueError, match="differs from predict on 300 of 300 rows"):
            to_onnx(kind().fit(X, labels(2)), NEW)
    with pytest.raises(NotFittedError):
        to_onnx(SVC(), NEW)
    with pytest.raises(ValueError, match="5 features"):
        to_onnx(fit(SVC()), NEW[:, :5])
    with pytest.raises(ValueError, match="Python code"):
        to_onnx(fit(make_pipeline(FunctionTransformer(np.sort), SVC())), NEW)
    with pytest.raises(ValueError, match="SplineTransformer cannot be exported"):
        to_onnx(fit(make_pipeline(preprocessing.SplineTransformer(), SVC())), NEW)


@pytest.mark.parametrize("stand_in", [None, ModuleType("empty")], ids=["missing", "broken"])
def test_without_a_working_exporter_the_error_gives_the_install_command(stand_in, monkeypatch):
    monkeypatch.setitem(sys.modules, "mltk._onnx", stand_in)
    with pytest.raises(ImportError, match=r"pip install '\.\[onnx\]'"):
        to_onnx(SVC(), [[0.0]])
