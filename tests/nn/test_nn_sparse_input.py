"""SciPy's compiled code trusts sparse indices, so every way in has to check them."""

import pytest
from nn_support import blobs
from numpy.testing import assert_array_equal
from scipy import sparse

from mltk import nn

X, y = blobs(6)
FAR = 10**9


@pytest.mark.parametrize("form", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
def test_every_format_is_read(form):
    for matrix in (sparse.csr_array(X), sparse.csr_matrix(X)):
        assert_array_equal(nn.predict(nn.Flatten(), matrix.asformat(form), 4), X)


@pytest.mark.parametrize(
    ("form", "part", "place", "value"),
    [
        ("csr", "indices", 0, FAR),
        ("csr", "indices", 0, -1),
        ("csr", "indptr", 1, FAR),
        ("csr", "indptr", -1, 0),
        ("csc", "indices", 0, FAR),
        ("bsr", "indices", 0, FAR),
        ("coo", "row", 0, FAR),
        ("lil", "rows", 0, [0, 1, 2, FAR]),
        ("lil", "data", 0, [1.0] * 1000),
    ],
)
def test_a_malformed_matrix_is_refused(tmp_path, form, part, place, value):
    matrix = sparse.csr_array(X).asformat(form)
    getattr(matrix, part)[place] = value
    model = nn.NeuralRegressor(2, epochs=1).fit(X, y)
    for call in (
        model.predict,
        lambda bad: model.fit(bad, y),
        lambda bad: model.fit(X, bad),
        nn.BatchIterator,
        lambda bad: nn.save_arrays(tmp_path / "file", [bad]),
    ):
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            call(matrix)
