"""What the GPU's engines share: groups of replicas that fit the card, and scoring on the card."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contrashift.arrays import Floats
from contrashift.kernels import cuda
from contrashift.models.base import NOTHING_REMOVED, Model, Retraining

# Of the card's free memory. The rest is for the ratings, for scoring and for other programs.
_SHARE_FOR_REPLICAS = 0.8
# The most numbers in one of scoring's intermediate results, of which it holds a few at a time.
_NUMBERS_AT_ONCE = 2**23


class CudaEngine(ABC):
    """Trains a model's replicas on the calling thread's GPU. Make a new one for each call.

    No result may depend on the group in which a replica is trained, since free memory decides that.
    """

    def __init__(self, model: Model, threads: int, replicas_per_processor: int) -> None:
        self._model, self._ratings, self._threads = model, model.ratings, threads
        self._card = cuda.card()
        self._largest_group = max(1, replicas_per_processor * self._card.processors)

    def train(self) -> dict[str, np.ndarray]:
        """The parameters of the model with nothing removed."""
        with cuda.exclusive_use():
            return self._parameters(self._train([NOTHING_REMOVED]), 0)

    def retrain(self, retrainings: Sequence[Retraining]) -> Floats:
        """What `Model.retrain` returns."""
        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self._ratings.n_items))
        first, most = 0, self._largest_group
        with cuda.exclusive_use():
            while first < len(retrainings):
                end = first + self._count_fitting(retrainings[first : first + most])
                try:
                    self._retrain_group(retrainings[first:end], scores[rows[first] : rows[end]])
                    first = end
                except torch.OutOfMemoryError:
                    # Another program has taken memory that was free a moment ago.
                    most = (end - first) // 2
                    if not most:
                        raise
        return scores

    @abstractmethod
    def _bytes_of(self, retraining: Retraining) -> int:
        """The card's memory that one replica takes."""

    @abstractmethod
    def _train(self, group: Sequence[Retraining]) -> Sequence[Tensor]:
        """The trained parameters of a group, on the card. Divergence is an error."""

    @abstractmethod
    def _parameters(self, trained: Sequence[Tensor], replica: int) -> dict[str, np.ndarray]:
        """One replica's `Model.parameters`, on the host."""

    @abstractmethod
    def _scores(self, trained: Sequence[Tensor], replicas: Tensor, users: Tensor) -> Tensor:
        """For each pair of a replica and a user, every item's score in double precision."""

    def _count_fitting(self, retrainings: Sequence[Retraining]) -> int:
        needed = np.cumsum([self._bytes_of(each) for each in retrainings])
        return max(1, int((needed <= _SHARE_FOR_REPLICAS * cuda.card().free_bytes).sum()))

    def _retrain_group(self, group: Sequence[Retraining], scores: Floats) -> None:
        replicas = np.repeat(np.arange(len(group)), [len(each.users) for each in group])
        # An unknown user must fail on the host: on the card it would end all use of the GPU.
        users = np.arange(self._ratings.n_users)[[user for each in group for user in each.users]]
        trained, width = self._train(group), max(16, self._model.settings["factors"])
        at_once = max(1, _NUMBERS_AT_ONCE // (width * (self._ratings.n_items + 3 * width)))
        for first in range(0, len(users), at_once):
            part = np.s_[first : first + at_once]
            on_card = self._scores(trained, self._tensor(replicas[part]), self._tensor(users[part]))
            torch.from_numpy(scores[part]).copy_(on_card)
        # The host sums in another order, which moves a score's last digit. A control with nothing
        # removed must equal the base model exactly, so it is scored on the host as that model is.
        base_seeds = (None, self._model.settings["seed"])
        for replica, retraining in enumerate(group):
            if not len(retraining.removed) and retraining.seed in base_seeds:
                model = replace(self._model, parameters=self._parameters(trained, replica))
                scores[replicas == replica] = [model.scores(user) for user in retraining.users]

    def _in_threads(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """`map` on the host's threads, with no more results in memory than there are threads."""
        with ThreadPoolExecutor(self._threads) as pool:
            for first in range(0, len(items), self._threads):
                yield from pool.map(function, items[first : first + self._threads])

    def _tensor(self, array: Any, dtype: type = np.int64) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array, dtype), device=self._card.device)

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self._card.device)


def ordered_product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm` summed in a fixed order; cuBLAS's order depends on the number of matrices."""
    total = left[:, :, 0, None] * right[:, None, 0]
    for k in range(1, left.shape[2]):
        total += left[:, :, k, None] * right[:, None, k]
    return total
