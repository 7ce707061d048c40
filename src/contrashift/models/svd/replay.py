"""A record of SVD's training, from which one user's updates can be redone without some ratings.

Keeping each item's factors at each of its ratings would take gigabytes. The record keeps all
items' factors at a few checkpoints in each epoch, and trains on from the last one before the user.
"""

from dataclasses import replace

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.models.base import Retraining
from contrashift.models.svd.engine import CompiledEngine, Replicas
from contrashift.models.svd.kernel import LOOKAHEAD, epoch_kernel
from contrashift.models.svd.model import Svd
from contrashift.models.svd.replay_user import UserReplay, Visits
from contrashift.simd import aligned_zeros

# Fewer checkpoints cost time for each user, and change no result.
_MOST_CHECKPOINTS = 16
_CHECKPOINT_BYTES = 200e6


class TrainingRecord:
    def __init__(self, model: Svd) -> None:
        if model.settings["engine"] is None:
            raise InputError("this model was fitted elsewhere, so its training cannot be replayed")
        self._model, ratings = model, model.ratings
        self._epochs = model.settings["epochs"]
        self._items = np.pad(ratings.items[ratings.by_user], (0, LOOKAHEAD))
        self._values = np.pad(ratings.values[ratings.by_user].astype(np.float32), (0, LOOKAHEAD))
        self._nothing_removed = np.zeros(len(ratings), dtype=np.uint8)
        state = self._start()
        self._mean = state.mean
        self._firsts = self._first_users(state)
        self._p, self._b_u = (aligned_zeros((self._epochs, *a.shape)) for a in (state.p, state.b_u))
        shape = (len(self._firsts), self._epochs)
        self._q, self._b_i = (aligned_zeros((*shape, *a.shape)) for a in (state.q, state.b_i))
        self._record(state)

    def replay(self, user: int) -> UserReplay:
        return UserReplay(self._model, user, self.visits(user))

    def visits(self, user: int) -> Visits:
        """What the user's updates met in the model's own training."""
        ratings, factors = self._model.ratings, self._model.settings["factors"]
        positions = ratings.history(user)
        history = ratings.items[positions]
        q = np.empty((self._epochs, len(history), factors), np.float32)
        b_i = np.empty((self._epochs, len(history)), np.float32)
        for epoch in range(self._epochs):
            state = self._before(user, epoch)
            q[epoch], b_i[epoch] = state.q[history, 0, :factors], state.b_i[history, 0]
        start = self._p[0, user, 0, :factors]
        if self._model.biased:
            q, start = np.dstack([q, np.ones_like(b_i)]), np.append(start, np.float32(0))
        return Visits(start, q, (ratings.values[positions] - self._mean - b_i).astype(np.float32))

    def _start(self) -> Replicas:
        model = self._model
        engine = CompiledEngine(model.ratings, model.settings, model.biased)
        engine.group_size = 1
        return next(engine.epochs([Retraining(0, np.empty(0, dtype=np.int64))]))

    def _first_users(self, state: Replicas) -> Ints:
        """The user at each checkpoint; about as many ratings lie between any two."""
        ratings = self._model.ratings
        count = np.clip(_CHECKPOINT_BYTES // (self._epochs * state.q.nbytes), 1, _MOST_CHECKPOINTS)
        visits = np.linspace(0, len(ratings), int(count), endpoint=False)
        return np.unique(np.searchsorted(ratings.user_starts[:-1], visits))

    def _record(self, state: Replicas) -> None:
        ends = [*self._firsts[1:], self._model.ratings.n_users]
        for epoch in range(self._epochs):
            self._p[epoch], self._b_u[epoch] = state.p, state.b_u
            for checkpoint, (first, end) in enumerate(zip(self._firsts, ends, strict=True)):
                self._q[checkpoint, epoch], self._b_i[checkpoint, epoch] = state.q, state.b_i
                self._train(replace(state, p=state.p[first:end], b_u=state.b_u[first:end]), first)

    def _before(self, user: int, epoch: int) -> Replicas:
        """The items' parameters as this user's turn in the epoch begins."""
        checkpoint = np.searchsorted(self._firsts, user, side="right") - 1
        first = self._firsts[checkpoint]
        state = Replicas(
            p=_aligned_copy(self._p[epoch, first:user]),
            q=_aligned_copy(self._q[checkpoint, epoch]),
            b_u=self._b_u[epoch, first:user].copy(),
            b_i=self._b_i[checkpoint, epoch].copy(),
            mean=self._mean,
            factors=self._model.settings["factors"],
        )
        self._train(state, first)
        return state

    def _train(self, state: Replicas, first: int) -> None:
        """One turn for each user of `state`, which holds the users from `first` on."""
        settings = self._model.settings
        starts = self._model.ratings.user_starts[first : first + len(state.p) + 1]
        rate = np.full((1, 1), settings["learning_rate"])
        epoch_kernel(state.p.shape[2], 1, self._model.biased)(
            *(state.p, state.q, state.b_u, state.b_i, state.mean),
            *(starts, self._items, self._values, self._nothing_removed),
            rate.astype(np.float32),
            (-rate * settings["regularisation"]).astype(np.float32),
        )


def _aligned_copy(array: Floats) -> Floats:
    copy = aligned_zeros(array.shape)
    copy[...] = array
    return copy
