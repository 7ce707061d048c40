"""One user's BPR steps, redone for many masks at once against the recorded items.

A step also moves its item and its negative. This *imprint* is followed for the user's history and
for the items asked about. After each epoch it fades as the item's other steps would wear it down.
The record, which TracIn reads too, is made by training once more.
"""

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros, element, load, multiply_add, on_stack, store
from contrashift.models.bpr.engine import (
    EPOCH_LENGTH,
    ITEM,
    NEGATIVE,
    NEGATIVES_CLICK,
    USER,
    Training,
    draw,
    epoch_steps,
    rates,
)
from contrashift.models.bpr.model import Bpr
from contrashift.models.probe import kept_epochs

_MOST_SNAPSHOTS = 16  # an epoch
_SNAPSHOT_BYTES = 200e6
# The other users adapt to a changed item, and so wear the change down less than their curvature
# says. This share was fitted to retrainings on ML-100k, Last.fm and the planted data.
_WEAR = 2 / 3
# Less of an imprint counts as none, since denormal numbers slow the kernel many times over.
_NEGLIGIBLE = 1e-6
# Masks run side by side. The first lane keeps every click, and the others are measured from it.
_LANES = 32


class TrainingRecord:
    """The start and the items during training, on `axes`, the trained users' principal axes.

    The checkpoints alone are on the model's own axes.
    """

    def __init__(self, model: Bpr) -> None:
        ratings, settings, trained = model.ratings, model.settings, model.parameters
        self._model = model
        weighted = trained["p"] * np.sqrt(np.diff(ratings.user_starts))[:, None]
        self.axes = np.linalg.eigh(weighted.T @ weighted)[1].astype(np.float32)
        self.rates, epochs = rates(settings), settings.epochs
        count = int(np.clip(_SNAPSHOT_BYTES // (epochs * trained["q"].nbytes), 1, _MOST_SNAPSHOTS))
        training = Training(ratings, settings, np.empty(0, dtype=np.int64))
        self.start = training.p @ self.axes
        # The items in the middle of each of an epoch's equal parts.
        self.snapshots = np.empty((epochs, count, *training.q.shape), dtype=np.float32)
        # By epoch, item and axis: the share of a small change that outlasts the epoch's steps.
        self.retained = np.empty((epochs, *training.q.shape), dtype=np.float32)
        # The rate, the users and the items, at the ends of some epochs.
        self.checkpoints: list[tuple[float, Floats, Floats]] = []
        wanted = kept_epochs(epochs, trained["p"].nbytes + trained["q"].nbytes)
        middles = ((np.arange(count) + 0.5) / count * EPOCH_LENGTH).astype(np.uint64)
        for epoch, rate in enumerate(self.rates):
            steps, times = epoch_steps(ratings, settings.seed, epoch)
            for part, run in enumerate(np.split(steps, np.searchsorted(times, middles))):
                training.run(run, rate)
                if part < count:
                    self.snapshots[epoch, part] = training.q @ self.axes
            p, q = training.p @ self.axes, self.snapshots[epoch, -1]
            curvatures = _item_curvatures(p, q, steps, settings.regularisation)
            retained = np.exp(-_WEAR * rate * curvatures)
            self.retained[epoch] = np.where(retained < _NEGLIGIBLE, 0, retained)
            if epoch in wanted:
                self.checkpoints.append((rate, training.p.copy(), training.q.copy()))

    def replay(self, user: int) -> "UserReplay":
        return UserReplay(self._model, self, user)

    def items_at(self, epochs: Ints, times: Ints, items: Ints) -> Floats:
        parts = times.astype(np.int64) * self.snapshots.shape[1] // EPOCH_LENGTH
        return self.snapshots[epochs, parts, items]


@kernel
def _item_curvatures(p: Floats, q: Floats, steps: Ints, penalty: float) -> Floats:
    """The diagonal of these steps' curvature in each item, which wears a change of it down."""
    curvatures = np.zeros(q.shape)
    for step in steps:
        if step[NEGATIVES_CLICK] >= 0:
            continue
        p_u, i, j, lead = p[step[USER]], step[ITEM], step[NEGATIVE], 0.0
        for f in range(len(p_u)):
            lead += p_u[f] * (q[i, f] - q[j, f])
        wrong = 1 / (1 + np.exp(lead))
        for item in (i, j):
            for f in range(len(p_u)):
                curvatures[item, f] += wrong * (1 - wrong) * p_u[f] ** 2 + penalty
    return curvatures


class UserReplay:
    def __init__(self, model: Bpr, record: TrainingRecord, user: int) -> None:
        ratings, settings = model.ratings, model.settings
        positions = ratings.history(user)
        self._model, self._record, self._user = model, record, user
        self._history = ratings.items[positions]
        epochs = np.arange(settings.epochs)
        drawn = [
            draw(settings.seed, epoch, positions, ratings.n_items) for epoch in epochs.tolist()
        ]
        times, negatives = map(np.array, zip(*drawn, strict=True))
        # By epoch and step: the click, as an index of the history, and its negative.
        self._clicks = np.argsort(times, axis=1, kind="stable")
        times, self._negatives = (
            np.take_along_axis(each, self._clicks, axis=1) for each in (times, negatives)
        )
        self._differences = record.items_at(epochs[:, None], times, self._history[self._clicks])
        self._differences -= record.items_at(epochs[:, None], times, self._negatives)

    def scores(self, kept: Bools, items: Ints) -> Floats:
        followed = np.append(self._history, np.setdiff1d(items, self._history))
        # All other negatives share one further row, which stays empty.
        rows = np.full(self._model.ratings.n_items, len(followed))
        rows[followed] = np.arange(len(followed))
        negatives, retained = rows[self._negatives], self._record.retained.take(followed, axis=1)
        axes, trained = self._record.axes, self._model.parameters
        p_u, q = trained["p"][self._user] @ axes, trained["q"][items] @ axes
        scores = np.tile(self._model.scores(self._user)[items], (len(kept), 1))
        for first in range(0, len(kept), _LANES - 1):
            block = slice(first, first + _LANES - 1)
            p, imprints = self._redone(kept[block], negatives, retained)
            lanes = slice(1, len(kept[block]) + 1)
            moves, on_items = p[:, lanes] - p[:, :1], imprints[rows[items]]
            changes = on_items[:, :, lanes] - on_items[:, :, :1]
            scores[block] += (q @ moves).T + np.einsum("ifm,fm->mi", changes, p_u[:, None] + moves)
        return scores

    def _redone(self, kept: Bools, negatives: Ints, retained: Floats) -> tuple[Floats, Floats]:
        """The user's factors and the imprints, with the lane as the last axis."""
        _, followed, factors = retained.shape
        p, imprints = (
            aligned_zeros((factors, _LANES)),
            aligned_zeros((followed + 1, factors, _LANES)),
        )
        p[:] = self._record.start[self._user, :, None]
        clicked = aligned_zeros((followed + 1, _LANES))
        clicked[: len(self._history)] = 1
        clicked[: len(self._history), 1 : len(kept) + 1] = kept.T
        _redo(
            *(p, imprints, clicked, self._clicks, negatives, self._differences, retained),
            *(self._record.rates, float(self._model.settings.regularisation)),
        )
        return p, imprints


@kernel
def _redo(
    p: Floats,
    imprints: Floats,
    clicked: Floats,
    clicks: Ints,
    negatives: Ints,
    differences: Floats,
    retained: Floats,
    rates: Floats,
    penalty: float,
) -> None:
    """Redo the user's steps in place. `clicked` is 1 where a lane keeps a click, and else 0."""
    epochs, followed, factors = retained.shape
    wrong, one = on_stack(_LANES), np.float32(1)
    for epoch in range(epochs):
        for k in range(clicks.shape[1]):
            h, j, recorded = clicks[epoch, k], negatives[epoch, k], differences[epoch, k]
            taken = load(clicked, h * _LANES, _LANES) * (1 - load(clicked, j * _LANES, _LANES))
            rate, lead = taken * rates[epoch], taken * 0
            row_h, row_j = h * factors * _LANES, j * factors * _LANES
            for f in range(factors):
                at = f * _LANES
                moved = load(imprints, row_h + at, _LANES) - load(imprints, row_j + at, _LANES)
                # The recorded items already bear the first lane's imprints.
                first = element(imprints, row_h + at) - element(imprints, row_j + at)
                lead = multiply_add(load(p, at, _LANES), moved + (recorded[f] - first), lead)
            store(wrong, 0, lead)
            for lane in range(_LANES):
                wrong[lane] = one / (one + np.exp(wrong[lane]))
            step, decay = rate * load(wrong, 0, _LANES), rate * -penalty
            for f in range(factors):
                at = f * _LANES
                on_h, on_j = load(imprints, row_h + at, _LANES), load(imprints, row_j + at, _LANES)
                first = element(imprints, row_h + at) - element(imprints, row_j + at)
                p_f, difference = load(p, at, _LANES), on_h - on_j + (recorded[f] - first)
                store(p, at, multiply_add(step, difference, multiply_add(decay, p_f, p_f)))
                store(imprints, row_h + at, on_h + step * p_f)
                if j < followed:
                    store(imprints, row_j + at, on_j - step * p_f)
        for row in range(followed):
            for f in range(factors):
                at = (row * factors + f) * _LANES
                store(imprints, at, load(imprints, at, _LANES) * retained[epoch, row, f])
