"""`mltk train`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .._solvers import Floats, Model, Report, Task
from ..io import REGRESSOR_TYPES
from ._answers import laplace_lines, regression_scores
from ._console import print_results
from ._training import Training


def run(args: Namespace) -> None:
    """Train and save, or cross-validate."""
    training = Training(args)
    if args.folds:
        print_results(args, _scores(training))
        return
    model, report = training.save(args.model)
    if not args.quiet:
        print_results(args, _log(training.task, model, report))


def _scores(training: Training) -> Iterator[str]:
    predictions = training.held_out_predictions(training.requested_folds())
    if training.task.svm_type in REGRESSOR_TYPES:
        error, correlation = regression_scores(predictions, training.y)
        yield f"Cross Validation Mean squared error = {error:g}"
        yield f"Cross Validation Squared correlation coefficient = {correlation:g}"
    else:
        yield f"Cross Validation Accuracy = {100 * np.mean(predictions == training.y):g}%"


def _log(task: Task, model: Model, report: Report | None) -> Iterator[str]:
    """The lines in which svm-train reports each problem that it solved."""
    for problem, (alpha, n_rows, C) in enumerate(_problems(task, model)):
        assert report is not None  # only a single class has none, and it has no problems
        yield f"optimization finished, #iter = {report.n_steps[problem]}"
        if task.svm_type == "nu_svc":
            yield f"C = {report.C[problem]:f}"
        elif task.svm_type == "nu_svr":
            yield f"epsilon = {report.epsilon[problem]:f}"
        elif task.svm_type != "one_class" and C:
            yield f"nu = {alpha.sum() / (C * n_rows):f}"
        yield f"obj = {report.objective[problem]:f}, rho = {0 - model.intercept[problem]:f}"
        yield f"nSV = {np.count_nonzero(alpha)}, nBSV = {report.n_bounded[problem]}"
    if model.classes is not None:
        yield f"Total nSV = {model.coef.shape[1]}"
    if model.laplace_scale is not None:
        yield laplace_lines(model.laplace_scale[0], gap=" ")


def _problems(task: Task, model: Model) -> Iterator[tuple[Floats, int, float | None]]:
    """Each problem's alphas, its number of rows, and its C unless the two classes differ in it."""
    if task.class_weights is None:
        yield abs(model.coef[0]), len(task.y), float(task.C)
        return
    counts, weights = np.bincount(task.y).tolist(), task.class_weights.tolist()
    columns = [abs(model.coef[:, run]) for run in model.runs]
    for first, second in combinations(range(model.n_classes), 2):
        alpha = np.r_[columns[first][second - 1], columns[second][first]]
        C = float(task.C) * weights[first] if weights[first] == weights[second] else None
        yield alpha, counts[first] + counts[second], C
