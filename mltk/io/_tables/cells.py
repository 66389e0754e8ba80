"""A column's cells as numbers, dates or categories, whichever type pandas gave them.

Text is parsed once per distinct value.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._solvers import Floats, Indices
from .._files import quoted

Cells: TypeAlias = Any  # a pandas Series, named after its column

# The marks of a missing value. "None" can be a class, and "-" a category.
NO_LABEL = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
NO_CATEGORY = NO_LABEL | {"none"}
NO_NUMBER = NO_CATEGORY | {"-", "--", "."}
WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(NO_NUMBER, math.nan)
# A number by its decimal mark. The other mark, a space or an apostrophe may divide thousands.
NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?([{other}\s']\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
UNIT = re.compile(r"\s*[$€£¥%]\s*")
ISO, ISO_DATE = "ISO8601", r"\d{4}([-/.]\d\d?[-/.]\d|-\d\d$)"
DAYS = "%d/%m/%Y %m/%d/%Y %d/%m/%y %m/%d/%y %d/%b/%Y %d/%b/%y %b/%d/%Y %d/%B/%Y %B/%d/%Y %b/%Y"
TIMES = "", "/%H:%M", "/%H:%M:%S", "/%I:%M/%p", "/%I:%M:%S/%p"
DATE_FORMATS = [ISO, *map("".join, product(DAYS.split(), TIMES))]
MOST_LISTED = 8  # names or values, in a message


class TableError(ValueError):
    """A fault in a data frame's columns or, with the label of a row, in its cells."""

    def __init__(self, cause: str, row: Any = None) -> None:
        super().__init__(cause, row)

    def __str__(self) -> str:
        cause, row = self.args
        return f"X{'' if row is None else f', row {row}'}: {cause}."


def listed(items: Iterable[str], most: int = MOST_LISTED) -> str:
    """The first few items, for a message."""
    items = list(items)
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def require(cells: Cells, holds: NDArray[np.bool_], fault: str, cure: str = "") -> None:
    """Raise for the first cell of which this does not hold, and name the other such values."""
    if not holds.all():
        first, *others = (quoted(spelled(value)) for value in cells[~holds].unique()[:100])
        more = f", and so is {listed(others, 4)}" * bool(others)
        cause = f"{first} in column {quoted(str(cells.name))} is {fault}{more}{cure}"
        raise TableError(cause, cells.index[holds.argmin()])


def spelled(value: Any) -> str:
    """A value as text, without its padding and with one spelling for each accented letter."""
    is_whole = isinstance(value, float) and value.is_integer()
    return unicodedata.normalize("NFC", str(int(value) if is_whole else value).strip())


def folded(text: str) -> str:
    """What the spellings of a name share, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(text: str) -> str:
    """What the spellings of a label share. It is empty for a missing one."""
    return "" if (key := folded(text)) in NO_LABEL else key


def category_key(text: str) -> str:
    """The same for a category. Numbers go by value, since pandas may have parsed them."""
    if PLAIN_NUMBER.fullmatch(key := folded(text)):
        return repr(float(key))
    return "" if key in NO_CATEGORY else key


def categories_in(cells: Cells, key: Callable[[str], str] = category_key) -> Any:
    """A `Categorical` of sorted names: the commonest spelling of each key."""
    codes, values = pd.factorize(cells)
    name_of: dict[str, str] = {}
    for text in map(spelled, values[np.argsort(-np.bincount(codes + 1)[1:], kind="stable")]):
        name_of.setdefault(key(text), text)
    names = sorted(name for each, name in name_of.items() if each)
    return pd.Categorical.from_codes(np.append(codes_in(values, names, key), -1)[codes], names)


def codes_in(cells: Cells, names: list[str], key: Callable[[str], str]) -> Indices:
    """Each cell's position in `names`, or -1. The name "" stands for a missing cell."""
    codes, values = pd.factorize(cells)
    code_of = {key(name): code for code, name in enumerate(names)}
    found = [code_of.get(key(spelled(value)), -1) for value in (*values, "")]
    return np.asarray(np.take(found, codes))


def numbers_in(cells: Cells, decimal: str | None) -> Floats:
    """The numbers, with NaN for a missing cell and infinity for text.

    The column's own cells choose the decimal mark. `decimal` decides only where they cannot.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return np.asarray(cells.to_numpy(float, na_value=np.nan))
    codes, distinct = pd.factorize(cells)
    plain = pd.to_numeric(distinct.astype(object), errors="coerce").to_numpy(float)
    others = (str(each).strip().lower() for each in distinct[np.isnan(plain)])
    if decimal != "," and NO_NUMBER.issuperset(others):  # the usual case needs no loop over numbers
        return np.asarray(np.append(plain, np.nan)[codes])
    values = _without_unit(distinct.tolist())
    by_point, by_comma = (np.array([_number(each, mark) for each in values]) for mark in ".,")
    lead = np.isfinite(by_point).sum() - np.isfinite(by_comma).sum()
    if not (lead or decimal):
        has_comma = np.array(["," in str(each) for each in values], dtype=bool)
        is_open = has_comma & np.isfinite(by_point) & np.isfinite(by_comma)
        cure = ". Save the numbers with decimal points, and nothing between thousands"
        fault = "ambiguous: its comma may mark decimals or thousands"
        require(cells, codes != (is_open.argmax() if is_open.any() else -2), fault, cure)
    has_commas = lead < 0 or (lead == 0 and decimal == ",")
    return np.asarray(np.append(by_comma if has_commas else by_point, np.nan)[codes])


def _without_unit(values: list[Any]) -> list[Any]:
    """Numbers as they are, and text without the currency or percent sign that most of it has."""
    values = [v if isinstance(v, Number | np.bool_) else str(v).strip().lower() for v in values]
    texts = [value for value in values if isinstance(value, str) and value not in WORDS]
    units = Counter(match[0] if (match := UNIT.search(text)) else "" for text in texts[:1000])
    unit = max(units, key=units.__getitem__, default="")
    return [v.replace(unit, "", 1) if isinstance(v, str) else v for v in values] if unit else values


def _number(value: Any, mark: str) -> float:
    if not isinstance(value, str):
        return float(value)
    if not NUMBER[mark].fullmatch(value := value.replace("\N{MINUS SIGN}", "-")):
        return WORDS.get(value, math.inf)
    return float(re.sub(rf"[^-+e\d{mark}]", "", value).replace(",", "."))


class Dates(NamedTuple):
    """A column's dates in UTC, the cells that are dates or missing, and the best formats."""

    values: NDArray[np.datetime64]
    is_valid: NDArray[np.bool_]
    formats: list[str]  # several if they give different dates


def dates_in(cells: Cells, known_format: str | None = None) -> Dates:
    """The dates in the format that reads most cells. A known format wins ties."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return Dates(_dates(cells, ISO), np.ones(len(cells), dtype=bool), [ISO])
    codes, values = pd.factorize(cells)
    texts = pd.Series(values, dtype=object).astype(str).str.strip()
    is_missing = texts.str.lower().isin(NO_NUMBER).to_numpy()
    is_iso = texts.str.match(ISO_DATE).to_numpy(bool)
    slashed = texts[~is_iso].str.replace(r"[-./,\s]+", "/", regex=True)
    slashed = slashed[slashed.str.match(r"\w+/(\w+/\d\d|\d{4}$)")]
    readings = {ISO: _dates(texts.where(is_iso), ISO)}
    for form in DATE_FORMATS[1:] if len(slashed) else ():
        if form == known_format or not np.isnat(_dates(slashed[:20], form)).all():
            readings[form] = _dates(slashed.reindex(texts.index), form)
    counts = {form: (np.sum(~np.isnat(A)), form == known_format) for form, A in readings.items()}
    best = max(counts, key=counts.__getitem__)
    dates, tied = readings[best], (form for form in counts if counts[form] == counts[best])
    rivals = [form for form in tied if not np.array_equal(readings[form], dates, equal_nan=True)]
    is_valid = np.append(is_missing | ~np.isnat(dates), True)[codes]
    return Dates(np.append(dates, np.datetime64("NaT", "us"))[codes], is_valid, [best, *rivals])


def _dates(cells: Cells, form: str) -> NDArray[np.datetime64]:
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return np.asarray(dates.dt.tz_localize(None), dtype="datetime64[us]")
