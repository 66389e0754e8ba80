"""Decide what a column holds, whether it is of use, and whether labels are classes."""

import re

import numpy as np
import pandas as pd

from ..._solvers import Floats
from .._files import quoted
from .cells import Cells, dates_in, numbers_in, spelled
from .schema import CATEGORY, DATE, NUMBER, TableColumn

SAMPLE_ROWS = 2000
FEW_VALUES = 10  # up to this many distinct values can be categories or classes, in any table
FEW_MARKS = 3  # distinct texts, such as "<0.5", that may fill much of a column of numbers
LEAST_NUMBERED_ROWS = 20  # fewer whole numbers may be distinct and close together by chance
# These match a name's words in lower case, joined by single spaces.
ID_NAME = re.compile(r"(.* )?(id|uuid|guid)( \d+)?|id .*|(row|user|customer|patient|sample)id")
SERIAL_NAME = re.compile(
    r"(.* )?(no|nr|num|number|code|key|serial)|row ?(names?)?|index|idx|obs|case|"
)
TIME_NAME = re.compile(r"(.* )?(age|year|day|date|time|timestamp)s?( .*)?")
CLASS_NAME = re.compile(r"(.* )?(class|label|category|type|species|digit|letter|id|code)s?")

ROW_NUMBER = "a row number"


def guess_column(name: str, cells: Cells, decimal: str | None, is_first: bool) -> TableColumn | str:
    """The column as a feature, or the reason to leave it out."""
    words, is_unnamed = _words(name), re.fullmatch(r"(Unnamed: \d+)?", name)
    if cells.dtype in (float, int) and not (is_unnamed or ID_NAME.fullmatch(words)):
        first = cells.to_numpy()[:SAMPLE_ROWS]  # spares a wide table most of the work below
        if (first > np.floor(first)).any() or 1 < len(np.unique(first)) < 0.8 * np.isfinite(
            first
        ).sum():
            return TableColumn(name)
    cells, rng = cells.rename(name), np.random.default_rng(0)
    if len(sample := cells) > SAMPLE_ROWS:
        sample = cells.iloc[rng.choice(len(cells), SAMPLE_ROWS, replace=False)]
    if (sample := sample.dropna()).empty and (sample := cells.dropna()[:SAMPLE_ROWS]).empty:
        return "empty"
    if is_unnamed:
        return "without a name"
    n_distinct = sample.nunique()
    seldom_repeats = n_distinct > len(sample) / 2
    if ID_NAME.fullmatch(words) and (seldom_repeats or n_distinct > 2 * FEW_VALUES):
        return "an identifier"
    if pd.api.types.is_datetime64_any_dtype(cells):
        return TableColumn(name, DATE)
    if are_numbers(sample, values := numbers_in(sample, decimal or ".")):
        values = values[np.isfinite(values)]
        if (values == values.round()).all() and n_distinct > 0.8 * len(sample):
            if SERIAL_NAME.fullmatch(words):
                return "an identifier"
            is_time = TIME_NAME.fullmatch(words)
            if not is_time and _counts_rows(numbers_in(cells, decimal), is_first):
                return ROW_NUMBER
        return TableColumn(name, NUMBER)
    dates, is_valid, formats = dates_in(sample)
    if _are_few(int(np.sum(~is_valid)), int(np.sum(~np.isnat(dates)))):
        formats = formats if len(formats) == 1 else dates_in(cells).formats
        ambiguous = "dates that may have the day or the month first; save them as in 2024-01-31"
        return TableColumn(name, DATE, formats[0]) if len(formats) == 1 else ambiguous
    if sample.astype(str).str.strip().str.lower().nunique() > max(FEW_VALUES, len(sample) / 2):
        return f"text that seldom repeats, such as {quoted(spelled(sample.iloc[0]))}"
    return TableColumn(name, CATEGORY)


def are_numbers(cells: Cells, values: Floats) -> bool:
    """Whether any text among these values, which is infinite, is a fault and not a category.

    "5+" among the numbers 1 to 4 is a category, unless it is rare.
    """
    numbers, n_texts = values[np.isfinite(values)], np.isinf(values).sum()
    if not n_texts or _are_few(n_texts, len(numbers)):
        return True
    is_incidental = n_texts <= len(numbers) / 4 or cells[np.isinf(values)].nunique() <= FEW_MARKS
    return bool(is_incidental and len(np.unique(numbers)) > FEW_VALUES)


def _are_few(n_odd: int, n_usual: int) -> bool:
    return n_odd < n_usual and n_odd <= max(2, n_usual / 50)


def _counts_rows(numbers: Floats, is_first: bool) -> bool:
    """Whether whole numbers fill their range without repeats, or rise as serial numbers do."""
    values = pd.Index(numbers[np.isfinite(numbers)])
    low, high = values.min(), values.max()
    is_serial = is_first and values.is_monotonic_increasing and 1000 < low < high < 1.5 * low
    is_dense = high - low < 2 * len(values)
    return bool(len(values) >= LEAST_NUMBERED_ROWS and (is_dense or is_serial) and values.is_unique)


def is_quantity(name: str, y: Floats) -> bool:
    """Whether numeric labels are plainly a quantity, rather than the numbers of classes."""
    values, counts = np.unique(y, return_counts=True)
    if (values != values.round()).any():
        return True
    are_codes = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    if len(values) <= FEW_VALUES:
        return len(values) > max(3, len(y) / 2) and not are_codes
    if CLASS_NAME.fullmatch(_words(name)):
        return len(values) > len(y) / 2
    # Counts and ages thin out towards an end of their range, and numbered classes do not.
    return not (are_codes and counts.min() >= max(2, counts.max() / 4))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+", name)).lower()
