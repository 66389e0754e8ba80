"""Read CSV and TSV files with a header line, and write cells that a spreadsheet will not run."""

import csv
import io
import math
import os
import re
import unicodedata
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import median_high

import numpy as np
import scipy.sparse as sp

from ._files import FilePath, FormatError, Lines, Warn, name_of, open_lines, plain_suffix, quoted
from ._rows import Rows

SEPARATORS = "\t;|,"  # the comma is last, since it also occurs within numbers and text
HEAD_LINES = 100  # the header is among this many lines, blank ones aside
MOST_COLUMNS = 2**20
MOST_LISTED = 12  # columns, in a message
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
LIBSVM_ROW = re.compile(r"[-+.\deE]+$|([-+.\deE]+\s+)?(\d+|qid):")
NEEDS_HEADER = "a table must have a header line that names its columns"
IGNORE_HINT = ". To train without a column, use --ignore COLUMN"
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Table:
    """The columns that were asked for."""

    rows: Rows  # feature j is `columns[j - 1]`; y is NaN unless the labels are read as numbers
    columns: list[str]
    labels: list[str] | None  # None if there is no such column


def is_table(path: FilePath) -> bool:
    """Whether the name ends in .csv or .tsv, and the file does not start with a row of LIBSVM's."""
    if plain_suffix(path) not in (".csv", ".tsv"):
        return False
    if not os.path.isfile(path):  # a pipe can be read only once
        return os.path.exists(path)
    with open_lines(path) as lines:
        return not LIBSVM_ROW.match(next(iter(lines), "0"))


def read_table(
    path: FilePath,
    warn: Warn,
    label: str | None,
    *,
    columns: list[str] | None = None,
    ignored: Collection[str] = (),
    has_numeric_labels: bool = False,
    watch: Callable[[Iterable[list[str]]], Iterable[list[str]]] = iter,
) -> Table:
    """Read all columns but the ignored ones, for training, or else the given `columns`.

    With `columns`, labels may be absent or unreadable, since predicting does not need them.
    """
    is_training, label = columns is None, label and plain_text(label)
    required = columns or [plain_text(name) for name in (label, *ignored) if name]
    with open_lines(path) as lines:
        header, records = _records(lines, required)
        header.respell([*required, label] if label else required)
        header.require(required)
        columns = columns or header.features(required, warn)
        places, numbers = header.places(columns), _Numbers(lines, columns if is_training else ())
        label_names = [label] if label and label in header.names else []
        label_places = header.places(label_names)
        features, y, labels, line_numbers = array("d"), array("d"), [], array("q")
        for cells in watch(records):
            features.extend(numbers.read([cells[place] for place in places], columns))
            texts = [_decoded(lines, cells[place]) for place in label_places]
            if is_training and texts == [""]:
                raise lines.error(f"the cell in column {quoted(label_names[0])} is empty")
            is_read = has_numeric_labels and texts and (is_training or is_number(texts[0]))
            y.extend(numbers.read(texts, label_names) if is_read else [math.nan])
            labels += texts
            line_numbers.append(lines.number)
        numbers.check_commas()
    if not y:
        raise FormatError(path, "the table has a header, but no rows")
    X = sp.csr_array(np.frombuffer(features).reshape(len(y), -1))
    X = sp.csr_array((X.data, X.indices + 1, X.indptr), shape=(len(y), len(columns) + 1))
    rows = Rows(X, np.array(y), path, np.array(line_numbers))
    return Table(rows, columns, labels if label_names else None)


def table_lines(path: FilePath, rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """The lines of a CSV file, or of a TSV file if the name says so."""
    buffer, separator = io.StringIO(), "\t" if plain_suffix(path) == ".tsv" else ","
    writer = partial(csv.writer, buffer, delimiter=separator, lineterminator="\n")
    plain, quoting = writer(), writer(quoting=csv.QUOTE_ALL)
    for cells in rows:
        # A spreadsheet may be set to split at another separator, and find a formula after it.
        is_plain = set(SEPARATORS).isdisjoint("".join(cells))
        (plain if is_plain else quoting).writerow(map(_inert, cells))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula and not is_number(cell) else cell


def is_number(text: str) -> bool:
    """Whether this is a decimal number, with a point or a comma."""
    return NUMBER.fullmatch(text) is not None


def plain_text(cell: str) -> str:
    """A name or a label without its padding, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", cell.strip())


def _decoded(lines: Lines, cell: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in cell:
        raise lines.error(f"{quoted(cell)} is not UTF-8 text. Save the file as CSV UTF-8")
    return plain_text(cell)


class _Numbers:
    """Reads numeric cells, and notes whether their commas can only be decimal ones."""

    def __init__(self, lines: Lines, optional: Collection[str]) -> None:
        self._lines, self._optional = lines, optional
        self._has_points = self._has_decimal_comma = False
        self._doubt: FormatError | None = None

    def read(self, cells: list[str], columns: Sequence[str]) -> list[float]:
        """The cells of the latest row."""
        text = "".join(cells)
        self._has_points |= "." in text
        with suppress(ValueError):
            values = list(map(float, cells))
            if "_" not in text and math.isfinite(sum(values)):  # float() would take 2024_01
                return values
        return list(map(self._read_one, cells, columns))

    def _read_one(self, cell: str, column: str) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if not text:
            raise self._lines.error(f"the cell in column {quoted(column)} is empty")
        if not (is_number(text) and math.isfinite(value := float(text.replace(",", ".")))):
            cause = f"{quoted(cell)} in column {quoted(column)} is not a finite number"
            raise self._lines.error(cause + IGNORE_HINT * (column in self._optional))
        if "," in text:
            self._has_decimal_comma = self._has_decimal_comma or not THOUSANDS.fullmatch(text)
            self._doubt = self._doubt or self._lines.error(
                f"the comma of {quoted(cell)} in column {quoted(column)} may mark decimals or "
                f"thousands. Save the numbers with decimal points, and nothing between thousands"
            )
        return value

    def check_commas(self) -> None:
        """After the last row, raise unless the file shows that its commas are decimal."""
        if self._doubt and (self._has_points or not self._has_decimal_comma):
            raise self._doubt


class _Header:
    """The names of the columns."""

    def __init__(self, lines: Lines, cells: list[str]) -> None:
        self._path, self._line = lines.path, lines.number
        self.names = [_decoded(lines, cell) for cell in cells]

    def respell(self, names: Collection[str]) -> None:
        """Let a column stand for an absent one of these, if their names differ only in case."""
        wanted = set(names)
        absent = {name.casefold(): name for name in wanted.difference(self.names)}
        self.names = [n if n in wanted else absent.get(n.casefold(), n) for n in self.names]

    def require(self, names: Iterable[str]) -> None:
        """Raise unless the table has these columns."""
        present = set(self.names)
        for name in names:
            if name not in present:
                listed = ", ".join(map(quoted, self.names[:MOST_LISTED]))
                more = ", ..." * (len(self.names) > MOST_LISTED)
                hint = ". Cells are separated by commas, semicolons, tabs or |" * (len(present) < 2)
                hint += f". {NEEDS_HEADER.capitalize()}" * any(map(is_number, present))
                raise self._error(f"there is no column {quoted(name)}, only {listed}{more}{hint}")

    def features(self, others: Collection[str], warn: Warn) -> list[str]:
        """The remaining columns. One without a name is usually the row names of pandas or R."""
        named = list(filter(None, self.names))
        is_counting = named == list(map(str, range(len(named))))  # as pandas names an array's
        if all(map(is_number, named)) and not is_counting:
            raise self._error(NEEDS_HEADER)
        if "" in self.names:
            first = f"column {self.names.index('') + 1} of {name_of(self._path)}"
            warn(f"Columns without a name, such as {first}, are left out.")
        if features := [name for name in named if name not in others]:
            return features
        raise self._error("the table has no column left for features")

    def places(self, names: Sequence[str]) -> list[int]:
        """Where these columns are."""
        last = {name: place for place, name in enumerate(self.names)}
        repeated = {name for place, name in enumerate(self.names) if last[name] != place}
        for name in filter(repeated.__contains__, names):
            raise self._error(f"two columns are named {quoted(name)}")
        return [last[name] for name in names]

    def _error(self, cause: str) -> FormatError:
        return FormatError(self._path, cause, self._line)


def _records(lines: Lines, names: Collection[str]) -> tuple[_Header, Iterator[list[str]]]:
    """The header, which should hold some of these names, and the rows below it."""
    texts = _within_limit(lines)
    head = [(lines.number, text) for text in islice(filter(str.strip, texts), HEAD_LINES)]
    separator, start = _find_header([text for _, text in head], names)

    def from_header() -> Iterator[str]:
        for number, text in head[start:]:
            lines.number = number  # for messages
            yield text
        yield from texts

    def rows() -> Iterator[list[str]]:
        width, first_line = 0, head[start][0] if head else 1
        try:
            for cells in _reader(from_header(), separator):
                first_line = lines.number + 1
                if n_used := _used_length(cells):
                    width = width or n_used
                    if not n_used <= width <= len(cells):
                        count = max(n_used, min(len(cells), width))
                        raise lines.error(f"the row has {count} cells, but the header has {width}")
                    yield cells[:width]
        except csv.Error as error:
            cause = f"a quotation mark is misplaced or not closed ({error})"
            raise FormatError(lines.path, cause, first_line) from None

    records = rows()
    if not (cells := next(records, None)):
        raise FormatError(lines.path, "the file is empty")
    return _Header(lines, cells), records


def _within_limit(lines: Lines) -> Iterator[str]:
    for text in lines.verbatim():
        if len(text) >= MOST_COLUMNS and max(map(text.count, SEPARATORS)) >= MOST_COLUMNS:
            raise lines.error(f"the row has more than {MOST_COLUMNS:,} cells")
        yield text


def _find_header(head: list[str], names: Collection[str]) -> tuple[str, int]:
    """The separator, and the first line that has one of the names and the table's width."""
    words = {name.casefold() for name in names if not is_number(name)}  # a number could be a row's
    best, found = (False, False, False), (",", 0)
    for separator in SEPARATORS:
        widths, is_named = [0] * len(head), [False] * len(head)
        for place, text in enumerate(head):
            with suppress(csv.Error):
                cells = next(_reader([unicodedata.normalize("NFC", text).casefold()], separator))
                widths[place] = _used_length(cells)
                is_named[place] = not words.isdisjoint(map(str.strip, cells))
        typical = median_high(list(filter(None, widths)) or [1])
        for place, width in enumerate(widths):
            if (merit := (is_named[place], width >= typical, min(width, typical) > 1)) > best:
                best, found = merit, (separator, place)
    return found


def _reader(texts: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)


def _used_length(cells: list[str]) -> int:
    """The number of cells without the empty ones at the end, which spreadsheets add."""
    length = len(cells)
    while length and not cells[length - 1].strip():
        length -= 1
    return length
