"""The optimum is reached, and the duality gap is a true bound, whichever method is chosen."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from linear_oracle import VARIANTS, build, data, objectives, optima, weights_of
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.exceptions import ConvergenceWarning

from mltk.svm import LinearSVC, l1_min_c, linear_path

each_variant = pytest.mark.parametrize("variant", VARIANTS)

# Rows, features and density, to reach each method and each way of solving a Newton system.
SHAPES = {
    "narrow": (600, 7, 1.0),
    "square": (300, 280, 1.0),
    "wide": (60, 900, 1.0),
    "tall and sparse": (1700, 400, 0.01),
    "wide and sparse": (300, 2000, 0.01),
}


@each_variant
@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_is_that_of_a_general_solver(variant, seed):
    rng = np.random.default_rng(seed)
    X, y = data(variant, 24, [3, 9][seed // 2], 2 + seed % 2, seed=seed)
    weights = rng.uniform(0, 2, len(y)) * (rng.random(len(y)) < 0.9)
    model = build(variant, C=10 ** rng.uniform(-1, 1), tol=1e-9, intercept_scaling=1 + seed)
    model.set_params(fit_intercept=seed != 2)
    if is_classifier(model):
        model.set_params(class_weight=[None, {0: 3, 1: 0.5}, {1: 2}, "balanced"][seed])
    model.fit(X, y, weights)
    assert_allclose(objectives(model, X, y, weights), optima(model, X, y, weights), rtol=1e-6)


@each_variant
def test_every_instruction_set_reaches_it(variant, level):
    X, y = data(variant, 80, 70)
    # Features of zeros change nothing but the method.
    wide = np.pad(X, [(0, 0), (0, 600)])
    found = [
        objectives(build(variant, tol=1e-7).fit(form(A), y), A, y)
        for A in (X, wide)
        for form in (np.asarray, sp.csr_array)
    ]
    assert_allclose(found[1:], found[:1] * 3, rtol=2e-7)


@each_variant
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_scaled", [True, False])
def test_the_gap_bounds_the_excess_on_every_shape(variant, shape, is_scaled):
    n_rows, n_features, density = SHAPES[shape]
    X, y = data(variant, n_rows, n_features, density=density)
    X = X / np.sqrt(n_features * density) if is_scaled else X * np.geomspace(0.1, 100, n_features)
    X = sp.csr_array(X) if density < 1 else X
    usual, exact = build(variant).fit(X, y), build(variant, tol=1e-7).fit(X, y)
    excess = 1 - objectives(exact, X, y) / objectives(usual, X, y)
    assert (usual.duality_gap_ <= 1e-4).all()
    assert (excess <= usual.duality_gap_ + 1e-9).all()
    assert (excess >= -1e-7).all()


@each_variant
@pytest.mark.parametrize("max_iter", [0, 1, 2])
def test_an_early_end_warns_and_its_gap_is_still_a_bound(variant, max_iter):
    X, y = data(variant, 24)
    with pytest.warns(ConvergenceWarning, match="duality gap of .* reached max_iter"):
        model = build(variant, C=30, tol=1e-12, max_iter=max_iter).fit(X, y)
    assert (model.fit_status_, model.n_iter_) == (1, max_iter)
    assert (1 - optima(model, X, y) / objectives(model, X, y) <= model.duality_gap_ + 1e-6).all()


@each_variant
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_unscaled_real_data_converges_at_the_defaults(variant, C):
    model = build(variant, C=C)
    loaders = (load_breast_cancer, load_wine) if is_classifier(model) else ()
    sets = [load(return_X_y=True) for load in loaders]
    for X, y in sets or [load_diabetes(return_X_y=True, scaled=False)]:
        assert model.fit(X, y).fit_status_ == 0


@each_variant
def test_a_weight_equals_that_many_copies(variant):
    X, y = data(variant, 60)
    copies = np.random.default_rng(1).integers(5, size=60)
    weighted = build(variant, tol=1e-10).fit(X, y, copies)
    repeated = build(variant, tol=1e-10).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weights_of(weighted), weights_of(repeated), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("params", [{}, {"fit_intercept": False}, {"intercept_scaling": 50}])
def test_an_l1_model_is_empty_up_to_l1_min_c(n_classes, params):
    X, y = data("l1", 100, 20, n_classes)
    least = l1_min_c(sp.csr_array(X), y, **params)
    assert least == pytest.approx(sklearn.svm.l1_min_c(X, y, **params))
    assert l1_min_c(X, y, loss="log", **params) == pytest.approx(4 * least)
    below, above = (LinearSVC("l1", C=k * least, **params).fit(X, y) for k in (0.99, 1.05))
    assert not weights_of(below).any()
    assert 0 < np.count_nonzero(weights_of(above)) < 10


@each_variant
@pytest.mark.parametrize("shape", ["narrow", "wide and sparse"])
def test_a_path_of_c_reaches_each_optimum(variant, shape):
    n_rows, n_features, density = SHAPES[shape]
    X, y = data(variant, n_rows, n_features, density=density)
    X, Cs, estimator = sp.csr_array(X), [0.01, 0.1, None, 0.05], build(variant)
    for C, fitted in zip(Cs, list(linear_path(estimator, X, y, None, Cs)), strict=True):
        cold = build(variant, C=C or 1.0).fit(X, y)
        assert fitted.get_params() == cold.get_params()
        assert_allclose(objectives(fitted, X, y), objectives(cold, X, y), rtol=1.1e-4)
    assert vars(estimator) == vars(build(variant))


@each_variant
def test_a_warm_start_saves_work_and_survives_other_data(variant):
    X, y = data(variant, 300)
    model = build(variant, warm_start=True).fit(X, y)
    n_cold = model.n_iter_
    assert model.fit(X, y).n_iter_ < n_cold
    for X, y in (data(variant, 300, seed=1), data(variant, 80), data(variant, 80, 9, 2)):
        cold = objectives(build(variant).fit(X, y), X, y)
        assert_allclose(objectives(model.fit(X, y), X, y), cold, rtol=1.1e-4)
