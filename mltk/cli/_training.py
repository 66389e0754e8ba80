"""From svm-train's flags and a data file's rows to a model, or to held-out predictions."""

import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from .._solvers import (
    Failure,
    Floats,
    Indices,
    KernelFunction,
    KernelTrainer,
    Matrix,
    Model,
    Options,
    ProgressMeter,
    Report,
    Task,
    decision_values,
)
from ..io import KERNEL_OF_TYPE, FormatError, ModelFile, RangeScaler
from ..svm import ESTIMATORS, MOST_CLASSES, progress_bar
from ._answers import answers, density_marks, laplace_scale
from ._console import shows_progress, warn
from ._inputs import REGRESSION_HINT, read_training_rows, read_training_table
from ._parser import UsageError

LAPLACE_FOLDS = 5


class Training:
    """The problem that the flags describe, on the rows of DATA.

    `X` is what the `transformer`, if any, takes. `y` has the labels as a model file does. Integer
    classes are in LIBSVM's order rather than sorted, so that signs and tied votes are LIBSVM's.

    Dividing a target by its deviation gives the same model as multiplying C, epsilon and the
    tolerance by it. That factor is `unit`, and the model stays in the target's own units.
    """

    def __init__(self, args: Namespace) -> None:
        self._args, self._warn = args, partial(warn, args)
        self.table, self.serials, self.unit = read_training_table(args), None, 1.0
        self.transformer: Any = RangeScaler() if args.scale else None
        if table := self.table:
            self.X, self.y, self.transformer = table.X, table.y, table.encoder
            n_columns = self.X.shape[1]
            if "type" not in args.given and not table.has_classes:
                args.type = "epsilon_svr"
            if args.type.endswith("svr") and table.encoder.scale:
                self.unit = float(self.y.std()) or 1.0
        else:
            self.X, self.y, self.serials = read_training_rows(args)
            n_columns = self.X.shape[1] - 1
        gamma = args.gamma or (1 / n_columns if n_columns else 0.0)
        self.function = KernelFunction(KERNEL_OF_TYPE[args.kernel], gamma, args.degree, args.coef0)
        self.task = self._task()
        self._has_one_class = args.type.endswith("svc") and self.task.n_classes == 1
        tol, cache_bytes = args.tolerance * self.unit, args.cache_size * 2**20
        self._options = Options(tol, args.shrinking, -1, cache_bytes, args.threads)

    @property
    def class_names(self) -> list[str] | None:
        """The text of a table's labels, if they are not numbers."""
        return self.table.encoder.schema.class_names if self.table else None

    def _task(self) -> Task:
        args, y = self._args, self.y
        if (args.weight or args.balanced) and args.type != "c_svc":
            self._warn("-w applies only to c_svc, and is ignored.")
        epsilon = args.epsilon * (1 if "epsilon" in args.given else self.unit)
        C = args.cost * self.unit
        task = Task(args.type, y, np.ones(len(y)), C=C, nu=args.nu, epsilon=epsilon)
        if not args.type.endswith("svc"):
            return task
        labels, firsts, places = np.unique(y.astype(int), return_index=True, return_inverse=True)
        if len(labels) > MOST_CLASSES:
            cause = f"there are {len(labels)} classes, and the limit is {MOST_CLASSES}"
            raise FormatError(args.data, f"{cause}. {REGRESSION_HINT}")
        # LIBSVM's order is by first appearance, except that +1 precedes -1 if there is no other.
        order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(firsts)
        order = np.sort(order) if self.class_names else order  # LIBSVM has no text labels
        weights = self._class_weights(labels, np.bincount(places))[order]
        return replace(
            task, y=np.argsort(order)[places], classes=labels[order], class_weights=weights
        )

    def _class_weights(self, labels: Indices, counts: Indices) -> Floats:
        if (args := self._args).type != "c_svc":
            return np.ones(len(labels))
        weights = (counts.mean() / counts if args.balanced else np.ones(len(labels))).tolist()
        for word, weight in args.weight:
            label = math.nan
            with suppress(ValueError):
                label = self.table.label_of(word) if self.table else float(word)
            if label in labels:
                weights[np.searchsorted(labels, label)] *= weight
            else:
                self._warn(f"No row has the label {word}, which -w names.")
        if not 0 < max(weights) < math.inf:
            raise UsageError("the weights of -w are all 0, or multiply to infinity")
        return np.array(weights)

    def estimator(self, labels: Any = None, **changes: Any) -> Any:
        """The same problem as an estimator, for `X` and `task.y` or these labels of its classes.

        With a transformer it is a pipeline, whose last step is "svm".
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
            "tol": self._options.tol,
            "shrinking": args.shrinking,
            "n_threads": args.threads,
        } | changes
        if task.class_weights is not None:
            labels = range(task.n_classes) if labels is None else labels
            settings["class_weight"] = dict(zip(labels, task.class_weights, strict=True))
        svm.set_params(**{name: settings[name] for name in settings.keys() & svm.get_params()})
        return Pipeline([("prepare", self.transformer), ("svm", svm)]) if self.transformer else svm

    def save(self, path: str) -> tuple[ModelFile, Report | None]:
        """Train on all rows, and write the model file."""
        transformer = self.transformer and clone(self.transformer).fit(self.X)
        X = transformer.transform(self.X) if transformer else self.X
        model, report = (self._constant_model(X), None) if self._has_one_class else self._fit(X)
        if self.serials is not None:
            model = replace(model, support=self.serials[model.support])
        file = ModelFile(model, transformer)
        file.write(path, self._args.tolerance)
        return file, report

    def _fit(self, X: Matrix) -> tuple[Model, Report]:
        args = self._args
        with progress_bar(ESTIMATORS[args.type].__name__, "problem", shows_progress(args)) as bar:
            fit = self._trainer(X, bar).fit()
        if failure := fit.report.failure:
            self._warn(failure.message)
        model = fit.model
        if args.probability and args.type.endswith("svr"):
            residuals = self.y - self.held_out_predictions(self.folds(LAPLACE_FOLDS))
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
        """Each form of the rows, with the folds that use it. No fit may see a fold's rows."""
        if not self.transformer:
            yield self.X, held_out
            return
        for rows in held_out:
            others = _safe_indexing(self.X, np.delete(np.arange(len(self.y)), rows))
            yield clone(self.transformer).fit(others).transform(self.X), [rows]

    def requested_folds(self) -> list[Indices]:
        """The rows of each fold under -v."""
        folds = self.folds(self._args.folds)
        if self._args.folds > len(folds):
            self._warn(f"There are only {len(folds)} rows, so each is a fold.")
        return folds

    def folds(self, n_folds: int) -> list[Indices]:
        """The rows of each of so many folds, or of fewer if there are fewer rows."""
        if len(self.y) < 2:
            raise ValueError("Cross-validation needs at least two rows.")
        strata = np.zeros(len(self.y)) if self.task.classes is None else self.y
        fold_of = stratified_folds(strata, n_folds, np.random.RandomState(self._args.seed))
        return [np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)]

    def _constant_model(self, X: Matrix) -> Model:
        self._warn("All rows are of one class, which the model always predicts.")
        return Model(
            self.task.svm_type,
            self.function,
            support=np.arange(0),
            vectors=X[:0] if self.serials is None else None,
            class_sizes=np.zeros(1, dtype=np.intp),
            coef=np.zeros((1, 0)),
            intercept=np.zeros(1),
            classes=self.task.classes,
            sigmoids=np.zeros((2, 1)) if self._args.probability else None,
        )

    def _trainer(self, X: Matrix, bar: ProgressMeter | None) -> KernelTrainer:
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
