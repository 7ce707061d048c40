"""One person's history, or a list of items, from a file."""

import logging
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contrashift.data.files import find_files
from contrashift.data.reading import delimited
from contrashift.data.reading.cells import MISSING, exact_numbers, is_marked, is_number, text_of
from contrashift.data.reading.formats import as_frame, frame_sheet, load
from contrashift.data.reading.names import columns_named, is_never_rating, plain, roles_named
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.sheet import Sheet
from contrashift.data.reading.times import to_seconds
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


def read_items(path: str, known: Container[str]) -> list[str | Title]:
    """The items of a file. `known` are the ids and titles, which tell a header from an item."""
    return _items(sheet)[0] if (sheet := _open(path, known)) else []


def read_history(
    path: str, known: Container[str], options: ReadOptions
) -> list[str | Title] | dict[str | Title, float]:
    """The items, or if they have ratings a mapping to those, with NaN for an item that has none.

    Of the `options`, it heeds `unrated`, `clicks` and `clicks_from`. A repeat's latest counts.
    """
    if (sheet := _open(path, known)) is None:
        return []
    (items, rows), header = _items(sheet), sheet.header or []
    for column in columns_named(header, "user")[:1]:
        if (count := len({*text_of(sheet.load([column])[0][column])[rows]})) > 1:
            raise InputError(f"{path} has {count:,} users, and a history is one person's")
    roles = ["label", "amount"] if options.clicks else ["rating", "label", "amount"]
    named = [column for role in roles for column in columns_named(header, role)]
    if not (columns := named if header else [1][: sheet.width - 1]):
        for name in header if not options.clicks else ():
            if not (roles_named([name]) or is_never_rating(name)):
                raise InputError(
                    f"{path}: if the column {name!r} holds ratings, call it rating; if every row "
                    "is an item that was chosen, remove it or set --clicks"
                )
        return items
    cells, place = sheet.load(columns[:1])
    text, values = text_of(cells[columns[0]])[rows], np.full(len(rows), np.nan)
    rated = np.flatnonzero(~is_marked(text.categories, *MISSING, options.unrated)[text.codes])
    if not len(rated):
        return items
    given = text[rated].remove_unused_categories()
    values[rated] = exact_numbers(given, None, lambda row: place(rows[rated[row]]))
    if options.clicks or options.clicks_from is not None:
        values = (values > 0 if options.clicks else values >= (options.clicks_from or 0)) * 1.0
    times = np.zeros(len(rows))
    for column in columns_named(header, "time")[:1]:
        seconds = to_seconds(sheet.load([column])[0][column], sheet.sample(column))
        times = np.nan_to_num(seconds[rows])
    # Seeing an item again without a rating or a click takes nothing back.
    counts = values > 0 if options.clicks else ~np.isnan(values)
    return dict.fromkeys(items, np.nan) | {items[n]: values[n] for n in np.lexsort((times, counts))}


def _open(path: str, known: Container[str]) -> Sheet | None:
    """The file's table, or None if it has no rows."""
    file, *others = find_files(path)
    if others:
        raise InputError(f"{path} stands for several files: name one")
    text, form = load(file, None)
    if not isinstance(text, bytes):
        return frame_sheet(as_frame(text), file, form)
    # A lone title may hold a comma, so whole lines are tried too.
    splits = [delimited.find_separator(file, text, [s]) for s in ("\x1f", "\t", ";", ",", "|", " ")]
    separator, rows = max(splits, key=lambda split: _fit(split[0], split[1], known))
    starts = (n for n, row in enumerate(rows[:_TOP_ROWS]) if _is_header(row.cells, known))
    start = next(starts, None)
    for line, cells in rows[: start or 0]:
        _log.warning("%s: skipping line %d, above the table: %r", file, line, cells[0][:60])
    header, body = (None, rows) if start is None else (rows[start].cells, rows[start + 1 :])
    return delimited.text_sheet(file, text, separator, header, body) if body else None


def _fit(separator: str, rows: list[delimited.Row], known: Container[str]) -> tuple[int, int]:
    """How many columns a header names, and how many rows hold a known item."""
    headers = [row.cells for row in rows[:_TOP_ROWS] if _is_header(row.cells, known)]
    named = len(roles_named(headers[0])) + 1 if headers else 0
    # A space separates only an id from its rating, since a word of a title may look like an id.
    split = (cells for _, cells in rows if separator != " " or all(map(is_number, cells[1:])))
    return named, sum(any(cell.removesuffix(".0") in known for cell in cells) for cells in split)


def _is_header(cells: list[str], known: Container[str]) -> bool:
    is_named = "item" in roles_named(cells) or _PLAIN_NAMES & {*map(plain, cells)}
    return bool(is_named) and not any(cell in known for cell in cells)


def _items(sheet: Sheet) -> tuple[list[str | Title], np.ndarray]:
    """The items, and the rows that have one. A column `year` completes a title, as in diaries."""
    header = sheet.header or []
    names = [*map(plain, header)]
    if not header and any(map(sheet.sample, range(2, sheet.width))):
        raise InputError(f"{sheet.source} has {sheet.width} columns: name them, as in item,rating")
    plainly = [names.index(name) for name in sorted(_PLAIN_NAMES) if name in names]
    if not (columns := columns_named(header, "item") + plainly if header else [0]):
        raise InputError(f"{sheet.source} has no column named item or title")
    column, years = columns[0], [names.index("year")] if "year" in names else []
    cells, _ = sheet.load([column, *years])
    texts = pd.Series(text_of(cells[column])).astype(str)
    rows = np.flatnonzero(texts != "")
    if not header or not (names[column] == "name" or "title" in roles_named([header[column]])):
        return [*texts[rows]], rows
    for year in (pd.Series(text_of(cells[each])).astype(str) for each in years):
        texts = texts.where(
            texts.str.contains(r"\(\d{4}\)$") | (year == ""), texts + " (" + year + ")"
        )
    return [*map(Title, texts[rows])], rows
