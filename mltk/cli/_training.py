"""From svm-train's flags and a data file's rows to a model, or to held-out predictions."""

import math
import warnings
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._solvers import (
    Fit,
    Floats,
    Fold,
    Indices,
    KernelFunction,
    Matrix,
    Model,
    Options,
    Progress,
    Report,
    Task,
    calibrate,
    cross_validate,
    decision_values,
    stratified_folds,
    train,
)
from ..io import CLASSIFIER_TYPES, KERNEL_OF_TYPE, REGRESSOR_TYPES
from ..svm import ESTIMATORS, progress_bar, warn_if_uncertified
from ._answers import answers, density_marks, laplace_scale
from ._console import shows_progress
from ._inputs import serials_of
from ._parser import UsageError

LAPLACE_FOLDS = 5


class Training:
    """The problem that the flags describe, on the rows of a file."""

    def __init__(self, args: Namespace, X: Matrix, y: Floats) -> None:
        self._args, self._serials, largest_index = args, None, X.shape[1] - 1
        if args.kernel == "precomputed":
            self._serials = serials_of(X)
            X = X.take(self._serials, axis=1)
        self.X = X
        self.y: Any = y.astype(np.intp) if args.type in CLASSIFIER_TYPES else y
        gamma = args.gamma or (1 / largest_index if largest_index else 0.0)
        self.function = KernelFunction(KERNEL_OF_TYPE[args.kernel], gamma, args.degree, args.coef0)
        self.task = _task(args, self.y)
        self._has_one_class = args.type in CLASSIFIER_TYPES and self.task.n_classes == 1
        cache_bytes = args.cache_size * 2**20
        self._options = Options(args.tolerance, args.shrinking, -1, cache_bytes, args.threads)

    def estimator(self) -> Any:
        """The unfitted estimator that solves the same problem on `X` and `y`."""
        args, task, estimator = self._args, self.task, ESTIMATORS[self._args.type]()
        settings = {
            "kernel": self.function.name,
            "degree": args.degree,
            "gamma": self.function.gamma,
            "coef0": args.coef0,
            "C": task.C,
            "nu": task.nu,
            "epsilon": task.epsilon,
            "cache_size": args.cache_size,
            "tol": args.tolerance,
            "shrinking": args.shrinking,
            "n_threads": args.threads,
        }
        if task.classes is not None and task.class_weights is not None:
            weights = zip(task.classes.tolist(), task.class_weights.tolist(), strict=True)
            settings["class_weight"] = dict(weights)
        own = settings.keys() & estimator.get_params()
        return estimator.set_params(**{name: settings[name] for name in own})

    def fit(self) -> tuple[Model, Report | None]:
        """Train on all rows. The model is for rows as the file has them."""
        args = self._args
        if self._has_one_class:
            return self._constant_model(), None
        with progress_bar(ESTIMATORS[args.type].__name__, "problem", shows_progress(args)) as bar:
            fit = train(self.function.gram(self.X), self.task, self._options, progress=bar)
            model = self._finished_model(self.task, fit, bar)
        if args.probability and args.type in REGRESSOR_TYPES:
            residuals = self.y - self.held_out_predictions(self._folds(LAPLACE_FOLDS))
            model = replace(model, laplace_scale=np.array([laplace_scale(residuals)]))
        if args.probability and args.type == "one_class":
            [values] = decision_values(model, self.X, args.threads)
            model = replace(model, density_marks=density_marks(values))
        if self._serials is not None:
            model = replace(model, support=self._serials[model.support])
        return model, fit.report

    def held_out_predictions(self, fold_of: Indices) -> Floats:
        """Each row's prediction by a model of the other folds."""
        if self._has_one_class:
            return np.array(self.y, dtype=float)
        gram, predictions = self.function.gram(self.X), np.empty(len(self.y))

        def predict(rows: Indices, fit: Fit) -> None:
            model = self._finished_model(self.task.without(rows), fit, bar)
            table = answers(model, self.X[rows], model.sigmoids is not None, self._args.threads)
            predictions[rows] = table[:, 0]

        held_out = [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]
        folds = [Fold(gram, self.task, partial(predict, rows), rows) for rows in held_out]
        with progress_bar("cross-validating", "problem", shows_progress(self._args)) as bar:
            next(cross_validate(folds, self._options, progress=bar))
        return predictions

    def requested_folds(self) -> Indices:
        """Each row's fold under -v."""
        folds = self._folds(self._args.folds)
        if self._args.folds > len(folds):
            warnings.warn(f"There are only {len(folds)} rows, so each is a fold.", stacklevel=1)
        return folds

    def _folds(self, n_folds: int) -> Indices:
        if len(self.y) < 2:
            raise ValueError("Cross-validation needs at least two rows.")
        strata = np.zeros(len(self.y)) if self.task.classes is None else self.y
        return stratified_folds(strata, n_folds, np.random.RandomState(self._args.seed))

    def _constant_model(self) -> Model:
        warnings.warn("All rows are of one class, which the model always predicts.", stacklevel=1)
        return Model(
            self.task.svm_type,
            self.function,
            support=np.arange(0),
            vectors=self.X[:0] if self._serials is None else None,
            class_sizes=np.zeros(1, dtype=np.intp),
            coef=np.zeros((1, 0)),
            intercept=np.zeros(1),
            classes=self.task.classes,
            class_order=np.arange(1),
            sigmoids=np.zeros((2, 1)) if self._args.probability else None,
        )

    def _finished_model(self, task: Task, fit: Fit, bar: Progress | None) -> Model:
        """The model, with LIBSVM's order of the classes and the sigmoids that -b asks for."""
        if task.classes is not None and self._args.probability:
            rng = np.random.RandomState(self._args.seed)
            fit = calibrate(fit.gram, task, fit, self._options, rng, progress=bar)
        warn_if_uncertified(fit.report)
        if task.classes is None:
            return fit.model
        order = np.searchsorted(task.classes, label_order(self.y[task.weights > 0]))
        return replace(fit.model, class_order=order)


def label_order(y: Indices) -> Indices:
    """LIBSVM's order: by first appearance, except that +1 comes before -1 if there is no other."""
    labels, first_rows = np.unique(y, return_index=True)
    return labels[::-1] if labels.tolist() == [-1, 1] else labels[np.argsort(first_rows)]


def _task(args: Namespace, y: Any) -> Task:
    classes, y = np.unique(y, return_inverse=True) if args.type in CLASSIFIER_TYPES else (None, y)
    weights = _class_weights(args, classes)
    return Task(args.type, y, np.ones(len(y)), classes, weights, args.cost, args.nu, args.epsilon)


def _class_weights(args: Namespace, classes: Any) -> Floats | None:
    for label, weight in args.weight:
        if weight <= 0:
            raise UsageError(f"the weight of class {label:g} must be above 0, not {weight:g}")
    if args.weight and args.type != "c_svc":
        warnings.warn("-w applies only to c_svc, and is ignored.", stacklevel=1)
    if not args.weight or args.type != "c_svc":
        return None
    weights = dict.fromkeys(classes.tolist(), 1.0)
    for label, weight in args.weight:
        if label in weights:
            weights[label] *= weight
        else:
            warnings.warn(f"No row has the label {label:.17g}, which -w names.", stacklevel=1)
    if not all(0 < weight < math.inf for weight in weights.values()):
        raise UsageError("the weights of a class multiply to 0 or infinity")
    return np.array(list(weights.values()))
