import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, classes, kernel_matrix

from mltk.svm import NuSVC, NuSVR, OneClassSVM


def test_the_start_holds_most_of_the_support():
    """Evenly spread rows would hold 30% of it."""
    X, _ = classes(4000)
    final = OneClassSVM(nu=0.3, gamma=0.05).fit(X)
    start = OneClassSVM(nu=0.3, gamma=0.05, tol=1e9).fit(X)
    assert not np.any(start.n_iter_)
    assert np.isin(final.support_, start.support_).mean() > 0.85


@pytest.mark.parametrize("nu", [0.2, 0.9, 1])
@pytest.mark.parametrize("spread", [0, 3])
def test_the_sum_and_the_gradient_are_right_for_any_weights(nu, spread):
    X, _ = classes(1500)
    weights = np.exp(spread * np.random.default_rng(0).normal(size=1500))
    model = OneClassSVM(nu=nu, gamma=0.3).fit(X, sample_weight=weights)
    beta = np.zeros(1500)
    beta[model.support_] = model.dual_coef_[0]
    gradient = -kernel_matrix(KERNELS["rbf"], X, X) @ beta
    assert_allclose(beta.sum(), nu * weights.sum(), rtol=1e-13)
    highest = gradient[beta < weights * (1 - 1e-12)].max(initial=-np.inf)
    assert highest - gradient[beta > 0].min() <= 1e-3


@pytest.mark.parametrize("estimator", [NuSVC, NuSVR])
def test_two_groups_get_their_sums_on_any_number_of_threads(estimator):
    X, y = classes(3000)
    weights = np.where(y, 5.0, 0.5)
    one, three = (estimator(nu=0.2, n_threads=n).fit(X, y, weights) for n in (1, 3))
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    assert abs(one.dual_coef_.sum()) < 1e-12 * abs(one.dual_coef_).sum()
    assert np.max(one.kkt_violation_) <= 1e-3
