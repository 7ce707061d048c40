"""Completing a table of ratings, by its own ids."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from contrashift.arguments import check_count, given_settings
from contrashift.arrays import Bools, Floats, Ints
from contrashift.completion.determined import unsupported_entry
from contrashift.completion.fair import FairFit, fit_fair_svd
from contrashift.completion.fit import FAIR_SVDS, Fit, candidates_of, check_values, fit_tensor
from contrashift.completion.source import Known, read_known
from contrashift.completion.tensor import Index, select
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.models.lists import Lister

# Joining that many entries and their labels takes over 30 GB.
LARGEST_TABLE = 1_000_000_000
_ENTRIES_A_BATCH = 40_000
# The mean of this many ratings is good to about a seventh of their spread.
_ENOUGH_RATINGS = 50


class Completion:
    """The completed matrix or tensor, held as its shifts and factors. Make one with `complete`.

    Ids are compared as text, and an id that the data never had is an `InputError`.
    """

    def __init__(self, fit: Fit, known: Known) -> None:
        self._fit = fit
        self._known = known
        self._labels = known.labels

    def __repr__(self) -> str:
        shape = " × ".join(f"{len(ids)} {axis}" for axis, ids in self.ids.items())
        return f"Completion({self._fit.method}, {shape}, {len(self._fit.tensor)} known)"

    @property
    def ids(self) -> dict[str, pd.Index]:
        """The ids on each axis, in order of first appearance."""
        return dict(zip(self._labels.axes, self._labels.ids, strict=True))

    @property
    def titles(self) -> dict[str, str]:
        """The titles of a matrix's items, by id, where they are known."""
        return self._known.titles

    @property
    def regularisation(self) -> float | None:
        """A fair SVD's regularisation, as given or as chosen; None for SC and UC."""
        return self._fit.regularisation if isinstance(self._fit, FairFit) else None

    def predict(self, frame: Source, *, allow_unknown: bool = False) -> Floats:
        """One unclipped value a row: a known entry unchanged, and NaN for an undetermined one.

        With `allow_unknown`, an entry with an id that the data lack is NaN too.
        """
        index = self._labels.index(self._known.asked(frame).entries, allow_unknown)
        is_known = np.min(index, axis=0) >= 0
        predictions = np.full(len(is_known), np.nan)
        predictions[is_known] = self._fit.predict(select(index, is_known))
        return predictions

    def determined(self, frame: Source) -> Bools:
        """Whether the known entries leave only one value for each row's entry."""
        return self._fit.determined(self._labels.index(self._known.asked(frame).entries))

    def top_n(self, of: object, n: int = 10, *, min_ratings: int | None = None) -> pd.Series:
        """The best `n` unknown, determined entries, best first; ties go to the earlier id.

        `of` is an id on the first axis (a user), or maps every axis but one to an id. Only ids with
        at least `min_ratings` known entries are listed: by default 50, or fewer in a small table.
        """
        check_count("n", n)
        fixed = of if isinstance(of, Mapping) else {self._labels.axes[0]: of}
        free, rows = self._fixed_rows(fixed)
        for along in self._listable(free, min_ratings):
            index = tuple(along if row is None else np.full(len(along), row) for row in rows)
            best = select(index, self._fit.best(index, int(n)))
            if len(best[0]) == n:
                break
        return self._labels.series(self._fit.estimate(best), "prediction", best, [free])

    def top_n_many(
        self, users: Iterable[object] | None = None, n: int = 10, *, min_ratings: int | None = None
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Pairs of a user and their `top_n` in a matrix, as a dict; by default for all users."""
        check_count("n", n)
        if self._fit.tensor.order > 2 or isinstance(users, str):
            raise InputError("top_n_many takes a list of a matrix's users; otherwise use top_n")
        named = None if users is None else [self._labels.row(0, user) for user in users]
        rows = np.arange(self._fit.tensor.shape[0]) if named is None else np.array(named, int)
        return self._lists(rows, min(n, self._fit.tensor.shape[1]), self._listable(1, min_ratings))

    def unsupported(self) -> dict[str, str] | None:
        """The ids of an entry that breaks full support (definition 3.3), if there is one."""
        cell = unsupported_entry(self._fit.tensor)
        return None if cell is None else self._labels.cell(cell)

    def fully_supported(self) -> bool:
        """Whether the data have full support: enough to determine every entry, but not needed."""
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
        if (cells := math.prod(self._fit.tensor.shape)) > LARGEST_TABLE:
            raise InputError(
                f"the table has {cells:,} entries, and table() holds at most {LARGEST_TABLE:,}: "
                "blocks() gives it in pieces, and predict() and top_n() give only what you ask for"
            )
        return pd.concat(self.blocks())

    def blocks(self, size: int = 1_000_000) -> Iterator[pd.Series]:
        """`table` in pieces of `size` entries, for a table too large to hold."""
        check_count("size", size)
        shape = self._fit.tensor.shape
        cells = math.prod(shape)
        for start in range(0, cells, size):
            index = np.unravel_index(np.arange(start, min(start + size, cells)), shape)
            yield self._entries(self._fit.predict(index), "prediction", index)

    def _entries(self, values: Floats, name: str, index: Index) -> pd.Series:
        return self._labels.series(values, name, index, range(len(index)))

    def _fixed_rows(self, fixed: Mapping[str, object]) -> tuple[int, list[int | None]]:
        """The one axis that `fixed` leaves free, and the row on each of the others."""
        axes = list(enumerate(self._labels.axes))
        free = [axis for axis, name in axes if name not in fixed]
        if len(free) != 1 or len(fixed) != len(axes) - 1:
            names = ", ".join(map(str, self._labels.axes))
            raise InputError(f"top_n needs an id for all but one of the axes {names}")
        rows = [None if axis in free else self._labels.row(axis, fixed[n]) for axis, n in axes]
        return free[0], rows

    def _listable(self, axis: int, min_ratings: int | None) -> list[Ints]:
        """The rows that have enough ratings to be listed, then wider sets for short lists."""
        counts = self._counts[axis]
        if min_ratings is None:
            return [np.flatnonzero(counts >= least) for least in self._minimums[axis]]
        check_count("min_ratings", min_ratings, least=0)
        return [np.flatnonzero(counts >= max(min_ratings, 1))]

    def _lists(
        self, rows: Ints, n: int, choices: list[Ints]
    ) -> Iterator[tuple[str, dict[str, float]]]:
        fit, (user_ids, item_ids) = self._fit, (ids.tolist() for ids in self._labels.ids)
        factors, unknown = fit.factors(), candidates_of(fit.tensor, fit.method)
        listers = [Lister(factors, replace(unknown, among=items), fit.tie) for items in choices]
        step = math.ceil(_ENTRIES_A_BATCH / n)
        for users in (rows[start : start + step] for start in range(0, len(rows), step)):
            best = np.full((len(users), n), -1)
            for lister in listers:
                short = (best[:, -1] < 0) & (self._counts[0][users] > 0)
                best[short] = lister.best(users[short], n)[0]
            values = fit.estimate((users.repeat(n), best.clip(0).ravel())).reshape(best.shape)
            for user, items, scores in zip(users, best.tolist(), values.tolist(), strict=True):
                pairs = zip(items, scores, strict=True)
                yield user_ids[user], {item_ids[item]: s for item, s in pairs if item >= 0}

    @cached_property
    def _minimums(self) -> list[list[int]]:
        return [_rating_minimums(counts) for counts in self._counts]

    @cached_property
    def _counts(self) -> list[Ints]:
        return [self._fit.tensor.counts(axis) for axis in range(self._fit.tensor.order)]


def _rating_minimums(counts: Ints) -> list[int]:
    """How many ratings a listed item needs, and then lower bars for a list that is left short.

    In a file too small for `_ENOUGH_RATINGS`, the first admits the items with half of all ratings.
    """
    ordered = np.sort(counts)
    median = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    first = min(int(median), _ENOUGH_RATINGS)
    return sorted({math.ceil(first / part) for part in (1, 2, 4)}, reverse=True)


def complete(
    data: Ratings | Source,
    *,
    method: str = "sc",
    k: int | None = None,
    factors: int | None = None,
    seed: int | None = None,
    regularisation: float | None = None,
    titles: Titles | None = None,
    **options: Unpack[ReadKeywords],
) -> Completion:
    """Complete a sparse matrix or tensor, shift-consistently (`sc`) or unit-consistently (`uc`).

    `data` are `Ratings`, or whatever `read_ratings` takes with these `options`. Three or more
    `axes` make a tensor. Each `k`-dimensional subtensor gets a shift. With d axes, `k` is from 1 to
    d - 1, and the default d - 1 gives one shift to each id.

    For a matrix, `sc-svd` and `centred-svd` add an SVD of `factors` (32) and `seed` (0), whose
    `regularisation` is by default chosen on a validation split.
    """
    known = read_known(data, titles, options)
    if (repeat := known.tensor.first_repeat()) is not None:
        raise InputError(f"{known.labels.describe(known.tensor, repeat)} is given more than once")
    return complete_known(
        known, method, k, factors=factors, seed=seed, regularisation=regularisation
    )


def complete_known(known: Known, method: str, k: int | None, **settings: Any) -> Completion:
    tensor, settings = known.tensor, given_settings(**settings)
    if k is not None:
        check_count("k", k)
    check_values(tensor.values, method, partial(known.labels.describe, tensor))
    if method not in FAIR_SVDS:
        if settings:
            raise InputError(f"{min(settings)} is a setting of the fair SVDs, not of {method}")
        return Completion(fit_tensor(tensor, method, k), known)
    if k not in (None, 1):
        raise InputError(f"{method} completes a matrix, so k can only be 1, not {k}")
    return Completion(fit_fair_svd(tensor, method, **settings), known)
