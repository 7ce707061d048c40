"""Whose lists hold most of what users went on to like: `evaluate(lists=True)`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contrashift.api.lists import ModelLister
from contrashift.api.question import LIKED_STARS
from contrashift.arrays import Bools, Ints
from contrashift.completion.api import complete
from contrashift.completion.fit import FAIR_SVDS, METHODS
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Kind, Ratings
from contrashift.errors import InputError
from contrashift.evaluation.completion.errors import training_mask
from contrashift.evaluation.completion.methods import why_not
from contrashift.models.base import best_items
from contrashift.models.registry import families, train_model

POPULARITY = "popularity"
_COMPLETIONS = (*METHODS, *FAIR_SVDS)
_USERS_AT_ONCE = 128


def list_methods(kind: Kind) -> list[str]:
    """All that can make lists from this kind of data."""
    models = [name for name, family in families().items() if kind in family.kinds]
    return [POPULARITY, *models, *(_COMPLETIONS if kind == "ratings" else ())]


@dataclass(frozen=True)
class ListTest:
    """Each method gets those of the `settings` that it has. `seed` also draws the splits."""

    ratings: Ratings
    fraction: float
    top: int
    seed: int
    settings: Mapping[str, Any]

    def on_split(self, repeat: int, methods: Sequence[str]) -> Iterator[dict[str, Any]]:
        """One row a method: means over the users who have a held-out favourite and a history."""
        in_training = training_mask(len(self.ratings), self.fraction, self.seed, repeat)
        training, wanted = _part(self.ratings, in_training), self._favourites(~in_training)
        users = [row for row, user in enumerate(training.user_ids) if user in wanted]
        if not users:
            raise InputError(
                f"{len(self.ratings)} {self.ratings.kind} are too few to evaluate on: no user has "
                "both a held-out favourite and a history"
            )
        favourites = [wanted[training.user_ids[user]] for user in users]
        for method in methods:
            row = {"method": method, "users": len(users)}
            if method == "uc" and (note := why_not(method, Tensor.from_ratings(training))):
                yield row | {"ndcg": np.nan, "recall": np.nan, "note": note}
                continue
            lists = self._lists(method, training, users)
            ndcg, recall = np.mean([*map(self._quality, lists, favourites)], axis=0)
            yield row | {"ndcg": ndcg, "recall": recall, "note": ""}

    def _favourites(self, among: Bools) -> dict[str, set[str]]:
        ratings, found = self.ratings, dict[str, set[str]]()
        chosen = among & self._is_liked(ratings)
        for user, item in zip(ratings.users[chosen], ratings.items[chosen], strict=True):
            found.setdefault(ratings.user_ids[user], set()).add(ratings.item_ids[item])
        return found

    def _is_liked(self, part: Ratings) -> Bools:
        """Every click is."""
        return part.values >= self.ratings.from_stars(LIKED_STARS)

    def _lists(self, method: str, training: Ratings, users: list[int]) -> Iterator[Sequence[str]]:
        """Items' ids, as `recommend` or `complete` would list them."""
        if method in _COMPLETIONS:
            fair: dict[str, Any] = {"factors": self.settings.get("factors"), "seed": self.seed}
            completion = complete(training, method=method, **(fair if method in FAIR_SVDS else {}))
            return (completion.top_n(training.user_ids[u], self.top).index.tolist() for u in users)
        if method == POPULARITY:
            liked = training.items[self._is_liked(training)]
            likes = np.bincount(liked, minlength=training.n_items).astype(float)
            rated = (training.items[training.history(user)] for user in users)
            return (_ids(training.item_ids, best_items(likes, each, self.top)) for each in rated)
        return self._lists_of_model(method, training, users)

    def _lists_of_model(
        self, name: str, training: Ratings, users: list[int]
    ) -> Iterator[list[str]]:
        family = families()[name]
        own = {key: value for key, value in self.settings.items() if key in family.options}
        model = train_model(name, training, own | {"seed": self.seed})
        lister, known = ModelLister(model), model.ratings
        for first in range(0, len(users), _USERS_AT_ONCE):
            batch = users[first : first + _USERS_AT_ONCE]
            for user, (items, _) in zip(batch, lister(batch, self.top), strict=True):
                yield _ids(known.item_ids, items) if len(known.history(user)) else []

    def _quality(self, listed: Sequence[str], favourites: set[str]) -> tuple[float, float]:
        """nDCG, where each favourite gains 1, and recall."""
        places = np.flatnonzero([item in favourites for item in listed])
        ideal = np.arange(min(len(favourites), self.top))
        gained, possible = ((1 / np.log2(each + 2)).sum() for each in (places, ideal))
        return gained / possible, len(places) / len(favourites)


def _part(ratings: Ratings, kept: Bools) -> Ratings:
    """As if read from a file of these alone: no model may list an item that it never saw."""
    (users, user_rows), (items, item_rows) = (
        np.unique(rows[kept], return_inverse=True) for rows in (ratings.users, ratings.items)
    )
    return replace(
        ratings,
        users=user_rows,
        items=item_rows,
        values=ratings.values[kept],
        user_ids=tuple(_ids(ratings.user_ids, users)),
        item_ids=tuple(_ids(ratings.item_ids, items)),
        titles=None,
    )


def _ids(ids: Sequence[str], rows: Ints) -> list[str]:
    return [ids[row] for row in rows]
