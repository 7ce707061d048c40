"""Checkpoints of SVD's training, from which the items are restored as any one user met them.

Keeping each item at each of its ratings would take gigabytes. So all items are kept at a few
points in each epoch, and training is resumed from the last one before the user. The users
in between are not kept: resuming epoch after epoch trains them again from their start.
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
    def __init__(self, model: Svd) -> None:
        self._model, ratings, epochs = model, model.ratings, model.settings.epochs
        self._items = np.pad(ratings.items[ratings.by_user], (0, LOOKAHEAD))
        self._values = np.pad(ratings.values[ratings.by_user].astype(np.float32), (0, LOOKAHEAD))
        self._nothing_removed = np.zeros(len(ratings), dtype=np.uint8)
        nothing = Retraining(0, np.empty(0, dtype=np.int64))
        self._start = next(CompiledEngine(ratings, model.settings, model.biased).epochs([nothing]))
        self._firsts = self._first_users(self._start.q.nbytes * epochs)
        self._q = np.empty((len(self._firsts), epochs, *self._start.q.shape), np.float32)
        self._b_i = np.empty((len(self._firsts), epochs, *self._start.b_i.shape), np.float32)
        self._record()

    def start(self, user: int) -> Floats:
        """`p_u` before training."""
        return self._start.p[user, 0, : self._start.factors]

    def items_met_by(self, user: int, items: Ints) -> tuple[Floats, Floats]:
        """`q` and `b_i` of the items, by epoch, as the user's turn began."""
        checkpoint = np.searchsorted(self._firsts, user, side="right") - 1
        first = self._firsts[checkpoint]
        state, met_q, met_b_i = self._untrained(slice(first, user)), [], []
        for q, b_i in zip(self._q[checkpoint], self._b_i[checkpoint], strict=True):
            state.q[...], state.b_i[...] = q, b_i
            self._train(state, first)
            met_q.append(state.q[items, 0, : state.factors])
            met_b_i.append(state.b_i[items, 0])
        return np.stack(met_q), np.stack(met_b_i)

    def _first_users(self, checkpoint_bytes: int) -> Ints:
        """The user at each checkpoint; about as many ratings lie between any two."""
        ratings = self._model.ratings
        count = int(np.clip(_CHECKPOINT_BYTES // checkpoint_bytes, 1, _MOST_CHECKPOINTS))
        visits = np.linspace(0, len(ratings), count, endpoint=False)
        return np.unique(np.searchsorted(ratings.user_starts, visits, side="right") - 1)

    def _untrained(self, users: slice) -> Replicas:
        start = self._start
        originals = (start.p[users], start.q, start.b_u[users], start.b_i)
        p, q, b_u, b_i = copies = [aligned_zeros(array.shape) for array in originals]
        for copy, original in zip(copies, originals, strict=True):
            copy[...] = original
        return replace(start, p=p, q=q, b_u=b_u, b_i=b_i)

    def _record(self) -> None:
        state, ends = self._untrained(slice(None)), [*self._firsts[1:], len(self._start.p)]
        for epoch in range(self._model.settings.epochs):
            for q, b_i, first, end in zip(self._q, self._b_i, self._firsts, ends, strict=True):
                q[epoch], b_i[epoch] = state.q, state.b_i
                self._train(replace(state, p=state.p[first:end], b_u=state.b_u[first:end]), first)

    def _train(self, state: Replicas, first: int) -> None:
        """One turn for each user of `state`, which holds the users from `first` on."""
        settings, (users, replicas, width) = self._model.settings, state.p.shape
        starts = self._model.ratings.user_starts[first : first + users + 1]
        rates = np.full((1, replicas), settings.learning_rate)
        epoch_kernel(width, replicas, self._model.biased)(
            *(state.p, state.q, state.b_u, state.b_i, state.mean),
            *(starts, self._items, self._values, self._nothing_removed),
            rates.astype(np.float32),
            (-rates * settings.regularisation).astype(np.float32),
        )
