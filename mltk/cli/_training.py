"""From svm-train's flags and a data file's rows to a model, or to held-out predictions."""

import math
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from .._solvers import (
    Failure,
    Floats,
    Indices,
    KernelFunction,
    KernelTrainer,
    Matrix,
    Model,
    Options,
    Progress,
    Report,
    Task,
    decision_values,
)
from ..io import (
    CLASSIFIER_TYPES,
    KERNEL_OF_TYPE,
    REGRESSOR_TYPES,
    Scaling,
    accurate_in_file,
    is_number,
    model_lines,
    plain_text,
    write_lines,
)
from ..svm import ESTIMATORS, progress_bar
from ._answers import answers, density_marks, laplace_scale
from ._console import shows_progress, warn
from ._inputs import read_training, serials_of
from ._parser import UsageError

LAPLACE_FOLDS = 5


class Training:
    """The problem that the flags describe, on the rows of DATA.

    `y` has the labels as a model file does. Integer classes are in LIBSVM's order rather than
    sorted, so that signs and tied votes are LIBSVM's.
    """

    def __init__(self, args: Namespace) -> None:
        X, self.y, self.preprocessing = read_training(args)
        self._args, self._warn = args, partial(warn, args)
        self.serials = serials_of(X) if args.kernel == "precomputed" else None
        self.X = X if self.serials is None else X.take(self.serials, axis=1)
        largest_index = X.shape[1] - 1
        gamma = args.gamma or (1 / largest_index if largest_index else 0.0)
        self.function = KernelFunction(KERNEL_OF_TYPE[args.kernel], gamma, args.degree, args.coef0)
        self.task = _task(args, self.y, self.preprocessing.class_names)
        self._has_one_class = args.type in CLASSIFIER_TYPES and self.task.n_classes == 1
        cache_bytes = args.cache_size * 2**20
        self._options = Options(args.tolerance, args.shrinking, -1, cache_bytes, args.threads)

    def estimator(self, labels: Any = None, **changes: Any) -> Any:
        """The same problem as an estimator, for `X` and `task.y` or these labels of its classes.

        With --scale it is a pipeline, whose last step is "svm".
        """
        args, task, svm = self._args, self.task, ESTIMATORS[self._args.type]()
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
        } | changes
        if task.class_weights is not None:
            labels = range(task.n_classes) if labels is None else labels
            settings["class_weight"] = dict(zip(labels, task.class_weights, strict=True))
        svm.set_params(**{name: settings[name] for name in settings.keys() & svm.get_params()})
        return Pipeline([("scale", Scaler()), ("svm", svm)]) if args.scale else svm

    def save(self, path: str) -> tuple[Model, Report | None]:
        """Train on all rows, and write the model file."""
        scaling = Scaling.fit(self.X) if self._args.scale else None
        X = scaling.apply(self.X) if scaling else self.X
        model, report = (self._constant_model(), None) if self._has_one_class else self._fit(X)
        if self.serials is not None:
            model = replace(model, support=self.serials[model.support])
        stored, scaling = accurate_in_file(model, scaling, self._options.tol)
        preprocessing = replace(self.preprocessing, scaling=scaling)
        write_lines(path, chain(preprocessing.lines(), model_lines(stored)))
        return model, report

    def _fit(self, X: Matrix) -> tuple[Model, Report]:
        args = self._args
        with progress_bar(ESTIMATORS[args.type].__name__, "problem", shows_progress(args)) as bar:
            fit = self._trainer(X, bar).fit()
        if failure := fit.report.failure:
            self._warn(failure.message)
        model = fit.model
        if args.probability and args.type in REGRESSOR_TYPES:
            residuals = self.y - self.held_out_predictions(self._folds(LAPLACE_FOLDS))
            model = replace(model, laplace_scale=np.array([laplace_scale(residuals)]))
        if args.probability and args.type == "one_class":
            [values] = decision_values(model, X, args.threads)
            model = replace(model, density_marks=density_marks(values, self._warn))
        return model, fit.report

    def held_out_predictions(self, held_out: list[Indices]) -> Floats:
        """The prediction for each of these rows by a model without its fold. Others keep `y`."""
        args, predictions = self._args, self.y.copy()
        failures: list[Failure | None] = []
        if self._has_one_class:
            return predictions

        with progress_bar("cross-validating", "problem", shows_progress(args)) as bar:
            for X, folds in self._fold_data(held_out):
                for rows, fit in zip(folds, self._trainer(X, bar).folds(folds), strict=True):
                    model = fit.model
                    table = answers(model, X[rows], model.sigmoids is not None, args.threads)
                    predictions[rows] = table[:, 0]
                    failures.append(fit.report.failure)
        if failed := [failure.message for failure in failures if failure]:
            self._warn(f"On {len(failed)} of {len(failures)} folds: {failed[0]}")
        return predictions

    def _fold_data(self, held_out: list[Indices]) -> Iterator[tuple[Matrix, list[Indices]]]:
        """Each form of the rows, with the folds that use it. Scaling must not see a fold's rows."""
        if not self._args.scale:
            yield self.X, held_out
            return
        for rows in held_out:
            scaling = Scaling.fit(self.X[np.delete(np.arange(len(self.y)), rows)])
            yield scaling.apply(self.X), [rows]

    def requested_folds(self) -> list[Indices]:
        """The rows of each fold under -v."""
        folds = self._folds(self._args.folds)
        if self._args.folds > len(folds):
            self._warn(f"There are only {len(folds)} rows, so each is a fold.")
        return folds

    def _folds(self, n_folds: int) -> list[Indices]:
        if len(self.y) < 2:
            raise ValueError("Cross-validation needs at least two rows.")
        strata = np.zeros(len(self.y)) if self.task.classes is None else self.y
        fold_of = stratified_folds(strata, n_folds, np.random.RandomState(self._args.seed))
        return [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]

    def _constant_model(self) -> Model:
        self._warn("All rows are of one class, which the model always predicts.")
        return Model(
            self.task.svm_type,
            self.function,
            support=np.arange(0),
            vectors=self.X[:0] if self.serials is None else None,
            class_sizes=np.zeros(1, dtype=np.intp),
            coef=np.zeros((1, 0)),
            intercept=np.zeros(1),
            classes=self.task.classes,
            sigmoids=np.zeros((2, 1)) if self._args.probability else None,
        )

    def _trainer(self, X: Matrix, bar: Progress | None) -> KernelTrainer:
        args = self._args
        calibrates = args.probability and self.task.classes is not None
        rng = np.random.RandomState(args.seed) if calibrates else None
        return KernelTrainer(self.function, X, self.task, self._options, rng, bar)


def stratified_folds(strata: Floats, n_folds: int, rng: np.random.RandomState) -> Indices:
    """Each row's fold, with every stratum spread evenly. Strata of any size are accepted."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[order] = np.arange(len(strata)) % n_folds
    return folds


class Scaler(TransformerMixin, BaseEstimator):
    """--scale as a step of a pipeline."""

    def fit(self, X: Matrix, y: Any = None) -> "Scaler":
        """Measure the features."""
        self.scaling_ = Scaling.fit(X)
        return self

    def transform(self, X: Matrix) -> Matrix:
        """Scale them."""
        return self.scaling_.apply(X)


def _task(args: Namespace, y: Floats, class_names: list[str] | None) -> Task:
    if args.weight and args.type != "c_svc":
        warn(args, "-w applies only to c_svc, and is ignored.")
    task = Task(args.type, y, np.ones(len(y)), C=args.cost, nu=args.nu, epsilon=args.epsilon)
    if args.type not in CLASSIFIER_TYPES:
        return task
    labels, first_rows, places = np.unique(y.astype(int), return_index=True, return_inverse=True)
    # LIBSVM's order is by first appearance, except that +1 comes before -1 if there is no other.
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(first_rows)
    order = np.sort(order) if class_names else order  # LIBSVM has no text labels
    classes = labels[order]
    weights = _class_weights(args, [class_names[c] for c in classes] if class_names else classes)
    return replace(task, y=np.argsort(order)[places], classes=classes, class_weights=weights)


def _class_weights(args: Namespace, labels: Iterable[Any]) -> Floats:
    weights = dict.fromkeys(labels, 1.0)
    for word, weight in args.weight if args.type == "c_svc" else ():
        label: Any = plain_text(word)
        if label not in weights and is_number(label):
            label = float(label.replace(",", "."))
        if label in weights:
            weights[label] *= weight
        else:
            warn(args, f"No row has the label {word}, which -w names.")
    if not 0 < max(weights.values()) < math.inf:
        raise UsageError("the weights of -w are all 0, or multiply to infinity")
    return np.array(list(weights.values()))
