"""Tables with a row for each user and a column for each item."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from contrashift.data.reading.cells import (
    MISSING,
    are_times,
    is_marked,
    is_number,
    rough_numbers,
    text_of,
)
from contrashift.data.reading.names import ROW_NUMBERS, columns_named, plain, roles_named
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.sheet import Sheet
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

# A user, an item and a rating for each rated cell; and the ids of all the rows and columns.
Unstacked = tuple[pd.DataFrame, tuple[pd.Index, pd.Index] | None]

# Among more columns than this, an item may be called Score or Game.
_WIDEST_LIST = 20
# A sparse matrix whose rows are numbered by large ids is too long to be given back whole.
_LONGEST_AXIS = 10_000_000


def is_matrix(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether the sheet has items on top, each user once down the side, and numbers between."""
    if options.matrix is not None or options.axes or options.value is not None:
        return bool(options.matrix)
    if not sheet.header or sheet.width < 3:
        return False
    if sheet.width <= _WIDEST_LIST and roles_named(sheet.header) - {"user", "time"}:
        return False
    side, items = _side_and_items(sheet)
    filled = [len(sheet.sample(position)) for position in items[:3]]
    # Three full columns beside row numbers are a list.
    is_wide = len(items) > 3 or (len(items) == 3 and min(filled) < len(sheet.head))
    return side is not None and is_wide and len(_of_words(sheet, items)) < 0.25 * len(items[:50])


def unstack_sheet(sheet: Sheet, options: ReadOptions, rows: pd.Index | None = None) -> Unstacked:
    """Without ids in the sheet, the users are a frame's `rows`, or count from 1."""
    side, items = _side_and_items(sheet, may_count=rows is None)
    remarks = _of_words(sheet, items)
    # Where no cell is a number, a word such as x marks a click.
    if remarks and any(is_number(cell) for p in items[:50] for cell in sheet.sample(p)):
        names = ", ".join(repr(sheet.name(position) or position + 1) for position in remarks)
        _log.warning("%s: leaving out the columns of text: %s", sheet.source, names)
        items = [position for position in items if position not in remarks]
    cells, _ = sheet.load(items if side is None else [side, *items])
    users = pd.RangeIndex(1, len(cells) + 1) if rows is None else rows
    top = [sheet.name(p) for p in items] if sheet.header else range(1, len(items) + 1)
    frame = cells[items].set_axis(pd.Index(top), axis="columns")
    return unstack(
        sheet.source, frame.set_axis(users if side is None else pd.Index(cells[side])), options
    )


def unstack(source: object, frame: pd.DataFrame, options: ReadOptions) -> Unstacked:
    """The rated cells of a frame whose labels are the ids."""
    cells = text_of(frame.to_numpy().ravel())
    gaps = is_marked(cells.categories, "", options.unrated)
    zeros = is_marked(cells.categories, 0)
    if options.wants_clicks:
        gaps |= zeros
    elif options.unrated is None and not options.scale and zeros.any() and not gaps.any():
        raise InputError(
            f"{source} is a user-by-item matrix with zeros and no empty cell: set --unrated 0 if "
            "they stand for unrated, or --unrated NA if 0 is a rating; or set --clicks"
        )
    rated = np.flatnonzero(~gaps[cells.codes])
    rows, columns = np.divmod(rated, frame.shape[1])
    users, items = text_of(frame.index), text_of(frame.columns.get_level_values(-1))
    listed = pd.DataFrame({0: users[rows], 1: items[columns], 2: cells[rated]})
    listed = listed.set_axis(pd.MultiIndex.from_frame(listed[[0, 1]], names=[None, None]))
    return listed, (users.categories, items.categories)


def unstack_sparse(source: object, stored: Any, first: int, options: ReadOptions) -> Unstacked:
    """The entries of a SciPy matrix in COO form, whose ids count from `first`."""
    listed = pd.DataFrame({0: stored.row + first, 1: stored.col + first, 2: stored.data * 1})
    zeros = stored.data == 0
    if options.wants_clicks:
        listed = listed[~zeros]
    elif zeros.any() and stored.data.min() == 0 and options.unrated is None and not options.scale:
        raise InputError(
            f"{source} stores {zeros.sum():,} zeros, as a sparse matrix does after entries are set "
            "to 0: set --unrated 0 if they stand for unrated, or --unrated NA if 0 is a rating"
        )
    rows, columns = (pd.RangeIndex(first, first + size) for size in stored.shape)
    return listed, (rows, columns) if max(stored.shape) <= _LONGEST_AXIS else None


def _side_and_items(sheet: Sheet, may_count: bool = False) -> tuple[int | None, list[int]]:
    """The column of users, if there is one, and those of the items. Times are neither."""
    kept = [p for p in range(sheet.width) if p > 1 or not are_times(sheet.sample(p))]
    named = [p for p in columns_named(sheet.header or [], "user") if p in (0, 1, sheet.width - 1)]
    side = (named or kept or [0])[0]
    ids, name = sheet.sample(side), sheet.name(side)
    is_named = named or (sheet.header and (name in ROW_NUMBERS or plain(name) == "id"))
    counts_up = may_count and len(ids) > 2 and (np.diff(rough_numbers(ids)) == 1).all()
    if len(set(ids)) == len(sheet.head) and (is_named or counts_up or _of_words(sheet, [side])):
        return side, [position for position in kept if position != side]
    return None, kept


def _of_words(sheet: Sheet, positions: list[int]) -> list[int]:
    """Those of the first columns that hold words and no number."""
    samples = {position: set(sheet.sample(position)) - {*MISSING} for position in positions[:50]}
    return [p for p, cells in samples.items() if cells and not any(map(is_number, cells))]
