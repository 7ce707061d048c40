"""Refuses numbers that are not on the ratings' scale, since one would change what is "liked"."""

import logging
import re

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.reading.cells import MISSING, RATING
from contrashift.data.reading.columns import FEW_ROWS
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.table import Table
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

Scale = tuple[float, float]

# The smallest first. Those up to 5, 7 and 10 may start at 1, at a half or at 0.
_USUAL: list[Scale] = [(0, 1), (0, 5), (0, 7), (0, 10), (-10, 10), (0, 100)]
_STRAY_SHARE = 0.05
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|mean|average|avg|all)\W*")


def checked_scale(source: object, table: Table, options: ReadOptions) -> Scale | None:
    """The scale, where it is not simply the lowest to the highest value."""
    values = table.entries[RATING].to_numpy()
    if options.scale is not None:
        low, high = map(float, options.scale)
        _refuse_outside(table, options, (low, high), "the declared scale")
        return low, high
    tally = pd.Series(values).value_counts(sort=False).sort_index()
    levels, counts = tally.index.to_numpy(), tally.to_numpy()
    # Completion takes any numbers, and --clicks-from any counts.
    takes_any = options.clicks is False or options.clicks_from is not None
    inside = None if table.meaning == "amount" else _on_usual_scale(levels, counts)
    if inside is None:
        if takes_any:
            return None
        raise InputError(
            f"{source}: the values run from {levels[0]:g} to {levels[-1]:g}, which is no usual "
            "scale of ratings. If they are amounts, set --clicks, or --clicks-from R for those of "
            f"at least R; if they are ratings, set {_scale_flag(values)}"
        )
    low, high = float(levels[inside][0]), float(levels[inside][-1])
    if options.clicks_from is not None:
        # What lies below the scale is no click anyway, and unnamed counts may thin out above it.
        has_mark = counts[levels > 2 * high].max(initial=0) > counts[inside].min()
        if table.meaning == "rating" or has_mark:
            _refuse_outside(table, options, (levels[0], high), "the scale of the rest")
        return None
    if takes_any and _are_measurements(levels, counts, inside):
        return None
    is_label = table.meaning in ("unknown", "unnamed") and levels[inside].tolist() == [0, 1]
    has_zero = low == 0 and (1 < high <= 10 or is_label) and len(values) >= FEW_ROWS
    # `--unrated NA` says that only empty cells are unrated, so 0 is a rating.
    if has_zero and options.unrated not in MISSING:
        raise InputError(
            f"{table.place(int((values == 0).argmax()))}: the rating is 0, as in "
            f"{tally[0]:,} of the {len(values):,} rows. Set --unrated 0 if 0 stands for unrated "
            f"or for no click, or {_scale_flag(values)} if it is a rating"
        )
    if inside.all():
        return None
    if not _are_shifted(source, table, options, (low, high)):
        _refuse_outside(table, options, (low, high), "the scale of the rest")
    return low, high


def refuse_totals(table: Table, options: ReadOptions) -> None:
    """Refuse a first or last row of totals. A film called Total has ratings like the others'."""
    entries, axes, values = table.entries, options.axis_names, table.entries.get(RATING)
    for row, axis in [(0, axes[0]), *((len(entries) - 1, axis) for axis in axes)]:
        if not _TOTAL.fullmatch(id_ := entries[axis].iloc[row]):
            continue
        own = entries[axis] == id_
        is_new = values is not None and not values[own].isin(values[~own]).all()
        if (is_new and len(entries) > 2 * FEW_ROWS) or (axis == axes[0] and "total" in id_.lower()):
            settle = "rename it" if values is None else f"set {_scale_flag(values.to_numpy())}"
            raise InputError(
                f"{table.place(row)}: the {axis} {id_!r} looks like a total. Remove it, or if it "
                f"is none, {settle}"
            )


def _on_usual_scale(levels: Floats, counts: Ints) -> Bools | None:
    """Which levels lie on the smallest usual scale that holds nearly all the ratings.

    One value apart from a scale is a mark for "unrated" however often it occurs, so it must not
    count towards a larger scale. Nor does 0, which may be such a mark too.
    """
    for low, high in _USUAL if counts.sum() >= FEW_ROWS else _USUAL[-2:]:
        inside = (low <= levels) & (levels <= high)
        is_apart = (levels < low) | (levels > high + 1)
        strays = counts[~inside].sum() - counts[is_apart].max(initial=0)
        is_used = (inside & (levels != 0)).sum() > 2
        holds = inside.all() or (is_used and strays <= _STRAY_SHARE * counts[levels != 0].sum())
        # Counts also stay below 100, but mostly below 10.
        is_high = 2 * counts[inside & (levels > 10)].sum() > counts[inside].sum()
        if holds and (high < 100 or is_high):
            return inside
    return None


def _are_measurements(levels: Floats, counts: Ints, inside: Bools) -> bool:
    """Numbers that seldom repeat, or run without a gap to an unusual end, have no scale."""
    is_run = np.diff(levels).max(initial=0) <= 1 and levels[-1] not in (5, 7, 10)
    seldom_repeat = counts[inside].mean() < 2 and counts[~inside].max(initial=1) == 1
    return bool(seldom_repeat or (is_run and (~inside).sum() != 1))


def _are_shifted(source: object, table: Table, options: ReadOptions, scale: Scale) -> bool:
    """Whether the values outside are those of users who have moved all their ratings together.

    In a table that is only to be completed, any row or column may have its own origin or unit.
    """
    (low, high), values = scale, table.entries[RATING]
    for axis in options.axis_names[: None if options.clicks is False else 1]:
        ids = table.entries[axis]
        outside = values[~values.between(low, high)].groupby(ids, observed=True)
        own = values.groupby(ids, observed=True).agg(["min", "max", "sum"])
        own = own.loc[outside.size().index]
        fits = own["max"] - own["min"] <= high - low
        if options.clicks is False and low > 0:
            fits |= (own["min"] > 0) & (own["max"] * low <= own["min"] * high)
        # One value beyond a gap is a mark, and a total adds up all the other values.
        is_next = outside.first().between(low - 1, high + 1) & (outside.size() > 1)
        is_total = np.isclose(2 * own["sum"], values.sum())
        if (fits & (is_next | (outside.nunique() > 1)) & ~is_total).all():
            whose = f"{axis} {own.index[0]!r}" + f" and {len(own) - 1} more" * (len(own) > 1)
            _log.warning("%s: the scale is %g to %g, shifted for %s", source, low, high, whose)
            return True
    return False


def _refuse_outside(table: Table, options: ReadOptions, scale: Scale, which: str) -> None:
    values = table.entries[RATING].to_numpy()
    rows = np.flatnonzero((values < scale[0]) | (values > scale[1]))
    if not len(rows):
        return
    row, value = int(rows[0]), values[rows[0]]
    ids = ", ".join(f"{axis} {table.entries[axis].iloc[row]!r}" for axis in options.axis_names)
    more = f"; {len(rows):,} rows have this fault" if len(rows) > 1 else ""
    mark = f"={value:.15g}" if (values[rows] == value).all() else ""
    raise InputError(
        f"{table.place(row)}: the rating {value:g} lies outside {which}, {scale[0]:g} to "
        f"{scale[1]:g} ({ids}{more}). Correct or remove it; or set --unrated{mark} for a value "
        f"that stands for unrated, {_scale_flag(values)} if that is the scale, or --clicks if the "
        "values are counts"
    )


def _scale_flag(values: Floats) -> str:
    """The flag that declares a scale which covers the values, with every digit."""
    ends = (np.format_float_positional(end, trim="-") for end in (values.min(), values.max()))
    return f"--scale={','.join(ends)}"
