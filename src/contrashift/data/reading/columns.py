"""Which columns hold the ids, the values, the times and the titles: by name, or else by order."""

import logging
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from contrashift.data.reading.cells import most, rough_numbers
from contrashift.data.reading.names import NAMES, ROW_NUMBERS, columns_named, is_never_rating, plain
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.sheet import Sheet
from contrashift.data.reading.times import are_times
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

# What a column's name says of its values. It is "unknown" if the name is not a usual one.
Meaning = Literal["rating", "label", "amount", "unknown", "unnamed"]

LABELS = (1, 0, -1)
# Fewer rows show nothing about a column.
FEW_ROWS = 10
# From -10 to 10 there are this many whole numbers.
_STAR_LEVELS = 21
_OTHER_DATES = re.compile("(?i)release|publi|birth|sign.?up|regist|join|expir")
_ONE_PERSON = "If these are one person's ratings, add other people's, and a column called user"


@dataclass(frozen=True)
class Columns:
    """Positions in a row, counted from 0. `by_order` says that no name or option gave the ids."""

    axes: tuple[int, ...]
    value: int | None = None
    meaning: Meaning = "rating"
    time: int | None = None
    title: int | None = None
    by_order: bool = False

    @property
    def used(self) -> list[int]:
        return [p for p in (*self.axes, self.value, self.time, self.title) if p is not None]


def choose_columns(sheet: Sheet, options: ReadOptions, ids_only: bool = False) -> Columns:
    """Give the columns their roles, or refuse the sheet. Entries to predict have `ids_only`."""
    if sheet.width < len(options.axis_names):
        raise InputError(
            f"{sheet.source}: expected the fields {', '.join(options.axis_names)}, and found "
            f"{sheet.width}: set the separator"
        )
    axes = [_find(sheet, name, options.axes is not None) for name in options.axis_names]
    value, time = (n if n is None else _find(sheet, str(n)) for n in (options.value, options.time))
    taken = [position for position in (*axes, value, time) if position is not None]
    if len(set(taken)) < len(taken):
        raise InputError(f"{sheet.source}: one column is named twice among the axes and the value")
    left = [p for p in range(sheet.width) if p not in taken and (sheet.name(p) or sheet.sample(p))]
    value, meaning = _named_value(sheet, left, value, options)
    title = next(iter(_named_among(sheet, left, "title")), None)
    dated = [p for p in left if p != value and are_times(sheet.sample(p))]
    time = _time_column(sheet, left, dated) if time is None else time
    others = [p for p in left if p not in (value, title, time, *dated)]
    lacking = axes.count(None)
    if sheet.header and sheet.name(0) in ROW_NUMBERS and len(others) > lacking:
        others = [p for p in others if p]
    if not sheet.header:
        # A column that never varies, such as a dummy time, is no rival to the third.
        others[lacking + 1 :] = [p for p in others[lacking + 1 :] if len(set(sheet.sample(p))) > 1]
    ids = _fill_in_order(sheet, options.axis_names, axes, others, value, ids_only)
    if ids_only:
        return Columns(ids)
    if value is None:
        value = _third_column(sheet, others[lacking:], options)
        meaning = "unknown" if sheet.header else "unnamed"
    return Columns(ids, value, meaning, time, title, by_order=lacking > 0)


def check_order(
    sheet: Sheet, columns: Columns, text: dict[int, pd.Categorical], options: ReadOptions
) -> None:
    """Refuse columns that were taken by their order, if their distinct values contradict it."""
    (user, item, *more), value = columns.axes, columns.value
    users, items = text[user], text[item]
    if more or not columns.by_order or len(users) < FEW_ROWS:
        return
    if len(users.categories) == len(users):
        raise sheet.refusal(f"column {user + 1} never repeats, so it holds no users. {_ONE_PERSON}")
    fewest = min(len(users.categories), len(items.categories))
    if fewest > _STAR_LEVELS:
        return
    if value is None and (abs(rough_numbers(items.categories)) <= 10).all():
        if dated := [p for p in range(item) if are_times(sheet.sample(p))]:
            raise sheet.refusal(f"column {dated[0] + 1} could hold times or ids")
    elif value in text and columns.meaning in ("unknown", "unnamed"):
        # A few users may use more ratings than that, but would not rate the same items again.
        pairs = pd.DataFrame({"user": users.codes, "item": items.codes})
        if len(text[value].categories) > fewest and pairs.duplicated().any():
            raise sheet.refusal(
                f"column {value + 1} has more distinct values than the users or the items, so the "
                "columns may stand in another order"
            )


def _find(sheet: Sheet, name: str, is_given: bool = True) -> int | None:
    """The column that an option or a role names. None leaves it to the order of the columns."""
    header = sheet.header or []
    # Unless it is asked for, `user` beside `user_id` is a name, which two people may share.
    if is_given and header.count(name) == 1:
        return header.index(name)
    if name.isdecimal():
        if not 1 <= int(name) <= sheet.width:
            raise InputError(
                f"{sheet.source} has no column {name}: they run from 1 to {sheet.width}"
            )
        return int(name) - 1
    alike = [p for p, each in enumerate(header) if plain(each) == plain(name)]
    found = _only(sheet, columns_named(header, name) if name in NAMES else alike, name)
    if found is None and header and name not in ("user", "item"):
        raise sheet.refusal(f"there is no column for {name!r}")
    return found


def _only(sheet: Sheet, found: list[int], role: str) -> int | None:
    if len(found) > 1:
        rivals = " and ".join(repr(sheet.name(position)) for position in found)
        raise sheet.refusal(f"{rivals} could each be the {role}")
    return found[0] if found else None


def _named_among(sheet: Sheet, positions: list[int], role: str) -> list[int]:
    return [positions[n] for n in columns_named([sheet.name(p) for p in positions], role)]


def _named_value(
    sheet: Sheet, left: list[int], given: int | None, options: ReadOptions
) -> tuple[int | None, Meaning]:
    """The column that is named for the values. Ratings come first, unless clicks are asked for."""
    order: list[Meaning] = ["rating", "label", "amount"]
    if options.clicks and options.clicks_from is None:
        order = ["label", "amount", "rating"]
    for meaning in order:
        found = _named_among(sheet, left if given is None else [given], meaning)
        if meaning == "label":
            # Some libraries call their ratings `label`.
            found = [p for p in found if most(np.isin(rough_numbers(sheet.sample(p)), LABELS))]
        if found:
            return _only(sheet, found, meaning), meaning
    return given, "rating"


def _time_column(sheet: Sheet, left: list[int], dated: list[int]) -> int | None:
    """The column that is named for the entries' times, or else the only one that holds times."""
    for position in _named_among(sheet, left, "time"):
        if re.search(r"\d", " ".join(sheet.sample(position))):
            return position
    is_sole = len(dated) == 1 and not _OTHER_DATES.search(sheet.name(dated[0]))
    return dated[0] if is_sole else None


def _fill_in_order(
    sheet: Sheet,
    names: list[str],
    axes: list[int | None],
    others: list[int],
    value: int | None,
    ids_only: bool,
) -> tuple[int, ...]:
    """The axes, with the `others` in the place of those that no name gave."""
    lacking = [name for name, position in zip(names, axes, strict=True) if position is None]
    rest, spare = iter(others), others[len(lacking) :]
    ids = tuple(next(rest, -1) if position is None else position for position in axes)
    is_third = len(spare) == 1 and value is None and spare[0] > max(ids)
    is_settled = not sheet.header and (ids_only or value is not None)
    is_crowded = lacking and spare and not is_third and not is_settled
    # A list of items, such as `movieId,title,genres`, has no user after its item.
    is_backward = lacking and list(ids) != sorted(ids) and not ids_only
    if -1 in ids or is_crowded or is_backward:
        if not sheet.header:
            count = (
                "many columns to go by their order" if is_crowded else "few columns besides times"
            )
            raise sheet.refusal(f"there is no header, and too {count}")
        cause = f"no column has a usual name for the {' or the '.join(lacking)}"
        is_own_export = "user" in lacking and value is not None
        raise sheet.refusal(f"{cause}. {_ONE_PERSON}" if is_own_export else cause)
    if sheet.header and not ids_only:
        for name, position in zip(lacking, others, strict=False):
            _log.warning(
                "%s: taking the column %r as the %s", sheet.source, sheet.name(position), name
            )
    return ids


def _third_column(sheet: Sheet, spare: list[int], options: ReadOptions) -> int | None:
    """The column of values where no name gives one. Without any, the rows are clicks."""
    possible = [p for p in spare if not is_never_rating(sheet.name(p))]
    if len(possible) == len(spare) == 1:
        return spare[0]
    if (possible and not options.clicks) or (spare and options.needs_values):
        raise sheet.refusal("no column has a usual name for the rating")
    if options.needs_values:
        raise InputError(
            f"{sheet.source} holds clicks (it has no rating column), and this needs ratings"
        )
    return None
