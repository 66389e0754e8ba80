"""How good a table's predictions are, beside always guessing the same."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from .._solvers import Floats

MOST_TABULATED = 20  # classes, in a confusion matrix
LONGEST_NAME = 20
LEAST_R2 = 0.02
STANDARD_ERRORS = 2


def figures(
    args: Namespace, y: Floats, predictions: Floats, is_regression: bool, names: list[str] | None
) -> Iterator[str]:
    """The lines that follow the accuracy or the mean squared error. Labels index the `names`."""
    if is_regression:
        error, spread = np.mean((predictions - y) ** 2), y.var()
        yield f"RMSE = {np.sqrt(error):g}" + (f", R^2 = {1 - error / spread:.4g}" if spread else "")
        yield f"Always guessing the mean: RMSE = {np.sqrt(spread):g}, R^2 = 0"
    else:
        labels, counts, recalls = _recalls(y, predictions)
        yield f"Balanced accuracy = {100 * recalls.mean():.4g}%"
        yield (
            f"Always guessing {label_text(labels[counts.argmax()], names)}: accuracy = "
            f"{100 * counts.max() / len(y):.4g}%, balanced accuracy = {100 / len(labels):.4g}%"
        )
        yield from _confusion_matrix(y, predictions, names)
    yield from verdict(args, y, predictions, is_regression)


def verdict(args: Namespace, y: Floats, predictions: Floats, is_regression: bool) -> Iterator[str]:
    """A line if the predictions beat guessing by no more than chance would."""
    if not np.ptp(y):
        return
    if is_regression:
        is_better = np.mean((predictions - y) ** 2) < (1 - LEAST_R2) * y.var()
    else:
        _, counts, recalls = _recalls(y, predictions)
        margin = STANDARD_ERRORS * np.sqrt(np.sum(recalls * (1 - recalls) / counts))
        is_better = recalls.sum() - margin > 1  # every way of guessing has recalls that sum to 1
    if not is_better:
        is_tuned = getattr(args, "adaptive", False)
        cure = "It needs other columns" if is_tuned else "Try 'mltk grid --adaptive'"
        cure += "" if is_regression else ", or -w balanced if a class is rare"
        yield f"The model is no better than guessing, within chance. {cure}."


def label_text(label: float, names: list[str] | None) -> str:
    """A label in a message: short, on one line and without control characters."""
    if not names:
        return f"{label:.10g}"
    name = names[int(label)] if label >= 0 else "(other)"
    return repr(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "...")


def _recalls(y: Floats, predictions: Floats) -> tuple[Floats, Floats, Floats]:
    """Each true label, its number of rows, and the share of those that got it."""
    labels, places, counts = np.unique(y, return_inverse=True, return_counts=True)
    return labels, counts.astype(float), np.bincount(places, predictions == y) / counts


def _confusion_matrix(y: Floats, predictions: Floats, names: list[str] | None) -> Iterator[str]:
    labels, places = np.unique([y, predictions], return_inverse=True)
    if len(labels) > MOST_TABULATED:
        return
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(counts, tuple(places.reshape(2, -1)), 1)
    texts = [label_text(label, names) for label in labels]
    rows = [
        ["", *texts],
        *([text, *map(str, row)] for text, row in zip(texts, counts, strict=True)),
    ]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    yield "Confusion matrix, with a row per true class and a column per predicted one:"
    yield from ("".join(map(str.rjust, row, widths)) for row in rows)
