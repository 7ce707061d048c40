"""Titles of items: MovieLens's, Netflix's, or any table of ids and titles."""

import logging
import re

from contrashift.data.files import DataFile
from contrashift.data.reading.layout import split_rows, with_delimiter
from contrashift.data.reading.text import as_text, read_bytes
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_NETFLIX_LINE = re.compile(r"^(\d+),(\d{4}|NULL),(.*)$", re.MULTILINE)
_SEPARATOR = re.compile(rb"::|[\t;,|]")
_QUOTED = re.compile(rb'"[^"]*"')
_PUBLISHED_IN_LATIN_1 = ("u.item", "movies.dat", "movie_titles.")
_YEAR = re.compile(r"\d{4}")


def read_titles(file: DataFile) -> dict[str, str]:
    """Each id's title. Without a header, the id stands first and the title second."""
    text = as_text(file, read_bytes(file), warn=not file.name.startswith(_PUBLISHED_IN_LATIN_1))
    netflix = _NETFLIX_LINE.findall(text.decode())
    if netflix and len(netflix) == len(text.strip().splitlines()):
        # Netflix does not quote the commas in its titles.
        return {item: _dated(title.strip(), year) for item, year, title in netflix}
    text, delimiter = with_delimiter(text, _separator(file, text))
    rows = [row.cells for row in split_rows(file, text, delimiter) if any(row.cells[1:])]
    if not rows:
        raise InputError(f"{file} holds no titles")
    item, title, year = _columns(file, rows[0])
    for swallowed in (c for row in rows for c in row[title : title + 1] if c.count("\n") > 1):
        raise InputError(f"{file}: a quotation mark is not closed before {swallowed[:30]!r}")
    if delimiter == "," and title == len(rows[0]) - 1:
        # Fields beyond the last column are the rest of a title whose commas are not quoted.
        rows = [[*row[:title], ", ".join(filter(None, row[title:]))] for row in rows]
    return {
        row[item]: _dated(row[title], row[year] if year and year < len(row) else "")
        for row in rows
        if max(item, title) < len(row) and row[title]
    }


def _separator(file: DataFile, text: bytes) -> str:
    """The last line's first, unless that is part of a title: the first line then lacks it."""
    lines = text.strip().splitlines() or [b""]
    first, last = (_SEPARATOR.findall(_QUOTED.sub(b"", line)) for line in (lines[0], lines[-1]))
    if not last:
        raise InputError(f"{file} does not hold an id and a title on each line")
    return next((each for each in last if each in first), last[0]).decode()


def _columns(file: DataFile, first_row: list[str]) -> tuple[int, int, int | None]:
    names = list(enumerate(re.sub(r":.*|[\W_]", "", cell.lower()) for cell in first_row))

    def find(*patterns: str) -> int | None:
        return next((p for each in patterns for p, n in names if re.fullmatch(each, n)), None)

    item, title = (
        find(r"\w*id|item|movie|isbn|asin"),
        find("title", r"\w*title", "name", r"\w*name"),
    )
    if title is None:
        if item == 0 or (item and len(first_row) > 2):
            _log.warning("%s has no column named title: taking %r for it", file, first_row[1])
        return 0, 1, None
    return (int(title == 0) if item is None else item), title, find("releaseyear")


def _dated(title: str, year: str) -> str:
    return f"{title} ({year})" if _YEAR.fullmatch(year) else title
