"""Reads ratings or clicks from files, frames and matrices, and data sets by name."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Ints
from contrashift.data.datasets import is_dataset_name
from contrashift.data.files import DataFile, find_files, titles_beside
from contrashift.data.ratings import Kind, Ratings
from contrashift.data.reading.cells import RATING, TIME, TITLE, id_text
from contrashift.data.reading.formats import read_file, read_frame
from contrashift.data.reading.options import ReadKeywords, ReadOptions
from contrashift.data.reading.scale import Scale, checked_scale, refuse_totals
from contrashift.data.reading.table import Table, are_clicks, entry_keys, join, resolve_duplicates
from contrashift.data.reading.titles import read_titles, titles_in_rows
from contrashift.errors import InputError

_log = logging.getLogger(__name__)
# Says at the level INFO which columns were taken. The command shows it.
_columns_log = logging.getLogger("contrashift.columns")

# Also a polars frame, an Arrow table, an array or a sparse matrix.
Source = str | os.PathLike[str] | pd.DataFrame | Any
Titles = str | os.PathLike[str] | Mapping[Any, str] | pd.Series


@dataclass(frozen=True)
class ParsedRatings:
    """Entries without duplicates, and how they were read. `non_clicks` are seen but not chosen."""

    table: Table
    duplicates: int
    kind: Kind = "ratings"
    scale: Scale | None = None
    titles_file: DataFile | None = None
    non_clicks: pd.DataFrame | None = None


def read_ratings(
    source: Source, *, titles: Titles | None = None, **options: Unpack[ReadKeywords]
) -> Ratings:
    """Read users' ratings or clicks by the rules of docs/files.md.

    Args:
        source: A file, a folder, an archive, a frame, a matrix, or the name of a data set.
        titles: A file of ids and titles, or a mapping. MovieLens's and Netflix's are found.
        axes: The user's and the item's column, by name or counted from 1.
        value, time: The columns of the ratings and of their times.
        separator, header, decimal, encoding: How a text file is written.
        matrix: Whether each row is a user and each column an item.
        lines: "users" if each line is a user and their items, "baskets" if it is items alone.
        unrated: The value, such as 0 or -1, that stands for no rating.
        scale: The lowest and the highest rating. Without it, the scale must be a usual one.
        clicks: Whether the rows are clicks, but for those with a label or count of 0.
        clicks_from: The least value that counts as a click. Items rated lower count as seen.
        duplicates: Which rating of a repeated pair counts: "last", "first", "mean" or "error".
    """
    return to_ratings(read_source(source, ReadOptions(**options)), titles)


def read_entries(source: Source, **options: Unpack[ReadKeywords]) -> pd.DataFrame:
    """Read a matrix or tensor as a frame: text ids under each name in `axes`, and `rating`."""
    entries = read_source(source, ReadOptions(**options)).table.entries
    return with_text_ids(entries.drop(columns=[TIME, TITLE], errors="ignore"))


def read_source(source: Source, options: ReadOptions) -> ParsedRatings:
    if not isinstance(source, str | os.PathLike):
        return checked("the frame", read_frame(source, options), options)
    if is_dataset_name(source):
        # It reads the data set's files through this module.
        from contrashift.data.prepare import read_named

        return read_named(str(source), options)
    files = find_files(source)
    table = join(read_file(file, options) for file in files)
    is_obvious = all(role == name for role, name in table.columns.items() if role != TIME)
    if not (table.is_list and is_obvious):
        _columns_log.info("%s: %s", source, describe_columns(table, options))
    return replace(checked(source, table, options), titles_file=titles_beside(files[0]))


def describe_columns(table: Table, options: ReadOptions) -> str:
    """Which column was taken for what, as in `user: 1, item: 2, rating: 3`."""
    if not table.is_list:
        return table.form
    user, item, *_ = options.axis_names
    value = "rating" if table.meaning in ("unknown", "unnamed") else table.meaning
    roles = {user: "user", item: "item", RATING: value, TIME: "time"}
    names = {n: f"column {c}" if isinstance(c, int) else repr(c) for n, c in table.columns.items()}
    return ", ".join(f"{roles.get(name, 'axis')}: {column}" for name, column in names.items())


def checked(source: object, table: Table, options: ReadOptions) -> ParsedRatings:
    """The table as ratings on a scale, or as clicks."""
    given, axes = table.entries, options.axis_names
    if given.empty:
        raise InputError(f"{source} holds no {'clicks' if options.clicks else 'ratings'}")
    if options.scale is None:
        refuse_totals(table, options)
    has_ratings = RATING in given and not are_clicks(table.meaning, options)
    if not has_ratings or _are_equal(source, table, options):
        is_click, is_seen = _clicked(source, table, options)
        chosen = given.drop(columns=RATING, errors="ignore")
        chosen = chosen if is_click.all() else chosen[is_click]
        entries = resolve_duplicates(source, chosen, axes, options.duplicates)
        return _as_clicks(table, entries, given[is_seen], len(chosen) - len(entries))
    scale = checked_scale(source, table, options)
    entries = resolve_duplicates(source, given, axes, options.duplicates)
    repeats, values = len(given) - len(entries), entries[RATING].to_numpy()
    if options.clicks_from is None:
        return ParsedRatings(replace(table, entries=entries), repeats, "ratings", scale)
    if not (is_click := values >= options.clicks_from).any():
        raise InputError(
            f"{source} has no click from {options.clicks_from:g}: its highest value is "
            f"{values.max():g}"
        )
    is_seen = ~is_click & ((values > 0) | (table.meaning != "amount"))
    return _as_clicks(table, entries[is_click], entries[is_seen], repeats)


def to_ratings(parsed: ParsedRatings, titles: Titles | None = None) -> Ratings:
    entries = parsed.table.entries
    axes = entries.columns.drop([RATING, TIME, TITLE], errors="ignore")
    if len(axes) != 2:
        raise InputError(f"ratings have two axes, the user and the item, not {len(axes)}")
    (users, user_ids), (items, item_ids) = (_by_appearance(entries[axis]) for axis in axes)
    values, times = entries[RATING].to_numpy(), entries.get(TIME)
    ratings = Ratings(users, items, values, user_ids, item_ids, None, parsed.scale, parsed.kind)
    if times is not None:
        ratings = replace(ratings, times=times.to_numpy(copy=True))
    if parsed.non_clicks is not None:
        known = zip(axes, (user_ids, item_ids), strict=True)
        rows = np.transpose(
            [parsed.non_clicks[a].cat.set_categories(ids).cat.codes for a, ids in known]
        )
        has_rows = (rows >= 0).all(axis=1)
        ratings = replace(ratings, non_clicks=rows[has_rows].astype(np.int32))
        if len(rest := parsed.non_clicks[~has_rows]):
            (users, user_ids), (items, other_ids) = (_by_appearance(rest[axis]) for axis in axes)
            others = Ratings(users, items, np.zeros(len(rest)), user_ids, other_ids)
            ratings = replace(ratings, other_non_clicks=others)
    if titles is None and TITLE in entries:
        titles = titles_in_rows(entries[axes[1]], entries[TITLE])
    if titles is None and parsed.titles_file:
        try:
            titles = read_titles(parsed.titles_file, item_ids)
        except InputError as error:
            _log.warning("going on without titles: %s", error)
    return ratings if titles is None else with_titles(ratings, titles)


def with_titles(ratings: Ratings, titles: Titles) -> Ratings:
    if isinstance(titles, str | os.PathLike):
        known = read_titles(find_files(titles)[0], ratings.item_ids)
    else:
        known = {id_text(item): str(title) for item, title in titles.items() if pd.notna(title)}
    # pandas saves ids as 7.0 once their column has had a gap.
    known = {item.removesuffix(".0"): title for item, title in known.items()} | known
    found = tuple(known.get(i) or known.get(i.removesuffix(".0")) or None for i in ratings.item_ids)
    if not any(found):
        _log.warning("none of the titles belongs to an item id such as %r", ratings.item_ids[0])
    return replace(ratings, titles=found if any(found) else None)


def with_text_ids(entries: pd.DataFrame) -> pd.DataFrame:
    ids = entries.select_dtypes("category").columns
    return entries.astype(dict.fromkeys(ids, str)).reset_index(drop=True)


def _are_equal(source: object, table: Table, options: ReadOptions) -> bool:
    """Whether all values are equal, and so say only what each user chose."""
    values = table.entries[RATING]
    is_settled = options.clicks is False or options.scale or options.clicks_from is not None
    if is_settled or len(values) == 1 or (value := values.min()) != values.max():
        return False
    if value == 0:
        raise InputError(f"{source}: every value is 0; if each row is a click, set --clicks-from 0")
    if value != 1:
        _log.warning("%s: every value is %g, so the rows are read as clicks", source, value)
    return True


def _clicked(source: object, table: Table, options: ReadOptions) -> tuple[Bools, Bools]:
    """Which rows are clicks, and which were seen and not clicked."""
    nothing = np.zeros(len(table.entries), bool)
    values = np.asarray(table.entries.get(RATING, ~nothing))
    is_none, column = values <= 0, table.columns.get(RATING)
    is_label = table.meaning not in ("amount", "unknown") and not (np.abs(values) > 1).any()
    if is_none.any() and (is_label or table.meaning == "amount"):
        if is_none.all():
            raise InputError(f"{source} holds no clicks: column {column!r} is never above 0")
        _log.warning(
            "%s: leaving out %d rows, no clicks by column %r", source, is_none.sum(), column
        )
        return ~is_none, is_none & is_label
    if is_none.any() and (lowest := values[is_none].min()) >= -1 and options.unrated is None:
        raise InputError(
            f"{source}: column {column!r} is {lowest:g} in {(values == lowest).sum():,} rows. Add "
            f"--unrated={lowest:g} if those are no clicks, or --clicks-from={lowest:g} if they are"
        )
    return ~nothing, nothing


def _as_clicks(
    table: Table, chosen: pd.DataFrame, seen: pd.DataFrame, repeats: int
) -> ParsedRatings:
    table, axes = replace(table, entries=chosen.assign(**{RATING: 1.0})), list(chosen.columns[:2])
    if seen.empty:
        return ParsedRatings(table, repeats, "clicks")
    keys = pd.Index(entry_keys(seen, axes))
    unchosen = seen[~keys.duplicated() & ~keys.isin(entry_keys(chosen, axes))]
    return ParsedRatings(table, repeats, "clicks", non_clicks=unchosen[axes])


def _by_appearance(ids: pd.Series) -> tuple[Ints, tuple[str, ...]]:
    rows, codes = pd.factorize(ids.cat.codes.to_numpy())
    return rows.astype("int32"), tuple(ids.cat.categories[codes].tolist())
