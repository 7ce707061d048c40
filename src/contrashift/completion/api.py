"""Completing a table of ratings, by its own ids."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats
from contrashift.completion.fit import Fit, UnusableValueError, fit_tensor
from contrashift.completion.labels import Labels, labelled_tensor
from contrashift.completion.support import unsupported_entry
from contrashift.completion.tensor import Index, select
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError


class Completion:
    """The completed matrix or tensor, held as its shifts. Make one with `complete`.

    Ids are compared as text, and an id that the data never had is an `InputError`.
    """

    def __init__(self, fit: Fit, labels: Labels) -> None:
        self._fit = fit
        self._labels = labels

    def __repr__(self) -> str:
        shape = " × ".join(f"{len(ids)} {axis}" for axis, ids in self.ids.items())
        return f"Completion({self._fit.method}, {shape}, {len(self._fit.tensor)} known)"

    @property
    def ids(self) -> dict[str, pd.Index]:
        """The ids on each axis, in order of first appearance."""
        return dict(zip(self._labels.axes, self._labels.ids, strict=True))

    def predict(self, frame: pd.DataFrame) -> Floats:
        """One unclipped value a row: a known entry unchanged, and NaN for an undetermined one."""
        return self._fit.predict(self._labels.index(frame))

    def determined(self, frame: pd.DataFrame) -> Bools:
        """Whether the known entries leave only one value for each row's entry."""
        return self._fit.determined(self._labels.index(frame))

    def top_n(self, of: object, n: int = 10) -> pd.Series:
        """The best `n` unknown, determined entries, best first; ties go to the earlier id.

        `of` is an id on the first axis (a user), or maps every axis but one to an id.
        """
        _check_count("n", n)
        free, index = self._fibre(of if isinstance(of, Mapping) else {self._labels.axes[0]: of})
        best = select(index, self._fit.best(index, int(n)))
        return self._labels.series(self._fit.estimate(best), "prediction", best, [free])

    def unsupported(self) -> dict[str, str] | None:
        """The ids of an entry that breaks full support (definition 3.3), if there is one."""
        cell = unsupported_entry(self._fit.tensor)
        return None if cell is None else self._labels.cell(cell)

    def fully_supported(self) -> bool:
        """Full support is enough for every entry to be determined, but is not needed."""
        return self.unsupported() is None

    def canonical(self) -> pd.Series:
        """`A'`, the known entries with every subtensor summing to 0 (UC: multiplying to 1)."""
        return self._entries(self._fit.canonical(), "canonical", self._fit.tensor.index)

    def shifts(self) -> dict[tuple[str, ...], pd.Series]:
        """One solution `S_k` (UC: the scale factors), by the axes that its subtensors hold fixed.

        Only their sums (UC: products) at determined entries are unique.
        """
        shifts = {}
        for family, shift in zip(self._fit.families, self._fit.shifts, strict=True):
            numbers, examples = np.unique(family.numbers, return_index=True)
            index = select(self._fit.tensor.index, examples)
            values = self._fit.from_shift(shift[numbers])
            series = self._labels.series(values, "shift", index, family.axes)
            shifts[tuple(series.index.names)] = series
        return shifts  # type: ignore[return-value]

    def table(self) -> pd.Series:
        """Every entry, as `predict` gives it; `unstack()` makes a matrix. This one is dense."""
        return pd.concat(self.blocks())

    def blocks(self, size: int = 1_000_000) -> Iterator[pd.Series]:
        """`table` in pieces of `size` entries, for a table too large to hold."""
        _check_count("size", size)
        shape = self._fit.tensor.shape
        cells = math.prod(shape)
        for start in range(0, cells, size):
            index = np.unravel_index(np.arange(start, min(start + size, cells)), shape)
            yield self._entries(self._fit.predict(index), "prediction", index)

    def _entries(self, values: Floats, name: str, index: Index) -> pd.Series:
        return self._labels.series(values, name, index, range(len(index)))

    def _fibre(self, fixed: Mapping[str, object]) -> tuple[int, Index]:
        """The one axis that `fixed` leaves free, and every entry along it."""
        axes = self._labels.axes
        free = [axis for axis, name in enumerate(axes) if name not in fixed]
        if len(free) != 1 or len(fixed) != len(axes) - 1:
            raise InputError(f"top_n needs an id for all but one of the axes {', '.join(axes)}")
        along = self._labels.ids[free[0]]
        return free[0], self._labels.index(pd.DataFrame({**fixed, axes[free[0]]: along}))


def complete(
    data: Ratings | pd.DataFrame,
    *,
    method: str = "sc",
    axes: Sequence[str] | None = None,
    value: str = "rating",
    k: int | None = None,
) -> Completion:
    """Complete a sparse matrix or tensor, shift-consistently (`sc`) or unit-consistently (`uc`).

    A frame has one row a known entry: its ids in the columns `axes` (by default `user` and `item`)
    and its number in `value`. Each `k`-dimensional subtensor gets a shift. With d axes, `k` is from
    1 to d - 1, and the default d - 1 gives one shift to each id.
    """
    if k is not None:
        _check_count("k", k)
    tensor, labels = labelled_tensor(data, ("user", "item") if axes is None else axes, value)
    if (repeat := tensor.first_repeat()) is not None:
        raise InputError(f"{labels.describe(tensor, repeat)} is given more than once")
    try:
        return Completion(fit_tensor(tensor, method, k), labels)
    except UnusableValueError as error:
        raise InputError(f"{error} for {labels.describe(tensor, error.position)}") from None


def _check_count(name: str, count: object) -> None:
    if not isinstance(count, Integral) or int(count) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {count!r}")
