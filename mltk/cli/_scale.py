"""`mltk scale`."""

import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial

import numpy as np

from .._solvers import Indices
from ..io import Ranges, Rows, write_lines
from ._console import progress, warn
from ._inputs import read_rows

DIGITS = 6
MOST_NAMED = 5  # indices, in a warning


def run(args: Namespace) -> None:
    """Print the scaled rows."""
    restored = Ranges.read(args.restore, partial(warn, args)) if args.restore else None
    rows = read_rows(args, args.data)
    ranges = Ranges.measure(rows, (args.lower, args.upper), args.target)
    if restored:
        _warn_of_dropped(args, np.setdiff1d(ranges.indices, restored.indices))
        ranges = replace(restored, target=restored.target or ranges.target)
    elif rows.X.nnz and not len(ranges.indices):
        cause = "There is only one row" if len(rows.y) == 1 else "All rows have the same features"
        warn(
            args,
            f"{cause}, so every feature is constant and is left out. To scale new rows, save the "
            f"training rows' ranges with -s FILE, and restore them with -r FILE.",
        )
    n_written = _print_scaled(args, rows, ranges)
    if args.save:
        write_lines(args.save, ranges.lines())
    if n_written > 2 * rows.X.nnz:
        warn(
            args,
            f"Scaling turned {rows.X.nnz} non-zeros into {n_written}. "
            f"If the features are sparse and not negative, -l 0 keeps them sparse.",
        )


def _warn_of_dropped(args: Namespace, indices: Indices) -> None:
    if len(indices):
        listed, n_more = ", ".join(map(str, indices[:MOST_NAMED])), len(indices) - MOST_NAMED
        more = f" and {n_more} more" if n_more > 0 else ""
        warn(args, f"{args.restore} has no range for index {listed}{more}: left out.")


def _print_scaled(args: Namespace, rows: Rows, ranges: Ranges) -> int:
    """Print the rows, and count their pairs."""
    n_written = 0
    with progress(args, "scaling", total=len(rows.y), unit=" rows") as bar:
        for batch in ranges.scaled(rows):
            sys.stdout.writelines(batch.lines(DIGITS))
            n_written += batch.X.nnz
            bar.update(len(batch.y))
    return n_written
