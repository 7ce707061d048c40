"""BPR's insides, for explainers."""

from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.models.bpr.model import Bpr
from contrashift.models.factors import FactorProbe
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
        from contrashift.models.bpr.replay import UserReplay

        return UserReplay(self._model, self._record, user)

    def traced_gains(self, user: int, item: int) -> Floats:
        """A click's term shares `p_u` with the score, and `q_i` where the item is the negative."""
        ratings, loss, gains = self._model.ratings, self.loss(), []
        history = ratings.history(user)
        negatives = loss.negatives(ratings, user)
        items = np.append(ratings.items[history], negatives)
        for rate, p, q in self._record.checkpoints:
            p_u, q_i, read = (each.astype(float) for each in (p[user], q[item], q[items]))
            overlaps = read @ q_i + (items == item) * (p_u @ p_u)
            terms = loss.user_terms(ratings.values[history], read @ p_u, overlaps[:, None])
            penalised = 1 + np.isin(item, negatives) / max(len(negatives), 1)
            gains.append(rate * terms.descents(self.penalty() * penalised * p_u @ q_i)[:, 0])
        return np.array(gains)

    @cached_property
    def _record(self) -> Any:
        # Imported here because the other explainers need no numba.
        from contrashift.models.bpr.record import TrainingRecord

        return TrainingRecord(self._model)


PROBE = BprProbe
