"""`mltk predict`."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, gen_batches

from .._solvers import Floats, Model
from ..io import FormatError, ModelFile, Rows, write_lines
from ._answers import answers, laplace_lines, regression_scores
from ._console import print_results, progress, warn
from ._figures import figures
from ._inputs import kernel_values, read_new

BATCH_ROWS = 8192  # large, since each batch prepares the support vectors anew


def run(args: Namespace) -> None:
    """Write the predictions, and print their score."""
    file = ModelFile.read(args.model, partial(warn, args))
    model, schema = file.model, file.schema
    if args.probability and not _has_probabilities(model):
        raise FormatError(args.model, "the model has no probabilities. Train it with -b 1")
    rows = read_new(args, args.data, schema, args.keep)
    if isinstance(rows, Rows):
        X = kernel_values(rows, model.support.max(initial=0)) if model.vectors is None else rows.X
        table = _answer_all(args, file, X)
        write_lines(args.output, _output_lines(model, table))
    else:
        table = _answer_all(args, file, rows.X)
        rows.write(args.output, list(_output_columns(file, table)))
        print_results(args, [] if args.quiet else rows.notes)
    if not args.quiet:
        has_label = ~np.isnan(rows.y)
        print_results(args, _report(args, file, table[has_label, 0], rows.y[has_label]))


def _has_probabilities(model: Model) -> bool:
    data = model.sigmoids, model.laplace_scale, model.density_marks
    return any(each is not None for each in data)


def _answer_all(args: Namespace, file: ModelFile, X: Any) -> Floats:
    parts = []
    with progress(args, "predicting", total=X.shape[0], unit=" rows") as bar:
        for batch in gen_batches(X.shape[0], BATCH_ROWS):
            rows = file.features(_safe_indexing(X, batch))
            parts.append(answers(file.model, rows, args.probability, args.threads))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def _output_lines(model: Model, table: Floats) -> Iterator[str]:
    if n_probabilities := table.shape[1] - 1:
        if model.classes is None:
            yield "label normal outlier\n"
        else:
            yield f"labels {' '.join(map(str, model.classes))}\n"
    form = "%.17g" + " %g" * n_probabilities + "\n"
    for row in table:
        yield form % tuple(row.tolist())


def _output_columns(file: ModelFile, table: Floats) -> Iterator[tuple[str, Any]]:
    """The name and the values of each column in a table of predictions."""
    assert file.schema
    model, names = file.model, file.schema.class_names

    def spelled(labels: Any) -> Any:
        return np.array(names, dtype=object)[labels.astype(int)] if names else labels.astype(int)

    is_regression = model.svm_type.endswith("svr")
    yield file.schema.label or "prediction", table[:, 0] if is_regression else spelled(table[:, 0])
    outcomes = ("normal", "outlier") if model.classes is None else spelled(model.classes)
    for outcome, chances in zip(outcomes, table[:, 1:].T, strict=False):
        yield f"P({outcome})", np.array([f"{each:g}" for each in chances.tolist()], dtype=object)


def _report(args: Namespace, file: ModelFile, predictions: Floats, y: Floats) -> Iterator[str]:
    model, is_regression = file.model, file.model.svm_type.endswith("svr")
    if _has_probabilities(model) and not args.probability:
        yield "Model supports probability estimates, but disabled in prediction."
    if args.probability and model.laplace_scale is not None:
        yield laplace_lines(model.laplace_scale[0])
    if not len(y):
        return
    if is_regression:
        error, correlation = regression_scores(predictions, y)
        yield f"Mean squared error = {error:g} (regression)"
        yield f"Squared correlation coefficient = {correlation:g} (regression)"
    else:
        n_right = np.sum(predictions == y)
        yield f"Accuracy = {n_right / len(y) * 100:g}% ({n_right}/{len(y)}) (classification)"
    if file.schema:
        yield from figures(args, y, predictions, is_regression, file.schema.class_names)
