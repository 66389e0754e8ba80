"""The range files of svm-scale, and its scaling, whose rounding scikit-learn's scalers lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from ..._solvers import Floats, Indices
from ..._solvers.rows import features_in_use, renumbered
from .._files import FilePath, FormatError, Lines, Warn, open_lines, quoted
from .rows import LARGEST_INT, Rows, format_numbers

BATCH_VALUES = 1 << 18


class Interval(NamedTuple):
    """The two ends of a range."""

    low: float
    high: float


class Target(NamedTuple):
    """The interval that targets are mapped to, and the one that they come from."""

    limits: Interval
    seen: Interval


@dataclass(frozen=True)
class Ranges:
    """Each feature's interval, to be mapped onto `limits`."""

    limits: Interval
    indices: Indices  # rising
    lows: Floats
    highs: Floats
    target: Target | None = None

    @classmethod
    def measure(cls, rows: Rows, limits: Sequence[float], y_limits: Sequence[float] | None) -> Self:
        """The ranges of these rows, and of their targets if those have limits."""
        seen = Interval(rows.y.min(), rows.y.max())
        target = Target(Interval(*y_limits), seen) if y_limits else None
        return cls(Interval(*limits), *varying_features(rows.X), target)

    @classmethod
    def read(cls, path: FilePath, warn: Warn) -> Self:
        """Read and check a range file."""
        with open_lines(path) as lines:
            target, heading = None, _next_line(lines, "the line 'x'")
            if heading == "y":
                limits = _limits(lines, "the limits of y")
                name = "the range of y"
                target = Target(
                    limits, _interval(lines, _next_line(lines, name).split(maxsplit=2), name)
                )
                heading = _next_line(lines, "the line 'x'")
            if heading != "x":
                raise lines.error(f"a range file has 'x' here, not {quoted(heading)}")
            limits = _limits(lines, "the limits of x")
            features: dict[int, Interval] = {}
            for line in lines:
                word, *ends = line.split(maxsplit=3)
                index = lines.integer(word, "an index", 0, LARGEST_INT)
                if index in features:
                    raise lines.error(f"index {index} appears twice")
                features[index] = _interval(lines, ends, f"the range of index {index}")
        lines.warn_if_unterminated(warn)
        indices = sorted(features)
        lows, highs = np.reshape([features[index] for index in indices], (-1, 2)).T
        return cls(limits, np.array(indices, dtype=np.intp), lows, highs, target)

    def lines(self) -> Iterator[str]:
        """The file's text."""
        if self.target:
            yield "y\n"
            yield from (format_numbers(*interval) + "\n" for interval in self.target)
        yield f"x\n{format_numbers(*self.limits)}\n"
        for feature in zip(self.indices, self.lows, self.highs, strict=True):
            yield format_numbers(*feature) + "\n"

    def scaled(self, rows: Rows) -> Iterator[Rows]:
        """The rows as svm-scale maps them, a batch at a time since they may turn dense."""
        varies = self.lows < self.highs
        indices, lows, highs = self.indices[varies], self.lows[varies], self.highs[varies]
        X = only_features(rows.X, indices)
        y = _mapped(rows.y, *self.target.seen, self.target.limits) if self.target else rows.y
        stored = _mapped(X.data, lows[X.indices], highs[X.indices], self.limits)
        absent = _mapped(np.zeros(len(indices)), lows, highs, self.limits)
        _refuse_infinite(rows, y, X, stored, absent)

        # Only the features whose zero moves become dense. The 1s mark where they have no value.
        moved = sp.csr_array(np.where(np.isfinite(absent), absent, 0)[None])
        scaled = sp.csr_array((stored, X.indices, X.indptr), shape=X.shape)
        present = sp.csr_array((np.ones(X.nnz), X.indices, X.indptr), shape=X.shape)
        for batch in gen_batches(len(y), max(1, BATCH_VALUES // max(1, moved.nnz))):
            filling = moved[np.zeros(len(y[batch]), dtype=int)]
            part = (filling - filling.multiply(present[batch]) + scaled[batch]).sorted_indices()
            arrays = part.data, indices[part.indices], part.indptr
            part = sp.csr_array(arrays, shape=(part.shape[0], indices.max(initial=0) + 1))
            yield Rows(part, y[batch], rows.path, rows.line_numbers[batch])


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


def varying_features(X: sp.csr_array) -> tuple[Indices, Floats, Floats]:
    """The indices, minima and maxima of the features that vary. An absent value is a zero."""
    used = features_in_use(X)
    X = renumbered(X, used)
    lows, highs = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    varies = lows < highs
    return used[varies], lows[varies], highs[varies]


def only_features(X: sp.csr_array, indices: Indices) -> sp.csr_array:
    """X[:, indices] for rising indices, in memory that does not grow with the largest."""
    used = np.union1d(features_in_use(X), indices)
    return renumbered(X, used)[:, np.searchsorted(used, indices)].sorted_indices()


def _next_line(lines: Lines, name: str) -> str:
    for line in lines:
        return line
    raise FormatError(lines.path, f"the file ends before {name}, so it is empty or cut short")


def _limits(lines: Lines, name: str) -> Interval:
    limits = _interval(lines, _next_line(lines, name).split(maxsplit=2), name)
    if limits.low == limits.high:
        raise lines.error(f"{name} must differ")
    return limits


def _interval(lines: Lines, words: list[str], name: str) -> Interval:
    if len(words) != 2:
        raise lines.error(f"{name} must be two numbers, not {quoted(' '.join(words))}")
    low, high = (lines.real(word, f"each end of {name}") for word in words)
    if low > high:
        raise lines.error(f"{name} must have the lower number first")
    return Interval(low, high)
