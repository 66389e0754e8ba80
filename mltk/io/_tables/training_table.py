"""A table's rows and labels, to train on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._solvers import Floats
from .._files import FilePath, quoted
from .cells import (
    Cells,
    TableError,
    categories_in,
    folded,
    label_key,
    listed,
    numbers_in,
    require,
    spelled,
)
from .encoder import TableEncoder
from .guessing import FEW_VALUES, ROW_NUMBER, are_numbers, guess_column, is_quantity
from .layout import is_number
from .reader import NO_HEADER, Table, open_table
from .schema import CATEGORY, KINDS, Schema, TableColumn

INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,8})([.,]0*)?")  # 007 is a name, and must stay one
MOST_LEFT_OUT = 40  # columns, in a message
TOTAL = re.compile(r"((grand )?totals?|sum):?")
IGNORE_HINT = ". Mend the cell, or leave the column out with --ignore COLUMN"


@dataclass(frozen=True)
class TrainingTable:
    """The rows that have a label, and what was done to them, in sentences."""

    X: Any  # a data frame of the columns in use
    y: Floats  # for text labels, positions in the schema's `class_names`
    encoder: TableEncoder  # not fitted
    has_classes: bool
    notes: list[str]

    @classmethod
    def read(
        cls,
        path: FilePath,
        label: str | None,
        ignored: Sequence[str],
        has_header: bool,
        has_classes: bool | None,
        scale: bool,
    ) -> Self:
        """Read a table and choose its features. If `has_classes` is None, the labels decide."""
        named = [spelled(name) for name in (label, *ignored) if name]
        table = open_table(path, has_header, named)
        with table.locating_errors():
            unused = table.places(named)
            if has_header and _lacks_header(table, unused[0] if label else None):
                raise TableError(NO_HEADER)
            frame = table.read()
            is_given = frame.notna().to_numpy()
            is_filled = is_given.any(axis=1)
            if not is_filled.any():
                raise TableError("the table has a header, but no rows")
            y, class_names = np.where(is_filled, 1.0, np.nan), None
            if label:
                cells = frame[unused[0]].rename(label := table.names[unused[0]])
                y, class_names, has_classes = _labels(cells, table.decimal, has_classes)
            n_unlabelled = np.sum(is_filled & np.isnan(y))
            header = table.names[: frame.columns[is_given.any(axis=0)][-1] + 1]
            rows = np.flatnonzero(~np.isnan(y))
            _refuse_totals(frame[0], rows[-1])
            X, columns, left_out = _features(table, frame, ~np.isnan(y), unused)
        unlabelled = f", without {n_unlabelled:,} that lack a label" * bool(n_unlabelled)
        notes = [f"Read {len(rows):,} rows{unlabelled}.", _describe(X, columns, scale)]
        notes += [f"Left out: {left_out}."] * bool(left_out)
        schema = Schema(columns, header, has_header, table.decimal, label, class_names)
        return cls(X, y[rows], TableEncoder(schema, scale), bool(has_classes), notes)

    def label_of(self, word: str) -> float:
        """The value in `y` of a label, as a user types it."""
        cells = pd.Series([word], name="")
        [label] = self.encoder.schema.labels_in(cells, self.encoder.schema.decimal or ".")
        return float(label)


def _lacks_header(table: Table, label_place: int | None) -> bool:
    """Whether the names are a row of data. pandas numbers an array's columns, and that is none."""
    names = list(filter(None, table.names))
    if not table.layout or names == list(map(str, range(len(names)))):
        return False
    like_data = np.array(table.layout.names_like_data())
    is_word = label_place is not None and not is_number(table.names[label_place])
    return bool(like_data.all() or (is_word and like_data[label_place] and like_data.mean() > 0.5))


def _labels(
    cells: Cells, decimal: str | None, has_classes: bool | None
) -> tuple[Floats, list[str] | None, bool]:
    """The labels, with NaN for none; the names of text labels; and whether they are classes."""
    cells = cells if cells.dtype.kind in "iuf" else cells.astype("category")  # hashes text once
    y, name, was_told = numbers_in(cells, decimal), str(cells.name), has_classes is not None
    if has_classes is False or (not was_told and np.isfinite(y).any() and are_numbers(cells, y)):
        cure = ". If the labels are classes, add -s 0" * (not was_told)
        require(cells, ~np.isinf(y), "not a finite number", cure)
        if np.isfinite(y).any() and (was_told or is_quantity(name, y[~np.isnan(y)])):
            return y, None, False
    if not np.isinf(y).any():
        cure = ". A class label is an integer or text. For regression, use -s 3 or -s 4"
        require(cells, ~(y > np.floor(y)), "a fraction", cure)
    labels = categories_in(cells, label_key)
    if not (names := labels.categories.tolist()):
        raise TableError(f"no row has a label in column {quoted(name)}")
    if not was_told and len(names) > max(2 * FEW_VALUES, len(cells) / 2):
        raise TableError(
            f"column {quoted(name)} holds text that seldom repeats, such as {quoted(names[0])}, "
            f"so it is neither classes nor a quantity. To take it as classes, add -s 0"
        )
    if all(map(INTEGER.fullmatch, names)):
        return y, None, True
    return np.where(labels.codes < 0, np.nan, labels.codes.astype(float)), names, True


def _refuse_totals(first_column: Cells, last_row: int) -> None:
    word = first_column[last_row]
    if TOTAL.fullmatch(folded(str(word))) and (first_column == word).sum() == 1:
        raise TableError("the last row holds totals. Remove it", last_row)


def _features(
    table: Table, frame: Any, is_used: NDArray[np.bool_], unused: list[int]
) -> tuple[Any, list[TableColumn], str]:
    """The useful columns of these rows, their descriptions, and the others with the reasons."""
    names, guesses = table.names, {}
    for place, cells in frame.drop(columns=unused).items():
        guesses[place] = guess_column(names[place], cells, table.decimal, place == 0)
    if not any(isinstance(guess, TableColumn) for guess in guesses.values()):  # x = 1, 2, 3, ...
        guesses |= {p: TableColumn(names[p]) for p in guesses if guesses[p] == ROW_NUMBER}
    used = {place: guess for place, guess in guesses.items() if isinstance(guess, TableColumn)}
    if used:
        frame = frame[list(used)] if is_used.all() else frame.loc[is_used, list(used)]
        schema = Schema(list(used.values()), [])
        frame = schema.typed(frame, [names[place] for place in used], table.decimal, IGNORE_HINT)
        constant = _constant_columns(frame)
        guesses |= {place: "constant" for place in used if names[place] in constant}
    reasons = [
        f"{quoted(names[place]) if names[place] else f'column {place + 1}'} ({guess})"
        for place, guess in guesses.items()
        if isinstance(guess, str)
    ]
    columns = [guess for guess in guesses.values() if isinstance(guess, TableColumn)]
    left_out = listed(reasons, MOST_LEFT_OUT)
    if not columns:
        raise TableError(f"the table has no column left for features: {left_out}".rstrip(": "))
    columns.sort(key=lambda column: column.kind == CATEGORY)
    return frame.drop(columns=list(constant)), columns, left_out


def _constant_columns(X: Any) -> set[str]:
    """Those that give all rows the same features. An empty cell is a category, but no number."""
    first = X[:100].select_dtypes("number")
    varying = set(first.columns[(first.min() < first.max()).to_numpy(bool)])
    return {
        name
        for name in set(X.columns) - varying
        if X[name].nunique(dropna=X[name].dtype != "category") < 2
    }


def _describe(X: Any, columns: list[TableColumn], scale: bool) -> str:
    numbers, dates, categories = ([quoted(c.name) for c in columns if c.kind == k] for k in KINDS)
    parts = [f"{len(numbers):,} column(s) of numbers"] * bool(numbers)
    parts += [f"dates in {listed(dates)}"] * bool(dates)
    parts += [f"categories in {listed(categories)}"] * bool(categories)
    n_empty = np.count_nonzero(X.isna())
    imputed = f" Imputed {n_empty:,} cell(s)." * bool(n_empty)
    scaled = " Scaled the numbers." * bool(scale and numbers + dates)
    return f"Features: {'; '.join(parts)}.{imputed}{scaled}"
