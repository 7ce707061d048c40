"""The compiled engine: Surprise's updates in Surprise's order, with removals as a mask."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.base import Retraining
from contrashift.models.svd.kernel import LANES, LOOKAHEAD, epoch_kernel

_START_DEVIATION = 0.1


@dataclass
class Replicas:
    """Models in training, side by side; `p` and `q` are padded with zeros, which stay zero."""

    p: Floats
    q: Floats
    b_u: Floats
    b_i: Floats
    mean: Floats
    factors: int

    def parameters(self, replica: int) -> dict[str, np.ndarray]:
        return {
            "p": self.p[:, replica, : self.factors].copy(),
            "q": self.q[:, replica, : self.factors].copy(),
            "b_u": self.b_u[:, replica].copy(),
            "b_i": self.b_i[:, replica].copy(),
            "mean": np.array(self.mean[replica]),
        }


class CompiledEngine:
    def __init__(self, ratings: Ratings, settings: Mapping[str, Any], biased: bool) -> None:
        self._ratings, self._settings, self._biased = ratings, settings, biased
        self._width = -(-settings["factors"] // LANES) * LANES
        # Wide rows keep the CPU busy by themselves, and more of them would overflow its cache.
        self.group_size = 4 if self._width <= 32 else 2
        self._items = np.pad(ratings.items[ratings.by_user], (0, LOOKAHEAD))
        self._values = np.pad(ratings.values[ratings.by_user].astype(np.float32), (0, LOOKAHEAD))
        self._visit_of = np.empty(len(ratings), dtype=np.int64)
        self._visit_of[ratings.by_user] = np.arange(len(ratings))
        self._sum = ratings.values.sum()
        self._base_start = self._draw_start(settings["seed"])

    def fit(self, group: Sequence[Retraining]) -> list[dict[str, np.ndarray]]:
        """The parameters of up to `group_size` models."""
        *_, trained = self.epochs(group)
        return [trained.parameters(replica) for replica in range(len(group))]

    def epochs(self, group: Sequence[Retraining]) -> Iterator[Replicas]:
        """The same live object before the first epoch and after each."""
        state = self._start(group)
        arrays = (state.p, state.q, state.b_u, state.b_i, state.mean)
        visits = (self._ratings.user_starts, self._items, self._values, self._removed_from(group))
        run_epoch = epoch_kernel(self._width, self.group_size, self._biased)
        rates, decays = self._rates_and_decays()
        yield state
        for _ in range(self._settings["epochs"]):
            run_epoch(*arrays, *visits, rates, decays)
            yield state

    def _start(self, group: Sequence[Retraining]) -> Replicas:
        users, items = self._ratings.n_users, self._ratings.n_items
        size, factors = self.group_size, self._settings["factors"]
        state = Replicas(
            p=aligned_zeros((users, size, self._width)),
            q=aligned_zeros((items, size, self._width)),
            b_u=aligned_zeros((users, size)),
            b_i=aligned_zeros((items, size)),
            mean=aligned_zeros((size,)),
            factors=factors,
        )
        for m, retraining in enumerate(group):
            seed = retraining.seed
            start = self._base_start if seed is None else self._draw_start(seed)
            state.p[:, m, :factors], state.q[:, m, :factors] = start
            state.mean[m] = self._mean_without(retraining.removed) if self._biased else 0
        return state

    def _draw_start(self, seed: int) -> tuple[Floats, Floats]:
        rows = self._ratings.n_users + self._ratings.n_items
        drawn = np.random.RandomState(seed).normal(
            0, _START_DEVIATION, (rows, self._settings["factors"])
        )
        p, q = np.split(drawn.astype(np.float32), [self._ratings.n_users])
        return p, q

    def _mean_without(self, removed: Ints) -> float:
        values = self._ratings.values
        return (self._sum - values[removed].sum()) / max(len(values) - len(removed), 1)

    def _removed_from(self, group: Sequence[Retraining]) -> Ints:
        """For each visit, one bit a replica: set where the replica lacks that rating."""
        bits = np.zeros(len(self._ratings), dtype=np.uint8)
        for m, retraining in enumerate(group):
            bits[self._visit_of[retraining.removed]] |= 1 << m
        return bits

    def _rates_and_decays(self) -> tuple[Floats, Floats]:
        """Both are 0 for a removed rating, which leaves every parameter exactly as it is.

        A decay is added, not multiplied in: rounding 0.9999 to float32 would move scores by 3e-4.
        """
        removed = np.arange(1 << self.group_size)[:, None] >> np.arange(self.group_size) & 1
        rates = (1 - removed) * self._settings["learning_rate"]
        decays = -rates * self._settings["regularisation"]
        return rates.astype(np.float32), decays.astype(np.float32)
