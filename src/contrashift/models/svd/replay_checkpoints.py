"""Checkpoints of SVD's training, from which the items are restored as any one user met them.

Keeping each item at each of its ratings would take gigabytes. So all items are kept at a few
points in each epoch, and training is resumed from the last one before the user.
"""

from dataclasses import replace

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.base import Retraining
from contrashift.models.svd.engine import CompiledEngine, Replicas
from contrashift.models.svd.kernel import LOOKAHEAD, epoch_kernel
from contrashift.models.svd.model import Svd

# Fewer checkpoints cost time for each user, and change no result.
_MOST_CHECKPOINTS = 20
_CHECKPOINT_BYTES = 200e6


class Checkpoints:
    """Epochs are stored in groups, and resumed side by side as the engine's replicas are."""

    def __init__(self, model: Svd) -> None:
        self._model, ratings = model, model.ratings
        self._items = np.pad(ratings.items[ratings.by_user], (0, LOOKAHEAD))
        self._values = np.pad(ratings.values[ratings.by_user].astype(np.float32), (0, LOOKAHEAD))
        self._nothing_removed = np.zeros(len(ratings), dtype=np.uint8)
        engine = CompiledEngine(ratings, model.settings, model.biased)
        self._group_size, engine.group_size = engine.group_size, 1
        state = next(engine.epochs([Retraining(0, np.empty(0, dtype=np.int64))]))
        self._firsts = self._first_users(state.q.nbytes * model.settings["epochs"])
        self._p, self._b_u = self._room_for(state.p), self._room_for(state.b_u)
        self._q = [self._room_for(state.q) for _ in self._firsts]
        self._b_i = [self._room_for(state.b_i) for _ in self._firsts]
        self._mean = np.repeat(state.mean, self._group_size)
        self._record(state)

    def start(self, user: int) -> Floats:
        """`p_u` before training."""
        return self._p[0, user, 0, : self._model.settings["factors"]]

    def items_met_by(self, user: int, items: Ints) -> tuple[Floats, Floats]:
        """`q` and `b_i` of the items, by epoch, as the user's turn began."""
        checkpoint = np.searchsorted(self._firsts, user, side="right") - 1
        first, factors = self._firsts[checkpoint], self._model.settings["factors"]
        stored = (self._p[:, first:user], self._q[checkpoint])
        stored_biases = (self._b_u[:, first:user], self._b_i[checkpoint])
        p, q, b_u, b_i = live = [aligned_zeros(a.shape[1:]) for a in (*stored, *stored_biases)]
        met_q, met_b_i = [], []
        for group in zip(*stored, *stored_biases, strict=True):
            for array, content in zip(live, group, strict=True):
                array[...] = content
            self._train(Replicas(p, q, b_u, b_i, self._mean, factors), first)
            met_q.append(q[items, :, :factors].swapaxes(0, 1))
            met_b_i.append(b_i[items].T)
        epochs = self._model.settings["epochs"]
        return np.concatenate(met_q)[:epochs], np.concatenate(met_b_i)[:epochs]

    def _first_users(self, checkpoint_bytes: int) -> Ints:
        """The user at each checkpoint; about as many ratings lie between any two."""
        ratings = self._model.ratings
        count = int(np.clip(_CHECKPOINT_BYTES // checkpoint_bytes, 1, _MOST_CHECKPOINTS))
        visits = np.linspace(0, len(ratings), count, endpoint=False)
        return np.unique(np.searchsorted(ratings.user_starts, visits, side="right") - 1)

    def _room_for(self, parameter: Floats) -> Floats:
        """Zeros by group of epochs, row, and epoch in the group."""
        groups = -(-self._model.settings["epochs"] // self._group_size)
        rows, _, *width = parameter.shape
        return np.zeros((groups, rows, self._group_size, *width), np.float32)

    def _record(self, state: Replicas) -> None:
        ends = [*self._firsts[1:], self._model.ratings.n_users]
        for epoch in range(self._model.settings["epochs"]):
            group, place = divmod(epoch, self._group_size)
            slot = np.s_[group, :, place : place + 1]
            self._p[slot], self._b_u[slot] = state.p, state.b_u
            for q, b_i, first, end in zip(self._q, self._b_i, self._firsts, ends, strict=True):
                q[slot], b_i[slot] = state.q, state.b_i
                self._train(replace(state, p=state.p[first:end], b_u=state.b_u[first:end]), first)

    def _train(self, state: Replicas, first: int) -> None:
        """One turn for each user of `state`, which holds the users from `first` on."""
        settings, (users, replicas, width) = self._model.settings, state.p.shape
        starts = self._model.ratings.user_starts[first : first + users + 1]
        rates = np.full((1, replicas), settings["learning_rate"])
        epoch_kernel(width, replicas, self._model.biased)(
            *(state.p, state.q, state.b_u, state.b_i, state.mean),
            *(starts, self._items, self._values, self._nothing_removed),
            rates.astype(np.float32),
            (-rates * settings["regularisation"]).astype(np.float32),
        )
