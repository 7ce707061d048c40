"""Training with torch, a fixed number of replicas at once: the engine of `device: cuda`.

Another width would pick other matrix kernels and round differently, so a group that is not full
is padded with replicas from which nothing is removed.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.mlp.network import Network, Trained, starting_network, visiting_order
from contrashift.models.mlp.settings import BETA_1, BETA_2, EPSILON, Settings

WIDTH = 64


class BatchedEngine:
    def __init__(
        self,
        ratings: Ratings,
        settings: Settings,
        removals: Sequence[Ints],
        dtype: type = np.float32,
    ) -> None:
        self._ratings, self._settings = ratings, settings
        self._device = _usable(settings.device)
        self._start = starting_network(ratings, settings).astype(dtype)
        self._parameters = [
            torch.stack([self._tensor(np.atleast_2d(array))] * WIDTH).requires_grad_()
            for array in self._start
        ]
        self._adam = torch.optim.Adam(
            self._parameters, settings.learning_rate, (BETA_1, BETA_2), EPSILON, fused=True
        )
        self._users, self._items = self._tensor(ratings.users), self._tensor(ratings.items)
        self._values = self._tensor(ratings.values.astype(dtype))
        kept = np.ones((WIDTH, len(ratings)), dtype=bool)
        for index, removed in enumerate(removals):
            kept[index, removed] = False
        self._kept = self._tensor(kept)
        self._squares = self._tensor(np.zeros(WIDTH))

    def train_epoch(self, number: int) -> None:
        order = self._tensor(visiting_order(self._ratings, self._settings, number))
        self._squares.zero_()
        with _deterministic():
            for batch in order.split(self._settings.batch_size):
                errors = (self._scores(batch) - self._values[batch]) * self._kept[:, batch]
                squares = errors.square().sum(dim=1)
                self._adam.zero_grad()
                (squares.sum() / len(batch)).backward()
                self._adam.step()
                self._squares += squares.detach()

    def trained(self, index: int) -> Trained:
        network = Network._make(
            stacked[index].detach().cpu().numpy().reshape(array.shape).copy()
            for stacked, array in zip(self._parameters, self._start, strict=True)
        )
        return Trained(network, self._squares[index].item() / len(self._ratings))

    def _scores(self, batch: torch.Tensor) -> torch.Tensor:
        p, q, w_p, w_q, b_1, w_2, b_2, w_3, b_3 = self._parameters
        from_users = torch.baddbmm(b_1, p.index_select(1, self._users[batch]), w_p)
        h_1 = torch.baddbmm(from_users, q.index_select(1, self._items[batch]), w_q).relu()
        h_2 = torch.baddbmm(b_2, h_1, w_2).relu()
        return (h_2 * w_3).sum(dim=2) + b_3[:, 0]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)


def _usable(device: str) -> str:
    # cuBLAS repeats its results only with a fixed workspace, which it reads when it starts.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"device is cuda, but torch {torch.__version__} finds no GPU here: use a machine "
            "with a GPU and a CUDA build of torch, or set device to cpu"
        )
    return device


@contextmanager
def _deterministic() -> Iterator[None]:
    """On a GPU, an embedding's gradient is otherwise summed in an order left to chance."""
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)
