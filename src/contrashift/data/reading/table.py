"""A table of entries: ids as text, values as numbers and times as seconds."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.reading import cells
from contrashift.data.reading.cells import MISSING, RATING, TIME, TITLE, Place
from contrashift.data.reading.columns import LABELS, Columns, Meaning, check_order
from contrashift.data.reading.options import Duplicates, ReadOptions
from contrashift.data.reading.sheet import SAMPLE_ROWS, Sheet
from contrashift.data.reading.text import check_size
from contrashift.data.reading.times import are_dates, to_seconds
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_GUESTS = (*MISSING, "guest", "Guest", "anonymous", "Anonymous")


@dataclass(frozen=True)
class Table:
    """`entries` has a categorical column for each axis, and any `RATING`, `TIME` and `TITLE`.

    `columns` gives the name or number that each had in the source, and `place` says where the entry
    with a given index stood. A matrix has `labels`: the ids of all its rows and columns.
    """

    entries: pd.DataFrame
    form: str
    columns: dict[str, str | int]
    place: Place = str
    meaning: Meaning = "rating"
    labels: tuple[pd.Index, pd.Index] | None = None
    is_list: bool = True


def to_table(sheet: Sheet, columns: Columns, options: ReadOptions) -> Table:
    """The sheet's entries, without blank rows, unrated ones and those of guests."""
    given, place_of_row = sheet.load(columns.used)
    value = columns.value
    # Sound numbers stay numbers: through text, a million different ones take seconds.
    is_sound = value is not None and given[value].dtype == float and options.unrated is None
    is_sound = is_sound and bool(np.isfinite(given[value]).all())
    as_text = [p for p in columns.used if p != columns.time and not (p == value and is_sound)]
    text = {position: cells.text_of(given[position]) for position in as_text}
    kept = _kept_rows(sheet.source, text, columns, options)
    if len(kept) and not kept.any() and options.unrated is None:
        raise sheet.refusal("no row has both a user and an item")
    if not kept.all():
        given, text = given[kept], {p: cells.select(column, kept) for p, column in text.items()}

    def place(row: int) -> str:
        return place_of_row(int(np.flatnonzero(kept)[row]))

    check_order(sheet, columns, text, options)
    entries: dict[str, pd.Categorical | Floats] = {}
    for name, position in zip(options.axis_names, columns.axes, strict=True):
        ids = entries[name] = text[position]
        cells.refuse(ids, ids.categories == "", place, f"the {name} is missing")
        if cells.most(ids.categories[:SAMPLE_ROWS].str.fullmatch(r"(?s)\[.*\]")):
            raise InputError(f"{place(0)}: the {name} is a list: give each {name} a row of its own")
        _warn_of_twins(name, ids.categories)
    if value in text:
        entries[RATING] = _values(text[value], columns.meaning, options, place)
    elif value is not None:
        entries[RATING] = given[value].to_numpy() + 0.0  # Without -0, which has other bytes.
    roles = dict(zip([*options.axis_names, RATING], [*columns.axes, value], strict=True))
    if columns.time is not None and len(given):
        time = columns.time
        seconds = to_seconds(given[time], sheet.sample(time), sheet.name(time))
        if np.isnan(seconds).all():
            _do_without_times(sheet, columns.time, pd.DataFrame(entries), columns.meaning, options)
        else:
            entries[TIME], roles[TIME] = seconds, columns.time
    if columns.title is not None:
        entries[TITLE] = text[columns.title]
    names = {role: sheet.name(p) or p + 1 for role, p in roles.items() if p is not None}
    return Table(pd.DataFrame(entries, copy=False), sheet.form, names, place, columns.meaning)


def are_clicks(meaning: Meaning, options: ReadOptions) -> bool:
    """Whether the values serve only to tell which rows are clicks."""
    is_named = options.clicks is None and not options.scale and meaning in ("label", "amount")
    return options.clicks_from is None and bool(options.clicks or is_named)


def join(parts: Iterable[Table]) -> Table:
    """The tables of several files as one."""
    tables, rows = [], 0
    for table in parts:
        tables.append(table)
        check_size("the data", rows := rows + len(table.entries))
    if len(tables) == 1:
        return tables[0]
    if len({RATING in table.entries for table in tables}) > 1:
        raise InputError("some of the files hold ratings and others clicks: read them apart")
    columns = {
        name: _join_column([table.entries[name] for table in tables])
        for name in tables[0].entries
        if all(name in table.entries for table in tables)
    }
    places, starts = [t.place for t in tables], np.cumsum([0, *(len(t.entries) for t in tables)])

    def place(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return places[part](row - starts[part])

    return replace(tables[0], entries=pd.DataFrame(columns), place=place, labels=None)


def resolve_duplicates(
    source: object, entries: pd.DataFrame, axes: Sequence[str], rule: Duplicates
) -> pd.DataFrame:
    """One row for each entry. First and last go by time, and then by the order of the rows.

    The row that is kept stays where it stood. A mean, and a click, stand where the first row did,
    and have the latest time.
    """
    keys = entry_keys(entries, axes)
    if np.diff(np.sort(keys)).all():
        return entries
    repeats = pd.Series(keys).duplicated().to_numpy()
    example = ", ".join(f"{axis} {entries[axis].iloc[int(repeats.argmax())]!r}" for axis in axes)
    count = "1 row repeats" if repeats.sum() == 1 else f"{repeats.sum():,} rows repeat"
    found = f"{source}: {count} an earlier ({', '.join(axes)}), such as {example}"
    if rule == "error":
        raise InputError(f"{found}; set duplicates to last, first or mean to resolve them")
    if RATING in entries:
        which = f"{rule} rating in time" if TIME in entries and rule != "mean" else f"{rule} rating"
        # Whoever chose another rule than the default knows the option.
        hint = " (the option duplicates changes this)" if rule == "last" else ""
        _log.warning("%s; keeping the %s%s", found, which, hint)
    if RATING not in entries or rule == "mean":
        if RATING in entries:
            entries = entries.assign(**{RATING: entries[RATING].groupby(keys).transform("mean")})
        if TIME in entries:
            entries = entries.assign(**{TIME: entries[TIME].groupby(keys).transform("max")})
        return entries[~repeats]
    times = entries[TIME].fillna(-np.inf) if TIME in entries else np.zeros(len(keys))
    order = np.argsort(np.asarray(times), kind="stable")
    return entries.iloc[np.sort(order[~pd.Index(keys[order]).duplicated(rule)])]


def entry_keys(entries: pd.DataFrame, axes: Sequence[str]) -> Ints:
    """A number for each row, equal for the rows that have the same ids."""
    keys = np.zeros(len(entries), dtype=np.int64)
    for count, axis in enumerate(axes):
        if count >= 2:
            # Renumbering keeps the product of many axes' sizes within 64 bits.
            keys = pd.factorize(keys)[0].astype(np.int64)
        keys *= len(entries[axis].cat.categories)
        keys += entries[axis].cat.codes.to_numpy()
    return keys


def _kept_rows(
    source: object, text: dict[int, pd.Categorical], columns: Columns, options: ReadOptions
) -> Bools:
    def where(position: int, is_chosen: Bools) -> Bools:
        return np.asarray(is_chosen)[text[position].codes]

    needed = [p for p in (*columns.axes, columns.value) if p is not None]
    kept = np.ones(len(text[needed[0]]), bool)
    if all(p in text and "" in text[p].categories for p in needed):
        kept = np.logical_or.reduce([where(p, text[p].categories != "") for p in needed])
    if options.unrated is not None and columns.value is not None:
        marked = cells.is_marked(text[columns.value].categories, options.unrated)
        kept &= ~where(columns.value, marked)
    # In a table that is only to be completed, the first axis need not be people: NA is a region.
    if options.clicks is False or len(columns.axes) > 2:
        return kept
    user, item = columns.axes
    lacking = {"a user (guests)": where(user, text[user].categories.isin(_GUESTS))}
    if columns.value is None or are_clicks(columns.meaning, options):
        lacking["an item"] = where(item, text[item].categories == "")
    for what, rows in lacking.items():
        if count := (rows & kept).sum():
            _log.warning("%s: leaving out %d rows without %s", source, count, what)
            kept &= ~rows
    return kept


def _do_without_times(
    sheet: Sheet, time: int, entries: pd.DataFrame, meaning: Meaning, options: ReadOptions
) -> None:
    """Warn of times that cannot be read, or refuse them if they decide which rating counts."""
    fault = (
        f"{sheet.source}: the times in column {time + 1} are unclear (write them as in 2024-01-31, "
        "or as seconds)"
    )
    goes_by_time = options.duplicates in ("last", "first") and not are_clicks(meaning, options)
    conflict = entries.drop_duplicates().duplicated(options.axis_names).any()
    if conflict and goes_by_time and are_dates(sheet.sample(time)):
        raise InputError(
            f"{fault}, so the {options.duplicates} of repeated ratings is unknown; or set "
            "--duplicates mean"
        )
    _log.warning("%s, and left out", fault)


def _values(column: pd.Categorical, meaning: Meaning, options: ReadOptions, place: Place) -> Floats:
    if not are_clicks(meaning, options) and meaning != "label":
        return cells.exact_numbers(column, options.decimal, place)
    numbers = cells.rough_numbers(column.categories)
    if meaning == "label":
        fault = (
            "the label {!r} is not 1, 0 or -1: correct it, leave it out with --unrated, or set "
            "--clicks-from 1 if these are counts"
        )
        is_other = ~np.isin(numbers, LABELS) if options.clicks_from is None else np.isnan(numbers)
        cells.refuse(column, is_other, place, fault)
    return numbers[column.codes]


def _warn_of_twins(name: str, ids: pd.Index) -> None:
    """`7.0` beside `7`, or one accent encoded in two ways, is seldom meant as two ids."""
    if ids.str.fullmatch(r"[ -\-/-~]*").all():
        return
    plain = ids.str.removesuffix(".0").str.normalize("NFC")
    if plain.has_duplicates:
        twins = ids[plain == plain[plain.duplicated()][0]]
        _log.warning("ids are text, so %s %a is not %a", name, twins[0], twins[1])


def _join_column(parts: list[pd.Series]) -> pd.Series:
    if isinstance(parts[0].dtype, pd.CategoricalDtype):
        return pd.Series(union_categoricals(parts))
    return pd.concat(parts, ignore_index=True)
