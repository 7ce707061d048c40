"""One file or frame, as entries and an account of how it was read."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from contrashift.data import netflix
from contrashift.data.files import DataFile
from contrashift.data.reading.cells import RATING, to_entries
from contrashift.data.reading.columns import (
    HOW_TO_NAME,
    Columns,
    columns_by_name,
    columns_by_position,
)
from contrashift.data.reading.delimited import parse_cells
from contrashift.data.reading.layout import guess_layout
from contrashift.data.reading.options import SEPARATORS, ReadOptions
from contrashift.data.reading.text import check_size, read_text
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_FEW_ROWS = 20


@dataclass(frozen=True)
class Table:
    """`columns` gives, for each column of `entries`, its name or number in the source."""

    entries: pd.DataFrame
    form: str
    columns: dict[str, str | int]


def read_file(file: DataFile, options: ReadOptions, with_value: bool = True) -> Table:
    with file.open() as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if is_parquet:
        return read_frame(_read_parquet(file), options, with_value, file, "Parquet")
    text = read_text(file, options.encoding)
    if with_value and len(options.axis_names) == 2 and netflix.has_movie_lines(text):
        text, layout = netflix.flatten(text)
        form = "Netflix Prize text"
    else:
        layout = guess_layout(file, text, options, with_value)
        names = {separator: name for name, separator in SEPARATORS.items()}
        form = f"text separated by {names.get(layout.separator, layout.separator)}"
    cells, line_of = parse_cells(file, text, layout)
    del text
    entries = to_entries(cells, layout.columns, options, lambda row: f"{file}, line {line_of(row)}")
    if with_value and layout.header is None and options.value is None:
        _check_third_column(file, entries)
        _warn_of_row_numbers(file, entries)
    return Table(entries, form, _named(layout.columns, layout.header, options))


def read_frame(
    frame: pd.DataFrame,
    options: ReadOptions,
    with_value: bool = True,
    source: object = "the frame",
    form: str = "frame",
) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    check_size(source, len(frame))
    header = [str(name) for name in frame.columns]
    if header == [str(position) for position in range(len(header))]:
        columns = columns_by_position(source, len(header), options, with_value)
    else:
        columns = columns_by_name(source, header, options, with_value)
    cells = frame.iloc[:, columns.used].set_axis(columns.used, axis="columns")
    entries = to_entries(cells, columns, options, lambda row: f"{source}, row {frame.index[row]}")
    return Table(entries, form, _named(columns, header, options))


def _read_parquet(file: DataFile) -> pd.DataFrame:
    from pyarrow import parquet

    with file.open() as stream:
        try:
            stored: Any = parquet.ParquetFile(stream)
            groups = map(stored.metadata.row_group, range(stored.num_row_groups))
            check_size(file, stored.metadata.num_rows, sum(g.total_byte_size for g in groups))
            return stored.read().to_pandas(types_mapper=_whole_numbers_with_gaps)
        except pa.ArrowException as error:
            raise InputError(f"{file} is damaged or incomplete: {error}") from error


def _whole_numbers_with_gaps(kind: pa.DataType) -> pd.ArrowDtype | None:
    """As floats, long ids would lose their last digits."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


def _check_third_column(file: DataFile, entries: pd.DataFrame) -> None:
    """Without a header the order of the columns is a guess, and times or ids are not ratings."""
    values = entries[RATING].to_numpy()
    if not len(values) or np.abs(values).max() <= 100 or (values != np.rint(values)).any():
        return
    few_ids = any(
        len(ids := entries[axis].cat.categories) <= 21
        and ids.str.fullmatch(r"\d([.,]\d+)?|10").all()
        for axis in entries.columns.drop(RATING)
    )
    if values.min() >= 1e7 or (few_ids and len(np.unique(values)) > 21):
        raise InputError(
            f"{file} has no header, and the column that would be the ratings runs from "
            f"{values.min():.0f} to {values.max():.0f}, like ids or times: {HOW_TO_NAME}"
        )


def _warn_of_row_numbers(file: DataFile, entries: pd.DataFrame) -> None:
    """pandas saves its index as a first column, where it passes for users."""
    ids = entries.iloc[:, 0].cat.categories
    if len(ids) == len(entries) > _FEW_ROWS:
        _log.warning(
            "%s has no header, and no id in its first column recurs. If those are row numbers, %s",
            *(file, HOW_TO_NAME),
        )


def _named(
    columns: Columns, header: list[str] | None, options: ReadOptions
) -> dict[str, str | int]:
    roles = zip([*options.axis_names, RATING], columns.required, strict=False)
    return {role: header[position] if header else position + 1 for role, position in roles}
