from dataclasses import replace

import numpy as np
import pytest
from twins import (
    KERNELS,
    KernelFunction,
    classification,
    gradient_at,
    kernel_matrix,
    solver_of,
    violation_at,
)

from mltk._solvers.dual import Outcome
from mltk._solvers.kernels.compact import IntegerTiler, integers


@pytest.mark.parametrize("name", ["rbf", "poly", "sigmoid"])
def test_the_error_bound_covers_every_float32_gradient(level, worker, name):
    X, problem = classification(900)
    solver = solver_of(problem, KERNELS[name].gram(X).centred, worker)
    solver.optimise_until(1)
    direct = gradient_at(problem, kernel_matrix(KERNELS[name], X, X), solver.variables.beta)
    error = abs(solver.variables.gradient - direct)
    assert error.max() > 1e-8
    assert (error <= solver.gradient.errors).all()


def test_only_the_doubtful_gradients_are_recomputed(worker):
    X, problem = classification(2000)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker)
    solver.optimise_until(1)
    solver.gradient.use_float64()
    count = solver.gradient.recompute_inexact(1e-6)
    direct = gradient_at(problem, kernel_matrix(KERNELS["rbf"], X, X), solver.variables.beta)
    assert 0 < count < 1000
    assert np.count_nonzero(abs(solver.variables.gradient - direct) < 1e-12) >= count


def test_a_float32_success_that_float64_refutes_is_not_the_end(worker):
    X, problem = classification(1200, C=3000)
    function = KernelFunction("rbf", gamma=0.01)
    K, settings = kernel_matrix(function, X, X), {"tol": 1e-3}
    solver = solver_of(problem, function.gram(X).centred, worker, **settings)
    solver.optimise_until(1)
    assert violation_at(problem, K, np.array(solver.variables.beta)) > 1e-3

    assert solver.solve() == Outcome.CERTIFIED
    true_violation = violation_at(problem, K, np.array(solver.variables.beta))
    assert true_violation <= 1e-3
    assert solver.active.violation == pytest.approx(true_violation, abs=2e-6)


@pytest.mark.parametrize("max_steps", [0, 1, 300])
def test_an_early_stop_reports_the_true_violation(worker, max_steps):
    X, problem = classification(900)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker, max_steps=max_steps)
    assert solver.solve() == Outcome.STEP_LIMIT
    assert solver.stopping.n_steps == max_steps
    K = kernel_matrix(KERNELS["rbf"], X, X)
    expected = violation_at(problem, K, np.array(solver.variables.beta))
    assert solver.active.violation == pytest.approx(expected, abs=2e-6)


def test_a_tolerance_below_rounding_is_not_certified(worker):
    X, problem = classification(200)
    solver = solver_of(problem, KERNELS["rbf"].gram(X).centred, worker, tol=1e-18)
    assert solver.solve() == Outcome.IMPRECISE
    assert solver.active.violation < 1e-12


def extended_gradient(problem, function, X, beta):
    X, used = X.astype(np.longdouble), np.flatnonzero(beta)
    K = np.exp([-function.gamma * ((x - X[used]) ** 2).sum(axis=1) for x in X])
    return problem.linear - K @ beta[used].astype(np.longdouble)


@pytest.mark.parametrize(
    ("n_features", "tail", "bits"), [(5, 0, None), (12, 1, None), (150, 0, None), (150, 0.3, 16)]
)
def test_the_relative_bound_holds_in_extended_precision(
    monkeypatch, worker, n_features, tail, bits
):
    """It is also several times smaller than the plain one, which takes every kernel value as 1."""
    monkeypatch.setattr(integers, "integer_cost", lambda _: 0.1 if bits else 9)
    monkeypatch.setitem(integers.LEAST_FEATURES, 16, 128)
    rng, (_, problem) = np.random.default_rng(0), classification(700, C=100)
    X = rng.normal(size=(700, n_features)) * np.exp(tail * rng.normal(size=(700, 1)))
    function = KernelFunction("rbf", gamma=2 / n_features)
    kernel = function.gram(X).centred
    assert isinstance(kernel.tiler, IntegerTiler) == bool(bits)
    solver = solver_of(problem, kernel, worker, tol=1e-9, max_steps=3000)
    solver.optimise_until(1)
    beta, bounds = np.array(solver.variables.beta), np.array(solver.gradient.errors)
    error = abs(solver.variables.gradient - extended_gradient(problem, function, X, beta))
    assert (error <= bounds).all()
    assert np.median(bounds / (2.0**-24 * np.asarray(kernel.roundoff) * abs(beta).sum())) < 0.8

    rows, relative = np.arange(0, 700, 5), kernel.bounds.relative
    K = kernel.block(worker, rows, precise=False).astype(float)
    exact = np.exp([-function.gamma * ((x - X[rows]) ** 2).sum(1, np.longdouble) for x in X[rows]])
    bound = (relative.roundoff[rows, None] * K + relative.floor[rows, None]) * relative.factor[rows]
    assert (abs(K - exact) <= 2.0**-24 * bound).all()


def test_a_point_whose_sum_has_drifted_is_not_certified(worker):
    X, problem = classification(200)
    solver = solver_of(replace(problem, sums=(0.01,)), KERNELS["rbf"].gram(X).centred, worker)
    assert solver.solve() == Outcome.STALLED
