"""The rows that a command is given, from LIBSVM's format or from a table."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import io
from .._solvers import Floats, Indices
from ..io import FormatError, Rows, is_table
from ._console import progress

if TYPE_CHECKING:
    from ..io import NewTable, Schema, TrainingTable

REGRESSION_HINT = "For regression, use -s 3 or -s 4"


def read_rows(args: Namespace, path: str, needs_labels: bool = True) -> Rows:
    """Read a file in LIBSVM's format."""
    return Rows.read(path, partial(progress, args, "reading", unit=" rows"), needs_labels)


def read_training_table(args: Namespace) -> "TrainingTable | None":
    """DATA, if it is a table."""
    if not (args.label or args.ignore or args.no_header or is_table(args.data)):
        return None
    if args.kernel == "precomputed":
        raise FormatError(args.data, "a precomputed kernel needs LIBSVM's format, not a table")
    if not (args.label or args.type == "one_class"):
        raise FormatError(args.data, "this is a table, so name its labels with --label COLUMN")
    has_classes = args.type.endswith("svc") if "type" in args.given else None
    return io.TrainingTable.read(
        args.data, args.label, args.ignore, not args.no_header, has_classes, args.scale is not False
    )


def read_training_rows(args: Namespace) -> tuple[Any, Floats, Indices | None]:
    """The features and labels of DATA in LIBSVM's format, and a precomputed kernel's serials."""
    rows = read_rows(args, args.data)
    if args.type.endswith("svc"):
        rows.require_classes(REGRESSION_HINT)
    if args.kernel != "precomputed":
        return rows.X, rows.y, None
    serials = rows.X[:, :1].toarray()[:, 0]
    rows.require(
        serials == serials.round().clip(1, max(1, rows.X.shape[1] - 1)),
        "a precomputed kernel's row must start with 0:N, where N is its serial number, "
        "from 1 to the largest index",
    )
    serials = serials.astype(np.intp)
    return kernel_values(rows, serials.max()).take(serials, axis=1), rows.y, serials


def read_new(
    args: Namespace, path: str, schema: "Schema | None", kept: Sequence[str] = ()
) -> "Rows | NewTable":
    """Rows for a model with this schema, before its transformer. Unknown labels are NaN."""
    if schema:
        return io.NewTable.read(path, schema, args.label, kept, not args.no_header)
    if args.label or args.no_header or kept or is_table(path):
        cause = "a table needs a model that was trained on a table, and so has column names"
        raise FormatError(path, cause)
    return read_rows(args, path, needs_labels=False)


def kernel_values(rows: Rows, last: int) -> Floats:
    """A precomputed kernel's columns 0 to `last`. A gap is refused: LIBSVM would misread it."""
    X = rows.X[:, : last + 1]
    rows.require(
        np.diff(X[:, 1:].indptr) == last,
        f"a precomputed kernel's row needs a value at every index from 1 to {last}, zeros too",
    )
    return np.asarray(X.toarray())
