"""Translates between the text ids in users' tables and a tensor's rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contrashift.arrays import Floats, Ints
from contrashift.completion.tensor import Index, Tensor
from contrashift.data.reading.cells import id_text
from contrashift.errors import InputError


@dataclass(frozen=True, eq=False)
class Labels:
    """Each axis's name, and the ids of its rows."""

    axes: tuple[str, ...]
    ids: tuple[pd.Index, ...]

    def index(self, frame: pd.DataFrame, allow_unknown: bool = False) -> Index:
        """The rows of the frame's ids. With `allow_unknown`, an id that the data lack gets -1."""
        index = []
        for axis, name in enumerate(self.axes):
            numbers, ids = _number_as_text(frame[name], name)
            rows = self.ids[axis].get_indexer(ids)
            if (rows < 0).any() and not allow_unknown:
                raise self._unknown(axis, ids[int(rows.argmin())])
            index.append(rows[numbers])
        return tuple(index)

    def row(self, axis: int, id_: object) -> int:
        if (text := id_text(id_).strip()) not in self.ids[axis]:
            raise self._unknown(axis, text)
        return int(self.ids[axis].get_loc(text))  # type: ignore[arg-type]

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

    def _unknown(self, axis: int, id_: str) -> InputError:
        examples = ", ".join(map(repr, self.ids[axis][:3]))
        return InputError(f"unknown {self.axes[axis]} {id_!r}; ids look like {examples}")


def labelled_tensor(
    entries: pd.DataFrame, axes: Sequence[str], value: str
) -> tuple[Tensor, Labels]:
    """A tensor and its labels, from entries that the reader has checked."""
    index, ids = zip(*(_number_as_text(entries[name], name) for name in axes), strict=True)
    return Tensor(index, entries[value].to_numpy(), tuple(map(len, ids))), Labels(tuple(axes), ids)


def has_columns(frame: pd.DataFrame, names: Sequence[str]) -> bool:
    return all(list(frame.columns).count(name) == 1 for name in names)


def _number_as_text(column: pd.Series, name: str) -> tuple[Ints, pd.Index]:
    """Number the ids as they appear. As in the reader, 7, 7.0 and "7" are one id, but not "007"."""
    if column.isna().any():
        raise InputError(f"row {column.index[int(column.isna().argmax())]} has no {name}")
    numbers, distinct = pd.factorize(column)
    merged, ids = pd.factorize(pd.Index([id_text(id_).strip() for id_ in distinct], dtype=str))
    return merged.astype(np.int32)[numbers], pd.Index(ids)
