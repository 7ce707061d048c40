"""BPR's stochastic gradient descent, compiled, and the drawing of its steps.

When a click is visited in an epoch, and against which negative, is a hash of the seed, the epoch
and the click's position. So a removal changes no other click's steps, and one user's steps can be
found again without a record of them.
"""

from collections.abc import Sequence

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, load, multiply_add, prefetch, store, total
from contrashift.models.bpr import BprSettings
from contrashift.seeds import derive_seed, random_stream

_LANES = 16  # float32s in a cache line
_LOOKAHEAD = 8  # steps
_START_DEVIATION = 0.1
# The columns of a step. The last is the position of the user's click on the negative, or -1.
USER, ITEM, NEGATIVE, CLICK, NEGATIVES_CLICK = range(5)
# An epoch lasts from time 0 to this.
EPOCH_LENGTH = 2**32


def rates(settings: BprSettings) -> Floats:
    """Each epoch's learning rate."""
    return settings.learning_rate * (1 - np.arange(settings.epochs) / settings.epochs)


class Training:
    """One model in training. Its rows are padded with zeros to whole cache lines."""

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
    """Train one model for each removal. They share the drawing of the steps, and no arithmetic."""
    trainings = [Training(ratings, settings, removed) for removed in removals]
    for epoch, rate in enumerate(rates(settings)):
        steps, _ = epoch_steps(ratings, settings.seed, epoch)
        for training in trainings:
            training.run(steps, rate)
    return trainings


@kernel
def _descend(p: Floats, q: Floats, steps: Ints, kept: Bools, rate: float, penalty: float) -> None:
    """Take the steps, except where the click is removed or the negative is a click that is kept."""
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


def draw(seed: int, epoch: int, positions: Ints, n_items: int) -> tuple[Ints, Ints]:
    """Each click's time within the epoch, and its negative, which is uniform over all items."""
    # SplitMix64 (Steele, Lea and Flood, 2014), with a stream of its own for each seed and epoch.
    z = positions.astype(np.uint64) + np.uint64(derive_seed("bpr", seed, epoch) << 32)
    z *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    z ^= z >> np.uint64(31)
    negatives = (z & np.uint64(EPOCH_LENGTH - 1)) * np.uint64(n_items) >> np.uint64(32)
    return z >> np.uint64(32), negatives.astype(np.int32)


def epoch_steps(ratings: Ratings, seed: int, epoch: int) -> tuple[Ints, Ints]:
    """The steps of one epoch in their order, one row each, and their times."""
    positions = np.arange(len(ratings), dtype=np.uint64)
    times, negatives = draw(seed, epoch, positions, ratings.n_items)
    # Sorting one array of both is several times faster than `argsort`.
    keys = np.sort(times << np.uint64(32) | positions)
    steps = _steps_by_click(
        ratings.by_user, ratings.user_starts, ratings.items, negatives, ratings.n_items
    )
    return steps.take(keys.astype(np.uint32), axis=0), keys >> np.uint64(32)


@kernel
def _steps_by_click(
    by_user: Ints, starts: Ints, items: Ints, negatives: Ints, n_items: int
) -> Ints:
    steps = np.empty((len(items), 5), dtype=np.int32)
    click_on = np.full(n_items, -1, dtype=np.int32)
    for user in range(len(starts) - 1):
        history = by_user[starts[user] : starts[user + 1]]
        for click in history:
            click_on[items[click]] = click
        for click in history:
            steps[click, USER], steps[click, ITEM], steps[click, CLICK] = user, items[click], click
            steps[click, NEGATIVE] = negatives[click]
            steps[click, NEGATIVES_CLICK] = click_on[negatives[click]]
        for click in history:
            click_on[items[click]] = -1
    return steps
