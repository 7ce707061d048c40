"""Titles of items: MovieLens's, Netflix's, or any table of ids and titles."""

import logging
import re
from collections.abc import Sequence

import pandas as pd

from contrashift.data.files import DataFile
from contrashift.data.reading.cells import most
from contrashift.data.reading.delimited import find_separator, split_rows
from contrashift.data.reading.names import columns_named, plain
from contrashift.data.reading.text import as_text, read_bytes
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_NETFLIX_LINE = re.compile(r"^(\d+),(\d{4}|NULL),(.*)$", re.MULTILINE)
_TITLE_NAMES = ("title", r"\w*title", "name", r"\w*name")


def titles_in_rows(items: pd.Series, titles: pd.Series) -> dict[str, str] | None:
    """Each item's title. None if most items have several, as they have headlines of reviews."""
    pairs = pd.DataFrame({"item": items, "title": titles})[titles != ""]
    titles_of = pairs.groupby("item", observed=True)["title"]
    if most(titles_of.nunique()[titles_of.size() > 1] > 1):
        _log.warning("going on without titles: the column of titles differs between an item's rows")
        return None
    return dict(pairs.drop_duplicates().itertuples(index=False)) or None


def read_titles(file: DataFile, item_ids: Sequence[str]) -> dict[str, str]:
    """Each id's title, from a file."""
    text = as_text(file, read_bytes(file))
    netflix = _NETFLIX_LINE.findall(text.decode())
    if netflix and len(netflix) == len(text.strip().splitlines()):
        # Netflix does not quote the commas in its titles.
        return {item: _dated(title.strip(), year) for item, year, title in netflix}
    separator, _ = find_separator(file, text, ["::", "\t", ";", ",", "|"])
    rows = [cells for _, cells in split_rows(file, text, separator) if any(cells[1:])]
    if not rows:
        raise InputError(f"{file} does not hold an id and a title on each line")
    # A film may be called Name or Untitled, but its row has a number.
    headers = (n for n, row in enumerate(rows[:5]) if not any(map(str.isdecimal, row)))
    start = next((n for n in headers if _find(rows[n], *_TITLE_NAMES)), None)
    header, rows = ([], rows) if start is None else (rows[start], rows[start:])
    item, title = _columns(file, header, rows, {id_.removesuffix(".0") for id_ in item_ids})
    for row in rows:
        if title < len(row) and row[title].count("\n") > 1:
            raise InputError(f"{file}: a quotation mark is not closed before {row[title][:30]!r}")
    if separator == "," and title == len(rows[0]) - 1:
        # Fields beyond the last column are the rest of a title whose commas are not quoted.
        rows = [[*row[:title], ", ".join(filter(None, row[title:]))] for row in rows]
    year = _find(header, "releaseyear")
    return {
        row[item]: _dated(row[title], row[year[0]] if year and year[0] < len(row) else "")
        for row in rows
        if max(item, title) < len(row) and row[title]
    }


def _columns(
    file: DataFile, header: list[str], rows: list[list[str]], known: set[str]
) -> tuple[int, int]:
    """The positions of the id and of the title. The ids' column holds most of the `known` ones."""
    titles = _find(header, *_TITLE_NAMES)[:1]
    ids = {
        p: [row[p].removesuffix(".0") if p < len(row) else "" for row in rows]
        for p in range(len(rows[0]))
        if p not in titles
    }
    found = {position: len(known.intersection(cells)) for position, cells in ids.items()}
    likely = [p for p in ids if 2 * found[p] > max(found.values())] or list(ids)
    names = [rows[0][position] for position in likely]
    named = columns_named(names, "item") or _find(names, "id", r"\w*id")
    item, *rivals = [likely[n] for n in named] or likely
    if rivals := [p for p in rivals if found[p] and ids[p][1:] != ids[item][1:]]:
        raise InputError(
            f"{file}: columns {item + 1} and {rivals[0] + 1} could each hold the items' ids: call "
            "the right one item_id"
        )
    if not titles:
        titles = [p for p in ids if p != item and re.search(r"[^\d.]", "".join(ids[p][1:]))]
    if len(titles) > 1 and named:
        raise InputError(f"{file} has no column named title or name: call the right one title")
    other = 1 if item == 0 else 0
    return item, titles[0] if titles else other


def _find(header: list[str], *patterns: str) -> list[int]:
    """The columns whose names match the first pattern that any does."""
    found = (
        [p for p, name in enumerate(header) if re.fullmatch(each, plain(name))] for each in patterns
    )
    return next(filter(None, found), [])


def _dated(title: str, year: str) -> str:
    return f"{title} ({year})" if len(year) == 4 and year.isdecimal() else title
