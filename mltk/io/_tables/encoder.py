"""The transformer between a table's columns and an SVM's features."""

import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..._solvers import Floats, Matrix
from .cells import NO_CATEGORY, category_key, codes_in, spelled
from .schema import CATEGORY, DATE, NUMBER, Schema, TableColumn

EPOCH, DAY = np.datetime64("1970-01-01"), np.timedelta64(1, "D")
SCHEMAS = {"schema", "schema_"}
MOST_CATEGORIES = 500  # of one column
MOST_DENSE_WIDTH = 8  # features per column, beyond which the rows are sparse


class TableEncoder(TransformerMixin, BaseEstimator):
    """Impute and scale a data frame's numbers and dates, and one-hot encode its categories.

    Parameters
    ----------
    schema : Schema
        The columns to use, and their kinds.
    scale : bool, default=True
        Whether to standardise the numbers and dates.

    Attributes
    ----------
    schema_ : Schema
        The same columns with their medians, means, deviations and categories.
    """

    def __init__(self, schema: Schema, scale: bool = True) -> None:
        self.schema, self.scale = schema, scale

    @classmethod
    def restored(cls, schema: Schema) -> Self:
        """The fitted encoder that a model file describes."""
        self = cls(schema, any(column.scale != 1 for column in schema.columns))
        self.schema_ = schema
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the schemas as a model file does, so that it names no private class."""
        state: dict[str, Any] = super().__getstate__()
        return state | {name: state[name].to_json() for name in state.keys() & SCHEMAS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        schemas = {name: Schema.from_json(state[name]) for name in state.keys() & SCHEMAS}
        super().__setstate__(state | schemas)

    @property
    def feature_names_in_(self) -> Any:
        """The columns in use. A data frame may have others too, in any order."""
        return np.array([column.name for column in self.schema_.columns], dtype=object)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the columns."""
        frame, columns = _typed(self.schema, X), self.schema.columns
        fitted = [_with_categories(c, frame[c.name]) for c in columns if c.kind == CATEGORY]
        if numeric := [column for column in columns if column.kind != CATEGORY]:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True, copy=False)
            values = imputer.fit_transform(_numbers(frame, numeric))
            centres, scales = np.zeros(len(numeric)), np.ones(len(numeric))
            if self.scale:
                with np.errstate(all="ignore"):
                    scaler = StandardScaler().fit(values)
                centres, scales = scaler.mean_, scaler.scale_
                _require_finite(scaler.var_[None], numeric)
            figures = np.c_[imputer.statistics_, centres, scales].tolist()
            fitted[:0] = [
                replace(column, fill=fill, centre=centre, scale=scale)
                for column, (fill, centre, scale) in zip(numeric, figures, strict=True)
            ]
        self.schema_ = replace(self.schema, columns=fitted)
        return self

    def transform(self, X: Any) -> Matrix:
        """The features: first the numbers and dates, then the categories."""
        frame, columns = _typed(self.schema_, X), self.schema_.columns
        numeric = [column for column in columns if column.kind != CATEGORY]
        values = _numbers(frame, numeric)
        figures = [(column.fill or 0, column.centre, column.scale) for column in numeric]
        fills, centres, scales = np.reshape(figures, (-1, 3)).T
        with np.errstate(over="ignore"):
            values = (np.where(np.isnan(values), fills, values) - centres) / scales
        _require_finite(values, numeric)
        if not (nominal := [column for column in columns if column.categories]):
            return values
        codes = np.transpose([codes_in(frame[c.name], c.categories, category_key) for c in nominal])
        known = [np.arange(len(column.categories)) for column in nominal]
        ones = OneHotEncoder(categories=known, handle_unknown="ignore").fit_transform(codes)
        if self.schema_.n_features <= MOST_DENSE_WIDTH * len(columns):
            return np.hstack([values, ones.toarray()])
        return sp.hstack([sp.csr_array(values), sp.csr_array(ones)], format="csr")

    def onnx_columns(self, inputs: list[Any]) -> list[Any]:
        """The same transformation of a graph's columns, for `to_onnx`."""
        from ..._onnx import columns_of, matrix

        features = []
        for column, given in zip(self.schema_.columns, inputs, strict=True):
            if given is None or given.is_text != (column.kind == CATEGORY):
                form = "text" if column.kind == CATEGORY else "numbers"
                raise ValueError(f"For a graph, X needs a column {column.name!r} of {form}.")
            for name in column.categories:
                text = given.source.take([given.place], axis=1)
                features += columns_of(text.apply("RegexFullMatch", pattern=_pattern(name)), 1)
            if column.kind != CATEGORY:
                x = matrix([given])
                x = x if column.fill is None else (x != x).apply("Where", np.array(column.fill), x)
                features += columns_of((x - column.centre) / column.scale, 1)
        return features

    def take_dates_as_days(self) -> list[str]:
        """Expect numbers of days in place of dates, as a graph must, and name those columns."""
        columns = self.schema_.columns
        changed = [replace(c, kind=NUMBER) if c.kind == DATE else c for c in columns]
        self.schema_ = replace(self.schema_, columns=changed)
        return [column.name for column in columns if column.kind == DATE]

    def examples(self, features: Floats) -> Any:
        """A data frame with these features, then rows with empty cells and other spellings."""
        cells, start = {}, 0
        for column in self.schema_.columns:
            if column.kind == CATEGORY:
                names = np.array([*column.categories, "unseen"], dtype=object)
                ones = features[:, start : start + len(column.categories)]
                values = names[np.c_[ones, np.full(len(ones), 0.5)].argmax(axis=1)]
                cells[column.name] = [*values, "", f" {names[-2].lower()} ", "unseen"]
            else:
                values = features[:, start] * column.scale + column.centre
                empty = column.centre if column.fill is None else np.nan
                cells[column.name] = [*values, empty, column.centre, empty]
            start += len(column.categories) or 1
        return pd.DataFrame(cells)


def _pattern(category: str) -> str:
    """A regular expression, in RE2's syntax, for a category in any case and with any padding."""
    spellings = [category] if category else sorted(NO_CATEGORY)
    options = (r"[\s\pZ]+".join(map(re.escape, text.split())) for text in spellings)
    return rf"(?i)[\s\pZ]*({'|'.join(options)})[\s\pZ]*"


def _typed(schema: Schema, X: Any) -> Any:
    """The columns in use: by name or, in an array or a frame with numbered columns, by position."""
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    names = list(map(spelled, frame.columns))
    is_numbered = pd.api.types.is_integer_dtype(frame.columns)
    if is_numbered and not (schema.has_header and {c.name for c in schema.columns} <= set(names)):
        names = schema.names_by_position(len(names))
    return schema.typed(frame, names, schema.decimal)


def _numbers(frame: Any, columns: list[TableColumn]) -> Floats:
    numbers = frame[[column.name for column in columns]].copy()
    for name in (column.name for column in columns if column.kind == DATE):
        numbers[name] = (numbers[name] - EPOCH) / DAY
    return np.array(numbers.to_numpy(float), order="C")


def _with_categories(column: TableColumn, cells: Any) -> TableColumn:
    """Keep the frequent categories. Rare and unseen ones are pooled: all their features are 0."""
    counts = cells.value_counts(dropna=False, sort=False).nlargest(MOST_CATEGORIES)
    least = min(counts.max(), 1 if len(cells) < 50 else np.clip(len(cells) // 1000, 2, 10))
    names = ("" if pd.isna(name) else name for name in counts.index[counts >= least])
    return replace(column, categories=sorted(names))


def _require_finite(values: Floats, columns: list[TableColumn]) -> None:
    for place in np.flatnonzero(~np.isfinite(values).all(axis=0)):
        raise ValueError(f"The numbers in column {columns[place].name!r} are too large to scale.")
