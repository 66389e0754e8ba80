"""A table's rows to predict, and their predictions as cells that no spreadsheet will run."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from ..._solvers import Floats
from .._files import FilePath, plain_suffix, quoted, write_lines
from .cells import Cells, TableError, category_key, codes_in, folded, listed, spelled
from .layout import is_number, used_length
from .reader import Table, open_table
from .schema import CATEGORY, Schema, places_of

BATCH_ROWS = 2**16
FORMULA = re.compile(r"\s*([=@]|[-+]\s*\S)")
# A spreadsheet may be set to split at another separator, and find a formula after it.
NEEDS_QUOTES = re.compile(r'[\t;|,"\r\n]')


@dataclass(frozen=True)
class NewTable:
    """Rows to predict. `X` and `y` lack the empty ones, which `kept` has."""

    X: Any
    y: Floats  # NaN without a label
    kept: list[tuple[str, Cells]]
    is_empty: NDArray[np.bool_]
    notes: list[str]

    @classmethod
    def read(
        cls,
        path: FilePath,
        schema: Schema,
        label: str | None,
        kept: Sequence[str],
        has_header: bool,
    ) -> Self:
        """Read the schema's columns, the `kept` ones as text, and any labels."""
        has_header, kept = has_header and schema.has_header, list(map(spelled, kept))
        wanted = [column.name for column in schema.columns]
        table = open_table(path, has_header, wanted)
        # A few rows may not show their decimal mark, so the training table's counts if it can.
        if table.layout and table.layout.separator != schema.decimal:
            table.decimal = table.decimal or schema.decimal
        with table.locating_errors():
            names = table.names if has_header else schema.names_by_position(_width(table, schema))
            places = table.places(wanted) if has_header else places_of(wanted, names)
            label_places = _label_places(label, schema, names)
            kept_places = places_of(kept, names)
            texts = [p for p, c in zip(places, schema.columns, strict=True) if c.kind == CATEGORY]
            frame = table.read({*texts, *label_places * bool(schema.class_names)}, kept_places)
            if (is_empty := table.empty_rows(frame)).all():
                raise TableError("the table has a header, but no rows")
            is_empty = is_empty[: np.flatnonzero(~is_empty)[-1] + 1]
            copies = [(names[place], frame[place][: len(is_empty)]) for place in kept_places]
            if len(is_empty) < len(frame) or is_empty.any():
                frame = frame.iloc[np.flatnonzero(~is_empty)]
            X = schema.typed(frame[places], wanted, table.decimal)
            y = np.full(len(X), np.nan)
            for place in label_places:
                y = schema.labels_in(frame[place].rename(names[place]), table.decimal)
        return cls(X, y, copies, is_empty, list(_pooled(X, schema)))

    def write(self, path: FilePath, answers: list[tuple[str, Any]]) -> None:
        """Write the kept columns and these, as CSV or, if the name says so, TSV.

        An empty row gets empty answers.
        """
        taken = {name for name, _ in self.kept}
        names = [f"predicted {name}" if name in taken else name for name, _ in answers]
        separator = "\t" if plain_suffix(path) == ".tsv" else ","
        empty = '""' * (len(self.kept) + len(answers) == 1)  # most readers skip an empty line
        places = np.where(self.is_empty, -1, np.cumsum(~self.is_empty) - 1)

        def batches() -> Iterator[str]:
            yield separator.join(map(_cell, [*(name for name, _ in self.kept), *names])) + "\n"
            for batch in gen_batches(len(places), BATCH_ROWS):
                columns = [_cells(values.iloc[batch], empty) for _, values in self.kept]
                for _, values in answers:
                    cells = _cells(values[places[batch]], empty)
                    columns.append(np.where(self.is_empty[batch], empty, cells))
                yield "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"

        write_lines(path, batches())


def _pooled(X: Any, schema: Schema) -> Iterator[str]:
    """A sentence for each column with categories that the model lacks, since they may be typos."""
    for column in (each for each in schema.columns if each.kind == CATEGORY):
        counts = X[column.name].value_counts()
        counts = counts[codes_in(counts.index, column.categories, category_key) < 0]
        if len(counts):
            names = listed(map(quoted, counts.index), 3)
            yield f"{counts.sum():,} cell(s) of {quoted(column.name)} count as rare: {names}."


def _label_places(label: str | None, schema: Schema, names: list[str]) -> list[int]:
    """The column of the labels, if there is one. Only the training table's may be absent."""
    usual, label = folded(schema.label or ""), spelled(label or schema.label or "")
    if folded(label) == usual and usual not in map(folded, filter(None, names)):
        return []
    return places_of([label, *(column.name for column in schema.columns)], names)[:1]


def _width(table: Table, schema: Schema) -> int:
    """The columns of a table without a header, less any empty ones beyond the training table's."""
    n_used = max(map(used_length, table.layout.rows), default=0) if table.layout else 0
    return max(n_used, min(len(table.names), len(schema.header)))


def _cells(values: Any, empty: str) -> NDArray[np.object_]:
    codes, distinct = pd.factorize(values)
    texts = map(repr if distinct.dtype.kind in "fiu" else _cell, distinct.tolist())
    return np.asarray(np.array([*texts, empty], dtype=object)[codes])


def _cell(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = str(value)
    if FORMULA.match(unicodedata.normalize("NFKC", text)) and not is_number(text.strip()):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
