"""A certificate holds for the model as the user gets it, on data of any offset, scale and weight.

Set MLTK_FUZZ_ROUNDS for a longer search.
"""

import os
import pickle
import warnings
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from twins import ESTIMATORS, dense, task, values_of

from mltk import svm
from mltk._solvers import KERNELS

ROUNDS = max(16, int(os.environ.get("MLTK_FUZZ_ROUNDS", "0")) // 500)
ORACLES = {
    "linear": lambda m, x, z: (x * z).sum(-1),
    "precomputed": lambda m, x, z: x[:, 0],
    "poly": lambda m, x, z: (m.gamma_ * (x * z).sum(-1) + m.coef0) ** m.degree,
    "sigmoid": lambda m, x, z: np.tanh(m.gamma_ * (x * z).sum(-1) + m.coef0),
    "rbf": lambda m, x, z: np.exp(-m.gamma_ * ((x - z) ** 2).sum(-1)),
    "laplacian": lambda m, x, z: np.exp(-m.gamma_ * abs(x - z).sum(-1)),
    "chi2": lambda m, x, z: np.exp(-m.gamma_ * ((x - z) ** 2 / (x + z + (x + z == 0))).sum(-1)),
    "tanimoto": lambda m, x, z: tanimoto((x * z).sum(-1), ((x - z) ** 2).sum(-1)),
}
exactly = np.frompyfunc(Fraction, 1, 1)


def tanimoto(product, distance):
    return 1 - distance / (distance + product + (distance == 0))


def dot_products(X, Z):
    return dense(X) @ dense(Z).T


class Case(NamedTuple):
    model: object
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray


def typical_measure(kernel, X):
    if KERNELS[kernel].measure == "product":
        return (X**2).sum(axis=1).mean()
    return X.var(axis=0).sum() if kernel == "rbf" else X.std(axis=0).sum()


def fitted_case(name, kernel, seed):
    """A random problem. Its fit may end uncertified, but then it must have warned."""
    rng = np.random.default_rng([seed, ESTIMATORS.index(name)])
    X, y = task(name, 48, 4, rng.choice([2, 2, 3]), rng.choice([1, 0.4]), seed)
    X = X * 10 ** rng.uniform(-6, 6) * 10 ** (rng.uniform(-1, 1, 4) * rng.integers(2))
    most = 13 if kernel in ("linear", "rbf", "laplacian") else 6
    offset = X.std() * 10 ** rng.uniform(-1, most) * rng.choice([-1, 0, 1, 1.7], 4)
    X[rng.choice([0, 0, 0, 2, 24]) :] += offset  # a missing timestamp is often stored as zero
    X = abs(X) if kernel == "chi2" else X
    weights = 10 ** (rng.uniform(-1, 1, len(y)) * rng.choice([0, 1, 6]))
    model = getattr(svm, name)(max_iter=20_000, tol=rng.choice([1e-3, 1e-5]))
    options = {
        "kernel": dot_products if kernel == "callable" else kernel,
        "C": 10 ** rng.uniform(-2, 4) / (1 if KERNELS[kernel].parameters else X.var(axis=0).sum()),
        "nu": rng.uniform(0.5 if name == "NuSVC" else 0.1, 0.95),
        "gamma": rng.choice([0.1, 1]) / typical_measure(kernel, X),
        "coef0": rng.integers(2),
        "decision_function_shape": "ovo",
    }
    model.set_params(**{key: options[key] for key in options.keys() & model.get_params()})
    if name == "NuSVC":
        totals = np.bincount(y, weights)
        model.nu *= 2 * totals.min() / (totals.min() + totals.max())
    if name.endswith("SVR"):
        y = y + rng.choice([0, 1e3, 1.7e9])
    X = X @ X.T if kernel == "precomputed" else X
    is_sparse = seed % 2 and kernel != "precomputed"
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(sp.csr_array(X) if is_sparse else X, y, weights)
    assert len(seen) == model.fit_status_
    return Case(pickle.loads(pickle.dumps(model)), X, y, weights)


def problems_of(case):
    """For each decision function: its rows, their signs, and every row's coefficient."""
    model, n_rows = case.model, len(case.y)
    coef = np.zeros((model.dual_coef_.shape[0], n_rows))
    coef[:, model.support_] = dense(model.dual_coef_)
    if not hasattr(model, "classes_"):
        yield np.arange(n_rows), np.ones(n_rows), coef[0]
        return
    for first, second in combinations(model.classes_, 2):
        rows = np.flatnonzero((case.y == first) | (case.y == second))
        signs = np.where(case.y[rows] == first, 1, -1) * (-1 if len(model.classes_) == 2 else 1)
        yield rows, signs, coef[second - 1] * (case.y == first) + coef[first] * (case.y == second)


def violation_of(case, rows, signs, beta, values):
    """How far the values, intercept included, are from the KKT conditions."""
    model, name = case.model, type(case.model).__name__
    beta, values, weights = beta[rows], values[rows], case.weights[rows]
    C = abs(beta).sum() / (model.nu * weights.sum()) if name == "NuSVC" else getattr(model, "C", 1)
    slack = signs * values - (name != "OneClassSVM")  # positive on the safe side
    if name.endswith("SVR"):
        slack = np.r_[values - case.y, case.y - values] + getattr(model, "epsilon", 0)
        beta, weights = np.r_[beta, -beta].clip(min=0), np.r_[weights, weights]
    too_low = -slack[abs(beta) < C * weights * (1 - 1e-9)].min(initial=np.inf)
    too_high = slack[beta != 0].max(initial=-np.inf)
    if name == "NuSVR":  # any width of the tube will do
        return (too_low + too_high) / 2
    if name == "OneClassSVM":  # its boundary is moved outwards, by the rounding of the scores
        size = np.ptp(values) if model.kernel == "linear" else abs(model.offset_[0])
        terms = (case.X**2).sum(axis=1).max() * beta.sum() if model.kernel == "linear" else 0
        moved = 1e-11 * size + min(model.tol, 1e-15 * terms)
        return max(too_low + too_high, too_low, too_high - moved)
    return max(too_low, too_high)


def tolerance_of(case, rows, beta):
    """nu-SVC's tol applies before the margin is scaled to 1, but some margin must remain."""
    model = case.model
    if not isinstance(model, svm.NuSVC):
        return model.tol
    scaling = abs(beta).sum() / (model.nu * case.weights[rows].sum())
    return min(model.tol * max(1, scaling), 0.1)


def changes_from_first_row(case, beta):
    """f(x) - f(X[0]) from the dual coefficients: exactly if linear, else in long double."""
    model = case.model
    if model.kernel == "linear":
        X = exactly(case.X)
        # The coefficients of a two-sided model sum to zero, but for their rounding.
        Z = X if isinstance(model, svm.OneClassSVM) else X - exactly(np.median(case.X, axis=0))
        return ((X - X[0]) @ (exactly(beta) @ Z)).astype(float)
    X = case.X.astype(np.longdouble)
    oracle = ORACLES["linear" if callable(model.kernel) else model.kernel]
    sums = oracle(model, X[:, None], X) @ beta
    return (sums - sums[0]).astype(float)


def all_routes(case):
    """The decision values of the training rows, by each way in which they can be computed."""
    yield values_of(case.model, case.X)
    if case.model.kernel != "precomputed":
        yield values_of(case.model, sp.csr_array(case.X))
    yield np.concatenate([values_of(case.model, case.X[:3]), values_of(case.model, case.X[3:])])
    yield values_of(case.model, np.tile(case.X, (30, 1)))[: len(case.X)]


def check(case):
    routes = [values.reshape(len(case.X), -1) for values in all_routes(case)]
    for index, (rows, signs, beta) in enumerate(problems_of(case)):
        expected, tol = changes_from_first_row(case, beta), tolerance_of(case, rows, beta)
        for values in (each[:, index] for each in routes):
            assert violation_of(case, rows, signs, beta, values) <= tol
            allowed = tol + 1e-14 * np.ptp(values)
            assert abs(values - values[0] - expected).max() <= allowed


@pytest.mark.fuzz
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_certificate_holds_for_the_predictions(name, kernel):
    n_certified = 0
    for seed in range(ROUNDS * (3 if kernel == "linear" else 1)):
        case = fitted_case(name, kernel, seed)
        if not case.model.fit_status_:
            check(case)
            n_certified += 1
    assert n_certified >= ROUNDS / 8


@pytest.mark.fuzz
@pytest.mark.parametrize("name", ESTIMATORS)
def test_coef_and_intercept_give_the_predictions_or_coef_warns(name):
    n_silent = 0
    for seed in range(3 * ROUNDS):
        case = fitted_case(name, "linear", seed)
        if case.model.fit_status_:
            continue
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            coef = dense(case.model.coef_)
        values = values_of(case.model, case.X).reshape(len(case.X), -1)
        scale = np.ptp(values, axis=0) + case.model.tol
        error = abs(case.X @ coef.T + case.model.intercept_ - values).max(axis=0) / scale
        if seen:
            terms = (abs(case.X) @ abs(coef.T)).max(axis=0)
            assert (np.finfo(float).eps * terms / scale).max() > 3e-4, "a needless warning"
        else:
            assert error.max() <= 0.01
            n_silent += 1
    assert n_silent >= ROUNDS


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_coef_is_silent_on_timestamps_and_warns_only_far_beyond(name, form):
    X, y = task(name, 200)
    model = getattr(svm, name)(kernel="linear").fit(form(X + 1.7e12), y)
    plain = (X + 1.7e12) @ dense(model.coef_)[0] + model.intercept_
    assert abs(plain - values_of(model, X + 1.7e12)).max() < 0.01
    with pytest.warns(UserWarning, match="centre X"):
        assert model.fit(form(X + 1e15), y).coef_.shape == (1, 5)


def test_predictions_follow_edited_support_vectors_far_from_the_origin():
    X, y = task("SVR", 100)
    model = svm.SVR(kernel="linear").fit(X + 1e6, y)
    model.support_vectors_ = 2 * model.support_vectors_
    expected = (X + 1e6) @ model.coef_[0] + model.intercept_
    assert abs(model.predict(X + 1e6) - expected).max() < 1e-3
