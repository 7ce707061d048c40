"""BPR's probe, through which explainers read the model."""

from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.models.bpr.model import Bpr
from contrashift.models.factor_probe import FactorProbe
from contrashift.models.losses import Loss, PairwiseLogistic
from contrashift.models.probe import Replay


class BprProbe(FactorProbe):
    _model: Bpr

    def __init__(self, model: Bpr) -> None:
        super().__init__(model, model.parameters["p"], model.parameters["q"])

    def loss(self) -> Loss:
        return PairwiseLogistic()

    def penalty(self) -> float:
        return self._model.settings.regularisation

    def replay(self, user: int) -> Replay:
        return self._record.replay(user)

    def traced_gains(self, user: int, item: int) -> Floats:
        return self.traced_gains_of(user, np.array([item]))[0]

    def traced_gains_of(self, user: int, items: Ints) -> Floats:
        ratings, loss, gains = self._model.ratings, PairwiseLogistic(), []
        clicks, negatives = ratings.items[ratings.history(user)], loss.negatives(ratings, user)
        read, n, share = np.append(clicks, negatives), len(clicks), 1 / max(len(negatives), 1)
        # A click's term shares p_u with an item's score, and q_i too where it reads that item.
        is_item, penalised = read[:, None] == items, 1 + share * np.isin(items, negatives)
        for rate, p, q in self._record.checkpoints:
            p_u, q_items, q_read = (each.astype(float) for each in (p[user], q[items], q[read]))
            overlaps, scores = q_read @ q_items.T + is_item * (p_u @ p_u), q_read @ p_u
            slopes = loss.misranking(scores[:n], scores[n:])
            descents = slopes.sum(axis=1, keepdims=True) * overlaps[:n] - slopes @ overlaps[n:]
            gains.append(rate * (share * descents - self.penalty() * penalised * (q_items @ p_u)))
        return np.array(gains).transpose(2, 0, 1)

    @cached_property
    def _record(self) -> Any:
        # Imported here because the other explainers need no numba.
        from contrashift.models.bpr.replay import TrainingRecord

        return TrainingRecord(self._model)


PROBE = BprProbe
