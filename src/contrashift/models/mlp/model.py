"""The MLP as a model of the study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.base import Model, Retraining
from contrashift.models.mlp.engines import sized_for_device, train_networks
from contrashift.models.mlp.network import Network, network_class
from contrashift.models.mlp.settings import RECIPES, Settings


class Mlp(Model):
    """Trained in single precision; scores are computed from those parameters in double."""

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        complete = sized_for_device(RECIPES[name].completed(settings, len(ratings)), ratings)
        (network,) = train_networks(ratings, complete, [np.empty(0, np.int64)])
        return cls(name, ratings, complete.stored(), network._asdict())

    @cached_property
    def recipe(self) -> Settings:
        return RECIPES[self.name](**self.settings)

    @cached_property
    def network(self) -> Network:
        return network_class(RECIPES[self.name].smooth)(**self.parameters).astype(np.float64)

    @cached_property
    def item_inputs(self) -> Floats:
        return self.network.item_inputs()

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        p_u = self.network.p[user] if p_u is None else p_u
        return self.network.output(self.network.user_inputs(p_u) + self.item_inputs)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        by_seed = defaultdict(list)
        for n, retraining in enumerate(retrainings):
            by_seed[self.recipe.seed if retraining.seed is None else retraining.seed].append(n)
        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self.ratings.n_items))
        for seed, numbers in by_seed.items():
            settings = replace(self.recipe, seed=seed)
            if seed != self.recipe.seed and settings.replicas:
                # Replicas share their batches, so a new seed would leave the rest of a group idle.
                settings = replace(settings, replicas=1)
            removals = [self._positions(retrainings[n].removed) for n in numbers]
            networks = train_networks(self.ratings, settings, removals, threads)
            for n, network in zip(numbers, networks, strict=True):
                replica = replace(self, parameters=network._asdict())
                for row, user in enumerate(retrainings[n].users, rows[n]):
                    scores[row] = replica.scores(user)
        return scores

    def _positions(self, removed: Ints) -> Ints:
        positions = np.asarray(removed, dtype=np.int64)
        if ((positions < 0) | (positions >= len(self.ratings))).any():
            raise InputError(f"removed positions must lie between 0 and {len(self.ratings) - 1}")
        return positions


MODEL = Mlp
