"""Text with a list of items on each line: after a user, after their count, or as a basket."""

import logging
import re

import pandas as pd
import pyarrow as pa

from contrashift.data.reading.cells import most
from contrashift.data.reading.delimited import Row, split_rows
from contrashift.data.reading.options import ReadOptions
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_FORMS = {
    "users": "adjacency list: a user and their items on each line",
    "counts": "a count and that many items on each line, whose number is the user",
    "baskets": "a basket on each line, whose number is the user",
}
_ID = r"[A-Za-z_]*+[0-9]++"
_IDS = re.compile(rf"{_ID}(?:(?: ++(?![,;|:])|\t|[ \t]*+[,;|:][ \t]*+){_ID})*+[ \t,;|:]*")
_TO_SPACES = str.maketrans(",;|:", "    ")


def read_lines(
    source: object, text: bytes, separator: str, rows: list[Row], options: ReadOptions
) -> tuple[pd.DataFrame, str] | None:
    """A user and an item for each click, and the format's name. None if the text is a table."""
    if options.lines:
        kind: str = options.lines
        body = split_rows(source, text, separator, strict=True)
        if options.header:
            next(body)
        lines = {number: _listed(cells, options) for number, cells in body}
    else:
        joined = {number: separator.join(cells) for number, cells in rows}
        sample = {number: _ids(line) for number, line in joined.items() if _IDS.fullmatch(line)}
        kind = _kind([*sample.values()], options)
        if not kind or not most(number in sample for number in joined):
            return None
        lines = _numbered_ids(source, text, min(sample), kind)
    users = [cells[0] for cells in lines.values()] if kind == "users" else list(map(str, lines))
    first_item = 0 if kind == "baskets" else 1
    items = pa.array([cells[first_item:] for cells in lines.values()], pa.list_(pa.string()))
    pairs = {
        "0": pa.array(users, pa.string()).take(items.value_parent_indices()),
        "1": items.flatten(),
    }
    return pa.table(pairs).to_pandas(types_mapper=pd.ArrowDtype), _FORMS[kind]


def _listed(cells: list[str], options: ReadOptions) -> list[str]:
    """A line's ids. Numbered ones may have two separators, as in `7: 1, 2`."""
    if options.separator is None and _IDS.fullmatch(line := ",".join(cells)):
        return _ids(line)
    return [cells[0], *filter(None, cells[1:])]


def _kind(lines: list[list[str]], options: ReadOptions) -> str:
    """What lines of unequal length start with: "counts", "users", or "" if it is neither."""
    if options.matrix or options.value is not None or len({len(line) for line in lines}) < 3:
        return ""
    # A table with a few faulty rows names its users again, and a matrix repeats its ratings.
    users_differ = len({line[0] for line in lines}) == len(lines)
    items_differ = most(len(set(items)) == len(items) for _, *items in lines)
    are_counts = [first == str(len(items)) for first, *items in lines]
    if all(are_counts) or (most(are_counts) and not users_differ):
        return "counts"
    return "users" if users_differ and items_differ else ""


def _numbered_ids(source: object, text: bytes, start: int, kind: str) -> dict[int, list[str]]:
    lines, found = text.decode().replace('"', "").split("\n"), {}
    if any(lines[: start - 1]):
        _log.warning("%s: skipping what stands above line %d", source, start)
    for number, line in enumerate(lines[start - 1 :], start):
        if not (ids := _ids(line)):
            continue
        if not _IDS.fullmatch(line.strip()) or (kind == "counts" and ids[0] != str(len(ids) - 1)):
            raise InputError(
                f"{source}, line {number}: expected a {kind[:-1]} and the items, as on the other "
                f"lines, and found {line[:60]!r}"
            )
        found[number] = ids
    return found


def _ids(line: str) -> list[str]:
    return line.translate(_TO_SPACES).split()
