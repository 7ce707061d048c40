"""The MLP's parameters and scores, and what training has in common on every device.

The hidden units of `mlp` are ReLU. Those of `mlp-smooth` are GELU with a cubic in place of the
normal's Φ: `z · (1/2 + 3t/4 − t³/4)` with `t = clip(z / 2, −1, 1)`. That is ReLU beyond ±2, has a
continuous slope, and costs a few multiplications. Both units are 0 at 0.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.models.base import Retraining
from contrashift.models.mlp import MlpSettings
from contrashift.seeds import random_stream

BEND = 2.0
_EMBEDDING_DEVIATION = 0.01
# A training error of this many times the rating scale's span counts as divergence.
_DIVERGED_SPANS = 3


def smooth_gate(t: Any) -> Any:
    """The cubic. It is plain arithmetic, so that arrays, tensors and kernels can share it."""
    return 0.5 + t * (0.75 - 0.25 * (t * t))


def smooth_slope(t: Any) -> Any:
    return 0.5 + t * (1.5 - t * t)


def activated(z: Any, smooth: bool) -> Any:
    """The units' outputs, for an array or a torch tensor."""
    return z * smooth_gate((z / BEND).clip(-1, 1)) if smooth else z.clip(0)


def slopes(z: Floats, smooth: bool) -> Floats:
    return smooth_slope(np.clip(z / BEND, -1, 1)) if smooth else (z > 0).astype(z.dtype)


class Network(NamedTuple):
    """Equation 3: `s(u, i) = f(f(p_u w_p + q_i w_q + b_1) w_2 + b_2) · w_3 + b_3`, f being ReLU.

    `w_p` above `w_q` is the first layer on `[p_u; q_i]`. The hidden widths are d and d / 2.
    """

    p: Floats
    q: Floats
    w_p: Floats
    w_q: Floats
    b_1: Floats
    w_2: Floats
    b_2: Floats
    w_3: Floats
    b_3: Floats

    @property
    def smooth(self) -> bool:
        return False

    def astype(self, dtype: type) -> Self:
        return self._make(np.array(array, dtype=dtype, order="C") for array in self)  # type: ignore[arg-type, call-arg]

    def user_inputs(self, p: Floats) -> Floats:
        """What embeddings of users add to the first layer, with its bias."""
        return _product(p, self.w_p) + self.b_1

    def item_inputs(self) -> Floats:
        """What each item adds to the first layer."""
        return _product(self.q, self.w_q)

    def output(self, inputs: Floats) -> Floats:
        """The score for each row of sums of a user's and an item's inputs."""
        z_2 = _product(activated(inputs, self.smooth), self.w_2) + self.b_2
        return (activated(z_2, self.smooth) * self.w_3).sum(axis=-1) + self.b_3


class SmoothNetwork(Network):
    """A network whose f is the smooth unit."""

    @property
    def smooth(self) -> bool:
        return True


def network_class(smooth: bool) -> type[Network]:
    return SmoothNetwork if smooth else Network


def starting_network(ratings: Ratings, settings: MlpSettings) -> Network:
    """The untrained network, whose layers are drawn as `torch.nn.Linear` draws them.

    The output's bias is the mean of all ratings, whichever of them a retraining removes.
    """
    random = random_stream("mlp start", settings.seed)
    d, h = settings.factors, max(1, settings.factors // 2)

    def layer(inputs: int, *shape: int) -> Floats:
        return random.uniform(-1, 1, shape) / np.sqrt(inputs)

    return network_class(settings.smooth)(
        p=random.normal(0, _EMBEDDING_DEVIATION, (ratings.n_users, d)),
        q=random.normal(0, _EMBEDDING_DEVIATION, (ratings.n_items, d)),
        w_p=layer(2 * d, d, d),
        w_q=layer(2 * d, d, d),
        b_1=layer(2 * d, d),
        w_2=layer(d, d, h),
        b_2=layer(d, h),
        w_3=layer(h, h),
        b_3=np.array([ratings.values.mean()]),
    )


def visiting_order(ratings: Ratings, settings: MlpSettings, epoch: int) -> Ints:
    """An epoch's order of the ratings. Each `batch_size` of them is a batch, removed or not."""
    return random_stream("mlp order", settings.seed, epoch).permutation(len(ratings))


def group_by_seed(
    settings: MlpSettings, retrainings: Sequence[Retraining]
) -> list[tuple[MlpSettings, list[int]]]:
    """For each seed, the settings with that seed and the indices of the retrainings that use it."""
    indices = defaultdict(list)
    for index, each in enumerate(retrainings):
        indices[settings.seed if each.seed is None else each.seed].append(index)
    return [(replace(settings, seed=seed), members) for seed, members in indices.items()]


def check_convergence(loss: float, parameters: Iterable[Any], ratings: Ratings) -> None:
    """Raise an error if training diverged. `loss` is the last epoch's mean squared error."""
    low, high = ratings.scale
    limit = (_DIVERGED_SPANS * max(high - low, 1)) ** 2
    if not (loss <= limit and all(np.isfinite(array).all() for array in parameters)):
        raise ConvergenceError(
            f"the MLP diverged (mean squared error {loss:.3g}): lower its learning rate"
        )


def _product(rows: Floats, matrix: Floats) -> Floats:
    """A matrix product whose rounding, unlike BLAS's, depends on neither threads nor other rows."""
    return np.einsum("...k,kj->...j", rows, matrix)
