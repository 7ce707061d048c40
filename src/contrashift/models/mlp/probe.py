"""The MLP's insides, for explainers. Parts that need numba are imported when first used."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from contrashift.arrays import Floats, Ints, read_only
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.checkpoints import kept_epochs
from contrashift.models.losses import Loss, SquaredError
from contrashift.models.mlp.gradients import run_pairs, traced_products
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import Network
from contrashift.models.probe import Curvature, Probe, Replay

if TYPE_CHECKING:
    from contrashift.models.mlp.replay import TrainingRecord


class MlpProbe(Probe):
    def __init__(self, model: Mlp) -> None:
        self._model, self._network = model, model.network
        self._curvatures: dict[float, Curvature] = {}

    def item_embeddings(self) -> Floats:
        return read_only(self._network.q)

    def nudge_defaults(self) -> dict[str, Any]:
        return {"steps": 2000, "eta": 0.0005}

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Equation 6. `steps` is the paper's k, and `eta` its η."""
        from contrashift.models.mlp.nudge import nudged_embeddings

        nudged = nudged_embeddings(self._model, users, items, *self._nudge_options(options))
        if not np.isfinite(nudged).all():
            raise ConvergenceError("Contra+'s gradient steps diverged: lower eta")
        return nudged

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        """True where no unit is active between the user and the score, so that nothing moves."""
        return not self.user_gradients(user, np.array([item])).any()

    def user_parameters(self, user: int) -> Floats:
        return self._network.p[user]

    def user_gradients(self, user: int, items: Ints) -> Floats:
        pairs = run_pairs(self._network, np.full(len(items), user), items)
        return pairs.slope_1 @ self._network.w_p.T

    def loss(self) -> Loss:
        return SquaredError()

    def curvature(self, damping: float) -> Curvature:
        from contrashift.models.mlp.curvature import MlpCurvature

        if damping not in self._curvatures:
            # Only the latest is kept: its preconditioner can take a gigabyte.
            self._curvatures = {damping: MlpCurvature(self._model, damping)}
        return self._curvatures[damping]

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

    def _nudge_options(self, options: dict[str, Any]) -> tuple[int, float]:
        defaults = self.nudge_defaults()
        for name in options.keys() - defaults.keys():
            raise InputError(f"Contra+ on the MLP takes steps and eta, not {name!r}")
        steps, eta = (defaults | options).values()
        if not isinstance(steps, int | np.integer) or steps < 1:
            raise InputError(f"steps must be a positive integer, not {steps!r}")
        if not isinstance(eta, int | float | np.number) or not 0 < eta < np.inf:
            raise InputError(f"eta must be a positive number, not {eta!r}")
        return int(steps), float(eta)


PROBE = MlpProbe
