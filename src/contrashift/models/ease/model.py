"""EASE: with `P = (XᵀX + λI)⁻¹`, the user with the row x gives item j `x_j − (xP)_j / P_jj`.

A retraining keeps λ, the set of items and the ratings' spread σ. It takes each user's mean anew.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.base import Model, Retraining
from contrashift.models.ease import EaseSettings
from contrashift.models.ease.inverse import ByItems, ByUsers, Inverse, fit, rounded
from contrashift.models.ease.user import User, inputs

# Explaining a batch of users asks for each of them several times.
_USERS_REMEMBERED = 64
# Beyond this share of the users or items, updating for each user costs more than a fresh fit.
_MOST_UPDATED = 0.05


class Ease(Model):
    settings: EaseSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        complete, spread = EaseSettings.checked(name, settings), spread_of(ratings)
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

    @cached_property
    def user(self) -> Callable[[int], User]:
        return lru_cache(_USERS_REMEMBERED)(partial(User, self.inverse, self.ratings, self._spread))

    @cached_property
    def inverse(self) -> Inverse:
        return self._inverse_from(self.parameters)

    @property
    def _spread(self) -> float:
        return float(self.parameters["spread"])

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


def spread_of(ratings: Ratings) -> float:
    """σ: the root mean square of each rating less its user's mean."""
    spread = np.sqrt(np.mean((ratings.values - _user_means(ratings.users, ratings.values)) ** 2))
    # Where each user's ratings are all alike, as clicks are, what is left is rounding.
    largest = float(np.abs(ratings.values).max())
    return float(spread) if spread > 1e-9 * largest else largest or 1.0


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
