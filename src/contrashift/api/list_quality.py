"""The nDCG and recall of each method's lists on held-out favourites: `evaluate(lists=True)`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from contrashift.api.request import LIKED_STARS
from contrashift.arrays import Bools, Ints
from contrashift.completion.api import complete
from contrashift.completion.comparison import settings_for, training_mask, why_not
from contrashift.completion.fit import COMPLETIONS, FAIR_SVDS
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Kind, Ratings
from contrashift.errors import InputError
from contrashift.models.lists import Candidates, Lister
from contrashift.models.registry import families, train_model

POPULARITY = "popularity"


def list_methods(kind: Kind) -> list[str]:
    """The methods that can make lists from this kind of data."""
    models = [name for name, family in families().items() if kind in family.kinds]
    return [POPULARITY, *models, *(COMPLETIONS if kind == "ratings" else ())]


@dataclass(frozen=True)
class ListQuality:
    """Measures the methods' lists. Each takes its own `settings`; their seed draws the splits."""

    ratings: Ratings
    fraction: float
    top: int
    settings: Mapping[str, Any]
    methods: Sequence[str]

    def on_split(self, repeat: int) -> Iterator[dict[str, Any]]:
        """One row a method: means over the users who have a held-out favourite and a history."""
        in_training = training_mask(len(self.ratings), self.fraction, self.settings["seed"], repeat)
        training, wanted = _part(self.ratings, in_training), self._favourites(~in_training)
        users = [row for row, user in enumerate(training.user_ids) if user in wanted]
        if not users:
            raise InputError(
                f"{len(self.ratings)} {self.ratings.kind} are too few to evaluate on: no user has "
                "both a held-out favourite and a history"
            )
        favourites = [wanted[training.user_ids[user]] for user in users]
        for method in self.methods:
            row = {"method": method, "users": len(users)}
            if method == "uc" and (note := why_not(method, Tensor.from_ratings(training))):
                yield row | {"ndcg": np.nan, "recall": np.nan, "note": note}
                continue
            lists = self._lists(method, training, users)
            each = map(partial(ndcg_and_recall, self.top), lists, favourites)
            ndcg, recall = np.mean([*each], axis=0)
            yield row | {"ndcg": ndcg, "recall": recall, "note": ""}

    def _favourites(self, among: Bools) -> dict[str, set[str]]:
        ratings, found = self.ratings, dict[str, set[str]]()
        chosen = among & self._is_liked(ratings)
        for user, item in zip(ratings.users[chosen], ratings.items[chosen], strict=True):
            found.setdefault(ratings.user_ids[user], set()).add(ratings.item_ids[item])
        return found

    def _is_liked(self, part: Ratings) -> Bools:
        """Clicks and high ratings count as liked."""
        return part.values >= self.ratings.from_stars(LIKED_STARS)

    def _lists(self, method: str, training: Ratings, users: list[int]) -> list[list[str]]:
        """The ids of the items that `recommend` or `complete` would list for each user."""
        if method in COMPLETIONS:
            fair = {key: self.settings.get(key) for key in ("factors", "seed")}
            given: dict[str, Any] = fair if method in FAIR_SVDS else {}
            completion = complete(training, method=method, **given)
            lists = completion.top_n_many([training.user_ids[user] for user in users], self.top)
            return [list(best) for _, best in lists]
        if method == POPULARITY:
            likes = np.bincount(training.items, self._is_liked(training), training.n_items)
            factors = np.ones((training.n_users, 1)), likes[:, None].astype(float)
            known, lister = training, Lister(factors, Candidates.unrated(training))
        else:
            model = train_model(method, training, settings_for(method, self.settings))
            known, lister = model.ratings, Lister(model, Candidates.unrated(model.ratings))
        return [
            _ids(known.item_ids, items[items >= 0]) if len(known.history(user)) else []
            for user, items in zip(users, lister.best(users, self.top)[0], strict=True)
        ]


def ndcg_and_recall(top: int, listed: Iterable[Any], favourites: set[Any]) -> tuple[float, float]:
    """The quality of one list of length `top`, in which each favourite gains 1."""
    places = np.flatnonzero([item in favourites for item in listed])
    ideal = np.arange(min(len(favourites), top))
    gained, possible = ((1 / np.log2(each + 2)).sum() for each in (places, ideal))
    return gained / possible, len(places) / len(favourites)


def _part(ratings: Ratings, kept: Bools) -> Ratings:
    """The kept ratings, without other users and items: no model may list an item it never saw."""
    (users, user_rows), (items, item_rows) = (
        np.unique(rows[kept], return_inverse=True) for rows in (ratings.users, ratings.items)
    )
    return replace(
        ratings.select(kept),
        users=user_rows,
        items=item_rows,
        user_ids=tuple(_ids(ratings.user_ids, users)),
        item_ids=tuple(_ids(ratings.item_ids, items)),
        titles=None,
        non_clicks=None,
        other_non_clicks=None,
    )


def _ids(ids: Sequence[str], rows: Ints) -> list[str]:
    return [ids[row] for row in rows]
