"""One user's SGD updates, redone for many masks at once against recorded item factors."""

from dataclasses import dataclass

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.compiled import kernel
from contrashift.models.svd.model import Svd
from contrashift.simd import aligned_zeros, load, multiply_add, store

_MASKS = 32  # side by side, one in each lane of a vector


@dataclass(frozen=True)
class Visits:
    """With biases, `b_u` is one more factor of the user, and each item has a 1 to match it."""

    start: Floats  # the user's parameters before training
    q: Floats  # epoch, rating, factor
    targets: Floats  # epoch, rating: the rating, less the mean and the item's bias


def _redo(p: Floats, q: Floats, targets: Floats, rates: Floats, regularisation: float) -> None:
    """`p` has a row a factor and `rates` a row a rating; both have a column a mask."""
    epochs, count, factors = q.shape
    for epoch in range(epochs):
        for h in range(count):
            q_h = q[epoch, h]
            dot = load(p, 0, _MASKS) * q_h[0]
            for f in range(1, factors):
                dot = multiply_add(load(p, f * _MASKS, _MASKS), q_h[f], dot)
            rate = load(rates, h * _MASKS, _MASKS)
            step, decay = rate * (targets[epoch, h] - dot), rate * -regularisation
            for f in range(factors):
                old = load(p, f * _MASKS, _MASKS)
                store(p, f * _MASKS, multiply_add(step, q_h[f], multiply_add(decay, old, old)))


_redo_compiled = kernel(_redo)


class UserReplay:
    def __init__(self, model: Svd, user: int, visits: Visits) -> None:
        self._model, self._visits = model, visits
        self._scores = model.scores(user)
        self._trained = self.parameters(np.ones((1, visits.q.shape[1]), dtype=bool))

    def scores(self, kept: Bools, items: Ints) -> Floats:
        moves = self.parameters(kept) - self._trained
        q = self._model.parameters["q"][items].astype(np.float64)
        if self._model.biased:
            q = np.column_stack([q, np.ones(len(q))])
        return self._scores[items] + moves @ q.T

    def parameters(self, kept: Bools) -> Floats:
        """The user's parameters at the end of training, one row a mask."""
        visits, settings = self._visits, self._model.settings
        trained = np.empty((len(kept), len(visits.start)))
        p, rates = (aligned_zeros((n, _MASKS)) for n in (len(visits.start), visits.q.shape[1]))
        for first in range(0, len(kept), _MASKS):
            block = kept[first : first + _MASKS]
            p[:], rates[:, : len(block)] = (
                visits.start[:, None],
                block.T * settings["learning_rate"],
            )
            _redo_compiled(p, visits.q, visits.targets, rates, float(settings["regularisation"]))
            trained[first : first + _MASKS] = p.T[: len(block)]
        return trained
