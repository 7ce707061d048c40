"""A sparse tensor as a list of known entries, and its k-dimensional subtensors."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError

# Some entries of a tensor: one array of rows for each axis.
Index = tuple[Ints, ...]

# Each family numbers every entry, so even 200 entries then take minutes and gigabytes.
MOST_FAMILIES = 100_000


class Numbering:
    """Numbers the combinations of rows that occur on some axes. One axis keeps its own rows."""

    def __init__(self, index: Index, shape: Sequence[int], axes: Sequence[int]) -> None:
        self.axes = tuple(axes)
        self.numbers = index[self.axes[0]]
        self.size = shape[self.axes[0]]
        # Renumbering after each axis keeps the keys within 64 bits, whatever the shape.
        self._levels: list[tuple[int, int, Ints]] = []
        for axis in self.axes[1:]:
            keys, self.numbers = _distinct(_keys(self.numbers, shape[axis], index[axis]))
            self._levels.append((axis, shape[axis], keys))
            self.size = len(keys)

    def find(self, index: Index) -> Ints:
        """The number of each entry's combination, or -1 for one that does not occur."""
        numbers = index[self.axes[0]]
        for axis, extent, keys in self._levels:
            wanted = _keys(numbers, extent, index[axis])
            places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            numbers = np.where(keys[places] == wanted, places, -1)
        return numbers


@dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor's known entries: the paper's `A` at `σ(A)`. Zero is a value like any other."""

    index: Index
    values: Floats
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        # Kernels are compiled for exactly these types, and check no bounds.
        index = tuple(np.require(rows, np.int32, ["C", "W"]) for rows in self.index)
        object.__setattr__(self, "index", index)
        object.__setattr__(self, "values", np.require(self.values, np.float64, ["C", "W"]))
        if not len(self):
            raise InputError("there are no known entries to complete from")
        for rows, extent in zip(index, self.shape, strict=True):
            if len(rows) != len(self) or rows.view(np.uint32).max() >= extent:
                raise InputError(f"the entries do not fit a tensor of shape {self.shape}")

    @classmethod
    def from_ratings(cls, ratings: Ratings) -> Self:
        shape = (ratings.n_users, ratings.n_items)
        return cls((ratings.users, ratings.items), ratings.values, shape)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def order(self) -> int:
        """The number of axes, the paper's `d`."""
        return len(self.shape)

    def counts(self, axis: int) -> Ints:
        """How many entries each row of an axis has."""
        return np.bincount(self.index[axis], minlength=self.shape[axis])

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    def take(self, positions: Ints | Bools) -> Self:
        """Some of the entries, in a tensor of the same shape."""
        return replace(self, index=select(self.index, positions), values=self.values[positions])

    def position(self, index: Index) -> Ints:
        """Where each entry is in `values`, or -1 for an unknown one."""
        numbering, positions = self._cells
        numbers = numbering.find(index)
        return np.where(numbers >= 0, positions[numbers], -1)

    def first_repeat(self) -> int | None:
        """The position of an entry that is given again later."""
        numbering, positions = self._cells
        if numbering.size == len(self):
            return None
        return int(np.argmax(positions[numbering.numbers] != np.arange(len(self))))

    def subtensors(self, k: int) -> list[Numbering]:
        """Definition 3.1: a *family* of subtensors for each choice of d - k axes to hold fixed."""
        if not 1 <= k < self.order:
            raise InputError(f"k must be from 1 to {self.order - 1} for {self.order} axes, not {k}")
        if (families := math.comb(self.order, k)) > MOST_FAMILIES:
            raise InputError(
                f"{self.order} axes at k = {k} make {families:,} kinds of subtensor, and the limit "
                f"is {MOST_FAMILIES:,}: choose a k nearer to {self.order - 1}, or fewer axes"
            )
        fixed = itertools.combinations(range(self.order), self.order - k)
        return [Numbering(self.index, self.shape, axes) for axes in fixed]

    @cached_property
    def _cells(self) -> tuple[Numbering, Ints]:
        numbering = Numbering(self.index, self.shape, range(self.order))
        positions = np.empty(numbering.size, np.int32)
        positions[numbering.numbers] = np.arange(len(self), dtype=np.int32)
        return numbering, positions


def select(index: Index, positions: Ints | Bools | slice) -> Index:
    return tuple(rows[positions] for rows in index)


def sum_shifts(families: Sequence[Numbering], shifts: Sequence[Floats], index: Index) -> Floats:
    """`Σ S_k,i` over each entry's subtensors (equation 5); NaN if one of them has no number."""
    total = np.zeros(len(index[0]))
    for family, shift in zip(families, shifts, strict=True):
        numbers = family.find(index)
        total += np.where(numbers >= 0, shift[numbers], np.nan)
    return total


def _keys(numbers: Ints, extent: int, rows: Ints) -> Ints:
    """One key for each pair of a number and a row; negative where the number is -1."""
    return numbers.astype(np.int64) * extent + rows


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, in half the memory. It reorders `keys`."""
    order = np.argsort(keys)
    keys.sort()
    is_new = np.concatenate([[True], keys[1:] != keys[:-1]])
    numbers = np.empty(len(keys), np.int32)
    numbers[order] = np.cumsum(is_new, dtype=np.int32) - 1
    del order
    return keys[is_new], numbers
