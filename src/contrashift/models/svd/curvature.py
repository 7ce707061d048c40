"""SVD's Gauss-Newton matrix over all users' and items' parameters, as products with vectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.models.svd.curvature_solver import Contrast, SchurSolver
from contrashift.models.svd.model import Svd
from contrashift.models.svd.penalties import penalties


def _add_data_term(
    user_starts: Ints, item_rows: Ints, partners: Floats, vector: Floats, product: Floats
) -> None:
    """`product += Jᵀ J vector`, where J holds the gradient of each rating's score."""
    for u in range(len(user_starts) - 1):
        of_user, v_u, out_u = partners[u], vector[u], product[u]
        for i in item_rows[user_starts[u] : user_starts[u + 1]]:
            of_item, v_i, out_i = partners[i], vector[i], product[i]
            change: Any = np.float32(0)
            for f in range(len(v_u)):
                change += of_item[f] * v_u[f] + of_user[f] * v_i[f]
            for f in range(len(v_u)):
                out_u[f] += change * of_item[f]
            for f in range(len(v_u)):
                out_i[f] += change * of_user[f]


_add_data_term_compiled = kernel(_add_data_term, fastmath=True)


class SvdCurvature:
    """A vector has a row for each user, then for each item: its factors, and its bias if any."""

    def __init__(self, model: Svd, damping: float) -> None:
        ratings, parameters = model.ratings, model.parameters
        self._model, self._first_item = model, ratings.n_users
        self._theta = self._partners = np.vstack([parameters["p"], parameters["q"]])
        if model.biased:
            biases = np.concatenate([parameters["b_u"], parameters["b_i"]])
            self._theta = np.column_stack([self._theta, biases])
            self._partners = np.column_stack([self._partners, np.ones(len(biases))])
        # A score's gradient in the user's row is the item's row of partners, and the reverse.
        self._partners = self._partners.astype(np.float32)
        self._item_rows = ratings.items[ratings.by_user] + np.int32(self._first_item)
        item_counts = np.bincount(ratings.items, minlength=ratings.n_items)
        self._counts = np.concatenate([np.diff(ratings.user_starts), item_counts])[:, None]
        # Surprise regularises once a rating, so a row's penalty grows with its count.
        users, items = slice(self._first_item), slice(self._first_item, None)
        self._of_users, self._of_items = penalties(model, "user"), penalties(model, "item")
        by_side = np.array([self._of_users, self._of_items])
        if not np.ptp(by_side, axis=1).any():
            by_side = by_side[:, :1]
        by_row = np.repeat(by_side, [ratings.n_users, ratings.n_items], axis=0)
        self._diagonal = by_row * self._counts + float(damping)
        self._blocks = [self._typical_block(users, items), self._typical_block(items, users)]

    def score_gradient(self, user: int, item: int) -> Floats:
        gradient = np.zeros(self._theta.shape)
        row = self._first_item + item
        gradient[user], gradient[row] = self._partners[row], self._partners[user]
        return gradient.ravel()

    def product(self, vector: Floats) -> Floats:
        rows = vector.reshape(self._theta.shape)
        data_term = np.zeros_like(self._partners)
        starts = self._model.ratings.user_starts
        single = rows.astype(np.float32)
        _add_data_term_compiled(starts, self._item_rows, self._partners, single, data_term)
        return (data_term + self._diagonal * rows).ravel()

    def precondition(self, vector: Floats) -> Floats:
        rows = vector.reshape(self._theta.shape)
        solved = [(rows[side] @ axes / scales) @ axes.T for side, axes, scales in self._blocks]
        return np.vstack(solved).ravel()

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        v = vector.reshape(self._theta.shape)
        return self._slopes(user, v[user], v[self._first_item :])

    def _slopes(self, user: int, of_user: Floats, of_items: Floats) -> Floats:
        ratings, theta = self._model.ratings, self._theta
        positions = ratings.history(user)
        items = ratings.items[positions]
        rows, of_history = self._first_item + items, of_items[items]
        errors = ratings.values[positions] - self._model.scores(user)[items]
        score_slopes = self._partners[rows] @ of_user + of_history @ self._partners[user]
        penalty_slopes = (theta[rows] * of_history) @ self._of_items
        penalty_slopes += (theta[user] * of_user) @ self._of_users
        return penalty_slopes - errors * score_slopes

    def _typical_block(self, side: slice, other: slice) -> tuple[slice, Floats, Floats]:
        """Each row's own block, had it rated typical partners: one eigenbasis then serves all."""
        partners, counts = self._partners[other], self._counts[other]
        variances, axes = np.linalg.eigh(partners.T @ (counts * partners) / counts.sum())
        ridges = self._diagonal[side, :1]
        return side, axes, self._counts[side] * np.maximum(variances, 0) + ridges


class SolvingSvdCurvature(SvdCurvature):
    """With a solver of its own, which needs a row's bias to be penalised as its factors are."""

    def solved_slopes(
        self,
        users: Sequence[int],
        contrasts: Sequence[Contrast],
        tolerance: float,
        most_steps: int,
    ) -> list[tuple[Floats, bool]]:
        solved = self._solver.solve(users, contrasts, tolerance, most_steps)
        return [
            (self._slopes(user, of_user, of_items), converged)
            for user, (of_user, of_items, converged) in zip(users, solved, strict=True)
        ]

    @cached_property
    def _solver(self) -> SchurSolver:
        return SchurSolver(self._model.ratings, self._partners, self._diagonal[:, 0])


def svd_curvature(model: Svd, damping: float) -> SvdCurvature:
    is_even = all(np.ptp(penalties(model, side)) == 0 for side in ("user", "item"))
    return (SolvingSvdCurvature if is_even else SvdCurvature)(model, damping)
