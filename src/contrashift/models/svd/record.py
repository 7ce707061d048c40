"""Records of SVD's training for replay and TracIn, made by training once more."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.base import NOTHING_REMOVED
from contrashift.models.probe import kept_epochs
from contrashift.models.svd.engine import CompiledEngine, Replicas
from contrashift.models.svd.kernel import LOOKAHEAD, runs_kernel
from contrashift.models.svd.model import Svd
from contrashift.models.svd.replay import UserReplay, Visits

# Less of an imprint counts as none, since denormal numbers slow the kernel many times over.
_NEGLIGIBLE = 1e-6
_USERS_AT_ONCE = 2**16
# Fewer checkpoints cost time for each user, and change no result.
_MOST_CHECKPOINTS = 20
_CHECKPOINT_BYTES = 200e6


class TrainingRecord:
    """A record from which one user's updates can be redone without some of their ratings."""

    def __init__(self, model: Svd) -> None:
        self._model, self._checkpoints = model, _ItemCheckpoints(model)
        self._raters = np.bincount(model.ratings.items)
        self._moments, axes = np.linalg.eigh(_second_moments(model))
        self._axes = axes.astype(np.float32)

    def replay(self, user: int) -> UserReplay:
        return UserReplay(self._model, user, self.visits(user))

    def visits(self, user: int) -> Visits:
        model, positions = self._model, self._model.ratings.history(user)
        history = model.ratings.items[positions]
        q, b_i = self._checkpoints.items_met_by(user, history)
        start, q, axes = self._checkpoints.start(user) @ self._axes, q @ self._axes, self._axes.T
        retained = self._retained(history, self._moments)
        if model.biased:
            start, q = np.append(start, [0, 1]), np.dstack([q, np.ones_like(b_i), b_i])
            of_bias = self._retained(history, np.ones(1))
            retained = np.hstack([retained, np.zeros_like(of_bias), of_bias])
            axes = np.pad(axes, ((0, 2), (0, 1)))
            axes[-2, -1] = 1
        arrays = (start, q, model.ratings.values[positions] - model.parameters["mean"], retained)
        return Visits(*(np.ascontiguousarray(a, np.float32) for a in (*arrays, axes)))

    def _retained(self, items: Ints, moments: Floats) -> Floats:
        """How much of an imprint outlasts each item's other raters, along each of the users' axes.

        A rating by user v multiplies a change of the item by `I − rate (p_v p_vᵀ + λ I)`, and the
        mean of `p_v p_vᵀ` is diagonal on these axes.
        """
        settings = self._model.settings
        wear = settings.learning_rate * (moments + settings.regularisation)
        retained = np.maximum(1 - wear, 0) ** (self._raters[items, None] - 1)
        return np.where(retained < _NEGLIGIBLE, 0, retained)


def _second_moments(model: Svd) -> Floats:
    """The mean of `p_u p_uᵀ` over the ratings."""
    counts, total = np.diff(model.ratings.user_starts), np.zeros(())
    for first in range(0, len(counts), _USERS_AT_ONCE):
        users = slice(first, first + _USERS_AT_ONCE)
        p = model.parameters["p"][users].astype(np.float64)
        total = total + p.T @ (counts[users, None] * p)
    return total / counts.sum()


class _ItemCheckpoints:
    """Checkpoints from which the items are restored as any one user met them in training.

    Keeping each item at each of its ratings would take gigabytes. So all items are kept at a few
    points in each epoch, and training is resumed from the last one before the user. The users in
    between are not kept: resuming epoch after epoch trains them again from their start.
    """

    def __init__(self, model: Svd) -> None:
        self._model, ratings, epochs = model, model.ratings, model.settings.epochs
        self._items = np.pad(ratings.items[ratings.by_user], (0, LOOKAHEAD))
        self._values = np.pad(ratings.values[ratings.by_user].astype(np.float32), (0, LOOKAHEAD))
        self._nothing_removed = np.zeros(len(ratings), dtype=np.uint8)
        self._start = next(_train_again(model))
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
        """Run one epoch for the users of `state`, which holds the users from `first` on."""
        settings, (users, replicas, width) = self._model.settings, state.p.shape
        starts = self._model.ratings.user_starts[first : first + users + 1]
        rates = np.full((1, replicas), settings.learning_rate)
        runs_kernel(width, replicas, self._model.biased)(
            *(np.arange(users, dtype=np.int32), state.p, state.q, state.b_u, state.b_i, state.mean),
            *(starts, self._items, self._values, self._nothing_removed),
            rates.astype(np.float32),
            (-rates * settings.regularisation).astype(np.float32),
        )


class SvdTrace:
    """All parameters at the ends of some epochs, for TracIn. The first axis is the checkpoint."""

    def __init__(self, model: Svd) -> None:
        self._model = model
        size = sum(array.nbytes for array in model.parameters.values())
        wanted = kept_epochs(model.settings.epochs, size)
        states = enumerate(_train_again(model), -1)
        kept = [state.parameters(0) for epoch, state in states if epoch in wanted]
        self._at = {name: np.stack([each.pop(name) for each in kept]) for name in model.parameters}

    def gains(self, user: int, item: int) -> Floats:
        """`Probe.traced_gains`. A rating and the score share only the user's parameters."""
        model, at = self._model, self._at
        positions = model.ratings.history(user)
        history = model.ratings.items[positions]
        q_h, q_i, p_u = (
            a.astype(float) for a in (at["q"][:, history], at["q"][:, item], at["p"][:, user])
        )
        b_u = at["b_u"][:, user].astype(float)
        scores = np.einsum("chf,cf->ch", q_h, p_u) + at["b_i"][:, history]
        errors = model.ratings.values[positions] - scores - (at["mean"] + b_u)[:, None]
        overlaps = np.einsum("chf,cf->ch", q_h, q_i) + model.biased
        decay = model.settings.regularisation * ((p_u * q_i).sum(axis=1) + b_u)
        return model.settings.learning_rate * (errors * overlaps - decay[:, None])


def _train_again(model: Svd) -> Iterator[Replicas]:
    """The model before its first epoch and after each. Surprise's training is the same as this."""
    if model.settings.is_fitted_elsewhere:
        raise InputError("this model was fitted elsewhere, so its training cannot be replayed")
    return CompiledEngine(model.ratings, model.settings, model.biased).epochs([NOTHING_REMOVED])
