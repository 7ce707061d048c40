"""Surprise itself as the engine: the reference that the compiled engine is held to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.base import Retraining
from contrashift.models.svd import SvdSettings


class SurpriseEngine:
    group_size = 1

    def __init__(self, ratings: Ratings, settings: SvdSettings, biased: bool) -> None:
        try:
            import surprise
        except ImportError:
            raise InputError("the surprise engine needs the extra contrashift[surprise]") from None
        self._surprise = surprise
        self._ratings, self._settings, self._biased = ratings, settings, biased

    def fit(self, group: Sequence[Retraining]) -> list[dict[str, np.ndarray]]:
        return [
            surprise_parameters(self.algorithm(each.seed).fit(self.trainset(each.removed)))
            for each in group
        ]

    def algorithm(self, seed: int | None = None) -> Any:
        return self._surprise.SVD(
            n_factors=self._settings.factors,
            n_epochs=self._settings.epochs,
            lr_all=self._settings.learning_rate,
            reg_all=self._settings.regularisation,
            biased=self._biased,
            random_state=self._settings.seed if seed is None else seed,
        )

    def trainset(self, removed: Ints) -> Any:
        """The ratings left, as a `Trainset`. Surprise's loaders would renumber the ids."""
        ratings = self._ratings
        by_user: dict[int, list[tuple[int, float]]] = {u: [] for u in range(ratings.n_users)}
        by_item: dict[int, list[tuple[int, float]]] = {i: [] for i in range(ratings.n_items)}
        columns = (ratings.users, ratings.items, ratings.values)
        for u, i, value in zip(*(np.delete(c, removed).tolist() for c in columns), strict=True):
            by_user[u].append((i, value))
            by_item[i].append((u, value))
        return self._surprise.Trainset(
            ur=by_user,
            ir=by_item,
            n_users=ratings.n_users,
            n_items=ratings.n_items,
            n_ratings=len(ratings) - len(removed),
            rating_scale=ratings.scale,
            raw2inner_id_users={raw: row for row, raw in enumerate(ratings.user_ids)},
            raw2inner_id_items={raw: row for row, raw in enumerate(ratings.item_ids)},
        )


def surprise_parameters(fitted: Any) -> dict[str, np.ndarray]:
    mean = fitted.trainset.global_mean if fitted.biased else 0.0
    given = {"p": fitted.pu, "q": fitted.qi, "b_u": fitted.bu, "b_i": fitted.bi, "mean": mean}
    return {name: np.array(array) for name, array in given.items()}
