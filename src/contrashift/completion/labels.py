"""Between the ids in users' tables, which are text, and a tensor's rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contrashift.arrays import Floats, Ints
from contrashift.completion.tensor import Index, Tensor
from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.errors import InputError


@dataclass(frozen=True, eq=False)
class Labels:
    """Each axis's name, and the ids of its rows."""

    axes: tuple[str, ...]
    ids: tuple[pd.Index, ...]

    def index(self, frame: pd.DataFrame) -> Index:
        _check_columns(frame, self.axes)
        return tuple(self.rows(axis, frame[name]) for axis, name in enumerate(self.axes))

    def rows(self, axis: int, column: pd.Series) -> Ints:
        numbers, ids = _number_as_text(column, self.axes[axis])
        rows = self.ids[axis].get_indexer(ids)
        if (rows < 0).any():
            examples = ", ".join(map(repr, self.ids[axis][:3]))
            unknown = ids[int(rows.argmin())]
            raise InputError(f"unknown {self.axes[axis]} {unknown!r}; ids look like {examples}")
        return rows[numbers]

    def series(self, values: Floats, name: str, index: Index, axes: Sequence[int]) -> pd.Series:
        """`values`, labelled by the entries' ids on these axes."""
        labels = pd.MultiIndex(
            levels=[self.ids[axis] for axis in axes],  # type: ignore[misc]
            codes=[index[axis] for axis in axes],  # type: ignore[misc]
            names=[self.axes[axis] for axis in axes],
        )
        return pd.Series(values, labels if len(axes) > 1 else labels.get_level_values(0), name=name)

    def cell(self, rows: Sequence[int]) -> dict[str, str]:
        return {name: ids[row] for name, ids, row in zip(self.axes, self.ids, rows, strict=True)}

    def describe(self, tensor: Tensor, position: int) -> str:
        cell = self.cell([rows[position] for rows in tensor.index])
        return ", ".join(f"{name} {id_!r}" for name, id_ in cell.items())


def labelled_tensor(
    data: Ratings | pd.DataFrame, axes: Sequence[str], value: str
) -> tuple[Tensor, Labels]:
    if isinstance(axes, str) or len(axes) < 2 or len({*axes, value}) != len(axes) + 1:
        raise InputError(f"axes must be two or more different columns besides {value!r}: {axes!r}")
    if isinstance(data, Ratings):
        return _from_ratings(data, tuple(axes))
    _check_columns(data, [*axes, value])
    index, ids = zip(*(_number_as_text(data[name], name) for name in axes), strict=True)
    return Tensor(index, _numbers(data[value]), tuple(map(len, ids))), Labels(tuple(axes), ids)


def _from_ratings(ratings: Ratings, axes: tuple[str, ...]) -> tuple[Tensor, Labels]:
    if len(axes) != 2:
        raise InputError(f"Ratings have two axes, not {len(axes)}; give a tensor as a DataFrame")
    ids = (pd.Index(ratings.user_ids), pd.Index(ratings.item_ids))
    return Tensor.from_ratings(ratings), Labels(axes, ids)


def _check_columns(frame: pd.DataFrame, names: Sequence[str]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas DataFrame, not {type(frame).__name__}")
    columns = list(frame.columns)
    for name in names:
        if columns.count(name) != 1:
            found = ", ".join(map(repr, columns))
            raise InputError(f"expected one column named {name!r}; the columns are {found}")


def _number_as_text(column: pd.Series, name: str) -> tuple[Ints, pd.Index]:
    """Rows by first appearance. As in the reader, 7, 7.0 and "7" are one id, and "007" another."""
    if column.isna().any():
        raise InputError(f"row {column.index[int(column.isna().argmax())]} has no {name}")
    numbers, distinct = pd.factorize(column)
    merged, ids = pd.factorize(pd.Index([id_text(id_).strip() for id_ in distinct], dtype=str))
    return merged.astype(np.int32)[numbers], pd.Index(ids)


def _numbers(column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce")
    if (is_text := numbers.isna() & column.notna()).any():
        raise InputError(f"{column.name} {column[is_text].iloc[0]!r} is not a number")
    return numbers.to_numpy(np.float64, copy=True, na_value=np.nan)
