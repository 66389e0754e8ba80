"""`mltk predict`."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from .._solvers import Floats, Matrix, Model
from ..io import REGRESSOR_TYPES, FormatError, Preprocessing, read_model, table_lines, write_lines
from ._answers import answers, laplace_lines, regression_scores
from ._console import print_results, progress, warn
from ._inputs import kernel_values, read_new

BATCH_ROWS = 8192  # large, since each batch prepares the support vectors anew


def run(args: Namespace) -> None:
    """Write the predictions, and print their score."""
    model, preprocessing = read_model(args.model, partial(warn, args))
    if args.probability and not _has_probabilities(model):
        raise FormatError(args.model, "the model has no probabilities. Train it with -b 1")
    rows = read_new(args, args.data, preprocessing)
    X = kernel_values(rows, model.support.max(initial=0)) if model.vectors is None else rows.X
    table = _answer_all(args, model, preprocessing.scaling.apply(X) if preprocessing.scaling else X)
    if preprocessing.columns:
        write_lines(args.output, table_lines(args.output, _cells(model, preprocessing, table)))
    else:
        write_lines(args.output, _output_lines(model, table))
    if not args.quiet:
        has_label = ~np.isnan(rows.y)
        print_results(args, _report(args, model, table[has_label, 0], rows.y[has_label]))


def _has_probabilities(model: Model) -> bool:
    data = model.sigmoids, model.laplace_scale, model.density_marks
    return any(each is not None for each in data)


def _answer_all(args: Namespace, model: Model, X: Matrix) -> Floats:
    parts = []
    with progress(args, "predicting", total=X.shape[0], unit=" rows") as bar:
        for batch in gen_batches(X.shape[0], BATCH_ROWS):
            parts.append(answers(model, X[batch], args.probability, args.threads))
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


def _cells(model: Model, preprocessing: Preprocessing, table: Floats) -> Iterator[list[str]]:
    """The header and the rows of a table of predictions."""

    def spelled(prediction: float) -> str:
        if preprocessing.class_names:
            return preprocessing.class_names[int(prediction)]
        return repr(prediction) if model.svm_type in REGRESSOR_TYPES else str(int(prediction))

    outcomes = ("normal", "outlier") if model.classes is None else map(spelled, model.classes)
    header = [preprocessing.label or "prediction", *(f"P({each})" for each in outcomes)]
    yield header[: table.shape[1]]
    for prediction, *chances in map(np.ndarray.tolist, table):
        yield [spelled(prediction), *(f"{chance:g}" for chance in chances)]


def _report(args: Namespace, model: Model, predictions: Floats, y: Floats) -> Iterator[str]:
    if _has_probabilities(model) and not args.probability:
        yield "Model supports probability estimates, but disabled in prediction."
    if args.probability and model.laplace_scale is not None:
        yield laplace_lines(model.laplace_scale[0])
    if not len(y):
        return
    if model.svm_type in REGRESSOR_TYPES:
        error, correlation = regression_scores(predictions, y)
        yield f"Mean squared error = {error:g} (regression)"
        yield f"Squared correlation coefficient = {correlation:g} (regression)"
    else:
        n_right = np.sum(predictions == y)
        yield f"Accuracy = {n_right / len(y) * 100:g}% ({n_right}/{len(y)}) (classification)"
