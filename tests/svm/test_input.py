import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from twins import classes

from mltk.svm import SVC

X, y = classes(60, 6, 3, density=0.6)
X = np.round(4 * X)  # exact in every dtype


def with_value(value):
    spoilt = X.copy()
    spoilt[3, 2] = value
    return spoilt


def read_only(array):
    array = np.array(array)
    array.flags.writeable = False
    return array


def untidy_csr(X):
    """Read-only, with 64-bit indices in falling order and every entry split in two."""
    n_rows, n_features = X.shape
    A = sp.csr_array(X.shape)
    A.data = read_only(np.tile(X[:, ::-1] / 2, 2).ravel())
    A.indices = read_only(np.tile(np.arange(n_features)[::-1], 2 * n_rows))
    A.indptr = read_only(np.arange(n_rows + 1) * 2 * n_features)
    return A


FORMS = {
    "list": lambda X: X.tolist(),
    "float32": lambda X: X.astype(np.float32),
    "integer": lambda X: X.astype(int),
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "frame": pd.DataFrame,
    "csr_matrix": sp.csr_matrix,
    "csc": sp.csc_array,
    "bsr": sp.bsr_array,
    "lil": sp.lil_array,
    "integer coo": lambda X: sp.coo_array(X.astype(int)),
    "untidy csr": untidy_csr,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_every_form_of_the_same_data_gives_the_same_model(form, kernel):
    params = {"kernel": kernel, "gamma": 0.01, "C": 0.1}
    plain, other = SVC(**params).fit(X, y), SVC(**params).fit(FORMS[form](X), read_only(y))
    assert_array_equal(other.support_, plain.support_)
    assert_allclose(other.decision_function(FORMS[form](X)), plain.decision_function(X), atol=1e-9)


def test_the_callers_sparse_matrix_is_left_alone_and_not_kept():
    A = untidy_csr(X).copy()
    before = A.copy()
    model = SVC().fit(A, y)
    model.predict(A)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(A, part), getattr(before, part))
    assert not np.shares_memory(model.support_vectors_.data, A.data)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_memory_follows_the_features_in_use(kernel):
    narrow = sp.csr_array(X)
    arrays = narrow.data, narrow.indices.astype(np.int64) << 36, narrow.indptr
    wide = sp.csr_array(arrays, shape=(60, 6 << 36))
    model = SVC(kernel=kernel, gamma=0.01, C=0.1, tol=1e-8)
    expected = model.fit(narrow, y).decision_function(narrow)
    assert_allclose(model.fit(wide, y).decision_function(wide), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((with_value(np.nan), y), "NaN"),
        ((with_value(np.inf), y), "infinity"),
        ((sp.csr_array(with_value(np.nan)), y), "NaN"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, :0], y), "0 feature"),
        ((X[:, 0], y), "2D"),
        ((X[:, :, None], y), "dim 3"),
        ((X, y[1:]), "inconsistent numbers of samples"),
        ((X, None), "requires y"),
        ((X, 0 * y), "1 class"),
        ((X, y + 0.5), "continuous"),
        ((X, np.where(y, y, np.nan)), "NaN"),
        ((X, y, np.ones(59)), "sample_weight has shape"),
        ((X, y, np.full(60, np.nan)), "sample_weight contains NaN"),
        ((X, y, np.zeros(60)), "weight is zero"),
        ((X, y, y == 1), "two classes"),
    ],
)
def test_bad_data_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        SVC().fit(*arguments)


@pytest.mark.parametrize(
    ("kind", "part", "place", "value"),
    [
        *[
            (kind, *fault)
            for kind in (sp.csr_array, sp.csc_array, sp.bsr_array)
            for fault in [
                ("indices", 1, 10**9),
                ("indices", 1, -1),
                ("indptr", 1, 10**9),
                ("indptr", -1, 0),
            ]
        ],
        (sp.coo_array, "row", 1, 10**9),
        (sp.coo_array, "col", 1, -1),
    ],
)
def test_a_malformed_sparse_matrix_is_refused(kind, part, place, value):
    A = kind(X)
    getattr(A, part)[place] = value
    with pytest.raises(ValueError, match=r"ind(ices|ptr|ex)"):
        SVC().fit(A, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("C", value) for value in (0, -1, np.nan, "1", None)],
        *[("gamma", value) for value in (-1, np.inf, "big")],
        *[("degree", value) for value in (-1, 2.5, 2**40)],
        *[("tol", value) for value in (0, np.nan)],
        *[("class_weight", value) for value in ("even", [1, 2, 3], {0: -1}, {0: np.nan})],
        ("kernel", "cubic"),
        ("coef0", np.inf),
        ("cache_size", 0),
        ("shrinking", "yes"),
        ("probability", "no"),
        ("max_iter", -2),
        ("verbose", -1),
        ("decision_function_shape", "all"),
        ("break_ties", None),
        ("random_state", "seed"),
        ("n_threads", 0),
    ],
)
def test_a_bad_parameter_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        SVC(**{name: value}).fit(X, y)


@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_prediction_checks_its_input(method):
    with pytest.raises(NotFittedError):
        getattr(SVC(), method)(X)
    call = getattr(SVC().fit(X, y), method)
    for rows, cause in [(X[:, 1:], "5 features"), (with_value(np.nan), "NaN"), (X[:0], "0 sample")]:
        with pytest.raises(ValueError, match=cause):
            call(rows)


def test_ties_cannot_be_broken_by_pairwise_values():
    with pytest.raises(ValueError, match="break_ties"):
        SVC(break_ties=True, decision_function_shape="ovo").fit(X, y).predict(X)


def test_a_failed_fit_leaves_the_estimator_as_it_was():
    model = SVC().fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="Rescale"):
        model.fit(X[:, :2] * 1e200, y > 0)
    assert_array_equal(model.decision_function(X), before)
