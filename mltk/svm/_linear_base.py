"""What the two linear estimators share: validate, call the trainer, publish the weights."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from .._solvers import Floats
from .._solvers.linear import LinearFit, LinearOptions, LinearStart, LinearTask, LinearTrainer
from ._base import SVM
from ._input import TrainingData, check_training, new_rows, without_features
from ._labels import encode_labels
from ._parameters import check_estimator_parameters
from ._reporting import progress_bar, warn_if_uncertified


class LinearSVM(SVM):
    """A machine that is one weight vector per output."""

    C: float
    coef_: Any
    intercept_: Any

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_mltk_duals", None)  # the duals are large, and only speed up a warm start
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def fit_linear_svm(estimator: LinearSVM, X: Any, y: Any, sample_weight: ArrayLike | None) -> None:
    """Fit a copy and then take its state, so that a failure leaves the estimator as it was."""
    draft, trainer = _prepare(estimator, X, y, sample_weight, keeps_duals=estimator.warm_start)
    fit = _train(draft, trainer, _warm_start(estimator, trainer.task.bias))
    estimator.__dict__ = draft.__dict__
    warn_if_uncertified(fit)


def linear_path(
    estimator: LinearSVM,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    Cs: Iterable[float | None],
) -> Iterator[LinearSVM]:
    """Yield a fitted copy per C, each started from the last. None stands for the estimator's own.

    The data is validated once, and the estimator is not changed.
    """
    draft, trainer, init = copy(estimator), None, None
    for C in Cs:
        draft.C = estimator.C if C is None else C
        if trainer is None:
            draft, trainer = _prepare(draft, X, y, sample_weight, keeps_duals=True)
        check_estimator_parameters(draft)
        fit = _train(fitted := copy(draft), trainer, init)
        init = LinearStart(fit.weights, fit.duals)
        warn_if_uncertified(fit)
        yield fitted


def linear_values(estimator: LinearSVM, X: Any) -> Floats:
    """X @ coef_.T + intercept_, on rows that are validated here."""
    check_is_fitted(estimator)
    products = safe_sparse_dot(new_rows(estimator, X), estimator.coef_.T, dense_output=True)
    return np.asarray(products + estimator.intercept_)


def _prepare(
    estimator: LinearSVM, X: Any, y: Any, sample_weight: ArrayLike | None, keeps_duals: bool
) -> tuple[LinearSVM, LinearTrainer]:
    """Validate. Returns a copy that knows the features and the classes, and its trainer."""
    data, draft = check_training(estimator, X, y, sample_weight), without_features(estimator)
    vars(draft).update(data.features)
    bias = float(draft.intercept_scaling) if draft.fit_intercept else 0.0
    if draft._mltk_type == "linear_svc":
        task, draft.classes_ = _classification(draft, data, bias)
    else:
        task = _regression(draft, data, bias)
    options = LinearOptions(float(draft.tol), draft.max_iter, draft.n_threads, keeps_duals)
    return draft, LinearTrainer(data.X, task, options)


def _classification(svm: Any, data: TrainingData, bias: float) -> tuple[LinearTask, NDArray[Any]]:
    classes, y, factors, n_weighted = encode_labels(data.y, data.weights, svm.class_weight)
    if not n_weighted:
        raise ValueError("Invalid input: every row has a sample weight or class weight of 0.")
    is_joint = svm.multi_class == "crammer_singer"
    if is_joint and len(classes) == 2:
        # The two weight vectors are opposite, and their difference solves the hinge at 2 C.
        return LinearTask(y, 2 * data.weights, factors, bias, is_squared=False), classes
    is_squared, is_l1 = svm.loss == "squared_hinge", svm.penalty == "l1" and not is_joint
    return LinearTask(y, data.weights, factors, bias, is_squared, is_l1, is_joint), classes


def _regression(svm: Any, data: TrainingData, bias: float) -> LinearTask:
    targets = np.asarray(data.y, dtype=float)
    if not np.isfinite(targets).all():  # an array of objects or strings can hide NaN
        raise ValueError("Input y contains NaN or infinity.")
    is_squared = svm.loss != "epsilon_insensitive"
    return LinearTask(targets, data.weights, None, bias, is_squared, epsilon=float(svm.epsilon))


def _train(svm: LinearSVM, trainer: LinearTrainer, init: LinearStart | None) -> LinearFit:
    """Train at the estimator's C, and set its fitted attributes."""
    with progress_bar(type(svm).__name__, "problem", bool(svm.verbose)) as bar:
        fit = trainer.train(float(svm.C), init, progress=bar)
    task = trainer.task
    weights = fit.weights[0] if task.class_weights is None else fit.weights
    svm.coef_ = weights[..., :-1].copy()
    svm.intercept_ = task.bias * fit.weights[:, -1] if task.bias else 0.0
    svm.n_iter_, svm.duality_gap_ = int(fit.n_iter.max()), fit.gaps
    svm.fit_status_ = int(fit.failure is not None)
    svm._mltk_duals = fit.duals if svm.warm_start else []
    return fit


def _warm_start(svm: LinearSVM, bias: float) -> LinearStart | None:
    if not (svm.warm_start and hasattr(svm, "coef_")):
        return None
    coef = np.atleast_2d(svm.coef_.toarray() if sp.issparse(svm.coef_) else svm.coef_)
    last = np.broadcast_to(np.divide(svm.intercept_, bias) if bias else 0.0, len(coef))
    weights = np.ascontiguousarray(np.column_stack([coef, last]), dtype=float)
    return LinearStart(weights, getattr(svm, "_mltk_duals", []))
