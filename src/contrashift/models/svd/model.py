"""SVD, equation 2: `s(u, i) = ⟨p_u, q_i⟩`, to which `svd-biased` adds `mean + b_u + b_i`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.base import NOTHING_REMOVED, Retraining
from contrashift.models.devices import require_cuda
from contrashift.models.factor_model import FactorModel, Parameters, checked_parameters
from contrashift.models.svd import SvdSettings

if TYPE_CHECKING:
    from contrashift.models.cuda_engine import CudaEngine
    from contrashift.models.svd.engine import CompiledEngine
    from contrashift.models.svd.surprise_engine import SurpriseEngine


class Svd(FactorModel):
    settings: SvdSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, SvdSettings.checked(name, settings), {})
        if model.settings.device == "cuda":
            model.parameters = model._cuda_engine().train()
        else:
            (model.parameters,) = model._fit([NOTHING_REMOVED])
        return model

    @property
    def biased(self) -> bool:
        return self.name == "svd-biased"

    def penalties(self, side: Literal["user", "item"]) -> Floats:
        """λ for each entry of a user's or an item's row: its factors, and then its bias if any."""
        given, usual = self.settings.regularisers or {}, self.settings.regularisation
        factor, bias = ("p", "b_u") if side == "user" else ("q", "b_i")
        names = [factor] * self.settings.factors + [bias] * self.biased
        return np.array([given.get(name, usual) for name in names], dtype=float)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        if self.settings.device == "cuda":
            return self._cuda_engine(threads).retrain(retrainings)
        return super().retrain(retrainings, threads)

    def _groups(self, retrainings: Sequence[Retraining], threads: int) -> list[range]:
        indices, size = range(len(retrainings)), self._engine.group_size
        return [indices[first : first + size] for first in indices[::size]]

    def _fit(self, group: Sequence[Retraining]) -> Iterator[Parameters]:
        rate = self.settings.learning_rate
        return (checked_parameters(each, rate, "SVD") for each in self._engine.fit(group))

    @cached_property
    def _engine(self) -> "CompiledEngine | SurpriseEngine":
        # Imported here because most steps only read a model, and need neither numba nor Surprise.
        if self.settings.engine == "compiled":
            from contrashift.models.svd.engine import CompiledEngine

            return CompiledEngine(self.ratings, self.settings, self.biased)
        if self.settings.engine == "surprise":
            from contrashift.models.svd.surprise_engine import SurpriseEngine

            return SurpriseEngine(self.ratings, self.settings, self.biased)
        raise InputError("this model was fitted elsewhere, so its training cannot be repeated")

    def _cuda_engine(self, threads: int = 1) -> "CudaEngine":
        require_cuda()
        from contrashift.models.svd.cuda_engine import SvdCudaEngine

        return SvdCudaEngine(self, threads)


MODEL = Svd
