"""The result tables of a run, any of which may be missing, and ways to select their rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from contrashift.evaluation.study import with_variant_columns
from contrashift.report.catalogue import COLUMNS, STUDY
from contrashift.report.names import method_label, shared_label
from contrashift.tables import read_table


class Results:
    """The tables of a run by name. One that the run lacks has its usual columns and no rows.

    A table or column that is neither stored nor listed in `columns` raises a `KeyError`.
    """

    columns: Mapping[str, Sequence[str]] = COLUMNS

    def __init__(self, tables: Mapping[str, pd.DataFrame | Path]) -> None:
        self._tables = dict(tables)

    @classmethod
    def of_files(cls, paths: Iterable[Path]) -> Self:
        return cls({path.name.partition(".")[0]: path for path in paths})

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        return cls.of_files(sorted([*folder.glob("[!.]*.csv"), *folder.glob("[!.]*.csv.gz")]))

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables and name not in self.columns:
            raise KeyError(f"there is no table {name!r}; the tables are {', '.join(self.columns)}")
        table = self._tables.get(name, pd.DataFrame())
        table = self._upgraded(name, read_table(table) if isinstance(table, Path) else table)
        if name in self._tables:
            self._tables[name] = table
        return table if len(table) else self._with_every_column(name, table)

    def names(self) -> list[str]:
        """The names of the tables that the run has."""
        return list(self._tables)

    def studies(self) -> list[dict[str, Any]]:
        return [study for study, _ in groups(self["studies"], *STUDY)]

    def rows(self, name: str, **wanted: Any) -> pd.DataFrame:
        """The rows of a table with these values. A listed column that it lacks matches none."""
        table = self[name]
        if not set(wanted) <= set(table.columns):
            table = self._with_every_column(name, table.iloc[:0])
        return where(table, **wanted)

    def label(self, method: str, **study: Any) -> str:
        """An explainer's label in these studies, which says where it was linearised."""
        rows = records(self.rows("timings", method=method, **study)) or [{}]
        return shared_label(method_label(method, row.get("label")) for row in rows)

    def _upgraded(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """The table with the columns that an earlier release did not write."""
        return with_variant_columns(table)

    def _with_every_column(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        missing = [column for column in self.columns.get(name, ()) if column not in table.columns]
        return table.reindex(columns=[*table.columns, *missing]) if missing else table


def where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values; a list or tuple allows any of its members."""
    _check_columns(table, wanted)
    kept = np.arange(len(table))
    for column, value in wanted.items():
        if not len(kept):
            break
        allowed = value if isinstance(value, list | tuple) else [value]
        kept = kept[table[column].take(kept).isin(allowed).to_numpy()]
    return table.take(kept)


def distinct(table: pd.DataFrame, column: str) -> list[Any]:
    """The values of a column, in order of first appearance."""
    _check_columns(table, [column])
    return table[column].dropna().unique().tolist()


def groups(table: pd.DataFrame, *columns: str) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each group's values by column, and its rows, in order of first appearance."""
    _check_columns(table, columns)
    for key, rows in table.groupby(list(columns), sort=False):
        yield dict(zip(columns, key, strict=True)), rows


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def study_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a row that names its study."""
    return {column: row[column] for column in STUDY}


def _check_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            raise KeyError(f"there is no column {name!r}; the columns are {list(table.columns)}")
