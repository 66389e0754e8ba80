"""`mltk train`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from .._solvers import Floats, Model, Report, Task, pairs_in_order
from ..io import REGRESSOR_TYPES, model_lines, write_lines
from ._answers import laplace_lines, regression_scores
from ._inputs import check_outputs, read_training
from ._training import Training


def run(args: Namespace) -> None:
    """Train and save, or cross-validate."""
    path = None if args.folds else args.model or f"{Path(args.data).name}.model"
    check_outputs([path], [args.data])
    X, y = read_training(args)
    training = Training(args, X, y)
    if path:
        model, report = training.fit()
        write_lines(path, model_lines(model))
        if not args.quiet:
            print(*_log(training.task, model, report), sep="\n")
        return
    predictions = training.held_out_predictions(training.requested_folds())
    if args.type in REGRESSOR_TYPES:
        error, correlation = regression_scores(predictions, y)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * np.mean(predictions == y):g}%")


def _log(task: Task, model: Model, report: Report | None) -> Iterator[str]:
    """The lines in which svm-train reports each problem that it solved."""
    for problem, sign, alpha, n_rows, C in _problems(task, model):
        assert report is not None  # only a single class has none, and it has no problems
        yield f"optimization finished, #iter = {report.n_steps[problem]}"
        if task.svm_type == "nu_svc":
            yield f"C = {report.C[problem]:f}"
        elif task.svm_type == "nu_svr":
            yield f"epsilon = {report.epsilon[problem]:f}"
        elif task.svm_type != "one_class" and C:
            yield f"nu = {alpha.sum() / (C * n_rows):f}"
        yield f"obj = {report.objective[problem]:f}, rho = {-sign * model.intercept[problem]:f}"
        yield f"nSV = {np.count_nonzero(alpha)}, nBSV = {report.n_bounded[problem]}"
    if model.classes is not None:
        yield f"Total nSV = {model.coef.shape[1]}"
    if model.laplace_scale is not None:
        yield laplace_lines(model.laplace_scale[0], gap=" ")


def _problems(task: Task, model: Model) -> Iterator[tuple[int, float, Floats, int, float | None]]:
    """In the file's order: each problem's number, sign, alphas, rows, and C if it has only one."""
    if model.classes is None:
        yield 0, 1.0, abs(model.coef[0]), len(task.y), float(task.C)
        return
    order, counts = np.asarray(model.class_order), np.bincount(task.y)
    columns = [abs(model.coef[:, run]) for run in model.runs]
    costs = task.C * (np.ones(len(order)) if task.class_weights is None else task.class_weights)
    numbered = zip(combinations(order, 2), *pairs_in_order(order, len(model.classes)), strict=True)
    for pair, problem, sign in numbered:
        low, high = sorted(pair)
        alpha = np.r_[columns[low][high - 1], columns[high][low]]
        C = costs[low] if costs[low] == costs[high] else None
        yield problem, sign, alpha, counts[low] + counts[high], C
