"""One person's history: as a caller gives it, or as it stands in some ratings."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from contrashift.api.item_index import ItemIndex, as_list
from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Kind, Ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.names import columns_named
from contrashift.errors import InputError

_USUAL_TOPS = (5, 7, 10, 100)
# The scale's ends are found without this share of the users, who may have shifted beyond them.
_SHIFTED_SHARE = 0.05


class History(NamedTuple):
    """The rated `items` and all `seen` ones, as file rows. An unknown item is -1."""

    items: Ints
    values: Floats
    seen: Ints
    kind: Kind

    @property
    def known_ratings(self) -> dict[int, float]:
        pairs = zip(self.items.tolist(), self.values.tolist(), strict=True)
        return {item: value for item, value in pairs if item >= 0}


def history_in(ratings: Ratings, row: int) -> History:
    positions = ratings.history(row)
    items, values = ratings.items[positions], ratings.values[positions]
    return History(items, values, ratings.seen_items(row), ratings.kind)


class HistoryReader:
    """Reads callers' histories, and refuses ratings that are not on the model's `scale`."""

    def __init__(self, index: ItemIndex) -> None:
        self._index, self._kind = index, index.ratings.kind
        self.scale = low, high = _usual_scale(index.ratings)
        least, most = index.ratings.scale
        # Half a star passes where the scale starts at 1.
        self._limits = min(0.5 if low == 1 else low, least), max(high, most)

    def read(self, history: Any) -> History:
        """Items alone count as clicks, at the top of the scale. A repeat's last rating counts."""
        names, given = _split(history)
        seen = self._index.file_rows(names, "history")
        if given is None:
            items = np.array([*dict.fromkeys(seen.tolist())], np.int64)
            return History(items, np.full(len(items), self.scale[1]), seen, "clicks")
        low, high = (1, 1) if self._kind == "clicks" else self._limits
        if not all(type(each) in (int, float) and low <= each <= high for each in given):
            given = [*map(self.checked_rating, names, given)]
        last = dict(zip(seen.tolist(), given, strict=True))
        items, values = np.array([*last], np.int64), np.array([*last.values()], float)
        counts = values == 1 if self._kind == "clicks" else ~np.isnan(values)
        return History(items[counts], values[counts], seen, self._kind)

    def checked_rating(self, item: object, value: Any) -> float:
        """The rating as a number, which is NaN for an item that is seen and not rated."""
        if value is None or value is pd.NA:
            return math.nan
        if not isinstance(value, Real | np.bool_):
            raise InputError(f"the rating of {id_text(item)!r} is not a number: {value!r:.60}")
        (low, high), rating = self._limits, float(value)
        if self._kind == "clicks" and rating not in (0, 1) and not math.isnan(rating):
            raise InputError(
                f"the model was trained on clicks, and {id_text(item)!r} has the value {rating:g}: "
                "give ids alone, or 1 for a click and 0 for none (--clicks or --clicks-from R)"
            )
        if self._kind == "ratings" and (rating < low or rating > high):
            raise InputError(
                f"the rating {rating:g} of {id_text(item)!r} lies outside the model's scale, "
                "{:g} to {:g}".format(*self.scale)
            )
        return rating


def _split(history: Any) -> tuple[list[Any], list[Any] | None]:
    """A history's items, and their ratings if it has any."""
    if isinstance(history, Mapping):
        return list(history), list(history.values())
    if isinstance(history, pd.Series) and history.dtype.kind in "biuf":
        index, holds_ids = history.index, columns_named([str(history.name)], "item")
        if not holds_ids and (index.name is not None or index.dtype.kind == "O"):
            return index.tolist(), history.tolist()
        if not holds_ids and len(history):
            raise InputError(
                "history is a Series that may hold ids or ratings: give its .tolist() for ids, or "
                "its .to_dict() for ratings by id"
            )
    return as_list(history, "history"), None


def _usual_scale(ratings: Ratings) -> tuple[float, float]:
    """The declared scale, or else the usual one of nearly all users, which no shift moves."""
    if ratings.kind == "clicks" or ratings.declared_scale:
        return ratings.declared_scale or (1.0, 1.0)
    lows, highs = (np.sort(each[np.isfinite(each)]) for each in ratings.user_extremes)
    outer = math.ceil(_SHIFTED_SHARE * len(lows)) if len(lows) > 2 else 0
    low, high = float(lows[outer]), float(highs[-1 - outer])
    if low < 0 or low < high <= 1:
        return (low, high) if low < 0 else (0.0, 1.0)
    return float(low > 0), float(next((top for top in _USUAL_TOPS if high <= top), high))
