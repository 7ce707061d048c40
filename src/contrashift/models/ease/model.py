"""EASE: with `P = (XᵀX + λI)⁻¹`, the user with the row x gives item j `x_j − (xP)_j / P_jj`.

A retraining keeps λ, the set of items and σ (see `spread.py`). It takes each user's mean anew.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.base import Model, Retraining
from contrashift.models.ease import EaseSettings
from contrashift.models.ease.checked_list import checked_list
from contrashift.models.ease.inverse import ByItems, ByUsers, Inverse, Updated, fit, rounded
from contrashift.models.ease.spread import Spread
from contrashift.models.ease.user import User, inputs

# Explaining a batch of users asks for each of them several times.
_USERS_REMEMBERED = 64
# Beyond this share of the users or items, updating for each user costs more than a fresh fit.
_MOST_UPDATED = 0.05


class Ease(Model):
    settings: EaseSettings
    takes_histories = True

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        complete, spread = EaseSettings.checked(name, settings), Spread(ratings).value
        parameters = fit(input_matrix(ratings, spread), complete.penalty)
        return cls(name, ratings, complete, parameters | {"spread": np.array(spread)})

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        """Every item's score. `p_u`, if given, is a row of X over all items."""
        if p_u is None:
            return self.user(user).trained_scores()
        items = np.flatnonzero(p_u)
        return rounded(p_u - self.inverse.times(items, p_u[items]) / self.inverse.diagonal)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        """Retrain exactly. EASE draws nothing at random, so a retraining's seed changes nothing."""
        scores = np.empty((sum(len(each.users) for each in retrainings), self.ratings.n_items))
        for n, row in enumerate(row for each in retrainings for row in self._retrained(each)):
            scores[n] = row
        return scores

    def for_history(self, history: Ratings, replaced: int | None) -> Self:
        """Exactly what training with this history gives."""
        model, inverse = replace(self, ratings=history), self.inverse
        if replaced is not None:
            inverse = Updated(inverse, self.user(replaced).history, self.user(replaced).x, -1)
        model.inverse = Updated(inverse, history.items, self._row(history.values), 1)
        return model

    def checked_list(
        self, items: Ints, values: Floats, replaced: int | None, listing: Any, top: int, size: int
    ) -> list[tuple[Any, ...]]:
        """The list for a visitor's history, or for one that takes the place of a user's."""
        assert isinstance(self.inverse, ByItems | ByUsers)
        user = None if replaced is None else self.user(replaced)
        top, size = int(min(top, self.ratings.n_items)), int(min(size, len(items)))
        return checked_list(self.inverse, user, items, self._row(values), listing, top, size)

    def keeps_spread(self, user: int | None, values: Floats) -> bool:
        """Whether training finds this σ again, if the user or a visitor has any of these ratings.

        A model of version 1 has another σ, which depended on every rating.
        """
        return self.ratings.kind == "clicks" or (
            self._spreads.value == self._spread and self._spreads.stays(user, values)
        )

    @cached_property
    def user(self) -> Callable[[int], User]:
        return lru_cache(_USERS_REMEMBERED)(partial(User, self.inverse, self.ratings, self._spread))

    @cached_property
    def inverse(self) -> Inverse:
        return self._inverse_from(self.parameters)

    @cached_property
    def _spread(self) -> float:
        return float(self.parameters["spread"])

    @cached_property
    def _spreads(self) -> Spread:
        return Spread(self.ratings)

    def _row(self, values: Floats) -> Floats:
        if self.ratings.kind == "clicks":
            return values
        return inputs(values, values.sum() / len(values), self._spread)

    def _inverse_from(self, found: Mapping[str, Floats], removed: Ints | None = None) -> Inverse:
        if "item_inverse" in found:
            return ByItems(found["item_inverse"])
        x = input_matrix(self.ratings, self._spread, removed)
        return ByUsers(found["user_inverse"], found["diagonal"], x, self.settings.penalty)

    def _retrained(self, retraining: Retraining) -> list[Floats]:
        """Each user's scores, by a quicker formula where only that user loses ratings."""
        removed = np.unique(retraining.removed).astype(np.int64)
        changed = set(self.ratings.users[removed].tolist())
        others = [user for user in retraining.users if not changed <= {user}]
        together = iter(self._retrained_together(removed, others) if others else ())
        return [
            self._retrained_alone(removed, user) if changed <= {user} else next(together)
            for user in retraining.users
        ]

    def _retrained_alone(self, removed: Ints, row: int) -> Floats:
        user = self.user(row)
        return user.retrained(np.searchsorted(user.positions, removed))

    def _retrained_together(self, removed: Ints, readers: Sequence[int]) -> Floats:
        """The readers' scores, with all changed rows of X swapped at once (Woodbury's formula)."""
        changed = np.unique(self.ratings.users[removed])
        old, new = (input_matrix(self.ratings, self._spread, each) for each in (None, removed))
        rows = new[np.array(readers)]
        if len(changed) > _MOST_UPDATED * min(new.shape):
            fresh = self._inverse_from(fit(new, self.settings.penalty), removed)
            return rounded(rows.toarray() - _products(fresh, rows) / fresh.diagonal)
        swapped = [new[changed], old[changed]]
        vp = np.vstack([_products(self.inverse, each) for each in swapped])
        signs = np.diag(np.repeat([1.0, -1.0], len(changed)))
        solved = np.linalg.solve(signs + np.vstack([each @ vp.T for each in swapped]), vp)
        products = _products(self.inverse, rows) - rows @ vp.T @ solved
        diagonal = self.inverse.diagonal - (vp * solved).sum(axis=0)
        return rounded(rows.toarray() - products / diagonal)


MODEL = Ease


def input_matrix(ratings: Ratings, spread: float, removed: Ints | None = None) -> csr_array:
    """X, without the ratings at the positions `removed`."""
    kept = ratings.by_user
    if removed is not None:
        kept = kept[~np.isin(kept, removed)]
    users, values = ratings.users[kept], ratings.values[kept]
    starts = np.append(0, np.cumsum(np.bincount(users, minlength=ratings.n_users)))
    entries = inputs(values, _user_means(users, values), spread)
    return csr_array((entries, ratings.items[kept], starts), (ratings.n_users, ratings.n_items))


def _user_means(users: Ints, values: Floats) -> Floats:
    """For each rating, its user's mean rating."""
    return (np.bincount(users, values) / np.maximum(np.bincount(users), 1))[users]


def _products(inverse: Inverse, rows: csr_array) -> Floats:
    """`rows @ P`."""
    products = np.empty(rows.shape)
    for n in range(len(products)):
        entries = slice(rows.indptr[n], rows.indptr[n + 1])
        products[n] = inverse.times(rows.indices[entries], rows.data[entries])
    return products
