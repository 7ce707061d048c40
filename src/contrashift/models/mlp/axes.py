"""Coordinates in which the MLP's Gauss-Newton matrix is nearly diagonal.

A layer's gradient is the outer product of its input and its slope, so the layer is turned to the
principal axes of those two. Users share their axes, and so do items. Strong axes come first.
"""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.mlp.gradients import Pass, flattened, run_pairs
from contrashift.models.mlp.network import Network
from contrashift.seeds import random_stream

_RATINGS_SAMPLED = 20_000


class Axes:
    """A *side* is 0 for users and 1 for items. The layers' coordinates form one flat vector."""

    def __init__(self, network: Network, ratings: Ratings) -> None:
        sample = random_stream("mlp preconditioner").permutation(len(ratings))[:_RATINGS_SAMPLED]
        pairs = run_pairs(network, ratings.users[sample], ratings.items[sample])
        gradients = [pairs.slope_1 @ w.T for w in (network.w_p, network.w_q)]
        self.of_side = [_principal_axes(each) for each in gradients]
        # By side: the mean curvature of one rating along each axis.
        self.rating_curvatures = [
            ((each @ axes) ** 2).mean(axis=0)
            for each, axes in zip(gradients, self.of_side, strict=True)
        ]
        self._of_layer = [(_principal_axes(x), _principal_axes(y)) for x, y in _factors(pairs)]
        sums = flattened((x**2).T @ y**2 for x, y in self._turned_factors(pairs))
        self.layer_curvatures = sums * (len(ratings) / len(sample))
        # By coordinate of the layers: its two factors, among those of all layers side by side.
        sizes = np.array([(len(left), len(right)) for left, right in self._of_layer])
        firsts = sizes.cumsum(axis=0) - sizes
        self._factors_of = np.hstack(
            [
                np.indices(n).reshape(2, -1) + at[:, None]
                for n, at in zip(sizes, firsts, strict=True)
            ]
        )
        self._layer_ends = sizes.prod(axis=1).cumsum()

    def layer_gradients(self, pairs: Pass, coordinates: Ints) -> Floats:
        """The gradient of each pair's score in some coordinates of the layers, one row a pair."""
        inputs, slopes = (
            np.hstack(factors, dtype=pairs.scores.dtype).take(columns[coordinates], axis=1)
            for factors, columns in zip(
                zip(*self._turned_factors(pairs), strict=True), self._factors_of, strict=True
            )
        )
        return inputs * slopes

    def turn(self, v: Network) -> tuple[list[Floats], Floats]:
        """The coordinates of each side, and of the layers."""
        first, second = np.vstack([v.w_p, v.w_q, v.b_1]), np.vstack([v.w_2, v.b_2])
        layers = zip((first, second, np.append(v.w_3, v.b_3)[:, None]), self._of_layer, strict=True)
        sides: list[Floats] = [v.p @ self.of_side[0], v.q @ self.of_side[1]]
        return sides, flattened(left.T @ layer @ right for layer, (left, right) in layers)

    def turn_back(self, sides: list[Floats], layers: Floats) -> Floats:
        """As a flattened network."""
        parts = [side @ axes.T for side, axes in zip(sides, self.of_side, strict=True)]
        for layer, (left, right) in zip(
            np.split(layers, self._layer_ends[:-1]), self._of_layer, strict=True
        ):
            parts.append(left @ layer.reshape(len(left), -1) @ right.T)
        return flattened(parts)

    def _turned_factors(self, pairs: Pass) -> list[tuple[Floats, Floats]]:
        return [
            (x @ left.astype(x.dtype), y @ right.astype(y.dtype))
            for (x, y), (left, right) in zip(_factors(pairs), self._of_layer, strict=True)
        ]


def _factors(pairs: Pass) -> list[tuple[Floats, Floats]]:
    """Each layer's inputs, with a 1 for its bias, and its slopes."""
    ones = np.ones_like(pairs.scores)[:, None]
    return [
        (np.hstack([pairs.p, pairs.q, ones]), pairs.slope_1),
        (np.hstack([pairs.h_1, ones]), pairs.slope_2),
        (np.hstack([pairs.h_2, ones]), ones),
    ]


def _principal_axes(rows: Floats) -> Floats:
    return np.linalg.eigh(rows.T @ rows)[1][:, ::-1].copy()
