"""BPR as a model of the study: `s(u, i) = ⟨p_u, q_i⟩`, trained to put clicks above negatives."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.base import Model, Retraining
from contrashift.models.bpr import BprSettings
from contrashift.models.svd.model import checked_parameters

# The models of a group share the drawing of the steps, which costs as much as training one.
_LARGEST_GROUP = 16
_GROUP_BYTES = 200_000_000


class Bpr(Model):
    settings: BprSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, BprSettings.checked(name, settings), {})
        (model.parameters,) = model._fit(model.settings.seed, [np.empty(0, dtype=np.int64)])
        return model

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        return _scores(self._q, self.parameters["p"][user] if p_u is None else p_u)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self.ratings.n_items))
        seeds = [self.settings.seed if each.seed is None else each.seed for each in retrainings]

        def retrain_group(group: list[int]) -> None:
            trained = self._fit(seeds[group[0]], [retrainings[n].removed for n in group])
            for n, parameters in zip(group, trained, strict=True):
                q = parameters["q"].astype(float)
                for row, user in enumerate(retrainings[n].users, rows[n]):
                    scores[row] = _scores(q, parameters["p"][user])

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(retrain_group, self._groups(seeds, threads)))
        return scores

    def _groups(self, seeds: Sequence[int], threads: int) -> list[list[int]]:
        """The retrainings' numbers, in groups of one seed, and enough of them for every thread."""
        fitting = _GROUP_BYTES // sum(table.nbytes for table in self.parameters.values())
        size = max(1, min(_LARGEST_GROUP, fitting, -(-len(seeds) // threads)))
        by_seed = groupby(sorted(range(len(seeds)), key=seeds.__getitem__), seeds.__getitem__)
        alike = [list(numbers) for _, numbers in by_seed]
        return [each[first : first + size] for each in alike for first in range(0, len(each), size)]

    def _fit(self, seed: int, removals: Sequence[Ints]) -> list[dict[str, np.ndarray]]:
        # Imported here because most steps only read a model, and need no numba.
        from contrashift.models.bpr.engine import train

        return [
            checked_parameters({"p": each.p, "q": each.q}, self.settings.learning_rate, "BPR")
            for each in train(self.ratings, replace(self.settings, seed=seed), removals)
        ]

    @cached_property
    def _q(self) -> Floats:
        return self.parameters["q"].astype(float)


MODEL = Bpr


def _scores(q: Floats, p_u: Floats) -> Floats:
    # BLAS would round differently with the number of threads.
    return np.einsum("if,f->i", q, np.asarray(p_u, float))
