"""Entries to predict: ids alone, in order, repeats included."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np

from contrashift.data.files import DataFile, find_files
from contrashift.data.reading import delimited
from contrashift.data.reading.cells import RATING
from contrashift.data.reading.columns import Columns, choose_columns
from contrashift.data.reading.formats import as_frame, frame_sheet, load
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import Source, with_text_ids
from contrashift.data.reading.sheet import Sheet
from contrashift.data.reading.table import Table, join, to_table
from contrashift.errors import InputError

_log = logging.getLogger(__name__)


def read_asked(source: Source, data: Table, options: ReadOptions) -> Table:
    """The source may name its columns as the data do or as usual, and be saved like them or not."""
    names = [data.columns[axis] for axis in options.axis_names]
    parts = find_files(source) if isinstance(source, str | os.PathLike) else [source]
    asked = join(_read(part, names, data, options) for part in parts)
    return replace(asked, entries=with_text_ids(asked.entries))


def _read(part: Source, names: list[str | int], data: Table, options: ReadOptions) -> Table:
    known_names = [name for name in (*names, *options.axis_names) if name != RATING]
    try:
        sheet = _open(part, replace(options, axes=known_names, header=None))
    except InputError:
        sheet = None
    if sheet is None or sheet.width < len(names):
        sheet = _open(part, ReadOptions(axes=known_names))
    # Without clicks, no row is left out as a guest's.
    plain = ReadOptions(axes=options.axes, clicks=False)
    return to_table(sheet, _id_columns(sheet, names, data, plain), plain)


def _open(part: Any, options: ReadOptions) -> Sheet:
    content: Any
    content, form = load(part, options.encoding) if isinstance(part, DataFile) else (part, "frame")
    if hasattr(content, "tocoo"):
        first = 1 if form == "MatrixMarket" else 0
        content = np.transpose(content.tocoo().coords) + first
    if not isinstance(content, bytes):
        return frame_sheet(as_frame(content), "the frame" if form == "frame" else part, form)
    separator, rows = delimited.find_separator(part, content, options.separators)
    return delimited.open_table(part, content, separator, rows, options)


def _id_columns(sheet: Sheet, names: list[str | int], data: Table, options: ReadOptions) -> Columns:
    if sheet.header and all(sheet.header.count(str(n)) == 1 and isinstance(n, str) for n in names):
        return Columns(tuple(sheet.header.index(str(name)) for name in names))
    numbers = [int(name) for name in options.axis_names if name.isdecimal()]
    if len(names) == len(numbers) == 2 and (sheet.header or max(numbers) > sheet.width):
        # The data's column numbers do not fit this file, so it goes by the usual names or order.
        options = ReadOptions()
    axes = choose_columns(sheet, options, ids_only=True).axes
    return Columns(axes if sheet.header else _after_row_numbers(sheet, axes, data))


def _after_row_numbers(sheet: Sheet, axes: tuple[int, ...], data: Table) -> tuple[int, ...]:
    """Without a header, only the data's ids tell pandas's row numbers from users."""
    first, shifted = sheet.sample(0), tuple(position + 1 for position in axes)

    def are_known(positions: tuple[int, ...]) -> bool:
        known = (data.entries[axis].cat.categories for axis in data.entries)
        columns = zip(positions, known, strict=False)
        return all(cell in ids for position, ids in columns for cell in sheet.sample(position))

    could_be_skipped = 0 in axes and max(shifted) < sheet.width and len(set(first)) == len(first)
    if not could_be_skipped or not are_known(shifted):
        return axes
    if not are_known(axes):
        _log.warning("%s: skipping the first column, which holds row numbers", sheet.source)
        return shifted
    if first == [str(row) for row in range(len(first))]:
        raise InputError(f"{sheet.source}: column 1 may hold users or row numbers: add a header")
    return axes
