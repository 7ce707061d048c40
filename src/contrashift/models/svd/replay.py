"""A record of SVD's training, from which one user's updates can be redone without some ratings."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.models.svd.model import Svd
from contrashift.models.svd.replay_checkpoints import Checkpoints
from contrashift.models.svd.replay_user import UserReplay, Visits

# Less of an imprint counts as none, since denormal numbers slow the kernel many times over.
_NEGLIGIBLE = 1e-6
_USERS_AT_ONCE = 2**16


class TrainingRecord:
    """Made by training once more. The compiled engine does it for Surprise too: they are equal."""

    def __init__(self, model: Svd) -> None:
        if model.settings.is_fitted_elsewhere:
            raise InputError("this model was fitted elsewhere, so its training cannot be replayed")
        self._model, self._checkpoints = model, Checkpoints(model)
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
