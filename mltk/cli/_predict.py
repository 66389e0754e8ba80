"""`mltk predict`."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from sklearn.utils import gen_batches

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import to_estimator
from ..io._files import FormatError, write_lines
from ..io._model_file import REGRESSOR_TYPES, ModelFile
from ..io._model_reader import read_model
from ..io._rows import format_numbers
from ._answers import answers, laplace_lines, regression_scores
from ._console import progress
from ._inputs import check_outputs, kernel_values, read_rows

BATCH_ROWS = 8192  # enough to repay preparing the support vectors again


def run(args: Namespace) -> None:
    """Write the predictions, and print their score."""
    check_outputs([args.output], [args.data, args.model])
    file = read_model(args.model)
    if args.probability and not file.has_probabilities:
        raise FormatError(args.model, "the model has no probabilities. Train it with -b 1")
    rows = read_rows(args, args.data)
    is_precomputed = file.kernel_type == "precomputed"
    X = kernel_values(rows, file.serials.max(initial=0)) if is_precomputed else rows.X
    table = _answer_all(args, file, X)
    write_lines(args.output, _output_lines(file, table))
    if not args.quiet:
        print(*_report(args, file, table[:, 0], rows.y), sep="\n")


def _answer_all(args: Namespace, file: ModelFile, X: Matrix) -> Floats:
    model, parts = to_estimator(file, first_index=0).set_params(n_threads=args.threads), []
    with progress(args, "predicting", total=X.shape[0], unit=" rows") as bar:
        for batch in gen_batches(X.shape[0], BATCH_ROWS):
            parts.append(answers(model, X[batch], args.probability))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def _output_lines(file: ModelFile, table: Floats) -> Iterator[str]:
    if n_probabilities := table.shape[1] - 1:
        labels = None if file.label is None else format_numbers(*file.label)
        yield f"labels {labels}\n" if labels else "label normal outlier\n"
    form = "%.17g" + " %g" * n_probabilities + "\n"
    for row in table:
        yield form % tuple(row.tolist())


def _report(args: Namespace, file: ModelFile, predictions: Floats, y: Floats) -> Iterator[str]:
    if file.has_probabilities and not args.probability:
        yield "Model supports probability estimates, but disabled in prediction."
    if file.svm_type not in REGRESSOR_TYPES:
        n_right = np.sum(predictions == y)
        yield f"Accuracy = {n_right / len(y) * 100:g}% ({n_right}/{len(y)}) (classification)"
        return
    if args.probability and file.probA is not None:
        yield laplace_lines(file.probA[0])
    error, correlation = regression_scores(predictions, y)
    yield f"Mean squared error = {error:g} (regression)"
    yield f"Squared correlation coefficient = {correlation:g} (regression)"
