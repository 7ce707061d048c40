"""The damped Gauss-Newton matrix of any loss, for a model that can multiply by its Jacobian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.losses import Loss
from contrashift.seeds import random_stream

_DRAWS_FOR_DIAGONAL = 16


class Jacobian(Protocol):
    """Products with J, the gradients of some pairs' scores in all parameters."""

    scores: Floats

    def times(self, vector: Floats) -> Floats: ...

    def transposed_times(self, weights: Floats) -> Floats: ...


@dataclass(frozen=True)
class Table:
    """The users' or the items' embeddings, and where they start among the parameters."""

    rows: Floats
    # None if they are not trained.
    start: int | None

    def part_of(self, vector: Floats) -> Floats:
        """A view of this table's part of `vector`, or zeros if the table is not trained."""
        if self.start is None:
            return np.zeros(self.rows.shape)
        return vector[self.start : self.start + self.rows.size].reshape(self.rows.shape)

    def penalty_slopes(self, rows: Ints, vector: Floats) -> Floats:
        """`vector · ∇‖row‖² / 2` for each of these rows."""
        return (self.rows[rows] * self.part_of(vector)[rows]).sum(axis=1)


class GaussNewton:
    """A `Curvature` that needs only products with the Jacobian.

    `penalty` is λ: each term adds `λ ‖row‖² / 2` for each embedding that it reads.
    """

    def __init__(
        self,
        jacobian_of: Callable[[Ints, Ints], Jacobian],
        tables: tuple[Table, Table],
        ratings: Ratings,
        loss: Loss,
        penalty: float,
        damping: float,
    ) -> None:
        self._jacobian_of, (self._users, self._items) = jacobian_of, tables
        self._ratings, self._loss, self._penalty = ratings, loss, penalty
        pairs = loss.pairs(ratings)
        self._jacobian = jacobian_of(pairs.users, pairs.items)
        self._root = loss.curvature_root(self._jacobian.scores)
        # The mean square of `Jᵀ Rᵀ z` over random signs z is the diagonal of `Jᵀ RᵀR J`.
        random, count = random_stream("diagonal"), self._root.shape[0]
        signs = (random.choice([-1.0, 1.0], count) for _ in range(_DRAWS_FOR_DIAGONAL))
        diagonal = np.mean([self._pulled(z) ** 2 for z in signs], axis=0)
        self._ridge = np.full(len(diagonal), float(damping))
        for table, rows, visits in (
            (self._users, ratings.users, None),
            (self._items, pairs.items, pairs.visits),
        ):
            counts = np.bincount(rows, visits, len(table.rows))
            table.part_of(self._ridge)[...] += penalty * counts[:, None]
        self._diagonal = diagonal + self._ridge

    def score_gradient(self, user: int, item: int) -> Floats:
        return self._jacobian_of(np.array([user]), np.array([item])).transposed_times(np.ones(1))

    def product(self, vector: Floats) -> Floats:
        vector = vector.ravel()
        return self._pulled(self._root @ self._jacobian.times(vector)) + self._ridge * vector

    def precondition(self, vector: Floats) -> Floats:
        return vector.ravel() / self._diagonal

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        ratings, history = self._ratings, self._ratings.history(user)
        negatives = self._loss.negatives(ratings, user)
        items = np.append(ratings.items[history], negatives)
        jacobian = self._jacobian_of(np.full(len(items), user), items)
        # The terms in one parameter: the distance along `vector`.
        along = jacobian.times(vector)[:, None]
        terms = self._loss.user_terms(ratings.values[history], jacobian.scores, along)
        slopes = -terms.errors * terms.directions[:, 0]
        slopes += self._penalty * self._users.penalty_slopes(ratings.users[history], vector)
        slopes += self._penalty * self._items.penalty_slopes(ratings.items[history], vector)
        if len(negatives):
            slopes += self._penalty * self._items.penalty_slopes(negatives, vector).mean()
        return slopes

    def _pulled(self, weights: Floats) -> Floats:
        return self._jacobian.transposed_times(self._root.T @ weights)
