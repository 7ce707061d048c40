"""One user's Adam steps, redone against a record of the item embeddings and the layers.

Many masks over the user's history are replayed at once, each as one row of the matrix products.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import aligned_zeros, element, load, multiply_add, store, total
from contrashift.models.mlp.adam import Adam, fill_terms, update
from contrashift.models.mlp.blocks import (
    CHUNK,
    LANES,
    Layers,
    accumulate,
    layers_of,
    multiply,
    padded,
    padded_widths,
    sized_kernel,
    through_unit,
    transpose,
    unit,
)
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import starting_network

_RECORD_BYTES = 96 << 20
_SCORES_AT_ONCE = 4096


class Visits(NamedTuple):
    """The times that training met one of a user's ratings, in order."""

    # By step with a visit: its number, its first visit and its snapshot of the layers.
    # The first two have the end as a last entry.
    steps: Ints
    firsts: Ints
    snapshots: Ints
    # By visit: the index into the history, the item's embedding then, the rating, 2 / batch size.
    indices: Ints
    q: Floats
    values: Floats
    weights: Floats


class TrainingRecord:
    """The base model's training, run again on the CPU with snapshots.

    A snapshot is taken before every step if `budget` bytes allow it, and else at even intervals.
    """

    def __init__(self, model: Mlp, budget: int = _RECORD_BYTES, dtype: type = np.float32) -> None:
        self._model, self._dtype = model, dtype
        self._settings = settings = model.settings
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
        _replay_kernel(d, h, self._settings.smooth, np.dtype(self._dtype).name)(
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
        """Scores with the model's embedding moved as far as each mask moves the replayed one."""
        network, from_items = self.model.network, self.model.item_inputs[items]
        moves = self.record.redo(self.user, self.visits, kept) - self.with_everything
        from_users = network.user_inputs(network.p[self.user] + moves)
        parts = np.array_split(from_users, len(kept) * len(items) // _SCORES_AT_ONCE + 1)
        return np.concatenate([network.output(part[:, None] + from_items) for part in parts])


@functools.cache
def _replay_kernel(d: int, h: int, smooth: bool, precision: str) -> Callable[..., None]:
    def redo_steps(
        states: Floats, kept: Bools, visits: Visits, record: Floats, adam: Adam, scratch: Any
    ) -> None:
        """Update `states`, which has p, m and v for each mask; `kept` has a column for each."""
        from_user, from_items, _, _, _, slopes, w_p_back, w_2_back, terms, zeros = scratch
        for n in range(len(visits.snapshots)):
            layers = layers_of(record[visits.snapshots[n]], d, h)
            wait = visits.steps[n + 1] - visits.steps[n]
            transpose(w_p_back, layers.w_1, d, d)
            transpose(w_2_back, layers.w_2, d, h)
            fill_terms(terms, adam, visits.steps[n], wait)
            for first in range(0, kept.shape[1], CHUNK):
                count, p = min(CHUNK, kept.shape[1] - first), states[3 * d * first :]
                multiply(from_user, (layers.b_1, 0), (p, 3 * d, 1), layers.w_1, count, d, d)
                for j in range(0, count * d, LANES):
                    store(slopes, j, load(zeros, 0, LANES))
                for visit in range(visits.firsts[n], visits.firsts[n + 1]):
                    q_h = (visits.q[visit], 0, 1)
                    multiply(from_items, (zeros, 0), q_h, layers.w_1[d * d :], 1, d, d)
                    masks = kept[visits.indices[visit], first : first + count]
                    rating, weight = visits.values[visit], visits.weights[visit]
                    _add_slopes(layers, rating, weight, masks, scratch, d, h, smooth)
                gradients = from_user
                multiply(gradients, (zeros, 0), (slopes, d, 1), w_p_back, count, d, d)
                for mask in range(count):
                    update((p, 3 * d * mask), d, (gradients, d * mask), wait, adam, terms)

    return sized_kernel(redo_steps, d, h, smooth, precision)


@inlined
def _add_slopes(
    layers: Layers,
    rating: Any,
    weight: Any,
    kept: Bools,
    scratch: Any,
    d: int,
    h: int,
    smooth: bool,
) -> None:
    """Add one rating's gradient in the first layer, for each mask that keeps the rating."""
    from_user, from_items, h_1, second, back, slopes, _, w_2_back, _, zeros = scratch
    count = len(kept)
    for n in range(count):
        for j in range(0, d, LANES):
            z = load(from_user, n * d + j, LANES) + load(from_items, j, LANES)
            store(h_1, n * d + j, unit(z, smooth))
    multiply(second, (layers.b_2, 0), (h_1, d, 1), layers.w_2, count, d, h)
    for n in range(count):
        products = load(zeros, 0, LANES)
        for j in range(0, h, LANES):
            z = load(second, n * h + j, LANES)
            products = multiply_add(unit(z, smooth), load(layers.w_3, j, LANES), products)
        error = (total(products) + element(layers.b_3, 0) - rating) * weight * kept[n]
        for j in range(0, h, LANES):
            slope = load(layers.w_3, j, LANES) * error
            store(second, n * h + j, through_unit(load(second, n * h + j, LANES), slope, smooth))
    multiply(back, (zeros, 0), (second, h, 1), w_2_back, count, h, d)
    for n in range(count):
        for j in range(0, d, LANES):
            z = load(from_user, n * d + j, LANES) + load(from_items, j, LANES)
            accumulate(slopes, n * d + j, through_unit(z, load(back, n * d + j, LANES), smooth))
