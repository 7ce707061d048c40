"""Cells as ids, numbers and times. Each distinct cell is converted once."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from contrashift.arrays import Bools, Floats
from contrashift.errors import InputError

# The columns of a table of entries, beside its axes.
RATING, TIME, TITLE = "rating", "entry time", "item title"

# Says where a row stood in the source, for an error.
Place = Callable[[int], str]

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?")
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DATE = r"\d{1,4}([-/]\d\d?[-/]|\.\d\d?\.\d{4}\b)|\d\d?:\d\d|\d\d?[- ][A-Z][a-z]{2}[- ]\d\d"
# Seconds or milliseconds since 1970, from 1989 to 2039.
_STAMP = r"([6-9]\d{8}|1\d{9}|2[01]\d{8})(\d{3})?(\.\d+)?$|1\.\d*[eE]\+09|[6-9]\.\d*[eE]\+08"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

is_number = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?").fullmatch


def id_text(cell: object) -> str:
    """A cell as text. 196.0 is `196`, as pandas turns whole numbers into floats beside a gap."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def text_of(column: Any) -> pd.Categorical:
    """A column as text without surrounding spaces. A missing cell is empty."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:
        codes, found = pd.factorize(pd.Series(column).map(str))
    distinct = pd.Index(found, tupleize_cols=False)
    if not pd.api.types.is_string_dtype(distinct) or isinstance(distinct, pd.CategoricalIndex):
        distinct = pd.Index([id_text(cell) for cell in distinct.to_numpy()], dtype=object)
    labels = distinct.astype("string[pyarrow]").str.strip()
    if (codes < 0).any():
        labels = labels.append(pd.Index([""], dtype=labels.dtype))
    merged, categories = pd.factorize(labels)
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], categories, validate=False)


def select(column: pd.Categorical, rows: Bools) -> pd.Categorical:
    codes, used = pd.factorize(column.codes[rows])
    return pd.Categorical.from_codes(codes, column.categories[used])


def rough_numbers(cells: Any) -> Floats:
    """Text as numbers, with NaN for any that is none. Ratings are read by `exact_numbers`."""
    text = pd.Series(np.asarray(cells), dtype="string").str.lower().replace(_TRUTH)
    text = text.str.replace(",", ".").str.replace("−", "-")
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)


def is_marked(cells: pd.Index, *marks: object) -> Bools:
    """Which cells equal one of the marks. An empty cell, NA and their like are one mark."""
    words, missing = {str(m).lower() for m in marks if m is not None}, {m.lower() for m in MISSING}
    words |= missing if words & missing else set()
    return cells.str.lower().isin(words) | np.isin(rough_numbers(cells), rough_numbers([*words]))


def exact_numbers(column: pd.Categorical, decimal: str | None, place: Place) -> Floats:
    """Ratings as numbers. A cell that is no number, or could be either of two, is refused."""
    refuse(column, column.categories == "", place, "the rating is missing")
    text = column.categories.str.replace("−", "-")
    decimal = decimal or _decimal_mark(column, text, place)
    group = "," if decimal == "." else "."
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?")
    text = text.where(~grouped, text.str.replace(group, "")).str.replace(decimal, ".")
    if (is_word := ~text.str.fullmatch(_NUMBER)).any():
        refuse(column, text.str.match(_DATE), place, "{!r} is a date or a time, not a rating")
        advice = "; if each row is a click, set --clicks" if is_word.all() else ""
        refuse(column, is_word, place, "the rating {!r} is not a number" + advice)
    numbers = text.astype("float64[pyarrow]").to_numpy(dtype=np.float64)
    refuse(column, ~np.isfinite(numbers), place, "the rating {!r} is too large")
    return numbers[column.codes]


def are_times(sample: list[str]) -> bool:
    return sum(bool(re.match(f"{_DATE}|{_STAMP}", cell)) for cell in sample) > 0.8 * len(sample)


def to_seconds(column: pd.Series, name: str) -> Floats:
    """Dates or numbers as seconds since 1970, with NaN where a cell holds no time."""
    if column.dtype.kind == "M":
        return _since_1970(pd.to_datetime(column, utc=True))
    seconds = None
    with suppress(pa.ArrowException):
        # A cast that fails is slow, so a few cells go first.
        for part in (column[:10], column):
            numbers = pa.array(part).cast(pa.float64(), safe=False)
        seconds = numbers.to_numpy(zero_copy_only=False)
    # Eight digits may be a date, such as 20240131.
    if seconds is None or ((seconds[:100] > 19e6) & (seconds[:100] < 21e6)).all():
        text = text_of(column)
        seconds = _parse_times(text.categories)[text.codes]
    elif "date" in name.lower() and ((seconds[:100] > 25_569) & (seconds[:100] < 60_000)).all():
        # Spreadsheets count days, and 1 January 1970 is their day 25,569.
        seconds = np.round((seconds - 25_569) * 86_400)
    # Larger stamps count thousandths, millionths or billionths of a second.
    while np.median(np.nan_to_num(seconds[:1000], posinf=0)) > 1e11:
        seconds = seconds / 1000
    return seconds


def refuse(column: pd.Categorical, faulty: Bools, place: Place, fault: str) -> None:
    """Raise an error for the first row whose category is `faulty`, if there is one."""
    if faulty.any():
        rows = np.flatnonzero(np.asarray(faulty, dtype=bool)[column.codes])
        more = f" ({len(rows):,} rows have this fault)" if len(rows) > 1 else ""
        fault = fault.replace("{!r}", repr(column[rows[0]][:40]))
        raise InputError(f"{place(int(rows[0]))}: {fault}{more}")


def _decimal_mark(column: pd.Categorical, text: pd.Index, place: Place) -> str:
    commas, points = (text.str.contains(mark, regex=False) for mark in ",.")
    unclear = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    # 3.333 is a rating, but beside a whole 450 it may be a count with a thousands mark.
    is_counted = text.str.fullmatch(r"\d{3}|[2-9]\d").any() and (unclear | ~points).all()
    if not commas.any() and not is_counted:
        return "."
    if points.any() or not (commas & ~unclear).any():
        fault = "the rating {!r} may have a decimal mark or a thousands mark: set decimal to , or ."
        refuse(column, unclear, place, fault)
    return "," if commas.any() else "."


def _parse_times(cells: pd.Index) -> Floats:
    """01/02/2024 is a time only if other dates show whether the day or the month comes first."""
    example = next((cell for cell in cells[:100] if re.match(rf"{_DATE}|\d{{8}}$", cell)), None)
    if example is None:
        return rough_numbers(cells)
    with warnings.catch_warnings(action="ignore"):
        formats = {guess_datetime_format(example, dayfirst) for dayfirst in (False, True)}
    formats = {"ISO8601"} if example[:4].isdecimal() else formats
    readings = [
        _since_1970(pd.to_datetime(cells, format=each or "ISO8601", utc=True, errors="coerce"))
        for each in formats
    ]
    first, *other = sorted(readings, key=lambda seconds: np.isnan(seconds).sum())
    is_tie = other and np.isnan(first).sum() == np.isnan(other[0]).sum()
    return first * np.nan if is_tie and not np.array_equal(first, other[0], True) else first


def _since_1970(dates: pd.Series | pd.DatetimeIndex) -> Floats:
    moments = pd.DatetimeIndex(dates).tz_localize(None).to_numpy()
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
