"""`mltk scale`. scikit-learn's scalers cannot shift sparse data, nor round as svm-scale does."""

import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._solvers import Floats, Indices
from ..io import (
    Interval,
    Ranges,
    Rows,
    Target,
    format_rows,
    only_features,
    read_ranges,
    varying_features,
    write_lines,
)
from ._console import progress, warn
from ._inputs import read_rows

BATCH_VALUES = 1 << 18
DIGITS = 6
MOST_NAMED = 5  # indices, in a warning


def run(args: Namespace) -> None:
    """Print the scaled rows."""
    restored = read_ranges(args.restore, partial(warn, args)) if args.restore else None
    rows = read_rows(args, args.data)
    ranges = _measure(args, rows)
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


def _measure(args: Namespace, rows: Rows) -> Ranges:
    seen = Interval(rows.y.min(), rows.y.max())
    target = Target(Interval(*args.target), seen) if args.target else None
    limits = Interval(args.lower, args.upper)
    return Ranges(limits, *varying_features(rows.X), target)


def _warn_of_dropped(args: Namespace, indices: Indices) -> None:
    if len(indices):
        listed, n_more = ", ".join(map(str, indices[:MOST_NAMED])), len(indices) - MOST_NAMED
        more = f" and {n_more} more" if n_more > 0 else ""
        warn(args, f"{args.restore} has no range for index {listed}{more}: left out.")


def _print_scaled(args: Namespace, rows: Rows, ranges: Ranges) -> int:
    """Print the rows, a batch at a time since they may turn dense, and count the pairs."""
    varies = ranges.lows < ranges.highs
    indices, lows, highs = ranges.indices[varies], ranges.lows[varies], ranges.highs[varies]
    X = only_features(rows.X, indices)
    y = _mapped(rows.y, *ranges.target.seen, ranges.target.limits) if ranges.target else rows.y
    stored = _mapped(X.data, lows[X.indices], highs[X.indices], ranges.limits)
    absent = _mapped(np.zeros(len(indices)), lows, highs, ranges.limits)
    _refuse_infinite(rows, y, X, stored, absent)

    # Only the features whose zero moves become dense. The 1s mark where they have no value.
    moved = sp.csr_array(np.where(np.isfinite(absent), absent, 0)[None])
    scaled = sp.csr_array((stored, X.indices, X.indptr), shape=X.shape)
    present = sp.csr_array((np.ones(X.nnz), X.indices, X.indptr), shape=X.shape)
    n_written = 0
    with progress(args, "scaling", total=len(y), unit=" rows") as bar:
        for batch in gen_batches(len(y), max(1, BATCH_VALUES // max(1, moved.nnz))):
            filling = moved[np.zeros(len(y[batch]), dtype=int)]
            part = (filling - filling.multiply(present[batch]) + scaled[batch]).sorted_indices()
            arrays = part.data, indices[part.indices], part.indptr
            part = sp.csr_array(arrays, shape=(part.shape[0], indices.max(initial=0) + 1))
            sys.stdout.writelines(format_rows(y[batch, None], part, DIGITS))
            n_written += part.nnz
            bar.update(part.shape[0])
    return n_written


def _mapped(values: Floats, low: Any, high: Any, limits: Interval) -> Floats:
    """Values on [low, high] as values on the limits, with the ends exact."""
    with np.errstate(all="ignore"):
        inner = limits.low + (limits.high - limits.low) * (values - low) / (high - low)
        inner[np.broadcast_to(np.isinf(np.subtract(high, low)), inner.shape)] = np.nan
    return np.select([values == low, values == high], list(limits), inner)


def _refuse_infinite(
    rows: Rows, y: Floats, X: sp.csr_array, stored: Floats, absent: Floats
) -> None:
    rows.require(np.isfinite(y), "the target does not scale to a finite number")
    faults = sp.csr_array((~np.isfinite(stored), X.indices, X.indptr), shape=X.shape).sum(axis=1)
    needed = ~np.isfinite(absent)  # features that no row may lack
    lacking = needed.sum() - np.diff(X[:, needed].indptr)
    rows.require(faults + lacking == 0, "a feature does not scale to a finite number")
