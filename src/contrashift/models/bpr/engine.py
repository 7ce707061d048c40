"""BPR's stochastic gradient descent, compiled, and the drawing of its steps.

When a click is visited in an epoch, and against which negative, is a hash of the seed, the epoch
and the click's position. So a removal changes no other click's steps, and one user's steps can be
found again without a record of them.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import (
    aligned_zeros,
    load,
    multiply_add,
    on_stack,
    prefetch,
    store,
    total,
)
from contrashift.models.bpr import BprSettings
from contrashift.seeds import derive_seed, random_stream

_LANES = 16  # float32s in a cache line
_BATCH = 16  # steps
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

    def run(self, steps: Ints, rate: float, starts: Ints | None = None) -> None:
        """Take these steps. `starts` are their `batch_starts`, if the caller has them."""
        starts = batch_starts(steps, len(self.p), len(self.q)) if starts is None else starts
        descend = _descend_kernel(self._padded[0].shape[1])
        descend(*self._padded, steps, starts, self._kept, np.float32(rate), self._penalty)


def train(ratings: Ratings, settings: BprSettings, removals: Sequence[Ints]) -> list[Training]:
    """Train one model for each removal. They share the drawing of the steps, and no arithmetic."""
    trainings = [Training(ratings, settings, removed) for removed in removals]
    for epoch, rate in enumerate(rates(settings)):
        steps, _ = epoch_steps(ratings, settings.seed, epoch)
        starts = batch_starts(steps, ratings.n_users, ratings.n_items)
        for training in trainings:
            training.run(steps, rate, starts)
    return trainings


@kernel
def batch_starts(steps: Ints, n_users: int, n_items: int) -> Ints:
    """Cut the steps into batches in which none shares a user or an item with another."""
    users_batch, items_batch = np.zeros(n_users, np.int32), np.zeros(n_items, np.int32)
    starts, batch = np.zeros(len(steps) + 1, np.int32), 0
    for k in range(len(steps)):
        u, i, j = steps[k, USER], steps[k, ITEM], steps[k, NEGATIVE]
        is_shared = max(users_batch[u], items_batch[i], items_batch[j]) == batch
        if is_shared or k - starts[batch - 1] == _BATCH:
            starts[batch] = k
            batch += 1
        users_batch[u] = items_batch[i] = items_batch[j] = batch
    starts[batch] = len(steps)
    return starts[: batch + 1]


@functools.cache
def _descend_kernel(width: int) -> Callable[..., None]:
    def descend(
        p: Floats, q: Floats, steps: Ints, starts: Ints, kept: Bools, rate: float, penalty: float
    ) -> None:
        """Take the steps, except where the click is removed or the negative is a kept click.

        A lone step keeps the CPU waiting, so each stage is done for a whole batch. That changes
        no bit, since a batch's steps share no row.
        """
        one, decay = np.float32(1), -rate * penalty
        # For each step of a batch: the lead, which then gives way to the step's size, and the rows.
        sizes, rows = on_stack(_BATCH), np.empty((_BATCH, 3), np.int64)
        for batch in range(len(starts) - 1):
            taken = np.uint64(0)
            for k in range(np.uint64(starts[batch]), np.uint64(starts[batch + 1])):
                u, i, j = steps[k, USER] * width, steps[k, ITEM] * width, steps[k, NEGATIVE] * width
                lead = load(p, u, _LANES) * (load(q, i, _LANES) - load(q, j, _LANES))
                for f in range(_LANES, width, _LANES):
                    difference = load(q, i + f, _LANES) - load(q, j + f, _LANES)
                    lead = multiply_add(load(p, u + f, _LANES), difference, lead)
                sizes[taken], rows[taken, 0], rows[taken, 1], rows[taken, 2] = total(lead), u, i, j
                # A skipped step is overwritten by the next, which is quicker than a branch.
                taken += np.uint64(kept[steps[k, CLICK]] > kept[steps[k, NEGATIVES_CLICK]])
            for n in range(taken):
                coming = min(np.uint64(starts[batch + 1]) + n, np.uint64(len(steps) - 1))
                prefetch(kept, steps[coming, CLICK])
                for f in range(0, width, _LANES):
                    prefetch(p, steps[coming, USER] * width + f)
                    prefetch(q, steps[coming, ITEM] * width + f)
                    prefetch(q, steps[coming, NEGATIVE] * width + f)
                sizes[n] = rate / (one + np.exp(sizes[n]))
            for n in range(taken):
                step, u, i, j = sizes[n], rows[n, 0], rows[n, 1], rows[n, 2]
                for f in range(0, width, _LANES):
                    p_u = load(p, u + f, _LANES)
                    q_i, q_j = load(q, i + f, _LANES), load(q, j + f, _LANES)
                    store(p, u + f, multiply_add(step, q_i - q_j, multiply_add(decay, p_u, p_u)))
                    store(q, i + f, multiply_add(step, p_u, multiply_add(decay, q_i, q_i)))
                    store(q, j + f, multiply_add(-step, p_u, multiply_add(decay, q_j, q_j)))

    return kernel(descend, f"-{width}")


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
