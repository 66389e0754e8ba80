"""`mltk scale`. scikit-learn's scalers cannot shift sparse data, nor round as svm-scale does."""

import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._solvers import Floats, Indices, features_in_use, renumbered
from ..io import Interval, Ranges, Rows, Target, format_rows, read_ranges, write_lines
from ._console import progress
from ._inputs import check_outputs, read_rows
from ._parser import UsageError

BATCH_VALUES = 1 << 18
DIGITS = 6
MOST_NAMED = 5  # indices, in a warning


def run(args: Namespace) -> None:
    """Print the scaled rows."""
    if not args.lower < args.upper:
        raise UsageError(f"-l {args.lower:g} must be below -u {args.upper:g}")
    if args.target and not args.target[0] < args.target[1]:
        raise UsageError("the first limit of -y must be below the second")
    check_outputs([args.save], [args.data])
    restored = read_ranges(args.restore) if args.restore else None
    rows = read_rows(args, args.data)
    ranges = _measure(args, rows)
    if restored:
        _warn_of_dropped(np.setdiff1d(ranges.indices, restored.indices), args.restore)
        ranges = replace(restored, target=restored.target or ranges.target)
    n_written = _print_scaled(args, rows, ranges)
    if args.save:
        write_lines(args.save, ranges.lines())
    if n_written > 2 * rows.X.nnz:
        warnings.warn(
            f"Scaling turned {rows.X.nnz} non-zeros into {n_written}. "
            f"If the features are sparse and not negative, -l 0 keeps them sparse.",
            stacklevel=1,
        )


def _measure(args: Namespace, rows: Rows) -> Ranges:
    """The ranges of the features that vary. An absent value is a zero."""
    used = features_in_use(rows.X)
    X = renumbered(rows.X, used)
    lows, highs = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    varies, seen = lows < highs, Interval(rows.y.min(), rows.y.max())
    target = Target(Interval(*args.target), seen) if args.target else None
    limits = Interval(args.lower, args.upper)
    return Ranges(limits, used[varies], lows[varies], highs[varies], target)


def _warn_of_dropped(indices: Indices, path: str) -> None:
    if len(indices):
        listed, n_more = ", ".join(map(str, indices[:MOST_NAMED])), len(indices) - MOST_NAMED
        more = f" and {n_more} more" if n_more > 0 else ""
        warnings.warn(f"{path} has no range for index {listed}{more}: left out.", stacklevel=1)


def _print_scaled(args: Namespace, rows: Rows, ranges: Ranges) -> int:
    """Print the rows, a batch at a time since they may turn dense, and count the pairs."""
    varies = ranges.lows < ranges.highs
    indices, lows, highs = ranges.indices[varies], ranges.lows[varies], ranges.highs[varies]
    used = np.union1d(features_in_use(rows.X), indices)
    X = renumbered(rows.X, used)[:, np.searchsorted(used, indices)].sorted_indices()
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
            part = sp.csr_array(arrays, shape=(part.shape[0], used[-1] + 1))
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
