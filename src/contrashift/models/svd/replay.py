"""One user's SGD updates, redone for many masks at once against recorded item factors.

The user also moves each item that they rate, and meets that move again in the next epoch. This
*imprint* is followed for each mask. Between two visits the item's other raters wear it down.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, element, load, multiply_add, store
from contrashift.models.svd.model import Svd

# Masks run side by side. The first lane keeps every rating, and the others are measured from it.
# In the backward pass, a lane is one of the trained factors.
_LANES = 32
# Keeps the slopes in early updates from fading into denormal numbers, which are slow.
_FLOOR = np.float32(1e-20)


@dataclass(frozen=True)
class Visits:
    """What one user met in training, as factors along the principal axes of all users.

    With biases, the user's factors end in `b_u, 1` and an item's in `1, b_i`.
    """

    start: Floats  # the user's factors before training
    q: Floats  # by epoch, rating and factor: the item as the user's turn began
    targets: Floats  # by rating: its value less the global mean
    retained: Floats  # by rating and factor: the share of an imprint that outlasts an epoch
    axes: Floats  # turns the user's factors back into the user's parameters


class UserReplay:
    def __init__(self, model: Svd, user: int, visits: Visits) -> None:
        self._model, self._visits = model, visits
        self._scores = model.scores(user)
        self._history = model.ratings.items[model.ratings.history(user)]

    def scores(self, kept: Bools, items: Ints) -> Floats:
        """`Replay.scores`. An item of the history also gains or loses the user's imprint."""
        moves = np.empty((len(kept), len(self._visits.start)))
        by_imprint = np.zeros((len(kept), len(items)))
        own, rated = np.nonzero(np.equal.outer(items, self._history))
        for first in range(0, len(kept), _LANES - 1):
            block = slice(first, first + _LANES - 1)
            trained, imprints = self.redo(kept[block])
            moves[block] = trained[1:] - trained[0]
            changes = imprints[rated, :, 1 : len(trained)] - imprints[rated, :, :1]
            by_imprint[block, own] = np.einsum("hfm,mf->mh", changes, trained[1:])
        return self._moved_scores(moves, items) + by_imprint

    def scores_without_each(self, items: Ints) -> Floats:
        """The scores without each rating, to first order and through the user's factors alone."""
        return self._moved_scores(-_weight_slopes(self._model, self._visits), items)

    def _moved_scores(self, moves: Floats, items: Ints) -> Floats:
        q = self._model.parameters["q"][items]
        if self._model.biased:
            q = np.column_stack([q, np.ones(len(q))])
        return self._scores[items] + moves @ self._visits.axes @ q.T

    def redo(self, kept: Bools) -> tuple[Floats, Floats]:
        """The trained factors and the imprints: with every rating kept, and then for each mask."""
        visits, settings = self._visits, self._model.settings
        p = aligned_zeros((len(visits.start), _LANES))
        p[:] = visits.start[:, None]
        rates = aligned_zeros((len(visits.targets), _LANES))
        rates[:] = settings.learning_rate
        rates[:, 1 : len(kept) + 1] *= kept.T
        imprints = aligned_zeros((*visits.retained.shape, _LANES))
        _redo(
            *(p, imprints, rates, visits.q, visits.targets, visits.retained),
            *(float(settings.regularisation), self._model.biased),
        )
        return p.T[: len(kept) + 1], imprints


@kernel
def _redo(
    p: Floats,
    imprints: Floats,
    rates: Floats,
    q: Floats,
    targets: Floats,
    retained: Floats,
    regularisation: float,
    biased: bool,
) -> None:
    """Redo the user's updates in place. A removed rating's rate is 0.

    The last axis of `p`, `imprints` and `rates` is the lane.
    """
    epochs, count, factors = q.shape
    for epoch in range(epochs):
        for h in range(count):
            q_h, retained_h, row = q[epoch, h], retained[h], h * factors * _LANES
            rate = load(rates, h * _LANES, _LANES)
            dot = rate * 0
            for f in range(factors):
                # The recorded item already bears the first lane's imprint.
                at = row + f * _LANES
                q_f = load(imprints, at, _LANES) + (q_h[f] - element(imprints, at))
                dot = multiply_add(load(p, f * _LANES, _LANES), q_f, dot)
            step, decay = rate * (targets[h] - dot), rate * -regularisation
            for f in range(factors):
                at = row + f * _LANES
                p_f, imprint = load(p, f * _LANES, _LANES), load(imprints, at, _LANES)
                q_f = imprint + (q_h[f] - element(imprints, at))
                store(imprints, at, multiply_add(step, p_f, imprint) * retained_h[f])
                if f < factors - biased:
                    store(p, f * _LANES, multiply_add(step, q_f, multiply_add(decay, p_f, p_f)))


class _Training(NamedTuple):
    """One user's updates. The forward pass fills `path` and `steps` for the backward one."""

    q: Floats
    rate: float
    regularisation: float
    trained: int  # how many of the user's factors move
    path: Floats  # by epoch and rating: the user's factors before the update
    steps: Floats  # by epoch and rating: the rate times the error


def _weight_slopes(model: Svd, visits: Visits) -> Floats:
    """The slope of each trained factor in each rating's weight, one row a rating.

    A weight of 1 is the training as it was, and 0 is the rating's removal. One backward pass gives
    the slopes in all weights, where replaying each removal takes a pass for every few ratings.
    """
    start, q, targets, retained = visits.start, visits.q, visits.targets, visits.retained
    rate, regularisation = float(model.settings.learning_rate), float(model.settings.regularisation)
    trained = len(start) - model.biased
    training = _Training(
        q, rate, regularisation, trained, np.empty_like(q), np.empty_like(q[..., 0])
    )
    _forward(training, start.copy(), targets)
    slopes = np.zeros(retained.shape)
    for first in range(0, trained, _LANES):
        count = min(_LANES, trained - first)
        in_p = aligned_zeros((len(start), _LANES))
        in_weights = aligned_zeros((len(targets), _LANES))
        in_p[first : first + count, :count] = np.eye(count)
        in_imprints = aligned_zeros((*retained.shape, _LANES))
        _backward(training, retained, in_p, in_imprints, in_weights)
        slopes[:, first : first + count] = in_weights[:, :count]
    return slopes


@kernel
def _forward(training: _Training, p: Floats, targets: Floats) -> None:
    q, rate, regularisation, trained, path, steps = training
    for epoch in range(len(q)):
        for h in range(len(targets)):
            error = float(targets[h])
            for f in range(len(p)):
                path[epoch, h, f] = p[f]
                error -= p[f] * q[epoch, h, f]
            steps[epoch, h] = rate * error
            for f in range(trained):
                p[f] += rate * (error * q[epoch, h, f] - regularisation * p[f])


@kernel
def _backward(
    training: _Training, retained: Floats, in_p: Floats, in_imprints: Floats, in_weights: Floats
) -> None:
    """Backpropagate through the updates. `in_x` holds the slopes in x, one lane a factor."""
    q, rate, regularisation, trained, path, steps = training
    epochs, count, factors = q.shape
    decay = -rate * regularisation
    for epoch in range(epochs - 1, -1, -1):
        for h in range(count - 1, -1, -1):
            q_h, p, step, row = q[epoch, h], path[epoch, h], steps[epoch, h], h * factors * _LANES
            in_step = in_decay = load(in_p, 0, _LANES) * 0
            for f in range(factors):
                in_p_f = load(in_p, f * _LANES, _LANES)
                in_imprint = load(in_imprints, row + f * _LANES, _LANES)
                in_step = multiply_add(retained[h, f] * p[f], in_imprint, in_step)
                in_step = multiply_add(q_h[f], in_p_f, in_step)
                in_decay = multiply_add(p[f], in_p_f, in_decay)
            so_far = load(in_weights, h * _LANES, _LANES)
            store(in_weights, h * _LANES, so_far + in_step * step + in_decay * decay)
            in_score = in_step * -rate
            for f in range(factors):
                at, in_p_f = row + f * _LANES, load(in_p, f * _LANES, _LANES)
                in_imprint = load(in_imprints, at, _LANES) * retained[h, f]
                store(in_imprints, at, multiply_add(p[f], in_score, in_imprint + in_p_f * step))
                if f < trained:
                    direct = multiply_add(decay, in_p_f, in_p_f) + in_imprint * step
                    store(in_p, f * _LANES, multiply_add(q_h[f], in_score, direct + _FLOOR))
