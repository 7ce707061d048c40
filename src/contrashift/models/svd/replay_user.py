"""One user's SGD updates, redone for many masks at once against recorded item factors.

The user also moves each item that they rate, and meets that move again in the next epoch. This
*imprint* is followed for each mask. Between two visits the item's other raters wear it down.
"""

from dataclasses import dataclass

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, element, load, multiply_add, store
from contrashift.models.svd.model import Svd

# Masks run side by side. The first lane keeps every rating, and the others are measured from it.
_LANES = 32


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
    """The last axis of `p`, `imprints` and `rates` is the lane; a removed rating's rate is 0."""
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


_redo_compiled = kernel(_redo)


class UserReplay:
    def __init__(self, model: Svd, user: int, visits: Visits) -> None:
        self._model, self._visits = model, visits
        self._scores = model.scores(user)

    def scores(self, kept: Bools, items: Ints) -> Floats:
        moves = np.empty((len(kept), len(self._visits.start)))
        for first in range(0, len(kept), _LANES - 1):
            block = slice(first, first + _LANES - 1)
            trained = self.factors(kept[block])
            moves[block] = trained[1:] - trained[0]
        q = self._model.parameters["q"][items]
        if self._model.biased:
            q = np.column_stack([q, np.ones(len(q))])
        return self._scores[items] + moves @ self._visits.axes @ q.T

    def factors(self, kept: Bools) -> Floats:
        """The trained factors with every rating kept, and then for each of a few masks."""
        visits, settings = self._visits, self._model.settings
        p = aligned_zeros((len(visits.start), _LANES))
        p[:] = visits.start[:, None]
        rates = aligned_zeros((len(visits.targets), _LANES))
        rates[:] = settings["learning_rate"]
        rates[:, 1 : len(kept) + 1] *= kept.T
        _redo_compiled(
            *(p, aligned_zeros((*visits.retained.shape, _LANES)), rates),
            *(visits.q, visits.targets, visits.retained),
            *(float(settings["regularisation"]), self._model.biased),
        )
        return p.T[: len(kept) + 1]
