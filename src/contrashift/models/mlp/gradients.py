"""The derivatives of the MLP's scores, written out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.models.mlp.network import Network, activated, slopes


class Pass(NamedTuple):
    """A forward and a backward pass over pairs of a user and an item, one row a pair.

    `h_n` is hidden layer n, and `slope_n` the score's gradient in that layer before its units.
    """

    p: Floats
    q: Floats
    h_1: Floats
    h_2: Floats
    slope_1: Floats
    slope_2: Floats
    scores: Floats

    def change_along(
        self, network: Network, direction: Network, users: Ints, items: Ints
    ) -> Floats:
        """`direction · ∇s` for each pair."""
        by_embeddings = direction.p[users] @ network.w_p + direction.q[items] @ network.w_q
        first = by_embeddings + self.p @ direction.w_p + self.q @ direction.w_q + direction.b_1
        second = self.h_1 @ direction.w_2 + direction.b_2
        third = self.h_2 @ direction.w_3 + direction.b_3
        return (first * self.slope_1).sum(axis=1) + (second * self.slope_2).sum(axis=1) + third


def run_pairs(network: Network, users: Ints, items: Ints) -> Pass:
    p, q = network.p[users], network.q[items]
    z_1 = p @ network.w_p + q @ network.w_q + network.b_1
    h_1 = activated(z_1, network.smooth)
    z_2 = h_1 @ network.w_2 + network.b_2
    h_2 = activated(z_2, network.smooth)
    slope_2 = slopes(z_2, network.smooth) * network.w_3
    slope_1 = slopes(z_1, network.smooth) * (slope_2 @ network.w_2.T)
    return Pass(p, q, h_1, h_2, slope_1, slope_2, h_2 @ network.w_3 + network.b_3)


def score_gradient(network: Network, user: int, item: int) -> Network:
    """`∇s(u, i)` in every parameter."""
    pair = Pass._make(part[0] for part in run_pairs(network, np.array([user]), np.array([item])))
    for_p, for_q = np.zeros_like(network.p), np.zeros_like(network.q)
    for_p[user], for_q[item] = network.w_p @ pair.slope_1, network.w_q @ pair.slope_1
    return Network(
        p=for_p,
        q=for_q,
        w_p=np.outer(pair.p, pair.slope_1),
        w_q=np.outer(pair.q, pair.slope_1),
        b_1=pair.slope_1,
        w_2=np.outer(pair.h_1, pair.slope_2),
        b_2=pair.slope_2,
        w_3=pair.h_2,
        b_3=np.ones(1),
    )


def traced_products(network: Network, user: int, items: Ints, values: Floats) -> Floats:
    """TracIn's term `e_h ∇s(u, h) · ∇s(u, i)` for each rated item h; i is the last of `items`.

    A layer's gradient is its input times its slope, so two of them multiply factor by factor.
    """
    pairs = run_pairs(network, np.full(len(items), user), items)

    def dots(rows: Floats) -> Floats:
        return rows[:-1] @ rows[-1]

    first = dots(pairs.slope_1) * (dots(pairs.p) + dots(pairs.q) + 1)
    second = dots(pairs.slope_2) * (dots(pairs.h_1) + 1)
    of_user = dots(pairs.slope_1 @ network.w_p.T)
    return (values - pairs.scores[:-1]) * (of_user + first + second + dots(pairs.h_2) + 1)


def flattened(arrays: Iterable[Floats]) -> Floats:
    return np.concatenate([array.ravel() for array in arrays], dtype=np.float64)


def unflattened(vector: Floats, like: Network) -> Network:
    parts = np.split(vector.ravel(), np.cumsum([array.size for array in like])[:-1])
    return type(like)._make(
        part.reshape(array.shape) for part, array in zip(parts, like, strict=True)
    )
