"""What a model file records about a table, and how another table's columns are matched to it."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._solvers import Floats
from .._files import quoted
from .cells import (
    DATE_FORMATS,
    Cells,
    TableError,
    categories_in,
    category_key,
    codes_in,
    dates_in,
    folded,
    label_key,
    listed,
    numbers_in,
    require,
)

NUMBER, DATE, CATEGORY = KINDS = "number", "date", "category"


@dataclass(frozen=True)
class TableColumn:
    """A column that the model uses.

    A number, or a date in days since 1970, is the feature (x - centre) / scale, and x is `fill`
    in an empty cell. A category is a feature of 0 or 1 for each of `categories`.
    """

    name: str
    kind: str = NUMBER
    date_format: str | None = None
    fill: float | None = 0.0  # None in a model from a file of version 1, which cannot impute
    centre: float = 0.0
    scale: float = 1.0
    categories: list[str] = field(default_factory=list)  # "" stands for an empty cell

    def typed(self, cells: Cells, decimal: str | None, cure: str = "") -> Any:
        """The cells as floats, dates or a `Categorical`. Cells of another kind are an error."""
        if self.kind == CATEGORY:
            return categories_in(cells)
        if self.kind == DATE:
            dates, is_valid, formats = dates_in(cells, self.date_format)
            require(cells, is_valid, "not a date", cure)
            if len(formats) > 1:
                raise TableError(
                    f"the dates in column {quoted(self.name)} may have the day or the month "
                    f"first. Save them as in 2024-01-31"
                )
            return dates
        values = numbers_in(cells, decimal)
        require(cells, ~np.isinf(values), "not a finite number", cure)
        if self.fill is None and np.isnan(values).any():
            cause = f"the cell in column {quoted(self.name)} is empty. To impute it, train again"
            raise TableError(cause, cells.index[np.isnan(values).argmax()])
        return values

    def is_sound(self) -> bool:
        """Whether these values, which come from a file, are of the right kinds."""
        return (
            isinstance(self.name, str)
            and self.kind in KINDS
            and self.date_format in (None, *DATE_FORMATS)
            and all(map(math.isfinite, (self.fill or 0, self.centre, self.scale)))
            and self.scale > 0
            and _are_texts(self.categories)
            and _are_distinct(list(map(category_key, self.categories)))
            and (self.kind == CATEGORY or not self.categories)
        )


@dataclass(frozen=True, repr=False)
class Schema:
    """A training table: the columns in use, with the categories last, and the labels."""

    columns: list[TableColumn]
    header: list[str]  # all names in the table's order, for new rows without a header
    has_header: bool = True
    decimal: str | None = None
    label: str | None = None
    class_names: list[str] | None = None  # for the model's labels from 0

    def __repr__(self) -> str:
        return f"<{len(self.columns)} columns>"

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def n_features(self) -> int:
        """The width of the rows that the SVM sees."""
        return sum(len(each.categories) if each.kind == CATEGORY else 1 for each in self.columns)

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        return _changed(self) | {"columns": list(map(_changed, self.columns))}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """The inverse of `to_json`. It raises `ValueError` or `TypeError` for damaged values."""
        columns: Any = {"columns": [TableColumn(**each) for each in values["columns"]]}
        self = cls(**(values | columns))
        are_categories = [each.kind == CATEGORY for each in self.columns]
        if not (
            all(map(TableColumn.is_sound, self.columns))
            and are_categories == sorted(are_categories)
            and _are_distinct([each.name for each in self.columns])
            and all(map(_are_texts, (self.header, [self.label or ""], self.class_names or [])))
            and _are_distinct(self.class_names or [])
            and self.decimal in (None, ".", ",")
            and self.n_features
        ):
            raise ValueError
        return self

    def names_by_position(self, width: int) -> list[str]:
        """The names of a table without a header: the training table's, perhaps but the label."""
        if width == len(self.header) - 1 and self.label in self.header:
            return [name for name in self.header if name != self.label]
        if width != len(self.header):
            raise TableError(
                f"there are {width} columns. Without a header they go by position, and the "
                f"training table had {len(self.header)}"
            )
        return self.header

    def labels_in(self, cells: Cells, decimal: str | None) -> Floats:
        """The cells as the model's labels: NaN for none, and -1 for a text that it lacks."""
        if not self.class_names:
            y = numbers_in(cells, decimal)
            return np.where(np.isinf(y), np.nan, y)
        codes = codes_in(cells, [*self.class_names, ""], label_key)
        return np.where(codes == len(self.class_names), np.nan, codes)

    def typed(self, frame: Any, names: list[str], decimal: str | None, cure: str = "") -> Any:
        """The columns in use, from a data frame whose columns have these names."""
        wanted = [each.name for each in self.columns]
        frame = frame.iloc[:, places_of(wanted, names)].set_axis(wanted, axis=1)
        # Columns that are already numbers are checked together, since a table may have thousands.
        are_numeric = [
            each.kind == NUMBER and isinstance(kind, np.dtype) and kind.kind in "biuf"
            for each, kind in zip(self.columns, frame.dtypes, strict=True)
        ]
        numeric = frame.loc[:, are_numeric]
        is_faulty = np.isinf(numeric) if self.columns[0].fill is not None else ~np.isfinite(numeric)
        ready = set(numeric.columns[~is_faulty.any().to_numpy(bool)])
        typed = {
            each.name: each.typed(frame[each.name], decimal, cure)
            for each in self.columns
            if each.name not in ready
        }
        return pd.concat([numeric, pd.DataFrame(typed, frame.index, copy=False)], axis=1)


def places_of(wanted: Sequence[str], names: list[str], hint: Callable[[], str] = str) -> list[int]:
    """Where these columns are. Case and spacing count only where they tell columns apart."""
    exact, loose = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    taken = set(wanted)
    for place, name in enumerate(names):
        (exact[name] if name in taken else loose[_loosely(name)]).append(place)
    places = []
    for name in wanted:
        if not (found := exact[name] or loose[_loosely(name)]):
            present = listed(map(quoted, filter(None, names)), 12)
            raise TableError(f"there is no column {quoted(name)}, only {present}{hint()}")
        if len(found) > 1:
            raise TableError(f"two columns are named {quoted(name)}")
        places += found
    return places


def _loosely(name: str) -> str:
    return folded(name).replace("_", "").replace(" ", "")


def _changed(record: Any) -> dict[str, Any]:
    values = {each.name: (getattr(record, each.name), each.default) for each in fields(record)}
    return {name: value for name, (value, default) in values.items() if value not in (default, [])}


def _are_texts(names: Any) -> bool:
    return isinstance(names, list) and all(isinstance(name, str) for name in names)


def _are_distinct(names: list[str]) -> bool:
    return len(set(names)) == len(names)
