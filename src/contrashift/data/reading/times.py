"""Dates and Unix times: which cells hold them, and their seconds since 1970."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from contrashift.arrays import Floats
from contrashift.data.reading.cells import DATE, most, rough_numbers, text_of

_CLOCK = r"\d\d?:\d\d"
# Seconds or milliseconds since 1970, from 1989 to 2039.
_STAMP = r"([6-9]\d{8}|1\d{9}|2[01]\d{8})(\d{3})?(\.\d+)?$|1\.\d*[eE]\+09|[6-9]\.\d*[eE]\+08"
_YEAR_LAST = r"^(\d\d?)([-/.])(\d\d?)[-/.]\d"
# A spreadsheet counts days, and this one is 1 January 1970.
_SPREADSHEET_1970 = 25_569


def are_dates(sample: list[str]) -> bool:
    return most(re.match(DATE, cell) for cell in sample)


def are_times(sample: list[str]) -> bool:
    return most(re.match(f"{DATE}|{_CLOCK}|{_STAMP}", cell) for cell in sample)


def to_seconds(column: pd.Series, sample: list[str], name: str) -> Floats:
    """A column's times, with NaN where a cell holds none. `sample` is its first cells."""
    if column.dtype.kind == "M":
        return _since_1970(pd.to_datetime(column, utc=True))
    if are_dates(sample):
        text = text_of(column)
        return _parse_dates(text.categories)[text.codes]
    try:
        seconds = pa.array(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        text = text_of(column)
        seconds = rough_numbers(text.categories)[text.codes]
    if "date" in name.lower() and most((seconds[:1000] > 9_999) & (seconds[:1000] < 100_000)):
        return np.round((seconds - _SPREADSHEET_1970) * 86_400)
    # Larger stamps count thousandths, millionths or billionths of a second.
    while most(seconds[np.isfinite(seconds)][:1000] > 1e11):
        seconds = seconds / 1000
    return seconds


def _parse_dates(cells: pd.Index) -> Floats:
    seconds = np.full(len(cells), np.nan)
    left = np.array(cells.str.match(DATE), bool)
    if not left.any() or (day_first := _is_day_first(cells)) is None:
        return seconds
    # pandas would read GMT+1 as an hour behind, as POSIX does.
    cells = cells.str.replace(r"(?:GMT|UTC)([-+])", r"\1", regex=True)
    with warnings.catch_warnings(action="ignore"):
        # Each form is slower than the one before, and gets the cells that are left.
        for form in ("ISO8601", guess_datetime_format(cells[left][0], day_first), "mixed"):
            dates = pd.to_datetime(
                cells[left], format=form or "mixed", dayfirst=day_first, utc=True, errors="coerce"
            )
            seconds[left] = _since_1970(dates)
            left &= np.isnan(seconds)
    return seconds


def _is_day_first(cells: pd.Index) -> bool | None:
    """Whether 01/02/2024 is in February. None if the dates do not show it, or disagree."""
    days = cells[cells.str.match(_YEAR_LAST)].str[:7].unique()
    parts = [match.groups() for day in days if (match := re.match(_YEAR_LAST, day))]
    if all(int(first) == int(second) for first, _, second in parts):
        return False
    month_first = any(int(second) > 12 for _, _, second in parts)
    day_first = any(int(first) > 12 for first, _, _ in parts)
    if not month_first and parts[0][1] == ".":
        return True
    return None if day_first == month_first else day_first


def _since_1970(dates: pd.Series | pd.DatetimeIndex) -> Floats:
    moments = pd.DatetimeIndex(dates).tz_localize(None).to_numpy()
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
