"""Find a text table's separator, header and decimal mark from its first lines."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median_high

from .cells import NO_LABEL, NUMBER, folded, spelled

# The comma and the space come last, since they also occur within numbers and text.
SEPARATORS = "\t;|, "
PADDING = SEPARATORS + "\r\n"  # a cell with nothing else is empty
ZERO_PADDED = re.compile(r"0\d+$")


@dataclass(frozen=True)
class TextLayout:
    """How to parse a file."""

    separator: str
    n_skipped: int  # the lines above the first row
    names: list[str]  # the header's cells, or the positions from 1
    rows: list[list[str]]  # the first ones, as text

    def column(self, place: int) -> set[str]:
        """The values that the first rows have in a column."""
        return {cells[place].strip() for cells in self.rows if place < len(cells)}

    def is_lost_in_parsing(self, place: int, is_nominal: bool) -> bool:
        """Whether pandas would change a column's spelling where that matters, as in 007 or TRUE."""
        texts = [text for text in self.column(place) if text.lower() not in NO_LABEL]
        if any(ZERO_PADDED.match(text) or text.lower() in ("true", "false") for text in texts):
            return True
        return is_nominal and all(map(is_number, texts))

    def decimal(self) -> str | None:
        """The decimal mark, if some numbers can have only this one and none only the other."""
        texts = {
            text.strip() for cells in self.rows for text in cells if "," in text or "." in text
        }
        fits = {tuple(mark for mark in NUMBER if NUMBER[mark].fullmatch(text)) for text in texts}
        marks = [mark for mark in NUMBER if (mark,) in fits]
        return marks[0] if len(marks) == 1 else None

    def names_like_data(self) -> list[bool]:
        """Which names are numbers, or occur again in their own column."""
        others = [cells for cells in self.rows if [each.strip() for each in cells] != self.names]
        layout = replace(self, rows=others)  # files that were joined repeat their header
        return [is_number(name) or name in layout.column(p) for p, name in enumerate(self.names)]


def is_number(text: str) -> bool:
    """Whether this is a number under either decimal mark."""
    return any(form.fullmatch(text) for form in NUMBER.values())


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row as pandas splits it, after the number of its last line."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def used_length(cells: list[str]) -> int:
    """The number of cells without the empty ones at the end, which spreadsheets add."""
    length = len(cells)
    while length and not cells[length - 1].strip(PADDING):
        length -= 1
    return length


def find_layout(head: list[str], has_header: bool, names: Collection[str]) -> TextLayout:
    """The layout of a file with these first lines. Its header should have some of the names."""
    words = {folded(name) for name in names if has_header and not is_number(name)}
    is_one_column = folded(next(filter(str.strip, head), "").strip('"\n')) in words
    separators = SEPARATORS.strip(" ") if is_one_column else SEPARATORS  # text may have spaces
    options = (_with_separator(head, separator, has_header, words) for separator in separators)
    return max(options, key=lambda option: option[0])[1]


def _with_separator(
    head: list[str], separator: str, has_header: bool, words: set[str]
) -> tuple[tuple[float, ...], TextLayout]:
    """How well a separator suits the lines, and the layout that it gives."""
    found: list[tuple[int, list[str]]] = []
    with suppress(csv.Error):  # under the wrong separator, a line may exceed a cell's limit
        found.extend(records(head, separator))
    rows = [cells for _, cells in found]
    if not (filled := list(filter(used_length, rows))):
        return (0,), TextLayout(separator, len(head), [], [])
    body = filled[len(filled) // 2 :]  # below any title
    width, n_cells = median_high(map(used_length, body)), median_high(map(len, body))
    evenness = round(sum(len(cells) == n_cells for cells in body) / len(body), 1)
    if has_header:
        start = _header_place(rows, width, words) + 1
        names = _names(rows[start - 1], list(filter(used_length, rows[start:])))
    else:
        start = next(place for place, cells in enumerate(rows) if len(cells) >= width)
        names = [str(place + 1) for place in range(n_cells)]
    merit = len(words.intersection(map(folded, names))), min(len(names), n_cells) > 1, evenness
    return merit, TextLayout(separator, found[start - 1][0] if start else 0, names, rows[start:])


def _header_place(rows: list[list[str]], width: int, words: set[str]) -> int:
    """The first row as wide as the data, unless one above it has the names. The rest are titles."""
    wides = [place for place, cells in enumerate(rows) if used_length(cells) >= width]
    # A row that names groups of columns may reach as far, but is mostly empty.
    wide = next((p for p in wides if 2 * sum(map(bool, rows[p])) >= width), wides[0])
    above = rows[: wide + 1]
    merits = [(len(words & {*map(folded, cells)}), place) for place, cells in enumerate(above)]
    n_named, place = max(merits)
    if n_named and used_length(rows[place]) * 2 >= width:
        return place
    is_below_short_header = wide and used_length(rows[wide - 1]) == width - 1 > 1
    return wide - 1 if is_below_short_header and any(map(is_number, rows[wide])) else wide


def _names(header: list[str], rows: list[list[str]]) -> list[str]:
    """The header's names. R's lacks one for the row names."""
    names = [spelled(cell) if cell.strip(PADDING) else "" for cell in header]
    has_row_names = (
        {len(cells) for cells in rows} == {len(names) + 1}
        and max(map(used_length, rows)) > len(names)
        and len({cells[0] for cells in rows}) == len(rows)
    )
    return [""] * has_row_names + names
