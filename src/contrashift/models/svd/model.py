"""SVD, equation 2: `s(u, i) = ⟨p_u, q_i⟩`, to which `svd-biased` adds `mean + b_u + b_i`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.base import Model, Retraining
from contrashift.models.devices import require_torch
from contrashift.models.svd import SvdSettings

# No usable model comes near this, and a diverging one can end just short of infinity.
_LARGEST_PARAMETER = 1e6


class _Engine(Protocol):
    group_size: int

    def fit(self, group: Sequence[Retraining]) -> Iterable[dict[str, np.ndarray]]: ...


class Svd(Model):
    settings: SvdSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, SvdSettings.checked(name, settings), {})
        (model.parameters,) = model._fit([Retraining(0, np.empty(0, dtype=np.int64))])
        return model

    @property
    def biased(self) -> bool:
        return self.name == "svd-biased"

    @property
    def _on_gpu(self) -> bool:
        return self.settings.device == "cuda"

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        return _scores(self._readable, user, p_u)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        size = self._engine.group_size
        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self.ratings.n_items))

        def retrain_group(first: int) -> None:
            for n, parameters in enumerate(self._fit(retrainings[first : first + size]), first):
                readable = _for_scoring(parameters)
                for row, user in enumerate(retrainings[n].users, rows[n]):
                    scores[row] = _scores(readable, user)

        with ThreadPoolExecutor(threads) as pool:
            # One group may fill a GPU's memory, and torch's choice of GPU is this thread's.
            spread = map if self._on_gpu else pool.map
            list(spread(retrain_group, range(0, len(retrainings), size)))
        return scores

    def _fit(self, group: Sequence[Retraining]) -> Iterator[dict[str, np.ndarray]]:
        return (
            checked_parameters(each, self.settings.learning_rate)
            for each in self._engine.fit(group)
        )

    @cached_property
    def _readable(self) -> dict[str, np.ndarray]:
        return _for_scoring(self.parameters)

    @cached_property
    def _engine(self) -> _Engine:
        # Imported here because most steps only read a model, and need neither numba nor Surprise.
        if self._on_gpu:
            require_torch()
            from contrashift.models.svd.cuda_engine import CudaEngine

            return CudaEngine(self.ratings, self.settings, self.biased)
        if self.settings.engine == "compiled":
            from contrashift.models.svd.engine import CompiledEngine

            return CompiledEngine(self.ratings, self.settings, self.biased)
        if self.settings.engine == "surprise":
            from contrashift.models.svd.surprise_engine import SurpriseEngine

            return SurpriseEngine(self.ratings, self.settings, self.biased)
        raise InputError("this model was fitted elsewhere, so its training cannot be repeated")


MODEL = Svd


def checked_parameters(
    parameters: dict[str, np.ndarray], learning_rate: float, model: str = "SVD"
) -> dict[str, np.ndarray]:
    if not all(np.abs(array).max() < _LARGEST_PARAMETER for array in parameters.values()):
        raise ConvergenceError(
            f"{model} training diverged (its factors overflowed or became NaN): the learning rate "
            f"{learning_rate} is too large for these ratings; lower it"
        )
    return parameters


def _for_scoring(parameters: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every user's scores read the whole of `q` in float64, so it is converted once."""
    return parameters | {"q": parameters["q"].astype(np.float64)}


def _scores(parameters: Mapping[str, np.ndarray], user: int, p_u: Floats | None = None) -> Floats:
    p_u = parameters["p"][user] if p_u is None else p_u
    # BLAS would round differently with the number of threads.
    dots = np.einsum("if,f->i", np.asarray(parameters["q"], float), np.asarray(p_u, float))
    return dots + parameters["b_i"] + (float(parameters["mean"]) + float(parameters["b_u"][user]))
