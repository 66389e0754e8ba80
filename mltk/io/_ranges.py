"""The range files of `svm-scale`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._solvers import Floats, Indices
from ._files import FilePath, FormatError, Lines, open_lines, quoted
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


def read_ranges(path: FilePath) -> Ranges:
    """Read and check a range file."""
    with open_lines(path) as lines:
        target, heading = None, _next_line(lines, "the line 'x'")
        if heading == "y":
            limits = _limits(lines, "the limits of y")
            name = "the range of y"
            target = Target(limits, _interval(lines, _next_line(lines, name).split(), name))
            heading = _next_line(lines, "the line 'x'")
        if heading != "x":
            raise lines.error(f"a range file has 'x' here, not {quoted(heading)}")
        limits = _limits(lines, "the limits of x")
        features: dict[int, Interval] = {}
        for line in lines:
            word, *ends = line.split()
            index = lines.integer(word, "an index", 0, LARGEST_INT)
            if index in features:
                raise lines.error(f"index {index} appears twice")
            features[index] = _interval(lines, ends, f"the range of index {index}")
    indices = sorted(features)
    lows, highs = np.reshape([features[index] for index in indices], (-1, 2)).T
    return Ranges(limits, np.array(indices, dtype=np.intp), lows, highs, target)


def _next_line(lines: Lines, name: str) -> str:
    for line in lines:
        return line
    raise FormatError(lines.path, f"the file ends before {name}, so it is empty or cut short")


def _limits(lines: Lines, name: str) -> Interval:
    limits = _interval(lines, _next_line(lines, name).split(), name)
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
