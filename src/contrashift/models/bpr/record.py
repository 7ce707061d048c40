"""A record of BPR's training, made by training once more, for replay and TracIn."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.models.bpr.engine import Training, rates
from contrashift.models.bpr.model import Bpr
from contrashift.models.bpr.sampler import (
    EPOCH_LENGTH,
    ITEM,
    NEGATIVE,
    NEGATIVES_CLICK,
    USER,
    epoch_steps,
)
from contrashift.models.checkpoints import kept_epochs

_MOST_SNAPSHOTS = 16  # an epoch
_SNAPSHOT_BYTES = 200e6
# The other users adapt to a changed item, and so wear the change down less than their curvature
# says. This share was fitted to retrainings on ML-100k, Last.fm and the planted data.
_WEAR = 2 / 3
# Less of an imprint counts as none, since denormal numbers slow the kernel many times over.
_NEGLIGIBLE = 1e-6


class TrainingRecord:
    """All but the checkpoints are on `axes`, the principal axes of the trained users."""

    def __init__(self, model: Bpr) -> None:
        ratings, settings, trained = model.ratings, model.settings, model.parameters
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
