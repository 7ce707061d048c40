"""The items that a model can list: how callers name them, and what the ratings say of each."""

import logging
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from contrashift.api.explanation import RATED, Basis, Recommendation, printable
from contrashift.api.inputs import item_row
from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.item_list import Title
from contrashift.errors import InputError
from contrashift.models.base import Model

_log = logging.getLogger(__name__)

# A rating this near to its user's mean differs from it by rounding alone.
_ROUNDING = 1e-9


class ItemIndex:
    """A model may keep only some items of the `ratings`. `known` are those, on the user's scale.

    A *row* is the model's, and a *file row* is that of the `ratings`.
    """

    def __init__(self, model: Model, ratings: Ratings) -> None:
        self.ratings, self.is_limited = ratings, model.ratings.n_items < ratings.n_items
        self.known = known = model.ratings if self.is_limited else ratings
        self._model, self.ids = model, known.item_ids
        self._latest_among: tuple[list[Any], Bools] = [], np.zeros(known.n_items, bool)
        self.titles = ratings.titles or (None,) * ratings.n_items
        if self.is_limited:
            self.titles = tuple(self.titles[row] for row in np.flatnonzero(self.rows >= 0))
            _log.warning(
                f"{model.name} keeps the {known.n_items:,} most {RATED[known.kind]} of the "
                f"{ratings.n_items:,} items, which have {len(known):,} of the {len(ratings):,} "
                f"{ratings.kind}; --max-items sets how many"
            )

    @cached_property
    def rows(self) -> Ints:
        """The row of each file row, or -1. A last entry gives -1 for an unknown item's -1."""
        return np.append(pd.Index(self.ids).get_indexer(pd.Index(self.ratings.item_ids)), -1)

    def row(self, item: object) -> int:
        if (row := int(self.rows[item_row(self.ratings, item)])) < 0:
            raise InputError(
                f"item {id_text(item)!r} is not among the {len(self.ids):,} items that "
                f"{self._model.name} keeps; raise --max-items"
            )
        return row

    def file_rows_of_ids(self, ids: list[Any]) -> Ints:
        """The file row of each id that is written exactly as in the ratings, or else -1."""
        return np.fromiter(map(self._by_id.get, ids, repeat(-1)), np.int64, len(ids))

    def file_rows(self, items: list[Any], what: str) -> Ints:
        """The file row of each id or title. Unknown items are -1, and are reported."""
        try:
            rows = self.file_rows_of_ids(items)
        except TypeError:
            rows = None
        if rows is None or (items and isinstance(items[0], bool | np.bool_)):
            raise InputError(f"{what} must hold the items' ids or titles, not {items[0]!r:.60}")
        for n in (rows < 0).nonzero()[0].tolist():
            rows[n] = self._look_up(items[n], what)
        if len(lost := (self.rows[rows] < 0).nonzero()[0]):
            names = [*dict.fromkeys(repr(id_text(items[n]))[:60] for n in lost)]
            _log.warning(
                f"{what}: leaving out {len(names):,} of {len(items):,} items, which the model does "
                f"not know: {', '.join(names[:5])}{' and more' * (len(names) > 5)}"
            )
        return rows

    def among(self, items: Iterable[object] | None) -> Bools | None:
        """A mask of these items. The latest is kept, since a shop's stock outlasts a visitor."""
        if items is None:
            return None
        listed, (latest, mask) = as_list(items, "among"), self._latest_among
        try:
            is_new = listed != latest
        except (TypeError, ValueError):
            is_new = True
        if is_new:
            # The caller may go on to change their list.
            listed = listed.copy()
            rows, mask = self.rows[self.file_rows(listed, "among")], np.zeros(len(mask), bool)
            mask[rows[rows >= 0]] = True
            self._latest_among = listed, mask
        return mask

    def listed(
        self,
        items: list[int],
        scores: list[float],
        basis: Basis = "history",
        estimate: bool = False,
    ) -> list[Recommendation]:
        """The items by their ids, with scores on the user's scale, and without a list's padding."""
        trained_on = self._model.ratings
        if basis == "history" and self.known is not trained_on:
            scores = [self.known.from_training(score, trained_on) for score in scores]
        return [
            Recommendation(self.ids[item], self.titles[item], score, basis, estimate)
            for item, score in zip(items, scores, strict=True)
            if item >= 0
        ]

    def named(self, item: int) -> str:
        title = self.titles[item]
        return f"item {self.ids[item]!r}" + (printable(f' ("{title}")') if title else "")

    @cached_property
    def is_like(self) -> Bools:
        """Which ratings are clicks, or at least their user's mean: no shift changes those."""
        users, values = self.known.users, self.known.values
        means = np.bincount(users, values) / np.maximum(np.bincount(users), 1)
        return values >= (means - _ROUNDING * np.abs(means))[users]

    @cached_property
    def likes(self) -> Floats:
        return np.bincount(self.known.items, self.is_like, len(self.ids)).astype(float)

    @cached_property
    def raters(self) -> Ints:
        return np.bincount(self.known.items, minlength=len(self.ids))

    @cached_property
    def links(self) -> Ints:
        """For each item, how many of its raters have rated another."""
        users = self.known.users
        alone = self.known.items[(np.bincount(users) == 1)[users]]
        return self.raters - np.bincount(alone, minlength=len(self.ids))

    @cached_property
    def is_near_limit(self) -> Bools:
        """By file row, whether one user's ratings might decide if the model keeps the item."""
        counts, is_kept = np.bincount(self.ratings.items), self.rows[:-1] >= 0
        least_kept, most_left_out = counts[is_kept].min(), counts[~is_kept].max()
        near = np.where(is_kept, counts <= most_left_out + 2, counts >= least_kept - 2)
        return np.append(near, False)

    @cached_property
    def _by_id(self) -> dict[Any, int]:
        """Each file row by its id, as text and as the number that is written so."""
        rows = {id_: row for row, id_ in enumerate(self.ratings.item_ids)}
        plain = (id_ for id_ in rows if id_.isdecimal() and len(id_) < 20 and str(int(id_)) == id_)
        return {**rows, **{int(id_): rows[id_] for id_ in plain}}

    @cached_property
    def _by_title(self) -> dict[str | None, list[int]]:
        found: dict[str | None, list[int]] = {}
        for row, title in enumerate(self.ratings.titles or self.ratings.item_ids):
            found.setdefault(title and _plain(title), []).append(row)
        return found

    def _look_up(self, item: object, what: str) -> int:
        if isinstance(item, tuple):
            raise InputError(f"{what} must hold ids, not {item!r:.60}; give ratings as a dict")
        text = id_text(item).strip()
        # pandas saves ids as 7.0 once their column has had a gap.
        for id_ in () if isinstance(item, Title) else (text, text.removesuffix(".0")):
            if id_ in self._by_id:
                return self._by_id[id_]
        row, *others = self._by_title.get(_plain(text), [-1])
        if others:
            ids = " and ".join(repr(self.ratings.item_ids[each]) for each in (row, *others[:4]))
            raise InputError(f"{what}: {text!r} is the title of the items {ids}: give its id")
        return row


def _plain(title: str) -> str:
    """The title with one spelling of each accent, and ordinary single spaces."""
    return " ".join(unicodedata.normalize("NFC", title).split())


def as_list(items: Any, what: str) -> list[Any]:
    if isinstance(items, list):
        return items
    if isinstance(items, pd.DataFrame):
        raise InputError(f"{what} must be one column, not a frame, as in frame['item']")
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list of items, such as [{items!r}]")
    return items.tolist() if isinstance(items, np.ndarray | pd.Series | pd.Index) else list(items)
