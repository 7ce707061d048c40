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
from contrashift.models.svd.replay_backward import weight_slopes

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
        self._history = model.ratings.items[model.ratings.history(user)]

    def scores(self, kept: Bools, items: Ints) -> Floats:
        """An item of the history also gains or loses the user's imprint."""
        moves = np.empty((len(kept), len(self._visits.start)))
        by_imprint = np.zeros((len(kept), len(items)))
        own, rated = np.nonzero(np.equal.outer(items, self._history))
        for first in range(0, len(kept), _LANES - 1):
            block = slice(first, first + _LANES - 1)
            trained, imprints = self._redone(kept[block])
            moves[block] = trained[1:] - trained[0]
            changes = imprints[rated, :, 1 : len(trained)] - imprints[rated, :, :1]
            by_imprint[block, own] = np.einsum("hfm,mf->mh", changes, trained[1:])
        return self._moved_scores(moves, items) + by_imprint

    def scores_without_each(self, items: Ints) -> Floats:
        """To first order, and through the user's own parameters alone."""
        visits = self._visits
        slopes = weight_slopes(self._model, visits.start, visits.q, visits.targets, visits.retained)
        return self._moved_scores(-slopes, items)

    def factors(self, kept: Bools) -> Floats:
        """The trained factors with every rating kept, and then for each of a few masks."""
        return self._redone(kept)[0]

    def _moved_scores(self, moves: Floats, items: Ints) -> Floats:
        q = self._model.parameters["q"][items]
        if self._model.biased:
            q = np.column_stack([q, np.ones(len(q))])
        return self._scores[items] + moves @ self._visits.axes @ q.T

    def _redone(self, kept: Bools) -> tuple[Floats, Floats]:
        visits, settings = self._visits, self._model.settings
        p = aligned_zeros((len(visits.start), _LANES))
        p[:] = visits.start[:, None]
        rates = aligned_zeros((len(visits.targets), _LANES))
        rates[:] = settings.learning_rate
        rates[:, 1 : len(kept) + 1] *= kept.T
        imprints = aligned_zeros((*visits.retained.shape, _LANES))
        _redo_compiled(
            *(p, imprints, rates, visits.q, visits.targets, visits.retained),
            *(float(settings.regularisation), self._model.biased),
        )
        return p.T[: len(kept) + 1], imprints
