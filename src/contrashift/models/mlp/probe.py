"""The MLP's probe. Parts that need numba are imported when first used."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from contrashift.arrays import Floats, Ints, read_only
from contrashift.errors import ConvergenceError
from contrashift.models.losses import Loss, SquaredError
from contrashift.models.mlp.gradients import run_pairs, traced_products
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import Network
from contrashift.models.probe import Curvature, GradientProbe, Replay, kept_epochs

if TYPE_CHECKING:
    from contrashift.models.mlp.replay import TrainingRecord


class MlpProbe(GradientProbe):
    def __init__(self, model: Mlp) -> None:
        self._model, self._network = model, model.network

    def item_embeddings(self) -> Floats:
        return read_only(self._network.q)

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Equation 6. `steps` is the paper's k, and `eta` its η."""
        from contrashift.models.mlp.nudge import nudged_embeddings

        nudged = nudged_embeddings(self._model, users, items, **options)
        if not np.isfinite(nudged).all():
            raise ConvergenceError("Contra+'s gradient steps diverged: lower eta")
        return nudged

    def user_parameters(self, user: int) -> Floats:
        return self._network.p[user]

    def user_gradients(self, user: int, items: Ints) -> Floats:
        pairs = run_pairs(self._network, np.full(len(items), user), items)
        return pairs.slope_1 @ self._network.w_p.T

    def loss(self) -> Loss:
        return SquaredError()

    def _new_curvature(self, damping: float) -> Curvature:
        from contrashift.models.mlp.curvature import MlpCurvature

        return MlpCurvature(self._model, damping)

    def replay(self, user: int) -> Replay:
        return self._record.replay(user)

    def traced_gains(self, user: int, item: int) -> Floats:
        ratings = self._model.ratings
        history = ratings.history(user)
        given = (user, np.append(ratings.items[history], item), ratings.values[history])
        return np.array([rate * traced_products(net, *given) for rate, net in self._checkpoints])

    @cached_property
    def _checkpoints(self) -> list[tuple[float, Network]]:
        """Networks from a repeat of the training on the CPU, each with its epoch's mean rate."""
        from contrashift.models.mlp.cpu import CpuEngine

        ratings, settings = self._model.ratings, self._model.settings
        rates = settings.rates(len(ratings)).reshape(settings.epochs, -1).mean(axis=1)
        wanted = kept_epochs(settings.epochs, sum(array.nbytes for array in self._network))
        engine, checkpoints = CpuEngine(ratings, settings, [np.empty(0, np.int64)]), []
        for epoch in range(settings.epochs):
            engine.train_epoch(epoch)
            if epoch in wanted:
                checkpoints.append((rates[epoch], engine.network(0).astype(np.float64)))
        return checkpoints

    @cached_property
    def _record(self) -> "TrainingRecord":
        from contrashift.models.mlp.replay import TrainingRecord

        return TrainingRecord(self._model)


PROBE = MlpProbe
