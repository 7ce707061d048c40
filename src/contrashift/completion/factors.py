"""Scores as a product of the users' and the items' factors."""

from dataclasses import dataclass

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.tensor import Index, Numbering, Tensor
from contrashift.data.ratings import Ratings
from contrashift.models.base import Model

_ENTRIES_A_BLOCK = 20_000


@dataclass(frozen=True)
class Factors:
    """The scores `left @ right.T` of a matrix, or of an unfolded tensor."""

    left: Floats
    right: Floats
    columns: Numbering

    def estimate(self, index: Index) -> Floats:
        users, columns = index[0], self.columns.find(index)
        scores = np.empty(len(users))
        for start in range(0, len(users), _ENTRIES_A_BLOCK):
            block = slice(start, start + _ENTRIES_A_BLOCK)
            scores[block] = np.vecdot(self.left[users[block]], self.right[columns[block]])
        return np.where(columns >= 0, scores, np.nan)


def unfolding(tensor: Tensor) -> Numbering:
    """The columns of the tensor as a matrix: one for each combination of its later axes."""
    return Numbering(tensor.index, tensor.shape, range(1, tensor.order))


def as_ratings(tensor: Tensor) -> tuple[Ratings, Numbering]:
    """The unfolded tensor, for a model to train on, and its columns."""
    columns = unfolding(tensor)
    user_ids, item_ids = (tuple(map(str, range(n))) for n in (tensor.shape[0], columns.size))
    return Ratings(tensor.index[0], columns.numbers, tensor.values, user_ids, item_ids), columns


def additive_factors(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The factors of `a_u + b_i`."""
    return np.column_stack([a, np.ones(len(a))]), np.column_stack([np.ones(len(b)), b])


def svd_factors(svd: Model, origin: float, unit: float) -> tuple[Floats, Floats]:
    """The factors of `origin + unit × score`."""
    p, q, b_u, b_i, mean = (svd.parameters[key] for key in ("p", "q", "b_u", "b_i", "mean"))
    a, b = additive_factors(origin + unit * (b_u.astype(float) + mean), unit * b_i.astype(float))
    return np.hstack([unit * p.astype(float), a]), np.hstack([q, b])
