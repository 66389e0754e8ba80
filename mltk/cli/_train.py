"""`mltk train`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .._solvers import Floats, Indices, Model, Report, Task
from ..io import ModelFile
from ._answers import answers, laplace_lines, regression_scores
from ._console import print_results
from ._figures import figures, label_text, verdict
from ._training import Training

JUDGED_ROWS = 2000
MOST_LISTED = 8  # classes


def run(args: Namespace) -> None:
    """Train and save, or cross-validate."""
    training = Training(args)
    print_notes(args, training)
    if args.folds:
        print_results(args, held_out_scores(args, training, training.requested_folds()))
        return
    file, report = training.save(args.model)
    if training.table and not args.quiet:
        print_results(args, _summary(args, training, file))
    elif not args.quiet:
        print_results(args, _log(training.task, file.model, report))


def print_notes(args: Namespace, training: Training) -> None:
    """Say what was made of a table, and how to overrule a guess about its labels."""
    if args.quiet or not (table := training.table):
        return
    task, label = "Novelty detection", table.encoder.schema.label
    labels, counts = np.unique(training.y, return_counts=True)
    if args.type.endswith("svr"):
        task = f"Regression on {label!r}" + ", scaled too" * table.encoder.scale
    elif args.type.endswith("svc"):
        texts = (label_text(each, training.class_names) for each in labels[:MOST_LISTED])
        sizes = [f"{text} ({count:,})" for text, count in zip(texts, counts, strict=False)]
        sizes += ["..."] * (len(labels) > MOST_LISTED)
        task = f"Classes in {label!r}, with their rows: {', '.join(sizes)}"
    could_be_either = len(labels) > 2 and not training.class_names and not (labels % 1).any()
    if could_be_either and "type" not in args.given:
        task += "; for a regression, add -s 3" if table.has_classes else "; for classes, add -s 0"
    print_results(args, [*table.notes, f"{task}."])


def held_out_scores(args: Namespace, training: Training, folds: list[Indices]) -> Iterator[str]:
    """svm-train's lines for the rows of these folds and, for a table, further figures."""
    rows, is_regression = np.sort(np.concatenate(folds)), args.type.endswith("svr")
    y, predictions = training.y[rows], training.held_out_predictions(folds)[rows]
    if is_regression:
        error, correlation = regression_scores(predictions, y)
        yield f"Cross Validation Mean squared error = {error:g}"
        yield f"Cross Validation Squared correlation coefficient = {correlation:g}"
    else:
        yield f"Cross Validation Accuracy = {100 * np.mean(predictions == y):g}%"
    if training.table and np.ptp(y):
        yield from figures(args, y, predictions, is_regression, training.class_names)


def _summary(args: Namespace, training: Training, file: ModelFile) -> Iterator[str]:
    """A line on the model, and one more if it fails even on its training rows."""
    yield f"Trained {args.type} with {file.model.coef.shape[1]:,} support vectors."
    rows = np.random.default_rng(0).permutation(len(training.y))[:JUDGED_ROWS]
    X = file.features(training.X.iloc[rows])
    predictions = answers(file.model, X, False, args.threads)[:, 0]
    yield from verdict(args, training.y[rows], predictions, args.type.endswith("svr"))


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
