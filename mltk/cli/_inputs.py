"""The files that a command is given."""

import os
from argparse import Namespace
from collections.abc import Iterable
from functools import partial

import numpy as np

from .._solvers import Floats, Indices, Matrix
from ..io import CLASSIFIER_TYPES, LARGEST_INT, FormatError, Rows, check_writable, read_data
from ..svm import MOST_CLASSES
from ._console import progress
from ._parser import UsageError


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Before any work, refuse outputs that cannot be written or would replace another file here."""
    taken = {os.path.realpath(path) for path in inputs}
    for path in filter(None, outputs):
        real = os.path.realpath(path)
        if real in taken and (os.path.isfile(real) or not os.path.exists(real)):
            raise UsageError(f"{path} is named twice, and would be overwritten")
        check_writable(path)
        taken.add(real)


def read_rows(args: Namespace, path: str) -> Rows:
    """Read a data file, with a progress bar."""
    return read_data(path, partial(progress, args, "reading", unit=" rows"))


def read_training(args: Namespace) -> tuple[Matrix, Floats]:
    """The features and labels to train on. A precomputed kernel's first column is its serials."""
    rows = read_rows(args, args.data)
    if args.type in CLASSIFIER_TYPES:
        rows.require(
            rows.y == rows.y.round().clip(-LARGEST_INT - 1, LARGEST_INT),
            "a class label must be a 32-bit integer. For regression, use -s 3 or -s 4",
        )
        if (n_classes := len(np.unique(rows.y))) > MOST_CLASSES:
            raise FormatError(
                rows.path,
                f"there are {n_classes} classes, and the limit is {MOST_CLASSES}. "
                f"For regression, use -s 3 or -s 4",
            )
    if args.kernel != "precomputed":
        return rows.X, rows.y
    serials = rows.X[:, :1].toarray()[:, 0]
    rows.require(
        serials == serials.round().clip(1, max(1, rows.X.shape[1] - 1)),
        "a precomputed kernel's row must start with 0:N, where N is its serial number, "
        "from 1 to the largest index",
    )
    return kernel_values(rows, int(serials.max())), rows.y


def serials_of(X: Floats) -> Indices:
    """The serial numbers of a precomputed kernel's training rows."""
    return X[:, 0].astype(np.intp)


def kernel_values(rows: Rows, last: int) -> Floats:
    """A precomputed kernel's columns 0 to `last`. A gap is refused: LIBSVM would misread it."""
    X = rows.X[:, : last + 1]
    rows.require(
        np.diff(X[:, 1:].indptr) == last,
        f"a precomputed kernel's row needs a value at every index from 1 to {last}, zeros too",
    )
    return np.asarray(X.toarray())
