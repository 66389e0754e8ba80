import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel
from twins import ESTIMATORS, classes, task, values_of

from mltk import svm
from mltk.svm import SVC


def rbf(X, Z):
    return rbf_kernel(X, Z, gamma=0.3)


def shared_letters(words, others):
    return [[len(set(word) & set(other)) for other in others] for word in words]


@pytest.mark.parametrize("n_rows", [60, 700])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_matrix_or_a_callable_gives_the_named_kernels_model(name, n_rows):
    kind, (X, y) = getattr(svm, name), task(name, n_rows, n_classes=3)
    weights, new = np.arange(n_rows) % 4, X[:30] + 0.1
    expected = values_of(kind(gamma=0.3, tol=1e-8).fit(X, y, weights), new)
    precomputed = kind(kernel="precomputed", tol=1e-8).fit(rbf(X, X), y, weights)
    assert_allclose(values_of(precomputed, rbf(new, X)), expected, atol=1e-6)
    for storage in (np.asarray, sp.csr_array):
        custom = kind(kernel=rbf, tol=1e-8).fit(storage(X), y, weights)
        assert_allclose(values_of(custom, storage(new)), expected, atol=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_callable", [False, True])
def test_a_matrix_of_either_precision_and_order_is_not_copied(is_callable, dtype, order):
    X, y = classes(1500)
    K = np.asarray(rbf(X, X), dtype, order)
    model = SVC(kernel=(lambda A, B: K) if is_callable else "precomputed", n_threads=1)
    tracemalloc.start()
    model.fit(X if is_callable else K, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < K.nbytes / 4
    assert model.objective_ == pytest.approx(SVC(gamma=0.3).fit(X, y).objective_, rel=1e-5)


def test_a_callable_takes_any_objects():
    words = ["abc", "abd", "bcd", "xyz", "wxy", "wyz"]
    model = SVC(kernel=shared_letters).fit(words, list("LLLRRR"))
    assert list(pickle.loads(pickle.dumps(model)).predict(["cab", "zyx"])) == ["L", "R"]


def test_a_prediction_calls_the_kernel_on_support_vectors_alone():
    sizes = []
    X, y = classes(200)
    model = SVC(kernel=lambda A, B: sizes.append((len(A), len(B))) or A @ B.T).fit(X, y)
    model.predict(X[:3])
    assert sizes == [(200, 200), (3, len(model.support_))]


def test_an_asymmetric_matrix_is_averaged_with_a_warning():
    X, y = classes(50)
    K = rbf(X, X) + np.triu(np.full((50, 50), 0.01), 1)
    before = K.copy()
    with pytest.warns(UserWarning, match="not symmetric"):
        model = SVC(kernel="precomputed").fit(K, y)
    assert_array_equal(K, before)
    assert_array_equal(model.dual_coef_, SVC(kernel="precomputed").fit((K + K.T) / 2, y).dual_coef_)


@pytest.mark.parametrize(
    ("kernel", "X", "error", "cause"),
    [
        ("precomputed", np.ones((4, 3)), ValueError, "square"),
        ("precomputed", sp.eye(4, format="csr"), TypeError, "Sparse precomputed"),
        (lambda A, B: np.ones((2, 2)), np.eye(4), ValueError, "returned shape"),
        (lambda A, B: np.full((4, 4), np.nan), np.eye(4), ValueError, "NaN"),
    ],
)
def test_a_bad_kernel_is_refused_with_its_cause(kernel, X, error, cause):
    with pytest.raises(error, match=cause):
        SVC(kernel=kernel).fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, lambda X: X.tolist()])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_callable_whose_matrix_exceeds_the_cache_is_called_on_blocks(name, storage):
    kind, (X, y), sizes = getattr(svm, name), task(name, 1100, n_classes=3), []

    def kernel(A, B):
        sizes.append((K := rbf(A, B)).size)
        return K

    model = kind(kernel=kernel, tol=1e-6, cache_size=5).fit(storage(X), y)
    assert max(sizes) <= 512**2
    expected = values_of(kind(gamma=0.3, tol=1e-6).fit(X, y), X)
    assert_allclose(values_of(model, storage(X)), expected, atol=1e-4)


def test_blocks_of_an_asymmetric_callable_are_averaged_like_its_whole_matrix():
    def skewed(A, B):
        return rbf(A, B) + 0.01 * np.tanh(A[:, :1] - B[:, 0])

    X, y = classes(700)
    with pytest.warns(UserWarning, match="not symmetric"):
        whole, blocks = (SVC(kernel=skewed, tol=1e-7, cache_size=mb).fit(X, y) for mb in (200, 2))
    assert_allclose(blocks.decision_function(X), whole.decision_function(X), atol=1e-5)


def test_a_block_with_nan_or_an_error_ends_the_fit():
    X, y = classes(700)
    with pytest.raises(ValueError, match="NaN"):
        SVC(kernel=lambda A, B: rbf(A, B) * (1 if len(A) == len(B) else np.nan), cache_size=1).fit(
            X, y
        )
    with pytest.raises(ZeroDivisionError):
        SVC(kernel=lambda A, B: rbf(A, B) * (1 / (len(A) == len(B))), cache_size=1).fit(X, y)
