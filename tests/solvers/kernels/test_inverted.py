import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, in_domain, kernel_matrix

from mltk._solvers.kernels import choice
from mltk._solvers.kernels.tiled.tiles import Layout


@pytest.mark.parametrize("name", ["rbf", "poly", "laplacian"])
@pytest.mark.parametrize(("precise", "tolerance"), [(True, 1e-13), (False, 1e-5)])
def test_common_and_rare_features_together(level, worker, monkeypatch, name, precise, tolerance):
    """Word frequencies as in text. A row has more common features than are added at once."""
    monkeypatch.setattr(choice, "layout_costs", lambda X, centre: {Layout.INVERTED: 1})
    rng = np.random.default_rng(0)
    is_present = rng.random((300, 400)) < np.minimum(0.45, 3000 / np.arange(1, 401) ** 2)
    X = in_domain(name, rng.normal(size=(300, 400)) * is_present / 4)
    with_zeros = sp.csr_array(np.where(X, X, 9))
    with_zeros.data[with_zeros.data == 9] = 0
    K, again = (
        KERNELS[name].gram(A).centred.block(worker, np.arange(300), precise)
        for A in (sp.csr_array(X), with_zeros)
    )
    assert_allclose(K, kernel_matrix(KERNELS[name], X, X), rtol=tolerance, atol=tolerance)
    assert_array_equal(K, again)
