"""Rows of `index:value` pairs, as in data files and models. Column j is index j, always."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

from ..._solvers import Floats
from .._files import FilePath, FormatError, Lines, open_lines, quoted

LARGEST_INT = 2**31 - 1  # LIBSVM keeps indices, labels and counts in C ints
LONG_ROW = 2**20  # characters
ROW_FORM = "A row is a label and then index:value pairs, as in '1 1:0.5 3:-2'"
WORD = re.compile(r"\S+")
PADDED_COLON = re.compile(r":[ \t]+")  # as printf("%d:%8.3f") writes it
UNLABELLED = re.compile(r"\d+:")


@dataclass(frozen=True)
class Rows:
    """Finite features, labels that are finite or else unknown and NaN, and each row's line."""

    X: sp.csr_array
    y: Floats
    path: FilePath
    line_numbers: NDArray[np.int64]

    @classmethod
    def read(
        cls,
        path: FilePath,
        watch: Callable[[Iterable[str]], Iterable[str]] = iter,
        needs_labels: bool = True,
    ) -> "Rows":
        """Read a data file with at least one row. Its lines pass through `watch`."""
        with open_lines(path) as lines:
            texts = iter(watch(lines))
            if not (first := next(texts, None)):
                raise FormatError(path, "the file has no rows")
            texts = chain([first], texts)
            if needs_labels or not UNLABELLED.match(first):
                return parse_rows(lines, texts)
            rows = parse_rows(lines, (f"0 {text}" for text in texts))
        return replace(rows, y=np.full(len(rows.y), np.nan))

    def require(self, holds: NDArray[np.bool_], cause: str) -> None:
        """Raise for the first row of which this does not hold."""
        if not holds.all():
            raise FormatError(self.path, cause, int(self.line_numbers[holds.argmin()]))

    def require_classes(self, cure: str) -> None:
        """Raise unless a model file can hold the labels as classes."""
        is_integer = self.y == self.y.round().clip(-LARGEST_INT - 1, LARGEST_INT)
        self.require(is_integer, f"a class label must be a 32-bit integer. {cure}")

    def lines(self, digits: int) -> Iterator[str]:
        """The file's text, with so many digits in each feature."""
        return format_rows(self.y[:, None], self.X, digits)


def parse_rows(lines: Lines, texts: Iterable[str]) -> Rows:
    """Parse texts that each stand for the latest of `lines`."""
    feed = _Feed(lines, texts)
    try:
        X, y = load_svmlight_file(feed, zero_based=True)
    except FormatError:
        raise
    except (ValueError, OverflowError):
        _explain(lines, feed.latest)
    rows = Rows(sp.csr_array(X), y, lines.path, np.array(feed.line_numbers))
    is_finite = np.isfinite(y)
    is_finite[np.searchsorted(X.indptr, np.flatnonzero(~np.isfinite(X.data)), "right") - 1] = False
    rows.require(is_finite, "a number is NaN or infinite")
    return rows


class _Feed:
    """A file as scikit-learn's loader sees it. The loader itself keeps no track of lines."""

    def __init__(self, lines: Lines, texts: Iterable[str]) -> None:
        self._lines, self._texts = lines, texts
        self.line_numbers = array("q")
        self.latest = ""

    def read(self) -> bytes:
        return b"".join(self)

    def __iter__(self) -> Iterator[bytes]:
        for text in self._texts:
            self.latest = PADDED_COLON.sub(":", text)
            if len(text) > LONG_ROW:  # the loader splits a whole row before it looks at any of it
                _check_words(self._lines, self.latest, most_pairs=1000)
            self.line_numbers.append(self._lines.number)
            yield self.latest.encode() + b"\n"


def _explain(lines: Lines, text: str) -> NoReturn:
    """Say why the loader refused this row."""
    _check_words(lines, text)
    odd = next((each for each in text if not (" " <= each <= "~" or each == "\t")), text)
    raise lines.error(f"{quoted(odd)} has no place in a row. {ROW_FORM}")


def _check_words(lines: Lines, text: str, most_pairs: int | None = None) -> None:
    words = (match[0] for match in WORD.finditer(text))
    label = next(words)
    if ":" not in text and ("," in text or ";" in text):
        raise lines.error(
            f"this looks like CSV. For a table, train with --label COLUMN. {ROW_FORM}"
        )
    if ":" in label:
        raise lines.error(f"the label is missing before {quoted(label)}. {ROW_FORM}")
    lines.real(label, "the label")
    previous = -1
    for place, pair in enumerate(islice(words, most_pairs)):
        if place == 0 and pair.startswith("qid:"):
            continue
        word, colon, value = pair.partition(":")
        if not (colon and word.lstrip("+-").isdecimal()):
            raise lines.error(f"{quoted(pair)} is not index:value. {ROW_FORM}")
        index = lines.integer(word, "an index", 0, LARGEST_INT)
        if index <= previous:
            raise lines.error(f"indices must be in rising order, but {index} follows {previous}")
        lines.real(value, f"the value at index {index}")
        previous = index


def format_rows(heads: Floats, X: sp.csr_array, digits: int) -> Iterator[str]:
    """Lines of each row's leading numbers, in full, and then its pairs with so many digits."""
    head_form, pair_form = "%.17g " * heads.shape[1], f"%d:%.{digits}g "
    for head, (start, stop) in zip(heads, pairwise(X.indptr.tolist()), strict=True):
        pairs: list[float] = [0] * (2 * (stop - start))
        pairs[::2], pairs[1::2] = X.indices[start:stop].tolist(), X.data[start:stop].tolist()
        yield (head_form + pair_form * (stop - start) + "\n") % (*head.tolist(), *pairs)


def format_numbers(*numbers: float) -> str:
    """With enough digits to read back the same."""
    return " ".join(f"{number:.17g}" for number in numbers)
