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
        # What lies below the scale is no click anyway.
        if _are_marks(levels, counts, levels <= high):
            _refuse_outside(table, options, (levels[0], high), "the scale of the rest")
        return None
    are_stars = inside.all() and high in (5, 7, 10) and _repeat(counts)
    if takes_any and not are_stars and not _are_marks(levels, counts, inside):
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
    """Refuse a first or last row of totals, and a matrix's last column of them."""
    entries, axes, values = table.entries, options.axis_names, table.entries.get(RATING)
    last = len(entries) - 1
    for row, axis in [(0, axes[0]), *((last, axis) for axis in axes)]:
        if _TOTAL.fullmatch(id_ := entries[axis].iloc[row]):
            settle = "rename it" if values is None else f"set {_scale_flag(values.to_numpy())}"
            raise InputError(
                f"{table.place(row)}: the {axis} {id_!r} looks like a total. Remove it, or if it "
                f"is none, {settle}"
            )


def _on_usual_scale(levels: Floats, counts: Ints) -> Bools | None:
    """Which levels lie on the smallest usual scale that holds nearly all the ratings.

    Marks for "unrated" may be frequent, and must not count towards a larger scale. They are 0, one
    value apart from the scale, or several beyond a gap, as a survey's 8 and 9 beside 1 to 5.
    """
    for low, high in _USUAL if counts.sum() >= FEW_ROWS else _USUAL[-2:]:
        inside = (low <= levels) & (levels <= high)
        held = counts[inside].sum()
        # Counts also stay below 100, but mostly below 10.
        if high == 100 and 2 * counts[inside & (levels > 10)].sum() <= held:
            return None
        if inside.all():
            return inside
        is_apart = (levels < low) | (levels > high + 1)
        strays = counts[~inside].sum() - counts[is_apart].max(initial=0)
        is_near = ~inside & (low - 2 <= levels) & (levels <= high + 2)
        has_gap = counts[is_near].sum() <= _STRAY_SHARE * counts[~inside].sum()
        has_codes = has_gap and high in levels and 2 * held > counts.sum()
        is_used = (inside & (levels != 0)).sum() > 2
        if is_used and (has_codes or strays <= _STRAY_SHARE * counts[levels != 0].sum()):
            return inside
    return None


def _are_marks(levels: Floats, counts: Ints, inside: Bools) -> bool:
    """Whether the values off a scale are marks such as 99, and not the tail of some amounts."""
    rest, outside, times = levels[inside], levels[~inside], counts[~inside]
    if not len(outside):
        return False
    are_whole = 2 * times[outside % 1 == 0].sum() >= times.sum()
    go_on = any(np.isin(steps, outside).all() for steps in (rest[-1] + [1, 2], rest[0] - [1, 2]))
    return bool(are_whole and (_repeat(counts) or times.max() > 1) and not go_on)


def _repeat(counts: Ints) -> bool:
    """Ratings take each value at least twice on average, and measurements do not."""
    return bool(counts.mean() >= 2)


def _are_shifted(source: object, table: Table, options: ReadOptions, scale: Scale) -> bool:
    """Whether the values outside are those of users who have moved all their ratings together.

    In a table that is only to be completed, any row or column may have its own origin or unit.
    """
    (low, high), values = scale, table.entries[RATING]
    is_completed = options.clicks is False
    for axis in options.axis_names if is_completed else options.axis_names[:1]:
        ids = table.entries[axis]
        outside = values[~values.between(low, high)].groupby(ids, observed=True).size()
        own = values.groupby(ids, observed=True).agg(["min", "max", "sum"]).loc[outside.index]
        fits = own["max"] - own["min"] <= high - low
        if is_completed and low > 0:
            fits |= (own["min"] > 0) & (own["max"] * low <= own["min"] * high)
        is_mark = (outside == 1) | (own["min"] == own["max"])
        is_total = np.isclose(2 * own["sum"], values.sum())
        if (fits & ~is_mark & ~is_total).all():
            more = f" and {len(own) - 1} more" if len(own) > 1 else ""
            whose = f"{axis} {own.index[0]!r}{more}"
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
