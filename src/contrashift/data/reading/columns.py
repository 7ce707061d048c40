"""Which columns of a table hold the ids, the ratings and the titles."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from contrashift.data.reading.options import ReadOptions
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_USERS = ["user", "customer", "cust", "reviewer", "member", "reader", "viewer", "rater", "person"]
_ITEMS = ["item", "movie", "film", "product", "book", "song", "track", "anime", "game", "joke"]
_TITLES = {"title", "itemname", "moviename", "itemtitle", "movietitle", "filmtitle", "booktitle"}
# For each role, groups of names; a column of an earlier group is preferred.
_NAMES = {
    "user": [{f"{n}id" for n in [*_USERS, "u"]}, {"user"}, {*_USERS, "username"}],
    "item": [
        {f"{n}id" for n in [*_ITEMS, "i", "business"]},
        {"item"},
        {*_ITEMS, "isbn", "asin"},
        _TITLES,
    ],
    "rating": [
        {"rating", "ratings", "userrating", "bookrating", "movierating"},
        {"score", "stars", "starrating", "value", "rate", "grade", "overall"},
    ],
}
HOW_TO_NAME = "name the columns with axes and value, as in --axes 1,2 --value 3"


@dataclass(frozen=True)
class Columns:
    """Positions in a row, counted from 0. A table of entries to predict has no `value`."""

    axes: tuple[int, ...]
    value: int | None
    title: int | None = None

    @property
    def required(self) -> list[int]:
        return [*self.axes] if self.value is None else [*self.axes, self.value]

    @property
    def used(self) -> list[int]:
        return self.required if self.title is None else [*self.required, self.title]


def wanted_columns(options: ReadOptions, with_value: bool) -> list[str]:
    value = "rating" if options.value is None else str(options.value)
    return [*options.axis_names, value] if with_value else options.axis_names


def count_named(cells: Sequence[str], wanted: Sequence[str]) -> int:
    """How many of the wanted columns, or of the usual ones, these cells name as a header."""
    named = (_named(cells, name) for name in {*wanted, *_NAMES} if not name.isdecimal())
    return len({found[0] for found in named if found})


def columns_by_name(
    source: object, header: Sequence[str], options: ReadOptions, with_value: bool
) -> Columns:
    wanted = wanted_columns(options, with_value)
    found = [_find(source, header, name, options.axes is not None) for name in wanted]
    left = [position for position in range(len(header)) if position not in found]
    left = [position for position in left if header[position] or len(left) == found.count(None)]
    missing = [name for name, position in zip(wanted, found, strict=True) if position is None]
    if missing and not _can_fill(missing, [header[position] for position in left]):
        raise InputError(
            f"{source} has no column for {', '.join(map(repr, missing))}; its columns are "
            f"{', '.join(map(repr, header))}: {HOW_TO_NAME}"
        )
    for name, position in zip(missing, left, strict=False):
        _log.warning("%s: taking the column %r as the %s", source, header[position], name)
    positions = [left.pop(0) if position is None else position for position in found]
    titles = (p for p in left if _plain(header[p]) in _TITLES)
    return _columns(source, positions, with_value, next(titles, None) if with_value else None)


def columns_by_position(
    source: object, width: int, options: ReadOptions, with_value: bool
) -> Columns:
    """Without a header, columns that are not given by number follow in their order."""
    wanted = wanted_columns(options, with_value)
    given = [_numbered(source, name, width) if name.isdecimal() else None for name in wanted]
    left = [position for position in range(width) if position not in given]
    if len(left) < given.count(None):
        raise InputError(f"{source} has {width} columns, too few for {', '.join(wanted)}")
    return _columns(source, [left.pop(0) if p is None else p for p in given], with_value, None)


def _columns(source: object, positions: list[int], with_value: bool, title: int | None) -> Columns:
    if len(set(positions)) < len(positions):
        raise InputError(f"{source}: one column is named twice among the axes and the value")
    if with_value:
        return Columns(tuple(positions[:-1]), positions[-1], title)
    return Columns(tuple(positions), None)


def _can_fill(missing: list[str], left: list[str]) -> bool:
    """Only usual roles are guessed, from just as many columns, none of them a time."""
    timed = any(re.search("time|date", name.lower()) for name in left)
    return len(left) == len(missing) and set(missing) <= set(_NAMES) and not timed


def _find(source: object, header: Sequence[str], name: str, is_given: bool) -> int | None:
    # Unless it is asked for, `user` beside `user_id` is a name, which two people may share.
    if (is_given or name not in ("user", "item")) and header.count(name) == 1:
        return header.index(name)
    found = _named(header, name)
    if len(found) > 1:
        rivals = " and ".join(f"{header[p]!r} (column {p + 1})" for p in found)
        raise InputError(f"{source}: {rivals} could each be the {name}: {HOW_TO_NAME}")
    if found:
        return found[0]
    return _numbered(source, name, len(header)) if name.isdecimal() else None


def _named(header: Sequence[str], name: str) -> list[int]:
    plain = [_plain(cell) for cell in header]
    groups = _NAMES.get(name, [{_plain(name)}])
    matches = ([p for p, cell in enumerate(plain) if cell and cell in group] for group in groups)
    return next(filter(None, matches), [])


def _numbered(source: object, number: str, width: int) -> int:
    if not 1 <= int(number) <= width:
        raise InputError(f"{source} has no column {number}: they run from 1 to {width}")
    return int(number) - 1


def _plain(name: str) -> str:
    """`User ID`, `user_id:token` and `userId` are one name; `Rating (1-5)` is `rating`."""
    return re.sub(r":(token|float)\w*$|\(.*\)$|[\W_]", "", name.strip().casefold())
