"""The range files of `svm-scale`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._solvers import Floats, Indices, features_in_use, renumbered
from ._files import FilePath, FormatError, Lines, Warn, open_lines, quoted
from ._rows import LARGEST_INT, format_numbers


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

    def lines(self) -> Iterator[str]:
        """The file's text."""
        if self.target:
            yield "y\n"
            yield from (format_numbers(*interval) + "\n" for interval in self.target)
        yield f"x\n{format_numbers(*self.limits)}\n"
        for feature in zip(self.indices, self.lows, self.highs, strict=True):
            yield format_numbers(*feature) + "\n"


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


def read_ranges(path: FilePath, warn: Warn) -> Ranges:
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
    return Ranges(limits, np.array(indices, dtype=np.intp), lows, highs, target)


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
