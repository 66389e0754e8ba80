"""The linear estimators among scikit-learn's tools, on every form of input, and under stress."""

import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from linear_oracle import VARIANTS, build, data, weights_of
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils.estimator_checks import parametrize_with_checks
from twins import classes, values_of

from mltk import svm
from mltk.compare import compare_with_libsvm
from mltk.io import save_libsvm_model
from mltk.svm import LinearSVC, LinearSVR, convergence_log

each_variant = pytest.mark.parametrize("variant", VARIANTS)


# The checks that weights equal repeated rows compare to 1e-7, which takes a tighter tol.
@parametrize_with_checks([LinearSVC(tol=1e-12), LinearSVR(tol=1e-14)])
@pytest.mark.filterwarnings("default")
def test_estimator_checks(estimator, check):
    check(estimator)


META_ESTIMATORS = {
    "calibration": lambda m: (CalibratedClassifierCV(m.LinearSVC(tol=1e-8), cv=3), "predict_proba"),
    "elimination": lambda m: (RFE(m.LinearSVC(tol=1e-8)), "transform"),
    "selection": lambda m: (SelectFromModel(m.LinearSVC("l1", C=0.005)), "transform"),
}


@pytest.mark.parametrize("kind", META_ESTIMATORS)
def test_meta_estimators_give_what_they_give_on_scikit_learns(kind):
    X, y = classes(120, 8, 3)
    ours, theirs = (
        getattr(estimator.fit(X, y), method)(X)
        for estimator, method in map(META_ESTIMATORS[kind], (svm, sklearn.svm))
    )
    assert ours.size
    assert_allclose(ours, theirs, atol=1e-3)


def with_wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@each_variant
@pytest.mark.parametrize("n_features", [12, 700])
def test_every_form_of_input_gives_the_same_model(variant, n_features):
    X, y = data(variant, 70, n_features, density=0.3)
    X = 1.0 * (X > 0)
    expected = values_of(build(variant, tol=1e-10).fit(X, y), X)
    for form in (pd.DataFrame, np.asfortranarray, sp.csr_matrix, sp.coo_array, with_wide_indices):
        model = build(variant, tol=1e-10).fit(form(X), y)
        assert_allclose(values_of(model, form(X)), expected, atol=2e-3)


@each_variant
@pytest.mark.parametrize(("n_rows", "n_features", "density"), [(13000, 20, 1), (900, 3000, 0.05)])
def test_the_model_is_the_same_for_any_thread_count(variant, n_rows, n_features, density):
    X, y = data(variant, n_rows, n_features, density=density)
    X = sp.csr_array(X) if density < 1 else X
    one, three = (build(variant, C=0.01, n_threads=count).fit(X, y) for count in (1, 3))
    assert_array_equal(weights_of(three), weights_of(one))


@pytest.mark.parametrize("variant", ["squared hinge", "hinge", "l1", "tube"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_callers_arrays_are_used_in_place(variant, form):
    X, y = data(variant, 10_000, 100, n_classes=2)
    n_bytes, X = X.nbytes, form(X)
    (X.data if sp.issparse(X) else X).flags.writeable = y.flags.writeable = False
    tracemalloc.start()
    build(variant, C=0.01, tol=0.01).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (1.5 if variant == "l1" else 0.8) * n_bytes


def test_the_l1_penalty_on_wide_data_makes_one_copy():
    X, y = data("l1", 1500, 3000, n_classes=2, density=0.2)
    X = sp.csr_array(X)
    tracemalloc.start()
    build("l1", C=0.01).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * (X.data.nbytes + X.indices.nbytes)


@each_variant
@pytest.mark.parametrize("n_features", [4, 450])
def test_extreme_values_end_in_a_finite_model_or_an_error(variant, n_features):
    X, y = data(variant, 30, n_features)
    for scale, C in [(1e200, 1), (1e-200, 1), (1, 1e300), (1, 1e-300), (1e30, 1e30), (0, 1)]:
        model = build(variant, C=C, max_iter=10)
        try:
            with convergence_log() as failures:
                model.fit(scale * X, y)
        except ValueError as error:
            assert "overflows" in str(error)  # noqa: PT017
            continue
        assert np.isfinite(weights_of(model)).all()
        assert len(failures) == model.fit_status_ == (model.duality_gap_.max() > model.tol)


@pytest.mark.parametrize("variant", ["hinge", "l1", "crammer-singer"])
def test_ctrl_c_stops_a_fit_and_its_threads(stopped_by_ctrl_c, variant):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 1000)), rng.integers(50, size=4000)
    model, before = (
        build(variant, C=1e4, tol=1e-12, n_threads=3, verbose=1),
        threading.active_count(),
    )
    with stopped_by_ctrl_c():
        model.fit(X, y)
    assert threading.active_count() == before
    assert not hasattr(model, "classes_")


@each_variant
def test_a_pickle_predicts_the_same_and_holds_nothing_per_row(variant):
    X, y = data(variant, 2000)
    model = build(variant, warm_start=True).fit(X, y)
    stored = pickle.dumps(model)
    assert_array_equal(values_of(pickle.loads(stored), X), values_of(model, X))
    assert len(stored) < 2000
    assert b"mltk._" not in stored
    assert b"mltk.svm._" not in stored


def test_sparse_weights_predict_the_same():
    X, y = classes(80, 20, 3)
    model = LinearSVC("l1", C=0.05, warm_start=True).fit(X, y)
    coef, values = model.coef_, model.decision_function(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size
    for rows in (X, sp.csr_array(X)):
        assert_allclose(model.decision_function(rows), values)
    assert_array_equal(model.densify().coef_, coef)
    assert model.sparsify().fit(X, y).n_iter_ == 0


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearSVC("l1", "hinge"), "needs loss='squared_hinge'"),
        (LinearSVC("l1", dual=True), "needs dual='auto' or False"),
        (LinearSVC(loss="hinge", dual=False), "needs dual='auto' or True"),
        (LinearSVR(dual=False), "needs dual='auto' or True"),
        (LinearSVC(intercept_scaling=0), "'intercept_scaling' parameter"),
        (LinearSVR(C=np.inf), "'C' parameter"),
        (LinearSVC(class_weight={0: 0, 1: 0}), "class weight of 0"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*classes(20))


def test_verbose_shows_the_gap_and_the_problems(capsys):
    LinearSVC(verbose=1).fit(*classes(90, n_classes=3))
    output = capsys.readouterr()
    assert not output.out
    assert all(part in output.err for part in ("3/3", "duality gap="))


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_what_belongs_to_libsvm_refuses_them_by_name(kind, tmp_path):
    X, y = classes(20)
    with pytest.raises(TypeError, match=f"{kind.__name__} .* LIBSVM"):
        compare_with_libsvm(kind(), X, y)
    with pytest.raises(TypeError, match=f"{kind.__name__} .* LIBSVM"):
        save_libsvm_model(kind().fit(X, y), tmp_path / "model")
    assert not list(tmp_path.iterdir())
