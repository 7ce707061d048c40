"""Tables with a row for each user and a column for each item."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from contrashift.data.reading.cells import MISSING, is_marked, is_number, rough_numbers, text_of
from contrashift.data.reading.names import ROW_NUMBERS, columns_named, plain, roles_named
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.sheet import Sheet
from contrashift.data.reading.times import are_times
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
    header = sheet.header or []
    item_ids = [p for p in columns_named(header, "item") if p and plain(header[p]).endswith("id")]
    is_narrow = sheet.width <= _WIDEST_LIST
    if not header or item_ids or (is_narrow and roles_named(header) - {"user", "time"}):
        return False
    side, items = _side_and_items(sheet)
    if side is None or len(numbered := _without_text(sheet, items)) < 3:
        return False
    # A shop's export has text between its numbers.
    if numbered != list(range(numbered[0], numbered[-1] + 1)):
        return False
    # A list beside its row numbers or keys has no gaps.
    has_gap = text_of(sheet.head.iloc[:, numbered].to_numpy().ravel()).isin(MISSING).any()
    has_users = "user" in roles_named([header[side]]) or not _without_text(sheet, [side])
    return bool(has_gap or not is_narrow or (has_users and len(numbered) > 3))


def unstack_sheet(sheet: Sheet, options: ReadOptions, rows: pd.Index | None = None) -> Unstacked:
    """Without ids in the sheet, the users are a frame's `rows`, or count from 1."""
    side, items = _side_and_items(sheet, may_count=rows is None)
    numbered = _without_text(sheet, items)
    # Where no cell is a number, a word such as x marks a click.
    if numbered != items and any(is_number(cell) for p in numbered for cell in sheet.sample(p)):
        names = (repr(sheet.name(p) or p + 1) for p in sorted({*items} - {*numbered}))
        _log.warning("%s: leaving out the columns of text: %s", sheet.source, ", ".join(names))
        items = numbered
    cells, _ = sheet.load(items if side is None else [side, *items])
    if side is not None:
        rows = pd.Index(cells[side], name=sheet.name(side))
    elif rows is None:
        rows = pd.RangeIndex(1, len(cells) + 1)
    top = [sheet.name(p) for p in items] if sheet.header else range(1, len(items) + 1)
    frame = cells[items].set_axis(pd.Index(top), axis="columns").set_axis(rows)
    return unstack(sheet.source, frame, options)


def unstack(source: object, frame: pd.DataFrame, options: ReadOptions) -> Unstacked:
    """The rated cells of a frame whose labels are the ids."""
    side = str(frame.index.name)
    if "item" in roles_named([side]) and not options.axes and options.clicks is not False:
        raise InputError(
            f"{source} is a matrix with a {side!r} on each row: set --matrix --axes 2,1 if the "
            "users stand on top, or --matrix --axes 1,2 if the rows are users"
        )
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
    values = stored.data.astype(int) if stored.dtype == bool else stored.data
    listed = pd.DataFrame({0: stored.row + first, 1: stored.col + first, 2: values})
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
    is_text = not _without_text(sheet, [side])
    if len(set(ids)) == len(sheet.head) and (is_named or counts_up or is_text):
        row_numbers = 0 if sheet.header and sheet.name(0) in ROW_NUMBERS else None
        return side, [position for position in kept if position not in (side, row_numbers)]
    return None, kept


def _without_text(sheet: Sheet, positions: list[int]) -> list[int]:
    """Those of the columns that hold a number, or nothing."""
    cells = text_of(sheet.head.iloc[:, positions].to_numpy().ravel())
    codes = cells.codes.reshape(len(sheet.head), len(positions))
    numbers = np.array([bool(is_number(cell)) for cell in cells.categories], bool)[codes]
    gaps = cells.categories.isin(MISSING)[codes]
    return np.array(positions)[numbers.any(axis=0) | gaps.all(axis=0)].tolist()
