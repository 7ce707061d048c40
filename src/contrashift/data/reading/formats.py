"""Opens a file of any format, a frame or a matrix, and gives its entries."""

import io
import logging
import re
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from contrashift.data import netflix
from contrashift.data.files import DataFile, readable, refuse_spreadsheet
from contrashift.data.reading import delimited, matrix
from contrashift.data.reading.columns import Columns, choose_columns
from contrashift.data.reading.lines import read_lines
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.sheet import Sheet, sheet_of
from contrashift.data.reading.table import Table, to_table
from contrashift.data.reading.text import as_text, check_size, read_bytes
from contrashift.data.reading.times import are_times
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_JSON = re.compile(rb"""(?P<comments>(\s*([#%]|//).*\n){0,100})\s*(?P<array>\[)?\s*\{\s*["']""")


def read_file(file: DataFile, options: ReadOptions) -> Table:
    content, form = load(file, options.encoding)
    if not isinstance(content, bytes):
        return read_frame(content, options, file, form)
    if len(options.axis_names) == 2 and netflix.has_movie_lines(content):
        return _read_netflix(file, netflix.flatten(content), options)
    separator, rows = delimited.find_separator(file, content, options.separators)
    if listed := read_lines(file, content, separator, rows, options):
        pairs, form = listed
        sheet = sheet_of(pairs, file, form)
        return replace(to_table(sheet, choose_columns(sheet, options), options), is_list=False)
    sheet = delimited.open_table(file, content, separator, rows, options)
    if matrix.is_matrix(sheet, options):
        unstacked = matrix.unstack_sheet(sheet, options)
        return _read_matrix(file, f"a matrix in {sheet.form}", unstacked, options)
    return to_table(sheet, choose_columns(sheet, options), options)


def read_frame(
    given: Any, options: ReadOptions, source: object = "the frame", form: str = "frame"
) -> Table:
    # MatrixMarket counts from 1.
    first = 1 if form == "MatrixMarket" else 0
    if hasattr(given, "tocoo"):
        unstacked = matrix.unstack_sparse(source, given.tocoo(), first, options)
        return _read_matrix(source, form, unstacked, options)
    frame = as_frame(given)
    sheet = frame_sheet(frame, source, form)
    if first or _is_array_or_pivot(frame, sheet, options):
        frame = frame.rename(lambda n: n + 1).rename(columns=lambda n: n + 1) if first else frame
        unstacked = matrix.unstack(source, frame, options)
    elif matrix.is_matrix(sheet, options):
        unstacked = matrix.unstack_sheet(sheet, options, frame.index)
    else:
        return to_table(sheet, choose_columns(sheet, options), options)
    return _read_matrix(source, f"a matrix in {form}", unstacked, options)


def as_frame(source: Any) -> pd.DataFrame:
    """A pandas or polars frame, an Arrow table or an array, as a pandas frame."""
    if isinstance(source, pd.DataFrame) or (isinstance(source, np.ndarray) and source.ndim <= 2):
        return pd.DataFrame(source)
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        # As floats, long ids beside a gap would lose their last digits.
        return pa.table(source).to_pandas(integer_object_nulls=True)
    raise InputError(
        f"expected a path, a frame or a matrix of two axes, not a {type(source).__name__}"
    )


def frame_sheet(frame: pd.DataFrame, source: object, form: str) -> Sheet:
    """An index of words, or one that has a name of its own, becomes the first columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.inferred_type == "string" and frame.columns.inferred_type == "string":
        frame = frame.rename_axis("").reset_index(allow_duplicates=True).set_axis(frame.index)
    return sheet_of(frame, source, form)


def load(file: DataFile, encoding: str | None) -> tuple[Any, str]:
    """What the file holds, and its format's name. Text of no library's format stays bytes."""
    raw = read_bytes(file)
    with readable(file):
        if raw.startswith(b"PAR1"):
            from pyarrow import parquet

            stored: Any = parquet.ParquetFile(pa.BufferReader(raw))
            groups = map(stored.metadata.row_group, range(stored.num_row_groups))
            check_size(file, stored.metadata.num_rows, sum(g.total_byte_size for g in groups))
            return stored.read(), "Parquet"
        if raw.startswith(b"\x93NUMPY"):
            return np.load(io.BytesIO(raw)), "NumPy array"
        if file.name.endswith(".npz"):
            from scipy.sparse import load_npz

            return load_npz(io.BytesIO(raw)), "SciPy sparse matrix"
        if raw.startswith(b"PK\x03\x04"):
            refuse_spreadsheet(file, zipfile.ZipFile(io.BytesIO(raw)).namelist())
            raise InputError(f"{file} is a zip archive inside another file or folder: unpack it")
        text = as_text(file, raw, encoding)
        if text[:14].lower() == b"%%matrixmarket":
            from scipy.io import mmread

            return mmread(io.BytesIO(text)), "MatrixMarket"
        if start := _JSON.match(text):
            if start["comments"]:
                _log.warning("%s: skipping the comments above the records", file)
            body, is_lines = io.BytesIO(text[start.end("comments") :]), not start["array"]
            records = pd.read_json(body, lines=is_lines, dtype=False, precise_float=True)
            return records.set_axis(records.index + 1), "JSON Lines" if is_lines else "JSON"
    return text, "text"


def _is_array_or_pivot(frame: pd.DataFrame, sheet: Sheet, options: ReadOptions) -> bool:
    """Whether the frame is a matrix whose ids are its labels. A narrow array is a list."""
    names_columns = options.axes or options.value is not None
    if frame.empty or options.matrix is False or (names_columns and not options.matrix):
        return False
    if frame.index.name is not None and frame.columns.names[-1] is not None:
        return True
    if frame.columns.dtype.kind not in "iu" or any(t.kind not in "biuf" for t in frame.dtypes):
        return False
    width = sum(not are_times(sheet.sample(position)) for position in range(sheet.width)[:9])
    return bool(options.matrix) or width > 3


def _read_matrix(
    source: object, form: str, unstacked: matrix.Unstacked, options: ReadOptions
) -> Table:
    listed, labels = unstacked
    if len(options.axis_names) > 2:
        raise InputError(f"{source} is a matrix, which has two axes")
    is_reversed = options.axis_names == ["2", "1"]
    columns = Columns((1, 0) if is_reversed else (0, 1), 2)
    table = to_table(sheet_of(listed, source, form), columns, options)
    return replace(table, labels=labels[::-1] if labels and is_reversed else labels, is_list=False)


def _read_netflix(file: DataFile, text: bytes, options: ReadOptions) -> Table:
    if not text.strip():
        raise InputError(f"{file} holds no ratings")
    _, rows = delimited.find_separator(file, text, [","])
    header = ["item", "user", "rating", "date"][: max(3, len(rows[0].cells))]
    sheet = replace(delimited.text_sheet(file, text, ",", header, rows), form="Netflix Prize text")
    return to_table(sheet, Columns((1, 0), 2, time=3 if "date" in header else None), options)
