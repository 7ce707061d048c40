"""A stand-in for the inverse of the MLP's damped Gauss-Newton matrix.

It has one block for each layer, user and item. A layer's gradient is the outer product of its
input and its slope, so its block is nearly diagonal in the principal axes of those two. Users
share their axes, and so do items.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.mlp.gradients import Pass, run_pairs
from contrashift.models.mlp.network import Network
from contrashift.seeds import random_stream

_RATINGS_SAMPLED = 20_000


class _Block(NamedTuple):
    """Acts on a matrix as `diagonal` does, once `left` and `right` have turned its two sides."""

    left: Floats | None
    right: Floats
    diagonal: Floats

    def solve(self, matrix: Floats, damping: float) -> Floats:
        turned = (matrix if self.left is None else self.left.T @ matrix) @ self.right
        solved = (turned / (self.diagonal + damping)) @ self.right.T
        return solved if self.left is None else self.left @ solved


class Preconditioner:
    def __init__(self, network: Network, ratings: Ratings) -> None:
        sample = random_stream("mlp preconditioner").permutation(len(ratings))[:_RATINGS_SAMPLED]
        pairs = run_pairs(network, ratings.users[sample], ratings.items[sample])
        self._blocks = [
            _embedding_block(
                pairs.slope_1 @ network.w_p.T, np.bincount(ratings.users, minlength=ratings.n_users)
            ),
            _embedding_block(
                pairs.slope_1 @ network.w_q.T, np.bincount(ratings.items, minlength=ratings.n_items)
            ),
            *_layer_blocks(pairs, len(ratings) / len(sample)),
        ]

    def solve(self, v: Network, damping: float) -> list[Floats]:
        """The parts of the solution, in the order of a flattened network."""
        first, second = np.vstack([v.w_p, v.w_q, v.b_1]), np.vstack([v.w_2, v.b_2])
        matrices = (v.p, v.q, first, second, np.append(v.w_3, v.b_3)[:, None])
        return [block.solve(m, damping) for block, m in zip(self._blocks, matrices, strict=True)]


def _embedding_block(gradients: Floats, counts: Ints) -> _Block:
    """Each user, or item, has the mean curvature of a rating times its number of ratings."""
    axes = _principal_axes(gradients)
    return _Block(None, axes, np.outer(counts, ((gradients @ axes) ** 2).mean(axis=0)))


def _layer_blocks(pairs: Pass, scale: float) -> Iterator[_Block]:
    ones = np.ones((len(pairs.scores), 1))
    for inputs, slopes in (
        (np.hstack([pairs.p, pairs.q, ones]), pairs.slope_1),
        (np.hstack([pairs.h_1, ones]), pairs.slope_2),
        (np.hstack([pairs.h_2, ones]), ones),
    ):
        left, right = _principal_axes(inputs), _principal_axes(slopes)
        yield _Block(left, right, scale * ((inputs @ left) ** 2).T @ (slopes @ right) ** 2)


def _principal_axes(rows: Floats) -> Floats:
    return np.linalg.eigh(rows.T @ rows)[1]
