"""`mltk train`."""

import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier, is_regressor

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import Estimator
from ..io._files import write_lines
from ._answers import regression_scores
from ._console import shows_progress
from ._fitting import estimator_for, fit
from ._folds import held_out_predictions, requested_folds
from ._inputs import check_outputs, read_training
from ._log import training_log
from ._probability import with_probability_data


def run(args: Namespace) -> None:
    """Train and save, or cross-validate."""
    path = None if args.folds else args.model or f"{Path(args.data).name}.model"
    check_outputs([path], [args.data])
    X, y = read_training(args)
    estimator = estimator_for(args, X, y)
    if path:
        train_and_save(args, estimator, X, y, path, with_log=not args.quiet)
    else:
        _cross_validate(args, estimator, X, y)


def train_and_save(
    args: Namespace, estimator: Estimator, X: Matrix, y: Floats, path: str, with_log: bool
) -> None:
    """Write the model of these rows."""
    _set_probability(args, estimator)
    file, fitted = fit(estimator.set_params(verbose=shows_progress(args)), X, y)
    if fitted is None:
        warnings.warn("All rows are of one class, which the model always predicts.", stacklevel=1)
    if args.probability:
        file = with_probability_data(args, file, estimator, X, y)
    write_lines(path, file.lines())
    if with_log:
        print(*training_log(file, fitted, X, y), sep="\n")


def _cross_validate(args: Namespace, estimator: Estimator, X: Matrix, y: Floats) -> None:
    _set_probability(args, estimator)
    predictions = held_out_predictions(args, estimator, X, y, requested_folds(args, y))
    if is_regressor(estimator):
        error, correlation = regression_scores(predictions, y)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * np.mean(predictions == y):g}%")


def _set_probability(args: Namespace, estimator: Estimator) -> None:
    if is_classifier(estimator):
        estimator.set_params(probability=args.probability, random_state=args.seed)
