"""A request: one person's history, and the items that may be listed for them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from contrashift.api.explanation import Basis, Opinion, Recommendation
from contrashift.api.history import History, HistoryReader, history_in
from contrashift.api.item_index import ItemIndex
from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.errors import InputError
from contrashift.models.base import Model, best_items

LIKED_STARS, DISLIKED_STARS = 4.0, 2.5


class Request:
    """`user` is None for a visitor. It `is_trained` if the model was trained on this history."""

    def __init__(
        self,
        source: "Requests",
        user: str | None,
        given: History,
        among: Bools | None,
        is_trained: bool,
    ) -> None:
        self.source, self.index, self.user, self.among = source, source.index, user, among
        self.is_trained, self.kind, self._file_rows = is_trained, given.kind, given.items
        index, rows = self.index, self.index.rows[given.items]
        self.row = None if user is None else index.ratings.user_rows.get(user)
        self.history, self.values = rows[rows >= 0], given.values[rows >= 0]
        # The items that may be listed: those of `among` that the person has not seen.
        self.allowed = np.ones(len(index.ids), bool) if among is None else among.copy()
        seen = index.rows[given.seen]
        self.allowed[seen[seen >= 0]] = False
        # Over the history, whether the user had rated the item in training; or one answer for all.
        self._was_trained_on: Bools | bool = is_trained
        trained = self.history if is_trained else self.history[:0]
        if self.row is not None and not is_trained:
            trained = history_in(index.known, self.row).items
            # An item that only this user had rated is no longer in the data.
            self.allowed[trained[index.raters[trained] == 1]] = False
            self._was_trained_on = np.isin(self.history, trained)
            self._file_rows = np.append(given.items, history_in(index.ratings, self.row).items)
        # The ratings that give something to go on. Without any, the most liked items are listed.
        # It is None for a trained user of a model that learns from any rating.
        self.telling: Bools | None = None
        if source.is_exact or not is_trained:
            # An item tells something only if another user has rated it and a further one.
            self.telling = index.links[self.history] > (self._was_trained_on & (len(trained) > 1))
            if self.kind == "ratings":
                self.telling &= self.values > source.highest_dislike
        # Before Python 3.12, `cached_property` would make all threads take turns at scoring.
        self._ranked: tuple[Model | None, int, Floats] | None = None

    @property
    def who(self) -> str:
        return "the visitor" if self.user is None else f"user {self.user!r}"

    @cached_property
    def is_estimate(self) -> bool:
        """Whether its scores, or its retrainings, may differ from training on the changed file."""
        if not self.source.is_exact:
            return not self.is_trained
        may_change_items = self.index.is_limited and self.index.is_near_limit[self._file_rows].any()
        return bool(may_change_items or not self.source.model.keeps_spread(self.row, self.values))

    @property
    def estimates_scores(self) -> bool:
        return not self.is_trained and self.is_estimate

    @property
    def likes(self) -> Floats:
        """How many users like each item, without the history that this one replaces."""
        if self.row is None or self.is_trained:
            return self.index.likes
        likes, positions = self.index.likes.copy(), self.index.known.history(self.row)
        likes[self.index.known.items[positions]] -= self.index.is_like[positions]
        return likes

    @property
    def ranked(self) -> tuple[Model | None, int, Floats]:
        """A model with this history, the person's row in it, and its scores; or popularity's."""
        if self._ranked is None:
            self._ranked = self._scored() or (None, 0, self.likes)
        return self._ranked

    def best(self, top: int) -> list[int]:
        return best_items(self.ranked[2], (~self.allowed).nonzero()[0], top).tolist()

    def recommendations(self, items: list[int]) -> list[Recommendation]:
        model, _, scores = self.ranked
        basis: Basis = "popularity" if model is None else "history"
        estimate = model is not None and self.estimates_scores
        return self.index.listed(items, scores[items].tolist(), basis, estimate)

    def ratings_at(self, named: list[int]) -> list[tuple[str, str | None, float, Opinion]]:
        """The id, title, rating and opinion at these indices of the history."""
        liked, disliked = map(self.index.ratings.from_stars, (LIKED_STARS, DISLIKED_STARS))

        def opinion(rating: float) -> Opinion:
            if self.kind == "clicks":
                return "chosen"
            # Where all ratings are equal, each is both.
            is_liked, is_disliked = rating >= liked, rating <= disliked
            return "lukewarm" if is_liked == is_disliked else "liked" if is_liked else "disliked"

        pairs = zip(self.history[named].tolist(), self.values[named].tolist(), strict=True)
        return [(self.index.ids[i], self.index.titles[i], x, opinion(x)) for i, x in pairs]

    def is_spent_without(self, removed: Ints) -> bool:
        """Whether the history gives nothing to go on without these of its ratings."""
        return self.telling is not None and self.telling[removed].sum() == self.telling.sum()

    def may_return(self) -> Bools:
        """Over the history, whether the item could be listed once its rating is removed."""
        stays = self.index.raters[self.history] > self._was_trained_on
        return stays if self.among is None else stays & self.among[self.history]

    def _scored(self) -> tuple[Model, int, Floats] | None:
        if self.telling is not None and not self.telling.any():
            return None
        model, row, known = self.source.model, self.row, self.index.known
        if row is None or not self.is_trained:
            origin, one = (known.from_training(score, model.ratings) for score in (0, 1))
            values, ids = (self.values - origin) / (one - origin), (self.user or "",)
            users, scale = np.zeros(len(values), np.int32), model.ratings.scale
            own = Ratings(users, self.history, values, ids, known.item_ids, None, scale, known.kind)
            model, row = model.for_history(own, row), 0
        scores = model.scores(row)
        has_order = self.telling is None or (self.allowed & (scores != 0)).any()
        return (model, row, scores) if has_order else None


class Requests:
    """Makes the requests to one model. A user's history comes from `newer`, if they are in it."""

    def __init__(self, model: Any, index: ItemIndex, is_exact: bool, newer: Ratings | None):
        self.model, self.index, self.is_exact, self.newer = model, index, is_exact, newer
        self._ratings = ratings = index.ratings
        self.user_ids = ratings.user_ids
        if newer is not None:
            self._check_takes_histories("the ratings given differ from those that it holds")
            if newer.kind != ratings.kind:
                raise InputError(
                    f"the model was trained on {ratings.kind}, and the newer data are "
                    f"{newer.kind}: read them with the same options"
                )
            for n in (newer.values.argmin(), newer.values.argmax()):
                self._reader.checked_rating(newer.item_ids[newer.items[n]], newer.values[n])
            self._file_rows = index.file_rows(list(newer.item_ids), "the newer ratings")
            self.user_ids = tuple(dict.fromkeys(newer.user_ids + ratings.user_ids))

    def checked_id(self, user: object) -> str:
        text = id_text(user)
        if self.newer is None or text not in self.newer.user_rows:
            self._ratings.user_row(text)
        return text

    def request(self, user: object, history: Any, among: Bools | None) -> Request:
        name = None if user is None else id_text(user)
        if history is not None:
            self._check_takes_histories("it serves only the users that it was trained on")
            return Request(self, name, self._reader.read(history), among, False)
        if name is None:
            raise InputError("give a user or a history; for a visitor with none, give history=[]")
        ratings = self._ratings
        if (new := self._newer_history(name)) is None:
            return Request(self, name, history_in(ratings, ratings.user_row(name)), among, True)
        if name in ratings.user_rows:
            old = history_in(ratings, ratings.user_rows[name])
            if old.known_ratings == new.known_ratings:
                return Request(self, name, old._replace(seen=new.seen), among, True)
        return Request(self, name, new, among, False)

    @cached_property
    def highest_dislike(self) -> float:
        low, high = self._reader.scale
        return low + (DISLIKED_STARS - 1) * (high - low) / 4 if low < high else -math.inf

    @cached_property
    def _reader(self) -> HistoryReader:
        return HistoryReader(self.index)

    def _newer_history(self, user: str) -> History | None:
        """The user's history in the newer data, with file rows; None if they are not in it."""
        if (newer := self.newer) is None:
            return None
        others = newer.other_non_clicks
        also_seen: Ints = np.empty(0, np.int64)
        if others and user in others.user_rows:
            ids = [others.item_ids[row] for row in others.seen_items(others.user_rows[user])]
            also_seen = self.index.file_rows_of_ids(ids)
        if user in newer.user_rows:
            new = history_in(newer, newer.user_rows[user])
            seen = np.append(self._file_rows[new.seen], also_seen)
            return new._replace(items=self._file_rows[new.items], seen=seen)
        if len(also_seen) and user in self._ratings.user_rows:
            return History(also_seen[:0], newer.values[:0], also_seen, newer.kind)
        return None

    def _check_takes_histories(self, consequence: str) -> None:
        if not self.model.takes_histories:
            raise InputError(
                f"{self.model.name} cannot take a new history, as ease, svd, svd-biased and bpr "
                f"can, and {consequence}"
            )
