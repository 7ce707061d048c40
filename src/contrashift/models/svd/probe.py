"""SVD's probe, through which explainers read the model."""

from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.models.factor_probe import FactorProbe
from contrashift.models.losses import Loss, SquaredError
from contrashift.models.probe import Curvature, Need, Replay
from contrashift.models.svd.model import Svd


class SvdProbe(FactorProbe):
    _model: Svd

    def __init__(self, model: Svd) -> None:
        super().__init__(model, model.parameters["p"], model.parameters["q"])

    def obstacle(self, need: Need) -> str | None:
        if need in ("replay", "traced_gains") and self._model.settings.is_fitted_elsewhere:
            return "it was fitted elsewhere"
        return None

    def user_parameters(self, user: int) -> Floats:
        b_u = self._model.parameters["b_u"][user]
        return np.append(self._p(user), b_u) if self._model.biased else self._p(user)

    def user_gradients(self, user: int, items: Ints) -> Floats:
        q = self._q[items]
        return np.column_stack([q, np.ones(len(q))]) if self._model.biased else q

    def loss(self) -> Loss:
        return SquaredError()

    def penalty(self) -> float:
        return self._model.settings.regularisation

    def user_penalties(self) -> Floats:
        return self._model.penalties("user")

    def replay(self, user: int) -> Replay:
        return self._training_record.replay(user)

    def traced_gains(self, user: int, item: int) -> Floats:
        return self._trace.gains(user, item)

    @cached_property
    def _training_record(self) -> Any:
        from contrashift.models.svd.record import TrainingRecord

        return TrainingRecord(self._model)

    @cached_property
    def _trace(self) -> Any:
        from contrashift.models.svd.record import SvdTrace

        return SvdTrace(self._model)

    def _new_curvature(self, damping: float) -> Curvature:
        # Imported here because the other explainers need no numba.
        from contrashift.models.svd.curvature import svd_curvature

        return svd_curvature(self._model, damping)

    def _biases(self, users: Ints, items: Ints) -> Floats:
        parameters = self._model.parameters
        return float(parameters["mean"]) + parameters["b_u"][users] + parameters["b_i"][items]

    def _target_scores(self, users: Ints, items: Ints, stars: float) -> float:
        return self._model.ratings.from_stars(stars)


PROBE = SvdProbe
