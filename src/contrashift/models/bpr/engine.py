"""BPR's stochastic gradient descent, compiled."""

from collections.abc import Sequence

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, load, multiply_add, prefetch, store, total
from contrashift.models.bpr import BprSettings
from contrashift.models.bpr.sampler import CLICK, ITEM, NEGATIVE, NEGATIVES_CLICK, USER, epoch_steps
from contrashift.seeds import random_stream

_LANES = 16  # float32s in a cache line
_LOOKAHEAD = 8  # steps
_START_DEVIATION = 0.1


def rates(settings: BprSettings) -> Floats:
    """Each epoch's learning rate."""
    return settings.learning_rate * (1 - np.arange(settings.epochs) / settings.epochs)


class Training:
    """One model under way. Its rows are padded with zeros to whole cache lines."""

    def __init__(self, ratings: Ratings, settings: BprSettings, removed: Ints) -> None:
        factors, random = settings.factors, random_stream("bpr start", settings.seed)
        width = -(-factors // _LANES) * _LANES
        self._padded = [aligned_zeros((n, width)) for n in (ratings.n_users, ratings.n_items)]
        self.p, self.q = (table[:, :factors] for table in self._padded)
        for table in (self.p, self.q):
            table[:] = _START_DEVIATION * random.standard_normal(table.shape, dtype=np.float32)
        self._penalty = np.float32(settings.regularisation)
        # The last entry answers for position -1, a negative that the user never clicked.
        self._kept = np.append(np.ones(len(ratings), dtype=bool), False)
        self._kept[:-1][removed] = False

    def run(self, steps: Ints, rate: float) -> None:
        _descend(*self._padded, steps, self._kept, np.float32(rate), self._penalty)


def train(ratings: Ratings, settings: BprSettings, removals: Sequence[Ints]) -> list[Training]:
    """One model for each removal. They share the drawing of the steps, and no arithmetic."""
    trainings = [Training(ratings, settings, removed) for removed in removals]
    for epoch, rate in enumerate(rates(settings)):
        steps, _ = epoch_steps(ratings, settings.seed, epoch)
        for training in trainings:
            training.run(steps, rate)
    return trainings


@kernel
def _descend(p: Floats, q: Floats, steps: Ints, kept: Bools, rate: float, penalty: float) -> None:
    """A step is skipped if its click is removed, or if its negative is a click that is kept."""
    width, one = p.shape[1], np.float32(1)
    decay = -rate * penalty
    for k in range(len(steps)):
        coming = steps[min(k + _LOOKAHEAD, len(steps) - 1)]
        for f in range(0, width, _LANES):
            prefetch(p, coming[USER] * width + f)
            prefetch(q, coming[ITEM] * width + f)
            prefetch(q, coming[NEGATIVE] * width + f)
        if not kept[steps[k, CLICK]] or kept[steps[k, NEGATIVES_CLICK]]:
            continue
        u, i, j = steps[k, USER] * width, steps[k, ITEM] * width, steps[k, NEGATIVE] * width
        lead = load(p, u, _LANES) * (load(q, i, _LANES) - load(q, j, _LANES))
        for f in range(_LANES, width, _LANES):
            difference = load(q, i + f, _LANES) - load(q, j + f, _LANES)
            lead = multiply_add(load(p, u + f, _LANES), difference, lead)
        step = rate / (one + np.exp(total(lead)))
        for f in range(0, width, _LANES):
            p_u, q_i, q_j = load(p, u + f, _LANES), load(q, i + f, _LANES), load(q, j + f, _LANES)
            store(p, u + f, multiply_add(step, q_i - q_j, multiply_add(decay, p_u, p_u)))
            store(q, i + f, multiply_add(step, p_u, multiply_add(decay, q_i, q_i)))
            store(q, j + f, multiply_add(-step, p_u, multiply_add(decay, q_j, q_j)))
