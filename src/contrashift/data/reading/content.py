"""Columns that no name settles are chosen by what they hold. Two readings are refused."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.data.reading.cells import DATE, rough_numbers, select, text_of
from contrashift.data.reading.columns import (
    Columns,
    Named,
    is_id,
    is_item_name,
    is_rating,
    is_tally,
    is_time,
)
from contrashift.errors import InputError
from contrashift.seeds import random_stream

_log = logging.getLogger(__name__)

_SAMPLE_ROWS = 50_000
_MOST_COLUMNS = 50
# Fewer rows, or fewer repeats of an id, show nothing about a column.
_EVIDENCE = 10
_STAR_LEVELS = 21


@dataclass(frozen=True, eq=False)
class _Column:
    """A sample of one column's cells."""

    position: int
    name: str
    cells: pd.Categorical

    def __str__(self) -> str:
        return repr(self.name) if self.name else str(self.position + 1)

    @property
    def levels(self) -> int:
        return len(self.cells.categories)

    @cached_property
    def numbers(self) -> Floats:
        """The sizes of its numbers; none unless half of the cells are numbers."""
        numbers = rough_numbers(self.cells.categories).abs().to_numpy()[self.cells.codes]
        known = numbers[np.isfinite(numbers)]
        return known if 2 * len(known) >= (self.cells != "").sum() else known[:0]

    @property
    def size(self) -> float:
        """What nearly all of its numbers stay within; a mark such as 99 may exceed it."""
        return float(np.quantile(self.numbers, 0.6)) if len(self.numbers) else np.inf

    @property
    def is_whole(self) -> bool:
        return not (self.numbers % 1).any()

    @property
    def is_key(self) -> bool:
        return self.levels == len(self.cells) >= _EVIDENCE and self.is_whole

    @property
    def is_time(self) -> bool:
        """By its name, or dates, or seconds or milliseconds since 1970."""
        is_stamp = any(6e8 < self.size / unit < 2.2e9 for unit in (1, 1000))
        return is_time(self.name) or is_stamp or self.is_date

    @property
    def is_date(self) -> bool:
        return bool(self.cells.categories.str.match(DATE).mean() > 0.5)

    @property
    def is_stars(self) -> bool:
        return self.size <= 10 and (self.levels <= _STAR_LEVELS or not self.is_whole)

    @property
    def is_flag_or_count(self) -> bool:
        """Two values, or counts that start at 0 and soon thin out."""
        return self.levels <= 2 or (self.size <= 2 and (self.numbers == 0).mean() > 0.2)

    @property
    def could_be_ids(self) -> bool:
        return 1 < self.levels < len(self.cells) and self.is_whole and not self.is_time

    def pairs(self, other: "_Column") -> int:
        """How many different pairs of cells the two columns have."""
        return len(pd.unique(self.cells.codes.astype(np.int64) * other.levels + other.cells.codes))

    def describes(self, ids: "_Column") -> bool:
        """It is the same in all the rows of an id, as a genre is for an item, and not by chance."""
        agreement = ((np.bincount(self.cells.codes) / len(self.cells)) ** 2).sum()
        repeats = len(self.cells) - ids.levels
        return repeats >= _EVIDENCE and agreement**repeats < 1e-4 and self.pairs(ids) == ids.levels

    def could_be_values(self, ids: Sequence["_Column"]) -> bool:
        is_number = self.size < 1e7 and not (self.is_time or self.is_key)
        return is_number and not any(map(self.describes, ids))


def choose_columns(
    source: object, named: Named, cells: pd.DataFrame, is_value_given: bool
) -> Columns:
    """`cells` are labelled by position, and hold the columns that `named` needs."""
    has_rivals = named.width > len(named.wanted) > named.axes and not is_value_given
    if not named.missing and (cells.empty or not (named.spare or has_rivals)):
        return named.filled([])
    if len(cells) > _SAMPLE_ROWS:
        rows = random_stream("columns").choice(len(cells), _SAMPLE_ROWS, replace=False)
        cells = cells.iloc[np.sort(rows)]
    columns = [_Column(p, named.name(p), text_of(cells[p])) for p in named.needed]
    filled = np.logical_or.reduce([column.cells != "" for column in columns])
    columns = [replace(c, cells=select(c.cells, filled)) for c in columns]
    left = [c for c in columns if c.position not in named.positions][:_MOST_COLUMNS]
    choose = _by_elimination if named.header else _by_order
    chosen = choose(source, named, columns, left) if named.missing else []
    found = named.filled([column.position for column in chosen])
    ids = [column for column in columns if column.position in found.axes]
    if has_rivals and not named.lacks_value:
        value = next(column for column in columns if column.position == found.value)
        if any(map(value.describes, ids)):
            raise InputError(
                f"{source}: column {value} is the same in all the rows of an item or a user, as "
                "an average is: name the column of ratings with --value, even if it is this one"
            )
    spare = [c for c in left if c.position in named.spare and c not in ids]
    return replace(found, tally=_tally(source, spare, ids))


def _tally(source: object, spare: list[_Column], ids: list[_Column]) -> int | None:
    """The count or label of clicks. Without a header it stands where ratings would."""
    tallies = [c for c in spare if is_tally(c.name) or (c.levels > 1 and c.could_be_values(ids))]
    if len(tallies) > 1 and tallies[0].name and any((c.numbers == 0).any() for c in tallies):
        raise InputError(
            f"{source}: columns {' and '.join(map(str, tallies))} could each tell which rows are "
            f"clicks: add {' or '.join(f'--value {c.position + 1}' for c in tallies)}"
        )
    return tallies[0].position if tallies else None


def _by_order(
    source: object, named: Named, columns: list[_Column], left: list[_Column]
) -> list[_Column]:
    """Without a header the ids come first, after any key or time, and then the ratings."""
    if not named.is_data:
        return left
    count = len(named.missing) - named.lacks_value
    if count == 2 and len(left) > len(named.missing) and (left[0].is_key or left[0].is_date):
        has_values = not left[2].is_stars or any(c.is_stars and c.levels > 1 for c in left[3:])
        if has_values and all(c.could_be_ids for c in left[1:3]):
            _log.warning("%s: skipping column %s, a key or time of the rows", source, left[0])
            left = left[1:]
    ids = left[:count] + [c for c in columns if c.position in named.positions[: named.axes]]
    if named.lacks_value:
        return [*left[:count], _value(source, columns, ids, left[count:])]
    if len(columns) == count == 2 and left[0].is_key and left[1].is_stars:
        raise InputError(_one_person(source, left[0]))
    if count == 2 < len(left):
        users, second, third = left[:3]
        if second.is_stars and third.could_be_ids and third.levels > _STAR_LEVELS:
            raise InputError(
                f"{source} has no header, and column {second} is like ratings, while {third} is "
                f"like items: say which holds the items, with --axes {users},{third} or "
                f"--axes {users},{second}"
            )
    return left


def _value(
    source: object, columns: list[_Column], ids: list[_Column], left: list[_Column]
) -> _Column:
    first, *later = left
    fits = first.could_be_values(ids)
    rivals = [c for c in later if c.could_be_values(ids) and c.levels > 1 and c.size <= 100]
    if fits:
        # Only another scale of stars is a rival to a first column that could do.
        rivals = [c for c in rivals if c.is_stars and len(c.cells) >= _EVIDENCE]
        rivals = [c for c in rivals if not np.array_equal(c.numbers, first.numbers)]
        rivals = [c for c in rivals if first.is_flag_or_count or not c.is_flag_or_count]
    if len(rivals) + fits > 1:
        both = [first, *rivals] if fits else rivals
        raise InputError(
            f"{source} has no header, and columns {' and '.join(map(str, both))} could each be the "
            f"rating: say which, with {' or '.join(f'--value {column}' for column in both)}"
        )
    if rivals:
        _log.warning("%s: taking column %s as the rating, not %s", source, rivals[0], first)
        return rivals[0]
    # Any other fault of the column is reported with its line, when its cells are read.
    if _is_misplaced(first, ids) or any(map(first.describes, ids)):
        raise InputError(
            f"{source} has no header, and column {first} is like ids or times, or describes the "
            f"item or user. If it holds the ratings, set --value {first}; else {_hint(columns)}"
        )
    return first


def _is_misplaced(value: _Column, ids: list[_Column]) -> bool:
    """Whether the column in the ratings' place holds ids, as in `user,rating,item`."""
    stars = [column for column in ids if column.is_stars and column.levels > 1]
    rows = len(value.cells)
    if rows < _EVIDENCE or not value.is_whole or not len(value.numbers):
        return bool(stars) and not len(value.numbers) and value.levels > stars[0].levels
    is_many = value.levels > _STAR_LEVELS and value.size > 10
    if is_many and (ids[0].is_key or (stars and value.numbers.max() > 100)):
        return True
    # A user has an item once, but a rating many times.
    repeats = rows - ids[0].pairs(ids[1]) if len(ids) == 2 else 0
    return repeats >= _EVIDENCE and any(value.pairs(c) == rows > c.levels for c in ids)


def _by_elimination(
    source: object, named: Named, columns: list[_Column], left: list[_Column]
) -> list[_Column]:
    """Usual roles go to just as many other columns, or to the one other id."""
    missing = named.missing
    others = [c for c in left if not (is_time(c.name) or named.is_row_numbers(c.position))]
    others = [c for c in others if c.position != named.title]
    if missing in (["user"], ["item"]) and len(others) > 1:
        others = [column for column in others if is_id(column.name)]
    ids = [c for c in columns if c.position in named.positions[: named.axes]]
    fits = len(others) == len(missing) and set(missing) <= {"user", "item", "rating"}
    if fits and named.is_data:
        fits = not (missing[0] == "user" and others[0].is_key)
        fits &= not (named.lacks_value and any(map(others[-1].describes, ids)))
    if fits:
        for role, column in zip(missing, others, strict=True):
            _log.warning("%s: taking the column %s as the %s", source, column, role)
        return others
    items = [c for c in columns if is_item_name(c.name) and c.levels == len(c.cells)]
    is_rated = any(is_rating(c.name) for c in columns) or not named.lacks_value
    if "user" in missing and named.is_data and items and is_rated:
        raise InputError(_one_person(source, items[0]))
    advice = _hint(columns, ids) if named.is_data else "name them with axes"
    raise InputError(
        f"{source} has no column for {', '.join(map(repr, missing))}; its columns are "
        f"{', '.join(map(str, columns[:30]))}: {advice}"
    )


def _hint(columns: list[_Column], ids: Sequence[_Column] = ()) -> str:
    """Ids recur, and have more levels than ratings do."""
    stars = [c for c in columns if c.is_stars and c.levels > 1 and c not in ids]
    others = [c for c in columns if c not in [*ids, *sorted(stars, key=lambda c: c.levels)[:1]]]
    recurring = [c for c in others if c.could_be_ids and c.levels < 0.9 * len(c.cells)]
    ids = [*ids, *sorted(recurring, key=lambda c: -c.levels)][: max(2, len(ids))]
    if len(ids) < 2:
        return "name the columns with --axes and --value, or set --matrix if each is an item"
    axes = "--axes " + ",".join(str(c.position + 1) for c in sorted(ids, key=lambda c: c.position))
    values = [c for c in columns if c not in ids and c.could_be_values(ids) and c.size <= 100]
    choices = [f"{axes} --value {c.position + 1}" for c in values[:3] if c.levels > 1]
    return f"try {' or '.join(choices) or f'{axes} --clicks'} (--axes names the user first)"


def _one_person(source: object, items: _Column) -> str:
    return (
        f"{source} looks like one person's ratings: each row has another item in column {items}, "
        "and no column names a user. Other people's ratings are needed too: join them in one "
        "file, with a column called user"
    )
