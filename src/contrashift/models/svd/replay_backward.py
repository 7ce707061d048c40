"""The replay of one user's updates, differentiated backwards in the weight of each rating.

A weight of 1 is the training as it was, and 0 is the rating's removal. One pass gives the slopes
in all weights, where replaying each removal takes a pass for every few ratings.
"""

from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, load, multiply_add, store
from contrashift.models.svd.model import Svd

_LANES = 32  # of the trained factors, differentiated side by side
# Keeps the slopes in early updates from fading into denormal numbers, which are slow.
_FLOOR = np.float32(1e-20)


class _Training(NamedTuple):
    """One user's updates. The forward pass fills `path` and `steps` for the backward one."""

    q: Floats
    rate: float
    regularisation: float
    trained: int  # how many of the user's factors move
    path: Floats  # by epoch and rating: the user's factors before the update
    steps: Floats  # by epoch and rating: the rate times the error


def weight_slopes(
    model: Svd, start: Floats, q: Floats, targets: Floats, retained: Floats
) -> Floats:
    """By rating and factor, the trained factor's slope in the weight. See `Visits` for the rest."""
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
    """`in_x` holds the slopes in x, with a lane for each factor whose slopes they are."""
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
