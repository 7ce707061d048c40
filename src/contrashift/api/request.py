"""A request: one person's history, and the items that may be listed for them."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from contrashift.api.catalogue import Catalogue, split_history
from contrashift.api.explanation import Basis, Opinion, Recommendation
from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Kind, Ratings
from contrashift.data.reading.cells import id_text
from contrashift.errors import InputError
from contrashift.models.base import Model, best_items

LIKED_STARS, DISLIKED_STARS = 4.0, 2.5

_USUAL_TOPS = (5, 7, 10, 100)
# The scale's ends are found without this share of the users, who may have shifted beyond them.
_SHIFTED_SHARE = 0.05


@dataclass(eq=False)
class Request:
    """`user` is None for a visitor. `row` is the model's row for the user, if it has one."""

    source: "Requests"
    user: str | None
    row: int | None
    # Whether the history is the one that the model was trained on.
    is_trained: bool
    history: Ints
    # Over the history, whether the user had rated the item in training; or one answer for all.
    was_trained_on: Bools | bool
    values: Floats
    kind: Kind
    among: Bools | None
    # The items that may be listed: those of `among` that the person has not seen.
    allowed: Bools
    # The ratings that give something to go on. Without any, the most liked items are listed.
    # It is None for a trained user of a model that learns from any rating.
    telling: Bools | None
    # Whether its scores, and its retrainings, may differ from training on the changed ratings.
    is_estimate: bool

    @property
    def who(self) -> str:
        return "the visitor" if self.user is None else f"user {self.user!r}"

    @property
    def estimates_scores(self) -> bool:
        return self.is_estimate and not self.is_trained

    @cached_property
    def seen_by(self) -> tuple[Model, int]:
        """A model that has this history, and the person's row in it."""
        model, known = self.source.model, self.source.catalogue.known
        if self.is_trained and self.row is not None:
            return model, self.row
        origin, one = (known.from_training(score, model.ratings) for score in (0, 1))
        values, ids = (self.values - origin) / (one - origin), (self.user or "",)
        users, scale = np.zeros(len(values), np.int32), model.ratings.scale
        history = Ratings(users, self.history, values, ids, known.item_ids, None, scale, known.kind)
        return model.for_history(history, self.row), 0

    @cached_property
    def ranking(self) -> tuple[Basis, Floats]:
        """What the list rests on, and every item's score."""
        if self.telling is None or self.telling.any():
            model, row = self.seen_by
            scores = model.scores(row)
            if self.telling is None or (self.allowed & (scores != 0)).any():
                return "history", scores
        return "popularity", self.source.catalogue.likes

    def best(self, top: int) -> list[int]:
        return best_items(self.ranking[1], np.flatnonzero(~self.allowed), top).tolist()

    def recommendations(self, items: list[int]) -> list[Recommendation]:
        basis, scores = self.ranking
        estimate = self.estimates_scores and basis == "history"
        return self.source.catalogue.listed(items, scores[items].tolist(), basis, estimate)

    def ratings_at(self, named: list[int]) -> list[tuple[str, str | None, float, Opinion]]:
        """The id, title, rating and opinion at these indices of the history."""
        catalogue, items, values = (
            self.source.catalogue,
            self.history.tolist(),
            self.values.tolist(),
        )
        liked, disliked = map(catalogue.ratings.from_stars, (LIKED_STARS, DISLIKED_STARS))

        def opinion(rating: float) -> Opinion:
            if self.kind == "clicks":
                return "chosen"
            # Where all ratings are equal, each is both.
            is_liked, is_disliked = rating >= liked, rating <= disliked
            return "lukewarm" if is_liked == is_disliked else "liked" if is_liked else "disliked"

        ids, titles = catalogue.ids, catalogue.titles
        return [(ids[items[h]], titles[items[h]], values[h], opinion(values[h])) for h in named]

    def is_spent_without(self, removed: Ints) -> bool:
        """Whether the history gives nothing to go on without these of its ratings."""
        return self.telling is not None and self.telling[removed].sum() == self.telling.sum()

    def may_return(self) -> Bools:
        """Over the history, whether the item could be listed once its rating is removed."""
        stays = self.source.catalogue.raters[self.history] > self.was_trained_on
        return stays if self.among is None else stays & self.among[self.history]


class Requests:
    """Makes the requests to one model. A user's history comes from `newer`, if they are in it."""

    def __init__(self, model: Any, catalogue: Catalogue, is_exact: bool, newer: Ratings | None):
        self.model, self.catalogue, self._is_exact, self.newer = model, catalogue, is_exact, newer
        self._ratings = ratings = catalogue.ratings
        self.user_ids = ratings.user_ids
        if newer is not None:
            self._check_takes_histories("the ratings given differ from those that it holds")
            if newer.kind != ratings.kind:
                raise InputError(
                    f"the model was trained on {ratings.kind}, and the newer data are "
                    f"{newer.kind}: read them with the same options"
                )
            for position in (newer.values.argmin(), newer.values.argmax()):
                self._check_rating(newer.item_ids[newer.items[position]], newer.values[position])
            self._newer_items = catalogue.file_rows(list(newer.item_ids), "the newer ratings")
            self.user_ids = tuple(dict.fromkeys(newer.user_ids + ratings.user_ids))

    def checked_id(self, user: object) -> str:
        text = id_text(user)
        if self.newer is None or text not in self.newer.user_rows:
            self._ratings.user_row(text)
        return text

    def request(self, user: object, history: Any, among: Bools | None) -> Request:
        if history is not None:
            self._check_takes_histories("it serves only the users that it was trained on")
            name = None if user is None else id_text(user)
            return self._request(name, False, *self._read(history), among)
        if user is None:
            raise InputError("give a user or a history; for a visitor with none, give history=[]")
        name, ratings, newer = self.checked_id(user), self._ratings, self.newer
        row = ratings.user_rows.get(name)
        if row is not None:
            items, values, seen = _history_in(ratings, row)
        is_trained = newer is None or name not in newer.user_rows
        if newer is not None and not is_trained:
            new_items, new_values, seen = _history_in(newer, newer.user_rows[name])
            new_items, seen = self._newer_items[new_items], self._newer_items[seen]
            known = new_items >= 0
            is_trained = row is not None and _are_same(
                items, values, new_items[known], new_values[known]
            )
            if not is_trained:
                items, values = new_items, new_values
        return self._request(name, is_trained, items, values, seen, ratings.kind, among)

    def _request(
        self,
        user: str | None,
        is_trained: bool,
        items: Ints,
        values: Floats,
        seen: Ints,
        kind: Kind,
        among: Bools | None,
    ) -> Request:
        """`items` and `seen` are file rows."""
        catalogue, row = self.catalogue, None if user is None else self._ratings.user_rows.get(user)
        history = items
        if catalogue.is_limited or not is_trained or self.newer is not None:
            history, seen = catalogue.rows[items], catalogue.rows[seen]
            history, values, seen = history[history >= 0], values[history >= 0], seen[seen >= 0]
        allowed = np.ones(len(catalogue.ids), bool) if among is None else among.copy()
        allowed[seen] = False
        was_trained_on: Bools | bool = is_trained
        trained = history if is_trained else history[:0]
        if row is not None and not is_trained:
            trained = _history_in(catalogue.known, row)[0]
            # An item that only this user had rated is no longer in the data.
            allowed[trained[catalogue.raters[trained] == 1]] = False
            was_trained_on = np.isin(history, trained)
            items = np.append(items, _history_in(self._ratings, row)[0])
        telling, is_estimate = None, not is_trained
        if self._is_exact or not is_trained:
            # An item tells something only if another user has rated it and a further one.
            telling = catalogue.links[history] > (was_trained_on & (len(trained) > 1))
            if kind == "ratings":
                telling &= values > self._disliked
        if self._is_exact:
            may_change_items = catalogue.is_limited and catalogue.is_near_limit[items].any()
            is_estimate = bool(may_change_items or not self.model.keeps_spread(row, values))
        rated = history, was_trained_on, values, kind
        return Request(self, user, row, is_trained, *rated, among, allowed, telling, is_estimate)

    def _read(self, history: Any) -> tuple[Ints, Floats, Ints, Kind]:
        """The rated items, their ratings, all seen items, and the kind. A repeat's last counts."""
        names, given = split_history(history)
        seen = self.catalogue.file_rows(names, "history")
        if given is None:
            items = np.array([*dict.fromkeys(seen.tolist())], np.int64)
            return items, np.full(len(items), self._scale[1]), seen, "clicks"
        low, high = self._limits
        if not all(type(each) in (int, float) and low <= each <= high for each in given):
            given = [*map(self._check_rating, names, given)]
        last = dict(zip(seen.tolist(), given, strict=True))
        items, values = np.array([*last], np.int64), np.array([*last.values()], float)
        counts = values == (1 if self._ratings.kind == "clicks" else values)
        return items[counts], values[counts], seen, self._ratings.kind

    def _check_rating(self, item: object, value: Any) -> float:
        """The rating as a number, which is NaN for an item that is seen and not rated."""
        if not isinstance(value, Real | np.bool_):
            if value is None or value is pd.NA:
                return math.nan
            raise InputError(f"the rating of {id_text(item)!r} is not a number: {value!r:.60}")
        (low, high), rating = self._limits, float(value)
        if self._ratings.kind == "clicks" and rating not in (0, 1) and not math.isnan(rating):
            raise InputError(
                f"the model was trained on clicks, and {id_text(item)!r} has the value {rating:g}: "
                "give ids alone, or 1 for a click and 0 for none (--clicks or --clicks-from R)"
            )
        if self._ratings.kind == "ratings" and (rating < low or rating > high):
            raise InputError(
                f"the rating {rating:g} of {id_text(item)!r} lies outside the model's scale, "
                "{:g} to {:g}".format(*self._scale)
            )
        return rating

    def _check_takes_histories(self, consequence: str) -> None:
        if not self.model.takes_histories:
            raise InputError(
                f"{self.model.name} cannot take a new history, as ease, svd, svd-biased and bpr "
                f"can, and {consequence}"
            )

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """The declared scale, or else the usual one of nearly all users, which no shift moves."""
        ratings = self._ratings
        if ratings.kind == "clicks" or ratings.declared_scale:
            return ratings.declared_scale or (1.0, 1.0)
        lows, highs = (np.sort(each[np.isfinite(each)]) for each in ratings.user_extremes)
        outer = math.ceil(_SHIFTED_SHARE * len(lows)) if len(lows) > 2 else 0
        low, high = float(lows[outer]), float(highs[-1 - outer])
        if low < 0 or low < high <= 1:
            return (low, high) if low < 0 else (0.0, 1.0)
        return float(low > 0), float(next((top for top in _USUAL_TOPS if high <= top), high))

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """The ratings that a history may have. Half a star passes where the scale starts at 1."""
        if self._ratings.kind == "clicks":
            return 1, 1
        (low, high), (least, most) = self._scale, self._ratings.scale
        return min(0.5 if low == 1 else low, least), max(high, most)

    @cached_property
    def _disliked(self) -> float:
        low, high = self._scale
        return low + (DISLIKED_STARS - 1) * (high - low) / 4 if low < high else -math.inf


def _are_same(items: Ints, values: Floats, others: Ints, other_values: Floats) -> bool:
    """Whether two histories differ at most in their order."""
    a, b = items.argsort(), others.argsort()
    return np.array_equal(items[a], others[b]) and np.array_equal(values[a], other_values[b])


def _history_in(ratings: Ratings, row: int) -> tuple[Ints, Floats, Ints]:
    positions = ratings.history(row)
    items = ratings.items[positions].astype(np.int64)
    return items, ratings.values[positions], ratings.seen_items(row)
