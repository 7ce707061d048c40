"""Parses the wanted columns of a text table, leaving every cell as text."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from contrashift.data.layout import Layout, Row, split_rows
from contrashift.errors import InputError

_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class DelimitedText:
    """`text` has the one character `delimiter` between its fields."""

    source: object
    text: bytes
    delimiter: str
    layout: Layout

    def cells(self) -> pd.DataFrame:
        """The used columns, labelled by position. Rows in which all of them are blank stay in."""
        table = self._parse_regular()
        if table is None:
            table = self._parse_row_by_row()
        cells = table.to_pandas(types_mapper=pd.ArrowDtype)
        return cells.set_axis(self.layout.columns.used, axis="columns")

    def place(self, index: int) -> str:
        """Where the row stands that is `index` rows after the first, not counting blank ones."""
        required = self.layout.columns.required
        rows = (row for row in self._rows() if any(row.cells[p] for p in required))
        return f"{self.source}, line {next(itertools.islice(rows, index, None)).line}"

    def _parse_regular(self) -> pa.Table | None:
        """Arrow is ten times as fast, but names no lines and passes over an open quotation mark."""
        start = 0
        for _ in range(self.layout.first_line - 1):
            start = self.text.index(b"\n", start) + 1
        names = [str(position) for position in range(self.layout.width)]
        used = [names[position] for position in self.layout.columns.used]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.text).slice(start)),
                arrow_csv.ReadOptions(column_names=names, use_threads=False),
                arrow_csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(used, pa.large_string()), include_columns=used
                ),
            )
        except pa.ArrowInvalid:
            return None
        last_line = self.text[self.text.rfind(b"\n", 0, -1) + 1 :]
        whole = table.num_rows == self.text.count(b"\n", start) and last_line.count(b'"') % 2 == 0
        return table if whole else None

    def _parse_row_by_row(self) -> pa.Table:
        used = self.layout.columns.used
        rows, batches = self._rows(strict=True), []
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            columns = [pa.array([row.cells[p] for row in batch], pa.large_string()) for p in used]
            batches.append(pa.record_batch(columns, names=list(map(str, used))))
        return pa.Table.from_batches(batches)

    def _rows(self, strict: bool = False) -> Iterator[Row]:
        width = self.layout.width
        rows = split_rows(self.source, self.text, self.delimiter, self.layout.first_line, strict)
        for row in rows:
            if len(row.cells) < width or any(row.cells[width:]):
                raise InputError(self._describe_ragged(row))
            yield row

    def _describe_ragged(self, row: Row) -> str:
        shown = self.layout.separator.join(row.cells)[:60]
        fault = (
            "a rating or another field is missing"
            if len(row.cells) < self.layout.width
            else "a field that holds the separator needs quotation marks"
        )
        return (
            f"{self.source}, line {row.line}: expected {self.layout.width} fields and found "
            f"{len(row.cells)} in {shown!r}; {fault}"
        )
