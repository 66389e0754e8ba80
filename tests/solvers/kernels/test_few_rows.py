import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from twins import KERNELS, classes, in_domain, kernel_matrix

from mltk._solvers.rows.measures import measures_between
from mltk.svm import SVC


def spread_out(X, width=2**30):
    """The same rows, with their features scattered over many columns."""
    columns = np.sort(np.random.default_rng(0).choice(width, X.shape[1], replace=False))
    X = sp.csr_array(X)
    return sp.csr_array((X.data, columns[X.indices], X.indptr), shape=(X.shape[0], width))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    "forms",
    [(np.asarray,) * 2, (sp.csr_array, np.asarray), (np.asarray, sp.csr_array), (spread_out,) * 2],
)
def test_measures_match_numpy(level, name, forms):
    Z = in_domain(name, classes(60, 301, density=0.2)[0]) / 4
    Z[7] = 0
    X, function = np.r_[Z[:30] * 1.5, Z[5:9]], KERNELS[name]
    measures = measures_between(forms[0](X), forms[1](Z), function.definition.measure)
    assert_allclose(function.evaluate(measures), kernel_matrix(function, X, Z), 1e-12, 1e-14)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian"])
def test_one_row_takes_no_memory_for_unused_columns(kernel):
    narrow, y = classes(200, 40, density=0.2)
    X = spread_out(narrow)
    model, row = SVC(kernel=kernel, gamma=0.1, tol=1e-9).fit(X, y), X[[3]]
    tracemalloc.start()
    value = model.decision_function(row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000
    assert_allclose(value, model.fit(narrow, y).decision_function(narrow[[3]]), atol=1e-6)
