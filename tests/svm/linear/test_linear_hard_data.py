"""Badly scaled columns, empty columns and a high C all end at the optimum, with a certificate."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from linear_oracle import VARIANTS, build, data, objectives, weights_of
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import PolynomialFeatures

from mltk._solvers.linear import systems

each_variant = pytest.mark.parametrize("variant", VARIANTS)


def timestamps(n_rows):
    return 1.7e9 + 3e7 * np.random.default_rng(1).random((n_rows, 1))


@each_variant
@pytest.mark.parametrize("unit", [1, 1e9], ids=["seconds", "nanoseconds"])
@pytest.mark.parametrize(("n_rows", "n_features", "density"), [(40, 400, 1), (80, 900, 0.02)])
def test_a_timestamp_is_a_feature_without_a_penalty(variant, unit, n_rows, n_features, density):
    X, y = data(variant, n_rows, n_features, density=density)
    form = np.asarray if density == 1 else sp.csr_array
    # Times of about 1e5 are easy, and their weight is already too small for its penalty to count.
    hard, easy = (form(np.c_[scale * timestamps(n_rows), X]) for scale in (unit, 1e-4))
    found, expected = (objectives(build(variant).fit(A, y), A, y) for A in (hard, easy))
    assert_allclose(found, expected, rtol=2e-4)


@each_variant
def test_several_long_columns_that_nearly_cancel(variant):
    X, y = data(variant, 60, 400)
    created, rng = timestamps(60), np.random.default_rng(2)
    X = np.c_[created, created + 1e5 * rng.random((60, 1)), 1e7 + np.arange(60), X]
    assert build(variant).fit(X, y).fit_status_ == 0


@pytest.mark.parametrize("variant", ["squared hinge", "hinge", "l1", "absolute"])
def test_degree_two_features_of_raw_measurements(variant):
    X, y = load_breast_cancer(return_X_y=True)
    assert build(variant).fit(PolynomialFeatures(2).fit_transform(X), y).fit_status_ == 0


@pytest.mark.parametrize("variant", ["hinge", "crammer-singer"])
def test_a_hard_margin_on_large_features_scales_with_them(variant):
    X, y = data(variant, 30, 200)
    small, large = (build(variant, fit_intercept=False).fit(k * X, y) for k in (1, 1e7))
    assert_allclose(1e14 * objectives(large, 1e7 * X, y), objectives(small, X, y), rtol=2e-4)


def test_a_high_c_with_the_l1_penalty_takes_few_steps():
    X, y = data("l1", 300, 2000, n_classes=2, density=0.01)
    model = build("l1", C=1e4, max_iter=110).fit(sp.csr_array(X), y)
    assert 0 < np.count_nonzero(model.coef_) <= 300


@pytest.mark.parametrize("shape", [(300, 2000), (500, 400)])
def test_an_l1_fit_arrives_where_a_factor_is_too_large_for_routine_use(monkeypatch, shape):
    X, y = data("l1", *shape, n_classes=2, density=0.02)
    X = sp.csr_array(X * np.logspace(0, 6, shape[1]))
    expected = objectives(build("l1").fit(X, y), X, y)
    monkeypatch.setattr(systems, "FREE_ORDER", 0)
    assert_allclose(objectives(build("l1", max_iter=360).fit(X, y), X, y), expected, rtol=2e-4)


@each_variant
def test_empty_columns_cost_only_their_weights(variant):
    X, y = data(variant, 100, 30, density=0.3)
    X, stride = sp.csr_array(X), 30_000
    hashed = sp.csr_array((X.data, 7 + stride * X.indices, X.indptr), (100, 30 * stride))
    tracemalloc.start()
    model = build(variant, warm_start=True).fit(hashed, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * model.coef_.nbytes
    found, expected = weights_of(model), weights_of(build(variant).fit(X, y))
    assert_allclose(found[:, [*range(7, 30 * stride, stride), -1]], expected, atol=1e-9)
    assert np.count_nonzero(found) == np.count_nonzero(expected)
    n_cold = model.n_iter_
    assert model.fit(hashed, y).n_iter_ < n_cold
