"""Cells as ids and numbers. Each distinct cell is converted once."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats
from contrashift.errors import InputError

# The columns of a table of entries, beside its axes.
RATING, TIME, TITLE = "rating", "entry time", "item title"

# Says where a row stood in the source, for an error.
Place = Callable[[int], str]

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?")
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
# The start of 2024-01-31, 1/31/24, 31.01.24, 20240131, 31 Jan 2024 or Wed Jan 31.
DATE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?(?:\D|$)|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}\b"
    r"|(?:19|20)\d\d(?:0\d|1[012])[0-3]\d$|(?:19|20)\d\d-(?:0[1-9]|1[012])$"
    rf"|(?:\w{{3}},? )?(?:\d\d?[- ]{_MONTH}[- ]\d\d|{_MONTH} \d\d?,? \d\d))"
)
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

is_number = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?").fullmatch


def most(flags: Iterable[object]) -> bool:
    """Whether more than half are true, so that a few faulty cells cannot change what a file is."""
    found = [bool(flag) for flag in flags]
    return 2 * sum(found) > len(found)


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
    refuse(column, column.categories == "", place, "the rating is missing (--unrated NA skips it)")
    text = column.categories.str.replace("−", "-")
    decimal = decimal or _decimal_mark(column, text, place)
    group = "," if decimal == "." else "."
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?")
    text = text.where(~grouped, text.str.replace(group, "")).str.replace(decimal, ".")
    if (is_word := ~text.str.fullmatch(_NUMBER)).any():
        refuse(
            column, is_word & text.str.match(DATE), place, "{!r} is a date or a time, not a rating"
        )
        fault = "the rating {!r} is not a number; to leave out such rows, set --unrated NA"
        refuse(column, text.isin(MISSING), place, fault)
        advice = "; if each row is a click, set --clicks" if is_word.all() else ""
        refuse(column, is_word, place, "the rating {!r} is not a number" + advice)
    numbers = text.astype("float64[pyarrow]").to_numpy(dtype=np.float64)
    refuse(column, ~np.isfinite(numbers), place, "the rating {!r} is too large")
    return numbers[column.codes]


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
