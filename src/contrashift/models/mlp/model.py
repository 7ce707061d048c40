"""The MLP as a model of the study. Its engines are imported on use, so the CPU needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.base import Model, Retraining
from contrashift.models.devices import require_cuda
from contrashift.models.mlp import GPU_ENGINE, RECIPES, MlpSettings
from contrashift.models.mlp.network import Network, group_by_seed, network_class

if TYPE_CHECKING:
    from contrashift.models.cuda_engine import CudaEngine


@dataclass(eq=False, repr=False)
class Mlp(Model):
    """A network that is trained in single precision, and scored in double."""

    settings: MlpSettings

    def __post_init__(self) -> None:
        # Stored settings do not say which recipe they belong to; the model's name does.
        self.settings = RECIPES[self.name](**self.settings)

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, RECIPES[name].completed(settings, len(ratings)), {})
        if model.settings.device == "cuda":
            return replace(model, parameters=model._cuda_engine().train())
        from contrashift.models.mlp.cpu import train_networks

        (network,) = train_networks(ratings, model.settings, [np.empty(0, np.int64)])
        return replace(model, parameters=network._asdict())

    @cached_property
    def network(self) -> Network:
        return network_class(self.settings.smooth)(**self.parameters).astype(np.float64)

    @cached_property
    def item_inputs(self) -> Floats:
        return self.network.item_inputs()

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        p_u = self.network.p[user] if p_u is None else p_u
        return self.network.output(self.network.user_inputs(p_u) + self.item_inputs)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        removals = [np.asarray(each.removed, np.int64) for each in retrainings]
        if any(((each < 0) | (each >= len(self.ratings))).any() for each in removals):
            raise InputError(f"removed positions must lie between 0 and {len(self.ratings) - 1}")
        if self.settings.device == "cuda":
            return self._cuda_engine(threads).retrain(retrainings)
        from contrashift.models.mlp.cpu import train_networks

        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self.ratings.n_items))
        for settings, indices in group_by_seed(self.settings, retrainings):
            with_seed = [removals[index] for index in indices]
            networks = train_networks(self.ratings, settings, with_seed, threads)
            for index, network in zip(indices, networks, strict=True):
                replica = replace(self, parameters=network._asdict())
                for row, user in enumerate(retrainings[index].users, rows[index]):
                    scores[row] = replica.scores(user)
        return scores

    def _cuda_engine(self, threads: int = 1) -> "CudaEngine":
        if self.settings.gpu_engine != GPU_ENGINE:
            raise InputError(
                "this MLP was trained on cuda by another release, whose rounding its retrainings "
                "could not repeat: train it again"
            )
        require_cuda()
        from contrashift.models.mlp.cuda_engine import MlpCudaEngine

        return MlpCudaEngine(self, threads)


MODEL = Mlp
