"""One user's Adam steps, redone against a record of the item embeddings and the layers."""

from typing import NamedTuple

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.mlp.blocks import CHUNK, padded
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.layout import padded_widths
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import starting_network
from contrashift.models.mlp.replay_step import Visits, replay_kernel

_RECORD_BYTES = 96 << 20
_SCORES_AT_ONCE = 4096


class TrainingRecord:
    """The base model's training, run again on the CPU with snapshots.

    A snapshot is taken before every step if `budget` bytes allow it, and else at even intervals.
    """

    def __init__(self, model: Mlp, budget: int = _RECORD_BYTES, dtype: type = np.float32) -> None:
        self._model, self._dtype = model, dtype
        self._settings = settings = model.recipe
        ratings = model.ratings
        self._start = starting_network(ratings, settings).p
        engine = CpuEngine(ratings, settings, [np.empty(0, np.int64)], dtype=dtype)
        self._adam, self._steps = engine.adam, engine.steps_per_epoch
        table, dense, _ = engine.replicas[0]
        q, layers = table[ratings.n_users :, 0], dense[0]
        per_epoch = max(1, budget // ((q.nbytes + layers.nbytes) * settings.epochs))
        self._interval = -(-self._steps // per_epoch)
        firsts = range(0, self._steps, self._interval)
        self._q: Floats = np.empty((settings.epochs, len(firsts), *q.shape), dtype)
        self._layers = aligned_zeros((settings.epochs, len(firsts), len(layers)), dtype)
        self._step_of = np.empty((settings.epochs, len(ratings)), np.int32)
        for number in range(settings.epochs):
            epoch = engine.prepare(number)
            self._step_of[number] = epoch.places // epoch.batches.size
            for index, first in enumerate(firsts):
                self._q[number, index], self._layers[number, index] = q, layers
                engine.train_steps(0, epoch, range(self._steps)[first : first + self._interval])

    def replay(self, user: int) -> "MlpReplay":
        visits = self._visits(user)
        everything = np.ones((1, len(self._model.ratings.history(user))), dtype=bool)
        return MlpReplay(self._model, user, self, visits, self.redo(user, visits, everything)[0])

    def redo(self, user: int, visits: Visits, kept: Bools) -> Floats:
        """The user's final embedding for each mask over the history."""
        d, h = padded_widths(self._model.network)
        starts = np.tile(self._start[user], (len(kept), 1, 1))
        states = padded(starts, (len(kept) + 3, 3, d), self._dtype)
        sizes = (CHUNK * d,) * 6 + (d * d, d * h, 2 * len(self._adam.stretches), d)
        replay_kernel(d, h, self._settings.smooth, np.dtype(self._dtype).name)(
            states.ravel(),
            np.array(kept.T, dtype=bool, order="C"),
            visits,
            self._layers.reshape(-1, self._layers.shape[-1]),
            self._adam,
            tuple(aligned_zeros((size,), self._dtype) for size in sizes),
        )
        return states[: len(kept), 0, : self._settings.factors].astype(np.float64)

    def _visits(self, user: int) -> Visits:
        ratings, size = self._model.ratings, self._settings.batch_size
        history = ratings.history(user)
        epochs, indices = np.indices((self._settings.epochs, len(history))).reshape(2, -1)
        within = self._step_of[epochs, history[indices]].astype(np.int64)
        order = np.lexsort((within, epochs))
        epochs, indices, within = epochs[order], indices[order], within[order]
        steps, firsts = np.unique(epochs * self._steps + within, return_index=True)
        snapshots = within // self._interval
        return Visits(
            steps=np.append(steps, self._settings.epochs * self._steps),
            firsts=np.append(firsts, len(order)),
            snapshots=(epochs * self._q.shape[1] + snapshots)[firsts],
            indices=indices,
            q=self._q[epochs, snapshots, ratings.items[history[indices]]],
            values=ratings.values[history[indices]].astype(self._dtype),
            weights=(2 / np.minimum(size, len(ratings) - within * size)).astype(self._dtype),
        )


class MlpReplay(NamedTuple):
    model: Mlp
    user: int
    record: TrainingRecord
    visits: Visits
    with_everything: Floats

    def scores(self, kept: Bools, items: Ints) -> Floats:
        """The model's embedding is moved by what the removal moves the replayed one."""
        network, from_items = self.model.network, self.model.item_inputs[items]
        moves = self.record.redo(self.user, self.visits, kept) - self.with_everything
        from_users = network.user_inputs(network.p[self.user] + moves)
        parts = np.array_split(from_users, len(kept) * len(items) // _SCORES_AT_ONCE + 1)
        return np.concatenate([network.output(part[:, None] + from_items) for part in parts])
