"""The Laplacian and chi-squared kernels, against scikit-learn's SVMs on their matrices."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import pairwise_kernels
from twins import ESTIMATORS, in_domain, task, values_of

from mltk import svm
from mltk.io import save_libsvm_model

pytestmark = pytest.mark.parametrize("kernel", ["laplacian", "chi2"])


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    ("n_features", "density", "form"),
    [(6, 1, np.asarray), (60, 0.1, np.asarray), (900, 0.01, sp.csr_array)],
)
def test_the_model_is_that_of_the_kernels_matrix(kernel, name, n_features, density, form):
    X, y = task(name, 700, n_features, density=density)
    X, new = np.split(in_domain(kernel, X), [620])
    model = getattr(svm, name)(kernel=kernel, tol=1e-6).fit(form(X), y[:620])
    K, K_new = (pairwise_kernels(A, X, metric=kernel, gamma=model.gamma_) for A in (X, new))
    oracle = getattr(sklearn.svm, name)(kernel="precomputed", tol=1e-6).fit(K, y[:620])
    assert model.fit_status_ == 0
    assert_allclose(values_of(model, form(new)), values_of(oracle, K_new), atol=1e-3)
    assert_allclose(values_of(model, form(new[:1])), values_of(model, new)[:1], atol=1e-11)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scale_is_one_over_the_mean_distance_from_the_mean(kernel, form):
    X, y = task("SVC", 50, density=0.5)
    X, weights = in_domain(kernel, X), np.arange(50) % 3
    copies = X.repeat(weights, axis=0)
    mean = np.full((1, 5), copies.mean())
    distances = -np.log(pairwise_kernels(copies, mean, metric=kernel, gamma=1))
    for unit in (1, 1e6):
        model = svm.SVC(kernel=kernel).fit(form(X * unit), y, weights)
        assert model.gamma_ == pytest.approx(1 / distances.mean() / unit)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_only_chi2_refuses_negative_values(kernel, form):
    X, y = task("SVC", 30)
    model = svm.SVC(kernel=kernel).fit(abs(X), y)
    assert model.__sklearn_tags__().input_tags.positive_only == (kernel == "chi2")
    for call in (lambda: model.predict(form(X)), lambda: model.fit(form(X), y)):
        if kernel == "chi2":
            with pytest.raises(ValueError, match=r"Negative values .* chi2"):
                call()
        else:
            call()


def test_a_libsvm_file_refuses_the_kernel_by_name(kernel, tmp_path):
    X, y = task("SVC", 30)
    with pytest.raises(ValueError, match=kernel):
        save_libsvm_model(svm.SVC(kernel=kernel).fit(abs(X), y), tmp_path / "model")
