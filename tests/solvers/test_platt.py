"""Platt scaling, against refitted folds and a general minimiser."""

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from twins import KERNELS, classes

from mltk._solvers import KernelTrainer, Options, Task
from mltk._solvers.training.calibration import N_FOLDS, _draw_folds


def test_the_folds_use_each_C_of_a_path_even_if_the_fit_stays_that_of_a_smaller_one():
    X, y = classes(60)
    X, task = X + 9 * y[:, None], Task("c_svc", y, np.ones(60), np.arange(2))
    trainer = KernelTrainer(KERNELS["rbf"], X, task, Options(), np.random.RandomState(0))
    _, fit = trainer.path([20.0, 70.0])
    assert fit.report.C[0] == 20
    assert [report.C[0] for report in fit.report.folds] == [70.0] * N_FOLDS


def best_sigmoid(values, is_first, weights):
    n_first, n_second = weights[is_first].sum(), weights[~is_first].sum()
    targets = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))

    def loss(point):
        z = point[0] * values + point[1]
        return weights @ (np.logaddexp(0, z) - (1 - targets) * z)

    return minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-7}).x


@pytest.mark.parametrize(("n_rows", "separation"), [(90, 0), (900, 0), (300, 4)])
def test_each_sigmoid_is_the_best_for_its_pairs_held_out_values(level, n_rows, separation):
    X, y = classes(n_rows, n_classes=3)
    X[:, 0] += separation * y
    weights = np.random.default_rng(0).uniform(0.2, 3, n_rows)
    task, rng = Task("c_svc", y, weights, np.arange(3)), np.random.RandomState(0)
    fit = KernelTrainer(KERNELS["rbf"], X, task, Options(tol=1e-8), rng).fit()

    rows, groups = _draw_folds(task, np.random.RandomState(0))
    values, oracle = np.empty((n_rows, 3)), sklearn.svm.SVC(gamma=0.3, tol=1e-8)
    oracle.set_params(decision_function_shape="ovo")
    for fold in range(N_FOLDS):
        held_out, kept = rows[groups % N_FOLDS == fold], rows[groups % N_FOLDS != fold]
        oracle.fit(X[kept], y[kept], weights[kept])
        values[held_out] = oracle.decision_function(X[held_out])
    for index, (first, second) in enumerate(task.pairs):
        own = (y == first) | (y == second)
        expected = best_sigmoid(values[own, index], y[own] == first, weights[own])
        assert_allclose(fit.model.sigmoids[:, index], expected, atol=2e-4)
