import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from twins import ESTIMATORS, values_of

from mltk import svm
from mltk.compare import compare_with_libsvm, kkt_violations
from mltk.io import save_libsvm_model, to_onnx, to_sklearn
from mltk.model_selection import SVMSearchCV

rng = np.random.default_rng(0)
X = rng.random((800, 256)) < 0.5 * rng.random(256) ** 4
X[[3, 700]] = False
y = X @ rng.normal(size=256) > rng.normal(size=800)
K = 1 - cdist(X, X, "jaccard")


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, lambda A: A.astype(float)])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_fingerprints_get_libsvms_model_of_the_jaccard_matrix(name, storage):
    model = getattr(svm, name)(kernel="tanimoto", tol=1e-6, cache_size=3).fit(storage(X), y)
    oracle = getattr(sklearn.svm, name)(kernel="precomputed", tol=1e-6).fit(K, y)
    assert kkt_violations(model, storage(X), y).max() <= 1e-6
    for rows in (slice(None), slice(2, 4)):
        assert_allclose(values_of(model, storage(X[rows])), values_of(oracle, K[rows]), atol=1e-4)


def test_the_search_tunes_only_c():
    search = SVMSearchCV(svm.SVC(kernel="tanimoto"), strategy="adaptive", random_state=0).fit(X, y)
    assert list(search.best_params_) == ["C"]
    assert search.best_score_ > 0.7


def test_it_exports_to_onnx_and_is_refused_by_name_elsewhere(tmp_path):
    model = svm.SVC(kernel="tanimoto").fit(X, y)
    assert to_onnx(model, X.astype(np.float32)).graph.node  # which checks the graph on X
    for refused in (
        lambda: to_sklearn(model),
        lambda: save_libsvm_model(model, tmp_path / "model"),
        lambda: compare_with_libsvm(model, X, y),
    ):
        with pytest.raises(ValueError, match="tanimoto"):
            refused()
