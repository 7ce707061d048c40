"""The compiled engine: Surprise's updates in Surprise's order, with removals as a mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.base import Retraining
from contrashift.models.svd import SvdSettings
from contrashift.models.svd.kernel import LANES, LOOKAHEAD, runs_kernel
from contrashift.models.svd.tiles import Runs, tile_by_tile, user_by_user

_START_DEVIATION = 0.1
# The size of a tile of item rows. It fits the smallest second-level cache of servers, 512 KB.
_TILE_BYTES = 320 * 1024
# With more users and items than this, more replicas gain a few percent and cost much memory.
_MANY_ROWS = 50_000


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


class _Visits:
    """The ratings in the order of some runs, as the kernel reads them."""

    def __init__(self, ratings: Ratings, runs: Runs) -> None:
        self.users, self.starts = runs.users, runs.starts
        self.items = np.pad(ratings.items[runs.positions], (0, LOOKAHEAD))
        self.values = np.pad(ratings.values[runs.positions].astype(np.float32), (0, LOOKAHEAD))
        self._visit_of = runs.visit_of_position()

    def removed_from(self, group: Sequence[Retraining]) -> Ints:
        """A byte for each visit, with one bit a replica, set if the replica lacks that rating."""
        bits = np.zeros(len(self._visit_of), dtype=np.uint8)
        for m, retraining in enumerate(group):
            bits[self._visit_of[retraining.removed]] |= 1 << m
        return bits


class Starts:
    """What a training starts from, on any device: Surprise's draws, and the mean rating."""

    def __init__(self, ratings: Ratings, settings: SvdSettings, biased: bool) -> None:
        self._ratings, self._factors, self._biased = ratings, settings.factors, biased
        self._sum = ratings.values.sum()
        self._of_base_model = self._draw(settings.seed)

    def rows(self, seed: int | None) -> Floats:
        """The starting factors: `p`, and below it `q`."""
        return self._of_base_model if seed is None else self._draw(seed)

    def mean(self, removed: Ints) -> float:
        if not self._biased:
            return 0
        values = self._ratings.values
        return (self._sum - values[removed].sum()) / max(len(values) - len(removed), 1)

    def _draw(self, seed: int | None) -> Floats:
        shape = (self._ratings.n_users + self._ratings.n_items, self._factors)
        return np.random.RandomState(seed).normal(0, _START_DEVIATION, shape).astype(np.float32)


class CompiledEngine:
    def __init__(self, ratings: Ratings, settings: SvdSettings, biased: bool) -> None:
        self._ratings, self._settings, self._biased = ratings, settings, biased
        self._width = -(-settings.factors // LANES) * LANES
        # Wide rows keep the CPU busy by themselves, and more of them would overflow its cache.
        self.group_size = 4 if self._width <= 32 else 2
        if self._width <= 64 and ratings.n_users + ratings.n_items < _MANY_ROWS:
            self.group_size *= 2
        self._starts = Starts(ratings, settings, biased)

    def fit(self, group: Sequence[Retraining]) -> list[dict[str, np.ndarray]]:
        """Train up to `group_size` models side by side, and return their parameters."""
        *_, trained = self.epochs(group)
        return [trained.parameters(replica) for replica in range(len(group))]

    def epochs(self, group: Sequence[Retraining]) -> Iterator[Replicas]:
        """Yield the replicas before the first epoch and after each. They change in place."""
        # Each number of replicas is a kernel to compile, so there are only three.
        size = next(n for n in (1, self.group_size // 2, self.group_size) if n >= len(group))
        state = self._start(group, size)
        yield state
        # Tiling costs about as much as one training, which only a long series of them repays.
        visits = self._in_tiles if len(group) == self.group_size > 1 else self._by_user
        arguments = (
            *(visits.users, state.p, state.q, state.b_u, state.b_i, state.mean),
            *(visits.starts, visits.items, visits.values, visits.removed_from(group)),
            *self._rates_and_decays(size),
        )
        for _ in range(self._settings.epochs):
            runs_kernel(self._width, size, self._biased)(*arguments)
            yield state

    @cached_property
    def _by_user(self) -> _Visits:
        return _Visits(self._ratings, user_by_user(self._ratings))

    @cached_property
    def _in_tiles(self) -> _Visits:
        items_in_tile = _TILE_BYTES // (4 * self.group_size * self._width)
        return _Visits(self._ratings, tile_by_tile(self._ratings, items_in_tile))

    def _start(self, group: Sequence[Retraining], size: int) -> Replicas:
        users, items = self._ratings.n_users, self._ratings.n_items
        factors = self._settings.factors
        # One allocation, since NumPy asks for huge pages from 4 MB on.
        rows = aligned_zeros((users + items, size, self._width))
        mean = aligned_zeros((size,))
        for m, retraining in enumerate(group):
            rows[:, m, :factors] = self._starts.rows(retraining.seed)
            mean[m] = self._starts.mean(retraining.removed)
        b_u, b_i = aligned_zeros((users, size)), aligned_zeros((items, size))
        return Replicas(rows[:users], rows[users:], b_u, b_i, mean, factors)

    def _rates_and_decays(self, size: int) -> tuple[Floats, Floats]:
        """Each replica's rate and decay, for each pattern of bits. A removed rating's are 0.

        A decay is added, not multiplied in: rounding 0.9999 to float32 would move scores by 3e-4.
        """
        removed = np.arange(1 << size)[:, None] >> np.arange(size) & 1
        rates = (1 - removed) * self._settings.learning_rate
        decays = -rates * self._settings.regularisation
        return rates.astype(np.float32), decays.astype(np.float32)
