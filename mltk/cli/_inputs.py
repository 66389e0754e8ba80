"""The rows that a command is given, from LIBSVM's format or from a table."""

import re
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._solvers import Floats, Indices, Matrix
from ..io import (
    CLASSIFIER_TYPES,
    LARGEST_INT,
    FormatError,
    Preprocessing,
    Rows,
    is_number,
    is_table,
    read_data,
    read_table,
)
from ..svm import MOST_CLASSES
from ._console import progress, warn

INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,8})(\.0*)?")  # 007 is a name, and must stay one
MISSING_MARKS = {"?", "#n/a", "n/a", "na", "nan", "null"}
REGRESSION_HINT = "For regression, use -s 3 or -s 4"


def read_rows(args: Namespace, path: str, needs_labels: bool = True) -> Rows:
    """Read a file in LIBSVM's format."""
    return read_data(path, _watch(args), needs_labels)


def _watch(args: Namespace) -> Any:
    return partial(progress, args, "reading", unit=" rows")


def read_training(args: Namespace) -> tuple[Matrix, Floats, Preprocessing]:
    """The features and labels to train on. A precomputed kernel's first column is its serials."""
    if args.label or args.ignore or is_table(args.data):
        rows, preprocessing = _read_training_table(args)
    else:
        rows, preprocessing = read_rows(args, args.data), Preprocessing()
    if args.type in CLASSIFIER_TYPES:
        is_integer = rows.y == rows.y.round().clip(-LARGEST_INT - 1, LARGEST_INT)
        rows.require(is_integer, f"a class label must be a 32-bit integer. {REGRESSION_HINT}")
        if (n_classes := len(np.unique(rows.y))) > MOST_CLASSES:
            cause = f"there are {n_classes} classes, and the limit is {MOST_CLASSES}"
            raise FormatError(rows.path, f"{cause}. {REGRESSION_HINT}")
    if args.kernel != "precomputed":
        return rows.X, rows.y, preprocessing
    serials = rows.X[:, :1].toarray()[:, 0]
    rows.require(
        serials == serials.round().clip(1, max(1, rows.X.shape[1] - 1)),
        "a precomputed kernel's row must start with 0:N, where N is its serial number, "
        "from 1 to the largest index",
    )
    return kernel_values(rows, int(serials.max())), rows.y, preprocessing


def _read_training_table(args: Namespace) -> tuple[Rows, Preprocessing]:
    if args.kernel == "precomputed":
        raise FormatError(args.data, "a precomputed kernel needs LIBSVM's format, not a table")
    if not (args.label or args.type == "one_class"):
        raise FormatError(args.data, "this is a table, so name its labels with --label COLUMN")
    has_classes = args.type in CLASSIFIER_TYPES
    table = read_table(
        args.data,
        partial(warn, args),
        args.label,
        ignored=args.ignore,
        has_numeric_labels=not has_classes,
        watch=_watch(args),
    )
    rows, preprocessing = table.rows, Preprocessing(table.columns, args.label)
    if not table.labels:  # every row of a one-class problem counts as normal
        return replace(rows, y=np.ones(len(rows.y))), preprocessing
    if not has_classes:
        return rows, preprocessing
    names = sorted(set(table.labels))
    if all(map(INTEGER.fullmatch, names)):
        return replace(rows, y=np.array(table.labels, dtype=float)), preprocessing
    if all(map(is_number, names)):
        is_whole = np.array([float(each.replace(",", ".")).is_integer() for each in table.labels])
        rows.require(is_whole, f"a class label must be an integer or text. {REGRESSION_HINT}")
    for name in (name for name in names if name.lower() in MISSING_MARKS):
        warn(args, f"The label {name!r} counts as a class. If it means unknown, remove its rows.")
    return replace(rows, y=_codes(table.labels, names)), replace(preprocessing, class_names=names)


def read_new(args: Namespace, path: str, preprocessing: Preprocessing) -> Rows:
    """Rows to predict, in the form of the training rows before scaling. Unknown labels are NaN."""
    if not preprocessing.columns:
        if args.label or is_table(path):
            cause = "a table needs a model that was trained on a table, and so has column names"
            raise FormatError(path, cause)
        return read_rows(args, path, needs_labels=False)
    label, names = args.label or preprocessing.label, preprocessing.class_names
    table = read_table(
        path,
        partial(warn, args),
        label,
        columns=preprocessing.columns,
        has_numeric_labels=not names,
        watch=_watch(args),
    )
    if label != preprocessing.label and table.labels is None:
        raise FormatError(path, f"there is no column {label!r}")
    return (
        replace(table.rows, y=_codes(table.labels, names)) if names and table.labels else table.rows
    )


def _codes(labels: list[str], names: list[str]) -> Floats:
    """Each label's position in `names`: -1 for another label, and NaN for none."""
    code_of = {"": np.nan} | {name: code for code, name in enumerate(names)}
    return np.array([code_of.get(label, -1) for label in labels], dtype=float)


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
