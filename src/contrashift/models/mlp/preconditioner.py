"""An approximate inverse of the MLP's damped Gauss-Newton matrix H, in the coordinates of `_Axes`.

Embeddings can undo nearly all that a change of the layers does, and items can undo some changes of
all users. H is almost flat along such joint moves, which stalls a solver that sees only its blocks.
So some hundred of them are found, as the columns of Z, and the inverse is `Z (Zᵀ H Z)⁻¹ Zᵀ`, plus
the inverse of each user's and item's block along the strong axes, and of H's diagonal elsewhere.

A *side* is 0 for users and 1 for items.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.mlp.gradients import Pass, flattened, run_pairs
from contrashift.models.mlp.network import Network
from contrashift.seeds import random_stream

# An axis of the embeddings, or a coordinate of the layers, is strong above this many dampings.
_STRONG_AXIS, _STRONG_COORDINATE = 0.03, 1.0
_MOST_AXES, _MOST_COORDINATES, _MOST_BYTES = 10, 512, 128 << 20
# Moves of all users that the items undo.
_TRADES = 128
# Users and items are fitted in turns; each turn is one side.
_TURNS = 4
_RATINGS_SAMPLED = 20_000
_RATINGS_AT_ONCE, _COLUMNS_AT_ONCE = 16384, 32
# Single precision cannot tell a smaller eigenvalue of the scaled `Zᵀ H Z` from 0.
_LEAST_EIGENVALUE = 1e-6


class _Axes:
    """Coordinates in which H is nearly diagonal, with those of the highest curvature first.

    A layer's gradient is the outer product of its input and its slope, so the layer is rotated to
    the principal axes of those two. Users share their axes, and so do items.
    """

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
        sums = flattened((x**2).T @ y**2 for x, y in self._rotated_factors(pairs))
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
                zip(*self._rotated_factors(pairs), strict=True), self._factors_of, strict=True
            )
        )
        return inputs * slopes

    def rotate(self, v: Network) -> tuple[list[Floats], Floats]:
        """The coordinates of `v`: each side's, and the layers' as one flat vector."""
        first, second = np.vstack([v.w_p, v.w_q, v.b_1]), np.vstack([v.w_2, v.b_2])
        layers = zip((first, second, np.append(v.w_3, v.b_3)[:, None]), self._of_layer, strict=True)
        sides: list[Floats] = [v.p @ self.of_side[0], v.q @ self.of_side[1]]
        return sides, flattened(left.T @ layer @ right for layer, (left, right) in layers)

    def rotate_back(self, sides: list[Floats], layers: Floats) -> Floats:
        """Undo `rotate`, and flatten the network."""
        parts = [side @ axes.T for side, axes in zip(sides, self.of_side, strict=True)]
        for layer, (left, right) in zip(
            np.split(layers, self._layer_ends[:-1]), self._of_layer, strict=True
        ):
            parts.append(left @ layer.reshape(len(left), -1) @ right.T)
        return flattened(parts)

    def _rotated_factors(self, pairs: Pass) -> list[tuple[Floats, Floats]]:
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


class _Side(NamedTuple):
    """The users' or the items' embeddings, along the strong axes. Their rows are stacked."""

    # Each rating's gradient: one row a rating.
    jacobian: sparse.csr_array
    # The damped block of H of each user or item, and its inverse.
    blocks: Floats
    inverses: Floats
    # The part of H between these embeddings and the strong coordinates of the layers.
    with_layers: Floats

    def pull_of(self, other: "_Side", moves: Floats) -> Floats:
        """The part of H between the two sides, times moves of the other one."""
        parts = np.array_split(moves, -(-moves.shape[1] // _COLUMNS_AT_ONCE), axis=1)
        return np.hstack([self.jacobian.T @ (other.jacobian @ part) for part in parts])


class Preconditioner:
    def __init__(self, network: Network, ratings: Ratings, damping: float) -> None:
        self._axes = axes = _Axes(network, ratings)
        self._counts = [
            np.bincount(ratings.users, minlength=ratings.n_users),
            np.bincount(ratings.items, minlength=ratings.n_items),
        ]
        self._diagonals = [
            np.outer(counts, curvatures) + damping
            for counts, curvatures in zip(self._counts, axes.rating_curvatures, strict=True)
        ]
        self._layers_diagonal = axes.layer_curvatures + damping
        typical = np.maximum(*(diagonal.mean(axis=0) for diagonal in self._diagonals)) - damping
        self._width = np.clip((typical > _STRONG_AXIS * damping).sum(), 1, _MOST_AXES)
        fitting = _MOST_BYTES // (4 * self._width * (ratings.n_users + ratings.n_items))
        wanted = (axes.layer_curvatures > _STRONG_COORDINATE * damping).sum()
        count = max(1, min(wanted, fitting, _MOST_COORDINATES))
        self._strong = np.argsort(-axes.layer_curvatures, kind="stable")[:count]
        sides, among_layers = self._strong_part(network.astype(np.float32), ratings, damping)
        self._inverses = [side.inverses for side in sides]
        self._moves = _joint_moves(*sides)
        self._moves_inverse = _inverse(_curvature_along(self._moves, sides, among_layers))

    def solve(self, v: Network) -> Floats:
        """The approximation of `H⁻¹ v`, as a flattened network."""
        sides, layers = self._axes.rotate(v)
        strong = [side[:, : self._width].astype(np.float32).ravel() for side in sides]
        along = (strong[0] @ self._moves[0] + strong[1] @ self._moves[1]).astype(np.float64)
        along[: len(self._strong)] += layers[self._strong]
        amounts = self._moves_inverse @ along
        for n, side in enumerate(sides):
            side /= self._diagonals[n]
            jointly = self._moves[n] @ amounts.astype(np.float32)
            alone = _by_blocks(self._inverses[n], strong[n])
            side[:, : self._width] = (alone + jointly).reshape(-1, self._width)
        layers /= self._layers_diagonal
        layers[self._strong] = amounts[: len(self._strong)]
        return self._axes.rotate_back(sides, layers)

    def _strong_part(
        self, network: Network, ratings: Ratings, damping: float
    ) -> tuple[list[_Side], Floats]:
        """H along the strong axes and coordinates: the two sides, and the layers' own block."""
        width, count = self._width, len(self._strong)
        gradients = np.empty((2, len(ratings), width), np.float32)
        with_layers = [np.zeros((len(each) * width, count), np.float32) for each in self._counts]
        among_layers = damping * np.eye(count)
        rows = (ratings.users, ratings.items)
        for part in np.array_split(np.arange(len(ratings)), len(ratings) // _RATINGS_AT_ONCE + 1):
            pairs = run_pairs(network, ratings.users[part], ratings.items[part])
            in_layers = self._axes.layer_gradients(pairs, self._strong)
            among_layers += in_layers.T @ in_layers
            for n, w in enumerate((network.w_p, network.w_q)):
                gradients[n, part] = pairs.slope_1 @ (w.T @ self._axes.of_side[n][:, :width])
                jacobian = _jacobian(gradients[n, part], rows[n][part], len(self._counts[n]))
                with_layers[n] += jacobian.T.tocsr() @ in_layers
        sides = []
        for n in range(2):
            jacobian = _jacobian(gradients[n], rows[n], len(self._counts[n]))
            sums = jacobian.T @ gradients[n].astype(np.float64)
            blocks = sums.reshape(-1, width, width) + damping * np.eye(width)
            inverses = np.linalg.inv(blocks).astype(np.float32)
            sides.append(_Side(jacobian, blocks.astype(np.float32), inverses, with_layers[n]))
        return sides, among_layers


def _jacobian(gradients: Floats, rows: Ints, n_rows: int) -> sparse.csr_array:
    count, width = gradients.shape
    blocks = (gradients[:, None], rows, np.arange(count + 1, dtype=rows.dtype))
    return sparse.bsr_array(blocks, shape=(count, n_rows * width)).tocsr()


def _by_blocks(blocks: Floats, stacked: Floats) -> Floats:
    return (blocks @ stacked.reshape(*blocks.shape[:2], -1)).reshape(stacked.shape)


def _joint_moves(*sides: _Side) -> list[Floats]:
    """Each side's rows of Z. First what undoes a unit of each strong coordinate, then the trades.

    In a trade the users imitate one of the strongest coordinates, and the items undo it.
    """
    alone = [_by_blocks(side.inverses, side.with_layers[:, :_TRADES]) for side in sides]
    moves = [-_by_blocks(sides[0].inverses, sides[0].with_layers)] * 2
    for turn in range(1, _TURNS):
        side, other = turn % 2, 1 - turn % 2
        pull = sides[side].with_layers + sides[side].pull_of(sides[other], moves[other])
        moves[side] = -_by_blocks(sides[side].inverses, pull)
    return [np.hstack([moves[0], alone[0]]), np.hstack([moves[1], -alone[1]])]


def _curvature_along(moves: list[Floats], sides: list[_Side], among_layers: Floats) -> Floats:
    """`Zᵀ H Z`. Half of it is summed, and then added to its transpose."""
    count = len(among_layers)
    pulls = [_by_blocks(side.blocks, each) / 2 for side, each in zip(sides, moves, strict=True)]
    pulls[0] += sides[0].pull_of(sides[1], moves[1])
    for pull, side in zip(pulls, sides, strict=True):
        pull[:, :count] += side.with_layers
    half = (moves[0].T @ pulls[0]).astype(np.float64) + moves[1].T @ pulls[1]
    half[:count, :count] += among_layers / 2
    return half + half.T


def _inverse(matrix: Floats) -> Floats:
    """An inverse that is positive definite even where moves repeat one another or are empty."""
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    vectors /= scale[:, None]
    return (vectors / np.maximum(np.abs(values), _LEAST_EIGENVALUE)) @ vectors.T
