"""The MLP's gradients at checkpoints of its training, for TracIn."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.models.checkpoints import kept_epochs
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.gradients import run_pairs
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import Network


class MlpTrace:
    """Made by training once more, on the CPU. A checkpoint's rate is the mean over its epoch."""

    def __init__(self, model: Mlp) -> None:
        self._ratings, settings = model.ratings, model.recipe
        rates = settings.rates(len(model.ratings)).reshape(settings.epochs, -1).mean(axis=1)
        wanted = kept_epochs(settings.epochs, sum(array.nbytes for array in model.network))
        engine = CpuEngine(model.ratings, settings, [np.empty(0, np.int64)])
        self._checkpoints = []
        for epoch in range(settings.epochs):
            engine.train_epoch(epoch)
            if epoch in wanted:
                network = engine.trained(0).network.astype(np.float64)
                self._checkpoints.append((rates[epoch], network))

    def gains(self, user: int, item: int) -> Floats:
        positions = self._ratings.history(user)
        items, values = (
            np.append(self._ratings.items[positions], item),
            self._ratings.values[positions],
        )
        return np.array(
            [rate * _gains(net, user, items, values) for rate, net in self._checkpoints]
        )


def _gains(network: Network, user: int, items: Ints, values: Floats) -> Floats:
    """`e_h ∇s(u, h) · ∇s(u, i)`, i being the last item.

    A layer's gradient is its input times its slope, so two of them multiply factor by factor.
    """
    pairs = run_pairs(network, np.full(len(items), user), items)

    def dots(rows: Floats) -> Floats:
        return rows[:-1] @ rows[-1]

    first = dots(pairs.slope_1) * (dots(pairs.p) + dots(pairs.q) + 1)
    second = dots(pairs.slope_2) * (dots(pairs.h_1) + 1)
    of_user = dots(pairs.slope_1 @ network.w_p.T)
    return (values - pairs.scores[:-1]) * (of_user + first + second + dots(pairs.h_2) + 1)
