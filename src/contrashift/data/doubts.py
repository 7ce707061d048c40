"""Warns of numbers that are probably not ratings. They shift the scale, and so what is "liked"."""

import logging
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats, Ints

_log = logging.getLogger(__name__)

_SUMMARY = r"(?i)(grand |sub)?(total|totals|totale|sum|summe|gesamt|mean|average|avg|all)\W*"
_COUNTED = re.compile(r"(?i)plays|count|clicks|views|listens|quantity")


def warn_of_doubts(source: object, ids: pd.DataFrame, values: Floats, column: object) -> None:
    """`ids` are categorical, and `column` is what the source calls the values."""

    def first(rows: Bools) -> str:
        row = int(rows.argmax())
        return ", ".join(f"{axis} {ids[axis].iloc[row]!r}" for axis in ids) + f": {values[row]:g}"

    if len(values) == 1:
        return
    levels, counts = np.unique(values, return_counts=True)
    doubt = (
        _totals(ids, first)
        or _unrated(levels, counts)
        or _no_ratings(values, levels, str(column))
        or _strays(values, levels, first)
    )
    if doubt:
        _log.warning("%s: %s", source, doubt)


def _totals(ids: pd.DataFrame, first: Callable[[Bools], str]) -> str | None:
    # A film may be called Total, so only the first axis counts, unless the row is the last.
    users = ids.iloc[:, 0].cat
    rows = np.asarray(users.categories.str.fullmatch(_SUMMARY), bool)[users.codes]
    rows[-1] |= any(re.fullmatch(_SUMMARY, id_) for id_ in ids.iloc[-1])
    return f"a row looks like a total ({first(rows)}): remove it if it is" if rows.any() else None


def _unrated(levels: Floats, counts: Ints) -> str | None:
    """Scales such as -1, 0, 1 are common, so three more levels must stand beside it."""
    is_lone_negative = len(levels) > 3 and levels[0] < 0 <= levels[1]
    is_mostly_zero = len(levels) > 3 and levels[0] == 0 and counts[0] > max(counts.sum() / 2, 5)
    if not (is_lone_negative or is_mostly_zero):
        return None
    return (
        f"{counts[0]:,} of the ratings are {levels[0]:g} and the others run from {levels[1]:g} to "
        f"{levels[-1]:g}; if {levels[0]:g} stands for unrated, {_say_unrated(levels[0])}"
    )


def _no_ratings(values: Floats, levels: Floats, column: str) -> str | None:
    if len(levels) == 1:
        return f"every rating is {levels[0]:g}, and equal ratings say nothing about taste"
    if levels[0] < 0 or (levels % 1).any():
        return None
    span = f"the values run from {levels[0]:.0f} to {levels[-1]:.0f}"
    if levels[0] >= 1e7:
        return f"{span}, and look like times or ids, not ratings"
    has_tail = len(levels) > 3 and levels[-3] > 10 and np.median(values) < levels[-1] / 5
    if has_tail or _COUNTED.search(column):
        return f"{span}, and look like counts, not ratings: all but the largest count as disliked"
    return None


def _strays(values: Floats, levels: Floats, first: Callable[[Bools], str]) -> str | None:
    """Few values far from the rest, or any number of them beyond a gap wider than the rest."""
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    which = "98% of the"
    if high - low >= (levels[-1] - levels[0]) / 2:
        gaps = np.diff(levels)
        usual = max(np.split(levels, [gaps.argmax() + 1]), key=len)
        low, high, which = usual[0], usual[-1], "the other"
        if 0 <= levels[0] < levels[-1] <= 5 or gaps.max() <= (high - low) * (
            1 + 9 * (len(usual) < 3)
        ):
            return None
        if len(usual) == 1 and np.abs(levels).max() <= 10:
            return None
    strays = (values < low) | (values > high)
    return (
        f"the scale is taken as {levels[0]:g} to {levels[-1]:g}, but {which} ratings lie from "
        f"{low:g} to {high:g}. Remove those outside ({first(strays)}) if they are errors, or if "
        f"they stand for unrated, {_say_unrated(values[strays.argmax()])}"
    )


def _say_unrated(value: float) -> str:
    return f"set unrated, as in --unrated={value:g}"
