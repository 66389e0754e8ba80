"""The layer below the estimators, used without them."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, classes

from mltk._solvers import KernelTrainer, Options, Task, decision_values
from mltk._solvers.parallel import Cancelled, CancelToken, thread_scope

X, y = classes(240, n_classes=3)
TASK = Task("c_svc", y, np.ones(len(y)), np.arange(3))
TRAINER = KernelTrainer(KERNELS["rbf"], X, TASK, Options(tol=1e-8))


def oracle(rows, C=1.0):
    svc = sklearn.svm.SVC(C=C, gamma=0.3, tol=1e-8, decision_function_shape="ovo")
    return svc.fit(X[rows], y[rows]).decision_function(X).T


def test_a_model_is_frozen_and_has_libsvms_values():
    model = TRAINER.fit().model
    assert_allclose(decision_values(model, X), oracle(slice(None)), atol=1e-5)
    with pytest.raises(FrozenInstanceError):
        model.coef = None


@pytest.mark.parametrize(
    "task", [TASK, replace(TASK, svm_type="nu_svc", nu=0.3), Task("nu_svr", X[:, 0], TASK.weights)]
)
def test_folds_that_are_trained_together_give_what_each_gives_alone(task):
    trainer = replace(TRAINER, task=task, options=Options(cache_bytes=500_000))
    held_out = [np.arange(fold, len(y), 3) for fold in range(3)]
    for rows, fit in zip(held_out, trainer.folds(held_out), strict=True):
        alone = replace(trainer, task=task.without(rows)).fit()
        assert_array_equal(fit.model.coef, alone.model.coef)


def test_a_path_of_C_matches_separate_fits():
    Cs = [0.1, 0.5, 3, 20]
    for C, fit in zip(Cs, TRAINER.path(Cs), strict=True):
        assert_allclose(decision_values(fit.model, X), oracle(slice(None), C), atol=1e-4)


def test_a_fold_never_sees_its_held_out_rows():
    masks = [np.arange(len(y)) % 3 == fold for fold in range(3)]
    fits = TRAINER.folds([np.flatnonzero(mask) for mask in masks])
    for mask, fit in zip(masks, fits, strict=True):
        assert_allclose(decision_values(fit.model, X), oracle(~mask), atol=1e-5)


def test_a_cancel_token_stops_the_training_in_its_scope():
    token = CancelToken()
    token.cancel()
    with thread_scope(None, token), pytest.raises(Cancelled):
        TRAINER.fit()
    assert TRAINER.fit().report.failure is None


def test_progress_moves_forward_within_a_single_problem_and_ends_whole():
    class Noting(list):
        def expect(self, n_problems):
            assert n_problems == 1

        def advance(self, n_problems, state=""):
            self.append(n_problems)

    rows, labels = classes(6000, 10)
    task, steps = Task("c_svc", labels, np.ones(6000), np.arange(2), C=30), Noting()
    KernelTrainer(KERNELS["rbf"], rows, task, Options(), progress=steps).fit()
    assert min(steps) >= 0
    assert max(steps) < 0.5
    assert sum(steps) == pytest.approx(1)
