"""The MLP's parameters and scores, and the start and batch order that every engine shares."""

from typing import NamedTuple, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.models.mlp.activation import activated
from contrashift.models.mlp.settings import Settings
from contrashift.seeds import random_stream

_EMBEDDING_DEVIATION = 0.01
# A training error of this many times the rating scale's span counts as divergence.
_DIVERGED_SPANS = 3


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
    """The same, f being the smooth unit of `activation.py`."""

    @property
    def smooth(self) -> bool:
        return True


def network_class(smooth: bool) -> type[Network]:
    return SmoothNetwork if smooth else Network


class Trained(NamedTuple):
    """A network, and the mean squared error met during its latest epoch."""

    network: Network
    loss: float

    def checked(self, ratings: Ratings) -> Network:
        low, high = ratings.scale
        limit = (_DIVERGED_SPANS * max(high - low, 1)) ** 2
        if not (self.loss <= limit and all(np.isfinite(array).all() for array in self.network)):
            raise ConvergenceError(
                f"the MLP diverged (mean squared error {self.loss:.3g}): lower its learning rate"
            )
        return self.network


def starting_network(ratings: Ratings, settings: Settings) -> Network:
    """Layers are drawn as `torch.nn.Linear` draws them, and the output starts at the mean rating.

    A removal leaves the start as it is, that mean included.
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


def visiting_order(ratings: Ratings, settings: Settings, epoch: int) -> Ints:
    """Every position once. Each run of `batch_size` is a batch, whatever is removed from it."""
    return random_stream("mlp order", settings.seed, epoch).permutation(len(ratings))


def _product(rows: Floats, matrix: Floats) -> Floats:
    """Unlike BLAS, `einsum` rounds a row the same for any number of threads and of other rows."""
    return np.einsum("...k,kj->...j", rows, matrix)
