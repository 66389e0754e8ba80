"""Model files in both directions, with LIBSVM as the oracle."""

import pickle
from contextlib import nullcontext
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from libsvm_oracle import KERNELS, TYPES, Model, as_rows, problem, train
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from twins import dense, values_of

import mltk.svm
from mltk.io import load_libsvm_model, save_libsvm_model
from mltk.svm import SVC, SVR, OneClassSVM

LABELS = [(7, -3, 2, 0), (0, 1), (1, 0), (-1, 1), (-2, -5)]
CASES = [
    (name, kernel, labels)
    for name in TYPES
    for kernel in KERNELS
    for labels in (LABELS if name.endswith("SVC") else LABELS[:1])
]
every_case = pytest.mark.parametrize(("name", "kernel", "labels"), CASES, ids=str)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def assert_same_answers(model, path, X, rows):
    theirs = Model(path)
    predictions, values = theirs.predict(rows)
    assert_allclose(model.predict(X), predictions, rtol=0, atol=1e-10)
    if not hasattr(model, "classes_"):
        assert_allclose(values_of(model, X), values[:, 0], atol=1e-10)
        return
    by_pair = dict(zip(combinations(theirs.labels, 2), values.T, strict=True))
    by_pair |= {(second, first): -each for (first, second), each in by_pair.items()}
    pairs = np.transpose([by_pair[pair] for pair in combinations(model.classes_, 2)])
    ours = model.set_params(decision_function_shape="ovo").decision_function(X)
    assert_allclose(ours, -pairs[:, 0] if ours.ndim == 1 else pairs, atol=1e-9)
    if model.probability is True:
        expected = theirs.probabilities(rows)[1][:, np.argsort(theirs.labels)]
        assert_allclose(model.predict_proba(X), expected, atol=1e-9)


def numbers_of(path):
    """The file's words, with numbers as numbers."""
    words = path.read_text().replace(":", " ").split()
    return [word if word[0].isalpha() else float(word) for word in words]


@every_case
def test_a_model_from_libsvm_predicts_the_same_and_saves_unchanged(name, kernel, labels, path):
    (X, y, X_test), is_kernel = problem(name, kernel, labels), kernel == "precomputed"
    options = f"-s {TYPES.index(name)} -t {KERNELS.index(kernel)} -g 0.1 -r 0.25 -d 2 -n 0.3 -b 1"
    train(path, as_rows(X, is_kernel), y, options)
    model = pickle.loads(pickle.dumps(load_libsvm_model(path)))
    assert type(model) is getattr(mltk.svm, name)
    assert_same_answers(model, path, X_test, as_rows(X_test, is_kernel))
    save_libsvm_model(model, path.with_name("again"))
    assert "prob" in path.read_text()
    assert numbers_of(path.with_name("again")) == numbers_of(path)


@every_case
def test_libsvm_predicts_the_same_with_a_saved_model(name, kernel, labels, path):
    X, y, X_test = problem(name, kernel, labels)
    X = X if kernel == "precomputed" else X * np.pi / 3  # needs every digit
    model = getattr(mltk.svm, name)(kernel=kernel, gamma=0.1, coef0=0.25, degree=2)
    settings = {"nu": 0.35, "probability": True, "random_state": 0}
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})
    save_libsvm_model(model.fit(X, y), path)
    assert_same_answers(model, path, X_test, as_rows(X_test, kernel == "precomputed"))
    loaded = load_libsvm_model(path)
    assert_array_equal(loaded.dual_coef_, model.dual_coef_)
    assert_array_equal(loaded.intercept_, model.intercept_)
    vectors = dense(loaded.support_vectors_)
    assert_array_equal(vectors, model.support_vectors_)


@pytest.mark.parametrize("labels", ["3 1 2", "2 3 1", "1 2 3"])
@pytest.mark.parametrize("rho", ["-1 1 -1", "0 0 0", "1 -1 1", "0 -1 0"])
def test_ties_and_zeros_are_settled_in_the_order_of_the_file(labels, rho, path):
    path.write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 3\n"
        f"rho {rho}\nlabel {labels}\nnr_sv 1 1 1\nSV\n1 1 1:1\n-1 1 2:1\n-1 -1 3:1\n"
    )
    X = np.indices((3, 3, 3)).reshape(3, -1).T - 1.0
    assert_same_answers(load_libsvm_model(path), path, X, as_rows(X))


def test_the_boundary_of_a_loaded_one_class_model_is_outside_until_it_is_refitted(path):
    path.write_text(
        "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 2\nSV\n1 1:1\n"
    )
    X, model = np.array([[1.0], [2], [3]]), load_libsvm_model(path)
    assert model.predict(X).tolist() == Model(path).predict(as_rows(X))[0].tolist() == [-1, -1, 1]
    assert model.score_samples(X).tolist() == [1, 2, 3]
    zeros = np.zeros((4, 1))  # every decision value is exactly zero
    assert model.fit(zeros).predict(zeros).tolist() == [1] * 4
    save_libsvm_model(model, path)
    assert Model(path).predict(as_rows(zeros))[0].tolist() == [1] * 4


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_refitting_a_loaded_model_forgets_the_file(name, path):
    X, y, _ = problem(name, "rbf")
    train(path, as_rows(X), y, f"-s {TYPES.index(name)} -b 1 -g 0.5")
    model = load_libsvm_model(path)
    if name == "SVC":
        model.set_params(probability=False)
    save_libsvm_model(model.fit(X[::-1], y[::-1]), path)
    fresh = getattr(mltk.svm, name)(gamma=0.5).fit(X[::-1], y[::-1])
    save_libsvm_model(fresh, path.with_name("fresh"))
    assert path.read_text() == path.with_name("fresh").read_text()


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sp.csr_array])
@pytest.mark.parametrize("width", [3, 4, 9])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_loaded_model_takes_any_width_but_that_of_a_narrow_array(kernel, width, form, path):
    X, y, _ = problem("SVC", kernel)
    train(path, as_rows(X), y, f"-t {KERNELS.index(kernel)}")
    X_test = np.random.default_rng(0).normal(size=(20, width))
    refusal = pytest.raises(ValueError, match=r"X has 3 features, but .* at least 4")
    with refusal if width == 3 and form is not sp.csr_array else nullcontext():
        assert_same_answers(load_libsvm_model(path), path, form(X_test), as_rows(X_test))


def test_a_model_replaces_only_a_model_or_an_empty_file(path):
    model = SVC().fit([[0], [1]], [0, 1])
    path.touch()
    for _ in range(2):
        save_libsvm_model(model, path)
    path.write_text("label x\n1 2\n")
    with pytest.raises(FileExistsError, match="not a model file"):
        save_libsvm_model(model, path)
    assert path.read_text() == "label x\n1 2\n"


def test_index_zero_is_never_guessed_or_dropped(path):
    X, y, X_test = problem("SVC", "rbf")
    model = SVC().fit(X, y)
    save_libsvm_model(model, path, zero_based=True)
    rows = as_rows(X_test, first_index=0)
    assert_same_answers(model, path, X_test, rows)
    assert_same_answers(load_libsvm_model(path, zero_based=True), path, X_test, rows)
    with pytest.raises(ValueError, match="uses index 0, so it needs zero_based=True"):
        load_libsvm_model(path)
    with pytest.raises(ValueError, match="zero_based must be True or False"):
        load_libsvm_model(path, zero_based="auto")


def test_a_kernel_matrix_that_is_too_narrow_is_refused(path):
    K, y, K_test = problem("SVC", "precomputed")
    save_libsvm_model(SVC(kernel="precomputed").fit(K, y), path)
    with pytest.raises(ValueError, match="has 5 columns of kernel values, but the model needs"):
        load_libsvm_model(path).predict(K_test[:, :5])


def test_a_model_of_one_class_or_without_vectors(path):
    X, y, _ = problem("SVR", "rbf")
    train(path, as_rows(X), [4] * len(X), "")
    model = load_libsvm_model(path)
    assert model.predict(X).tolist() == [4] * len(X)
    save_libsvm_model(model, path.with_name("again"))
    assert numbers_of(path.with_name("again")) == numbers_of(path)
    flat = SVR(epsilon=100).fit(X, y)
    save_libsvm_model(flat, path)
    assert "total_sv 0" in path.read_text()
    for model in (flat, load_libsvm_model(path)):
        assert_same_answers(model, path, X, as_rows(X))


def test_a_class_without_weight_is_saved_unless_there_are_probabilities(path):
    X, y, X_test = problem("SVC", "rbf")
    model = SVC(class_weight={2: 0}).fit(X, y)
    save_libsvm_model(model, path)
    assert_same_answers(model, path, X_test, as_rows(X_test))
    with pytest.raises(ValueError, match="probabilities for a class without weight"):
        save_libsvm_model(model.set_params(probability=True).fit(X, y), path)


@pytest.mark.parametrize(
    ("model", "labels", "error", "reason"),
    [
        (SVC(), ("a", "b"), ValueError, "the label 'a'.* To keep the labels, pickle the model"),
        (SVC(), (0, 2**31), ValueError, "cannot hold the label 2147483648"),
        (SVC(break_ties=True), (1, 2, 3), ValueError, "cannot hold break_ties"),
        (OneClassSVM(kernel=lambda A, B: A @ B.T), (1, 2), ValueError, "a callable kernel"),
        (sklearn.svm.SVC(), (1, 2), TypeError, "one estimator of mltk.svm, not a sklearn"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(model, labels, error, reason, path):
    X, y, _ = problem("SVC", "rbf", labels)
    path.write_text("before")
    with pytest.raises(error, match=reason):
        save_libsvm_model(model.fit(X, y), path)
    assert path.read_text() == "before"


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR"])
def test_saving_refuses_where_libsvm_would_lose_the_decision_values(name, form, path):
    X, y, X_test = problem(name, "linear", labels=(0, 1))
    model = getattr(mltk.svm, name)(kernel="linear")
    with pytest.raises(ValueError, match="cannot hold this linear model"):
        save_libsvm_model(model.fit(form(X + 1.7e9), y), path)
    assert not path.exists()
    for offset in (0, 1e3):
        save_libsvm_model(model.fit(form(X + offset), y), path)
        ours = getattr(model, "decision_function", model.predict)(X_test + offset)
        theirs = np.ravel(Model(path).predict(as_rows(X_test + offset))[1])
        assert abs(abs(ours) - abs(theirs)).max() < model.tol


def test_an_unfitted_model_and_an_index_past_the_limit_are_refused(path):
    with pytest.raises(NotFittedError):
        save_libsvm_model(SVC(), path)
    X = sp.csr_array(([1.0, 2.0], [0, 2**31 - 1], [0, 1, 2]), shape=(2, 2**31))
    model = SVC(gamma=1).fit(X, [0, 1])
    with pytest.raises(ValueError, match="cannot hold the feature index 2147483648"):
        save_libsvm_model(model, path)
    save_libsvm_model(model, path, zero_based=True)
    assert load_libsvm_model(path, zero_based=True).predict(X).tolist() == [0, 1]
