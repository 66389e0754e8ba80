"""Read a table with pandas, and say on which line a faulty row is."""

import csv
import io
import os
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._files import (
    BINARY_TABLES,
    COMPRESSORS,
    READING_ERRORS,
    STANDARD_STREAM,
    FilePath,
    FormatError,
    Lines,
    open_text,
    plain_suffix,
    refuse_other_formats,
)
from .cells import NO_LABEL, TableError, spelled
from .layout import PADDING, SEPARATORS, TextLayout, find_layout, records, used_length
from .schema import places_of

HEAD_LINES, LEAST_HEAD_LINES, HEAD_CHARACTERS = 120, 8, 2**19
MOST_COLUMNS = 2**20
MANY_ROWS, MANY_COLUMNS = 50_000, 200
MARKS = sorted({case(mark) for mark in NO_LABEL for case in (str, str.upper, str.title)} | {"NaN"})
NO_HEADER = "the file seems to lack a header. Add --no-header, and give columns by position, from 1"
OPEN_QUOTE = "a quotation mark is misplaced or not closed"
NOT_UTF8 = "this is not UTF-8 text. Save the file as CSV UTF-8"


def open_table(path: FilePath, has_header: bool, names: Collection[str]) -> "Table":
    """A table of any format, whose header should have some of these names."""
    extra = BINARY_TABLES.get(plain_suffix(path))
    if extra is None:
        if path != STANDARD_STREAM and os.path.isfile(path):
            return TextTable(path, None, has_header, names)
        with _decoding(path), open_text(path, "strict") as text:  # a pipe can be read only once
            return TextTable(path, text.read().encode(), has_header, names)
    if not find_spec(engine := "pyarrow" if extra == "parquet" else "openpyxl"):
        cure = f"In mltk's folder, run: pip install '.[{extra}]'"
        raise ImportError(f"Reading {path} needs {engine}. {cure}")
    with open(path, "rb") as file:
        try:
            if extra == "parquet":
                return Table(path, pd.read_parquet(file, engine))
            sheet = pd.read_excel(file, header=None, dtype=object, na_filter=False, engine=engine)
        except MemoryError:
            raise
        except Exception as error:  # the errors of pandas' engines share no narrower base
            raise FormatError(path, f"the file cannot be read: {error}") from error
    return TextTable(path, sheet.to_csv(index=False, header=False).encode(), has_header, names)


class Table:
    """A table that comes with its names and types, as Parquet does."""

    decimal: str | None = "."
    layout: TextLayout | None = None

    def __init__(self, path: FilePath, frame: Any) -> None:
        frame = frame.reset_index(drop=not any(frame.index.names))
        self.path, self.names = path, list(map(spelled, frame.columns))
        self._frame = frame.set_axis(range(len(self.names)), axis=1)
        for place in self._frame.columns[self._frame.dtypes == "object"]:  # cells may hold lists
            self._frame[place] = self._frame[place].map(str, na_action="ignore")

    def read(self, nominal: Collection[int] = (), verbatim: Collection[int] = ()) -> Any:
        """The data frame, with rows and columns numbered from 0.

        The `nominal` columns are not parsed as numbers, and the `verbatim` ones not at all.
        """
        return self._frame

    def empty_rows(self, frame: Any) -> NDArray[np.bool_]:
        """Which rows have nothing in them, not even a mark of a missing value."""
        return np.zeros(len(frame), dtype=bool)

    def places(self, wanted: Sequence[str]) -> list[int]:
        """Where these columns are."""
        return places_of(wanted, self.names, self._hint)

    def _hint(self) -> str:
        """A likely reason why a column is not found, as the end of a message."""
        if re.fullmatch(r"\d+:[-+.\de]+", self.names[-1]):
            return "; the file seems to be in LIBSVM's format, which has no named columns"
        if len(self.names) == 1:
            return ". Cells are separated by commas, semicolons, tabs, spaces or |"
        layout = self.layout
        return f"; {NO_HEADER}" * bool(
            layout and layout.n_skipped and any(layout.names_like_data())
        )

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Turn a fault in the data frame into one in the file."""
        try:
            yield
        except TableError as error:
            raise self._located(*error.args) from None

    def _located(self, cause: str, row: int | None) -> FormatError:
        return FormatError(self.path, cause if row is None else f"in row {row + 1}, {cause}")


class TextTable(Table):
    """A table of separated values, in a file or in `content`."""

    layout: TextLayout

    def __init__(
        self, path: FilePath, content: bytes | None, has_header: bool, names: Collection[str]
    ) -> None:
        self.path, self._content = path, content
        self.layout = find_layout(self._head(), has_header, names)
        self.names, self.decimal = self.layout.names, self.layout.decimal()
        if not self.names:
            raise FormatError(path, "the file is empty")

    def _head(self) -> list[str]:
        head: list[str] = []
        with self._open() as file:
            for line in Lines(file, self.path).verbatim():
                refuse_other_formats(self.path, line)
                if max(map(line.count, SEPARATORS)) >= MOST_COLUMNS:
                    cause = f"the row has more than {MOST_COLUMNS:,} cells"
                    raise FormatError(self.path, cause, len(head) + 1)
                head.append(line)
                is_long = sum(map(len, head)) > HEAD_CHARACTERS
                if len(head) >= (LEAST_HEAD_LINES if is_long else HEAD_LINES):
                    break
        return head

    @contextmanager
    def _open(self, n_skipped: int = 0) -> Iterator[IO[str]]:
        with (
            _decoding(self.path),
            open_text(self.path, "strict")
            if self._content is None
            else io.TextIOWrapper(io.BytesIO(self._content), "utf-8") as file,
        ):
            for _ in range(n_skipped):
                file.readline()
            yield file

    def read(self, nominal: Collection[int] = (), verbatim: Collection[int] = ()) -> Any:
        layout, width = self.layout, len(self.names)
        # pandas pads short rows and can cut long ones, so a spare column shows the long ones.
        places = range(max([width, *map(len, layout.rows)]) + 1)
        texts = {*verbatim, *(p for p in places if layout.is_lost_in_parsing(p, p in nominal))}
        try:
            with self._source() as (source, n_skipped), warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                frame = pd.read_csv(
                    source,
                    compression=None,
                    skiprows=n_skipped,
                    sep=r"\s+" if layout.separator == " " else layout.separator,
                    decimal=self.decimal or ".",
                    header=None,
                    names=places,
                    index_col=False,
                    dtype=dict.fromkeys(texts, str) or None,
                    na_values={place: [""] if place in texts else MARKS for place in places},
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
        except pd.errors.ParserError:  # a long row, or else a quote that takes in all later rows
            self._refuse_ragged_rows()
            last_line = max(line for line, _ in self._rows())
            raise FormatError(self.path, OPEN_QUOTE, last_line) from None
        n_named = used_length(self.names)
        spare = [place for place in places[n_named:] if _is_empty(frame[place])]
        if not set(places[width:]).issubset(spare) or self._may_have_short_rows(frame, n_named):
            self._refuse_ragged_rows()
        frame = frame.drop(columns=spare)
        # A copy joins the columns into one block, which spares later steps a call per column.
        return frame.copy() if width > MANY_COLUMNS else frame

    @contextmanager
    def _source(self) -> Iterator[tuple[Any, int]]:
        """What pandas reads, and the lines to skip. It is twice as fast on a file's name."""
        n_skipped = self.layout.n_skipped
        with self._open(n_skipped) as file:
            is_plain = self._content is None and Path(self.path).suffix.lower() not in COMPRESSORS
            # pandas miscounts skipped lines that end in CR or within quotes.
            if is_plain and n_skipped <= 1 and getattr(file, "newlines", 0) in (None, "\n", "\r\n"):
                yield os.path.abspath(self.path), n_skipped
            else:
                yield file, 0

    def _may_have_short_rows(self, frame: Any, width: int) -> bool:
        """A quick test, which spares most large files the slow one."""
        if not frame[width - 1].hasnans:
            return False
        if len(frame) < MANY_ROWS or (separator := self.layout.separator.encode()) == b" ":
            return True
        others, n_whole = bytes(set(range(256)).difference(separator + b"\n")), 0
        with self._open() as text:
            file = text.buffer  # type: ignore[attr-defined]
            while block := file.read(2**20) + file.readline():
                skeleton = block.translate(None, others) + b"\n"
                n_whole += skeleton.count(separator * (width - 1) + b"\n")
        n_filled = frame.notna().any(axis=1).sum()
        return bool(n_whole < n_filled + bool(self.layout.n_skipped))

    def _refuse_ragged_rows(self) -> None:
        least, most = used_length(self.names), len(self.names)
        for line, cells in self._rows():
            if (n_used := used_length(cells)) > most or (n_used and len(cells) < least):
                count = max(n_used, min(len(cells), least))
                cause = f"the row has {count} cells, but the table has {least}"
                raise FormatError(self.path, OPEN_QUOTE if "\n" in cells[-1] else cause, line)

    def empty_rows(self, frame: Any) -> NDArray[np.bool_]:
        if not frame.isna().all(axis=1).any():
            return super().empty_rows(frame)
        return np.array([not used_length(cells) for _, cells in self._rows()])

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line and cells. This is far slower than pandas."""
        first = n_skipped = self.layout.n_skipped
        with self._open(n_skipped) as file:
            try:
                for last, cells in records(file, self.layout.separator):
                    yield first + 1, cells
                    first = n_skipped + last
            except csv.Error as error:
                cause = f"{OPEN_QUOTE}, or a cell is too long ({error})"
                raise FormatError(self.path, cause, first + 1) from None

    def _located(self, cause: str, row: int | None) -> FormatError:
        line = None if row is None else next(islice(self._rows(), row, None))[0]
        return FormatError(self.path, cause, line)


def _is_empty(cells: Any) -> bool:
    return not cells.dropna().astype(str).str.strip(PADDING).ne("").any()


@contextmanager
def _decoding(path: FilePath) -> Iterator[None]:
    """Name the file in the errors of decoding and decompression."""
    try:
        yield
    except UnicodeDecodeError:
        raise FormatError(path, NOT_UTF8) from None
    except READING_ERRORS as error:
        if getattr(error, "filename", None):
            raise
        raise FormatError(path, f"the file cannot be read: {error}") from error
