"""One person's history, or a list of items, from a file."""

import logging
from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from contrashift.data.files import find_files
from contrashift.data.ratings import Ratings
from contrashift.data.reading import delimited
from contrashift.data.reading.cells import RATING, is_number, text_of
from contrashift.data.reading.columns import Columns, Meaning
from contrashift.data.reading.formats import as_frame, frame_sheet, load
from contrashift.data.reading.names import columns_named, is_never_rating, plain, roles_named
from contrashift.data.reading.options import SEPARATORS, ReadOptions
from contrashift.data.reading.sheet import Sheet
from contrashift.data.reading.table import are_clicks, resolve_duplicates, to_table
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

# Beside the usual names, a file of items alone may call their column so.
_PLAIN_NAMES = {"id", "name"}
_TOP_ROWS = 10


@dataclass(frozen=True)
class Title:
    """A title, which is not to be taken for an id: a film may be called 300."""

    text: str

    def __str__(self) -> str:
        return self.text


def read_items(path: str, ratings: Ratings) -> list[str | Title]:
    """The items of a file. The ids and titles of the `ratings` tell a header from an item."""
    if (sheet := _open(path, ratings, widest=1)) is None:
        return []
    names, as_item = _item_names(sheet)
    return [*map(as_item, filter(None, names))]


def read_history(
    path: str, ratings: Ratings, options: ReadOptions
) -> list[str | Title] | dict[str | Title, float]:
    """The items, or a mapping to their ratings or clicks, with NaN for an item that has none.

    Of the `options`, it heeds `unrated`, `duplicates`, `clicks` and `clicks_from`.
    """
    if (sheet := _open(path, ratings, widest=2)) is None:
        return []
    names, as_item = _item_names(sheet)
    items = [*map(as_item, filter(None, names))]
    for column in columns_named(sheet.header or [], "user")[:1]:
        if (count := len({*text_of(sheet.load([column])[0][column])} - {""})) > 1:
            raise InputError(f"{path} has {count:,} users, and a history is one person's")
    value, meaning = _value_column(sheet, options)
    if value is None or (rows := _rated_rows(sheet, names, value, meaning, options)).empty:
        return items
    if is_counted := are_clicks(meaning, options):
        values = rows.groupby("item", observed=True, sort=False)[RATING].max() > 0
    else:
        rows = resolve_duplicates(path, rows, ["item"], options.duplicates)
        values = rows.set_index("item")[RATING]
    if options.clicks_from is not None:
        values = values >= options.clicks_from
    if ratings.kind == "ratings" and (is_counted or options.wants_clicks):
        if values.all():
            return items
        raise InputError(
            f"{path} is read as clicks, some of them 0, and the model was trained on ratings: "
            "give ratings, or only the items that were chosen"
        )
    rated = zip(map(as_item, values.index), values.astype(float), strict=True)
    return dict.fromkeys(items, np.nan) | dict(rated)


def _value_column(sheet: Sheet, options: ReadOptions) -> tuple[int | None, Meaning]:
    if not sheet.header:
        return 1 if sheet.width > 1 else None, "unnamed"
    meanings: list[Meaning] = ["label", "amount"]
    for meaning in meanings if options.clicks else ["rating", *meanings]:
        if named := columns_named(sheet.header, meaning):
            return named[0], meaning
    for name in sheet.header if not options.clicks else ():
        if not (roles_named([name]) or is_never_rating(name)):
            raise InputError(
                f"{sheet.source}: if the column {name!r} holds ratings, call it rating; if every "
                "row is an item that was chosen, remove it or set --clicks"
            )
    return None, "unknown"


def _rated_rows(
    sheet: Sheet, names: pd.Series, value: int, meaning: Meaning, options: ReadOptions
) -> pd.DataFrame:
    """The rows that have a value, read as those of any ratings, with a column for the one user."""
    time = next(iter(columns_named(sheet.header or [], "time")), None)
    cells, place = sheet.load([value] if time is None else [value, time])
    axes = sheet.width, sheet.width + 1
    cells[axes[0]], cells[axes[1]] = "me", names.to_numpy()
    unrated = "NA" if options.unrated is None else options.unrated
    own = replace(options, axes=None, decimal=None, unrated=unrated)
    widened = replace(sheet, header=None, load=lambda used: (cells[used], place))
    return to_table(widened, Columns(axes, value, meaning, time), own).entries


def _open(path: str, ratings: Ratings, widest: int) -> Sheet | None:
    """The file's table, or None if it has no rows. Over `widest` columns need a header."""
    file, *others = find_files(path)
    if others:
        raise InputError(f"{path} stands for several files: name one")
    if not any(block.strip() for block in file.blocks()):
        return None
    text, form = load(file, None)
    if not isinstance(text, bytes):
        return frame_sheet(as_frame(text), file, form)
    # The reader's choice needs two columns of ids. Here there may be one, of titles with commas.
    known = {*ratings.item_ids, *filter(None, ratings.titles or ())}
    splits = [delimited.find_separator(file, text, [s]) for s in ("\x1f", *SEPARATORS.values())]
    separator, rows = max(splits, key=lambda split: _fit(split[0], split[1], known))
    starts = (n for n, row in enumerate(rows[:_TOP_ROWS]) if _is_header(row.cells, known))
    start = next(starts, None)
    for line, cells in rows[: start or 0]:
        _log.warning("%s: skipping line %d, above the table: %r", file, line, cells[0][:60])
    header, body = (None, rows) if start is None else (rows[start].cells, rows[start + 1 :])
    sheet = delimited.text_sheet(file, text, separator, header, body) if body else None
    if sheet and not header and any(map(sheet.sample, range(widest, sheet.width))):
        raise InputError(
            f"{path} has {sheet.width} columns: name them, as in item,rating, or put each item on "
            "a line of its own"
        )
    return sheet


def _fit(separator: str, rows: list[delimited.Row], known: Container[str]) -> tuple[int, int]:
    """How many columns a header names, and how many rows start with a known item."""
    headers = [row.cells for row in rows[:_TOP_ROWS] if _is_header(row.cells, known)]
    named = len(roles_named(headers[0])) + 1 if headers else 0
    # A space separates only an id from its rating, since a word of a title may look like an id.
    split = (cells for _, cells in rows if separator != " " or all(map(is_number, cells[1:])))
    return named, sum(cells[0].removesuffix(".0") in known for cells in split)


def _is_header(cells: list[str], known: Container[str]) -> bool:
    is_named = "item" in roles_named(cells) or _PLAIN_NAMES & {*map(plain, cells)}
    return bool(is_named) and not any(cell in known for cell in cells)


def _item_names(sheet: Sheet) -> tuple[pd.Series, Callable[[str], str | Title]]:
    """Each row's id or title, and which it is. A column `year` completes a title, as in diaries."""
    header = sheet.header or []
    names = [*map(plain, header)]
    plainly = [names.index(name) for name in sorted(_PLAIN_NAMES) if name in names]
    if not (columns := columns_named(header, "item") + plainly if header else [0]):
        raise InputError(f"{sheet.source} has no column named item or title")
    column, years = columns[0], [names.index("year")] if "year" in names else []
    cells, _ = sheet.load([column, *years])
    texts = pd.Series(text_of(cells[column])).astype(str)
    if not header or not (names[column] == "name" or "title" in roles_named([header[column]])):
        return texts, str
    for year in (pd.Series(text_of(cells[each])).astype(str) for each in years):
        is_whole = texts.str.contains(r"^$|\(\d{4}\)$") | (year == "")
        texts = texts.where(is_whole, texts + " (" + year + ")")
    return texts, Title
