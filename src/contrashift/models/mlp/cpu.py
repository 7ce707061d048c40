"""Training on the CPU: each replica on its own, through batches prepared once for all."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.mlp import MlpSettings
from contrashift.models.mlp.adam import adam_tables
from contrashift.models.mlp.batches import Batches, prepare_batches
from contrashift.models.mlp.blocks import (
    CHUNK,
    pack_layers,
    padded,
    padded_size,
    padded_widths,
    unpack_layers,
)
from contrashift.models.mlp.network import (
    Network,
    check_convergence,
    starting_network,
    visiting_order,
)
from contrashift.models.mlp.step import Scratch, training_kernel

_BYTES_PER_GROUP = 96 << 20


class Epoch(NamedTuple):
    number: int
    batches: Batches
    # Where each position stands in the visiting order.
    places: Ints


class Replica(NamedTuple):
    """Parameters with Adam's two moments: `table[row, 0]` is an embedding, `dense[0]` the rest."""

    table: Floats
    dense: Floats
    removed: Ints


def train_networks(
    ratings: Ratings, settings: MlpSettings, removals: Sequence[Ints], threads: int = 1
) -> Iterator[Network]:
    """One trained network for each array of removed positions, in order."""
    size = threads * -(-CpuEngine.group_size(ratings, settings) // threads)
    for first in range(0, len(removals), size):
        engine = CpuEngine(ratings, settings, removals[first : first + size], threads)
        for epoch in range(settings.epochs):
            engine.train_epoch(epoch)
        yield from map(engine.checked_network, range(len(engine.replicas)))


class CpuEngine:
    """A group of replicas with one seed, which can be trained an epoch or a step at a time."""

    def __init__(
        self,
        ratings: Ratings,
        settings: MlpSettings,
        removals: Sequence[Ints],
        threads: int = 1,
        dtype: type = np.float32,
    ) -> None:
        self._ratings, self._settings, self._dtype = ratings, settings, dtype
        self._start = starting_network(ratings, settings)
        self._widths = padded_widths(self._start)
        self._kernel = training_kernel(*self._widths, settings.smooth, np.dtype(dtype).name)
        self._batch_size = min(settings.batch_size, len(ratings))
        self.steps_per_epoch = settings.steps_per_epoch(len(ratings))
        self.adam = adam_tables(settings, len(ratings), dtype)
        embeddings = np.concatenate([self._start.p, self._start.q])[:, None]
        layers = pack_layers(self._start, self._widths, dtype)[None]
        self.replicas = [
            Replica(
                padded(embeddings, (len(embeddings), 3, self._widths[0]), dtype),
                padded(layers, (3, layers.size), dtype),
                np.unique(removed).astype(np.int64),
            )
            for removed in removals
        ]
        self._scratch = [self._new_scratch(layers.size) for _ in removals[:threads]]
        self._losses = np.zeros(len(removals))

    @staticmethod
    def group_size(ratings: Ratings, settings: MlpSettings) -> int:
        """How many replicas to keep in memory at once. It changes no result."""
        d = padded_size(settings.factors)
        return max(1, _BYTES_PER_GROUP // (12 * d * (ratings.n_users + ratings.n_items + 3 * d)))

    def train_epoch(self, number: int) -> None:
        epoch, threads = self.prepare(number), len(self._scratch)

        def work(thread: int) -> None:
            for index in range(thread, len(self.replicas), threads):
                squares = self.train_steps(index, epoch, range(self.steps_per_epoch))
                self._losses[index] = squares / len(self._ratings)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))

    def prepare(self, number: int) -> Epoch:
        order = visiting_order(self._ratings, self._settings, number)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        batches = prepare_batches(self._ratings, order, self._batch_size, self._dtype)
        return Epoch(number, batches, places)

    def train_steps(self, index: int, epoch: Epoch, steps: range) -> float:
        """Train one replica. Each embedding is left as its next batch will find it."""
        table, dense, removed = self.replicas[index]
        places = np.append(np.sort(epoch.places[removed]), len(epoch.places))
        return self._kernel(
            table.ravel(),
            dense.ravel(),
            epoch.batches,
            places[places >= steps.start * self._batch_size],
            (epoch.number * self.steps_per_epoch, steps.start, steps.stop),
            self.adam,
            self._scratch[index % len(self._scratch)],
        )

    def network(self, index: int) -> Network:
        table, dense, _ = self.replicas[index]
        p, q = np.split(table[:, 0, : self._settings.factors], [self._ratings.n_users])
        layers = unpack_layers(dense[0], self._widths, self._start)
        return type(self._start)(p, q, *layers).astype(self._dtype)

    def checked_network(self, index: int) -> Network:
        network = self.network(index)
        check_convergence(float(self._losses[index]), network, self._ratings)
        return network

    def _new_scratch(self, layers_size: int) -> Scratch:
        d, h = self._widths
        slots = min(2 * self._batch_size, self._ratings.n_users + self._ratings.n_items) + CHUNK
        sizes = {
            "inputs": slots * d,
            "input_gradients": slots * d,
            "z_1": CHUNK * d,
            "first": CHUNK * d,
            "second": CHUNK * h,
            "back": CHUNK * d,
            "gradients": layers_size,
            "transposed": layers_size,
            "terms": 2 * len(self.adam.stretches),
            "zeros": d,
        }
        return Scratch(**{name: aligned_zeros((n,), self._dtype) for name, n in sizes.items()})
