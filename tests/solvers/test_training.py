"""The layer below the estimators, used without them."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from twins import KERNELS, classes

from mltk._solvers import (
    Cancelled,
    CancelToken,
    Fold,
    Options,
    PathValues,
    Task,
    cross_validate,
    decision_values,
    thread_scope,
    train,
    train_batch,
    train_path,
)

X, y = classes(240, n_classes=3)
GRAM, TIGHT = KERNELS["rbf"].gram(X), Options(tol=1e-8)
TASK = Task("c_svc", y, np.ones(len(y)), np.arange(3))


def oracle(rows, C=1.0):
    svc = sklearn.svm.SVC(C=C, gamma=0.3, tol=1e-8, decision_function_shape="ovo")
    return svc.fit(X[rows], y[rows]).decision_function(X).T


def test_a_model_is_frozen_and_has_libsvms_values():
    model = train(GRAM, TASK, TIGHT).model
    assert_allclose(decision_values(model, X), oracle(slice(None)), atol=1e-5)
    with pytest.raises(FrozenInstanceError):
        model.coef = None


def test_a_batch_gives_what_each_task_gives_alone():
    tasks = [TASK, replace(TASK, svm_type="nu_svc", nu=0.3), Task("nu_svr", X[:, 0], TASK.weights)]
    batch = train_batch([(GRAM, task, None) for task in tasks], Options())
    for task, fit in zip(tasks, batch, strict=True):
        assert_array_equal(fit.model.coef, train(GRAM, task, Options()).model.coef)


def test_a_path_of_C_and_its_running_values_match_separate_fits():
    Cs, running = [0.1, 0.5, 3, 20], PathValues(GRAM, X)
    for C, [fit] in zip(Cs, train_path([(GRAM, TASK, None)], Cs, TIGHT), strict=True):
        assert_allclose(running.update(fit.bare_model), oracle(slice(None), C), atol=1e-4)


def test_a_fold_never_sees_its_held_out_rows():
    masks = [np.arange(len(y)) % 3 == fold for fold in range(3)]
    folds = [
        Fold(GRAM, TASK, lambda fit: decision_values(fit.model, X), np.flatnonzero(mask))
        for mask in masks
    ]
    [results] = cross_validate(folds, TIGHT)
    for mask, values in zip(masks, results, strict=True):
        assert_allclose(values, oracle(~mask), atol=1e-5)


def test_a_cancel_token_stops_training_as_an_argument_or_from_the_scope():
    token = CancelToken()
    token.cancel()
    with pytest.raises(Cancelled):
        train(GRAM, TASK, TIGHT, cancel=token)
    with thread_scope(None, token), pytest.raises(Cancelled):
        train(GRAM, TASK, TIGHT)
    assert train(GRAM, TASK, TIGHT).report.failure is None
