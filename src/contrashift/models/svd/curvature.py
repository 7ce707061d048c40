"""SVD's Gauss-Newton matrix H over all parameters: products with it, and a solver for many users.

Users meet only through items, so `H = [[A, B], [Bᵀ, C]]` has one small block a user in A, and one
an item in C. The users are eliminated exactly. Conjugate gradients then run on the items' Schur
complement `C − Bᵀ A⁻¹ B`, whose residual is that of all of H. They are preconditioned by C, and by
the few directions along which H is far flatter than C.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import aligned_zeros
from contrashift.models.svd.curvature_kernels import (
    Modes,
    Scratch,
    Side,
    invert_blocks,
    kernels_for,
)
from contrashift.models.svd.model import Svd

_FLAT_MODES = 64
_LANES = 16
# So few users are solved sooner one by one than in a batch whose other lanes are empty.
_MOST_SOLVED_ALONE = 3

# Items, and the sign with which each one's score counts.
Contrast = tuple[Ints, Floats]


@partial(kernel, fastmath=True)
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


class SvdCurvature:
    """SVD's `Curvature`.

    A vector has a row for each user, then for each item: its factors, and its bias if any.
    """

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
        self._of_users, self._of_items = model.penalties("user"), model.penalties("item")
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
        _add_data_term(starts, self._item_rows, self._partners, single, data_term)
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
        """One side's preconditioner: each row's block as if it had rated typical partners.

        One eigenbasis then serves all rows.
        """
        partners, counts = self._partners[other], self._counts[other]
        variances, axes = np.linalg.eigh(partners.T @ (counts * partners) / counts.sum())
        ridges = self._diagonal[side, :1]
        return side, axes, self._counts[side] * np.maximum(variances, 0) + ridges


class SolvingSvdCurvature(SvdCurvature):
    """Adds a faster solver, which needs a row's bias to be penalised as its factors are."""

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
    def _solver(self) -> "SchurSolver":
        return SchurSolver(self._model.ratings, self._partners, self._diagonal[:, 0])


def svd_curvature(model: Svd, damping: float) -> SvdCurvature:
    is_even = all(np.ptp(model.penalties(side)) == 0 for side in ("user", "item"))
    return (SolvingSvdCurvature if is_even else SvdCurvature)(model, damping)


class SchurSolver:
    """Solves with H. `partners` and `ridges` have a row for each user, then for each item."""

    def __init__(self, ratings: Ratings, partners: Floats, ridges: Floats) -> None:
        p, q = np.split(partners, [ratings.n_users])
        of_users, of_items = np.split(ridges, [ratings.n_users])
        width, rated = partners.shape[1], ratings.items[ratings.by_user]
        lengths, raters = np.diff(ratings.user_starts), np.bincount(rated, minlength=len(q))
        # NumPy sorts integers of 16 bits several times faster.
        by_item = np.argsort(rated.astype(np.min_scalar_type(len(q))), kind="stable")
        self._slots = np.empty_like(by_item)
        self._slots[by_item] = np.arange(len(by_item))
        rated_by = ratings.users[ratings.by_user[by_item]]
        # A short history has a smaller block over its ratings than over its factors.
        self._users = _side(lengths, rated, q, of_users, np.minimum(lengths, width))
        self._items = _side(raters, rated_by, p, of_items, np.full(len(q), width))
        self._modes = _flat_modes(self._users, self._items)
        self._longest = max(lengths.max(), width, _FLAT_MODES)

    def solve(
        self,
        users: Sequence[int],
        contrasts: Sequence[Contrast],
        tolerance: float,
        most_steps: int,
    ) -> Iterator[tuple[Floats, Floats, bool]]:
        """For each user, the user's row and all items' rows of `H⁻¹ ∇ Σ sign · s(user, item)`.

        Each comes with whether its residual fell to `tolerance` times the gradient.
        """
        asked = list(zip(users, contrasts, strict=True))
        for first in range(0, len(asked), _LANES):
            batch = asked[first : first + _LANES]
            if len(batch) > _MOST_SOLVED_ALONE:
                yield from self._solve_batch(batch, _LANES, tolerance, most_steps)
            else:
                for lone in batch:
                    yield from self._solve_batch([lone], 1, tolerance, most_steps)

    def _solve_batch(
        self, batch: Sequence[tuple[int, Contrast]], lanes: int, tolerance: float, most_steps: int
    ) -> Iterator[tuple[Floats, Floats, bool]]:
        p, q = self._items.partners, self._users.partners
        right, limits, own = aligned_zeros((*q.shape, lanes)), np.zeros(lanes), []
        for lane, (user, (items, signs)) in enumerate(batch):
            history = self._users.rated[slice(*self._users.starts[user : user + 2])]
            q_h, p_u, gradient = q[history].astype(float), p[user], signs @ q[items]
            block = q_h.T @ q_h + self._users.ridges[user] * np.eye(len(p_u))
            right[items, :, lane] = np.outer(signs, p_u)
            right[history, :, lane] -= np.outer(q_h @ np.linalg.solve(block, gradient), p_u)
            limits[lane] = tolerance**2 * (gradient @ gradient + signs @ signs * (p_u @ p_u))
            own.append((history, q_h, p_u, gradient, block))
        solution, converged = self._conjugate_gradients(right, limits, most_steps)
        for lane, (history, q_h, p_u, gradient, block) in enumerate(own):
            of_items = solution[..., lane]
            of_user = np.linalg.solve(block, gradient - (of_items[history] @ p_u) @ q_h)
            yield of_user, of_items, bool(converged[lane])

    def _conjugate_gradients(
        self, residual: Floats, limits: Floats, most_steps: int
    ) -> tuple[Floats, Bools]:
        """The solution, and which lanes converged. A lane stops at its limit on ‖residual‖²."""
        solution, direction, work = (aligned_zeros(residual.shape) for _ in range(3))
        lanes = len(limits)
        kernels = kernels_for(lanes)
        previous: Floats = np.ones(lanes)
        scratch = Scratch(
            aligned_zeros((len(self._slots), lanes)),
            aligned_zeros((3, self._longest, lanes)),
            np.arange(self._longest, dtype=np.int32),
        )

        def inner(a: Floats, b: Floats) -> Floats:
            kernels.add_inner(a, b, scratch, totals := np.zeros(lanes))
            return totals

        for _ in range(most_steps):
            going = inner(residual, residual) > limits
            if not going.any():
                break
            kernels.precondition(self._items, self._modes, scratch, residual, work)
            energy = inner(residual, work)
            kernels.add_scaled(work, _ratio(energy, previous, going), direction, direction)
            kernels.product(self._users, self._items, self._slots, scratch, direction, work)
            step = _ratio(energy, inner(direction, work), going)
            kernels.add_scaled(solution, step, direction, solution)
            kernels.add_scaled(residual, -step, work, residual)
            previous = energy
        return solution, inner(residual, residual) <= limits


def _side(counts: Ints, rated: Ints, partners: Floats, ridges: Floats, sizes: Ints) -> Side:
    starts, offsets = (np.append(0, np.cumsum(each)) for each in (counts, sizes**2))
    side = Side(starts, rated, partners, ridges, sizes, offsets, np.empty(offsets[-1], np.float32))
    invert_blocks(side)
    return side


def _flat_modes(users: Side, items: Side) -> Modes:
    """The directions along which H is far flatter than C, for the preconditioner.

    Moving the items by `Q a bᵀ` and the users by `−P b aᵀ` changes no score. Only the ridges resist
    that, while C expects the ratings to. For the principal axes a and b where the two differ most,
    this gives `Q a`, `b`, and what `C⁻¹` lacks along their product.
    """
    p, q = items.partners.astype(float), users.partners.astype(float)
    of_items, a = np.linalg.eigh(q.T @ (items.ridges[:, None] * q))
    of_users, b = np.linalg.eigh(p.T @ (users.ridges[:, None] * p))
    by_ratings = np.outer(
        np.diff(items.starts) @ (q @ a) ** 2, np.diff(users.starts) @ (p @ b) ** 2
    )
    # With fewer items than factors, some axes move nothing.
    of_items = np.where(of_items > 1e-9 * of_items.max(), of_items, np.inf)[:, None]
    real, expected = of_items + np.maximum(of_users, 0), of_items + by_ratings / len(users.rated)
    lacking = np.maximum(1 / real - 1 / expected, 0)
    flattest = np.argsort(-(lacking * np.nan_to_num(expected)), axis=None, kind="stable")
    rows, columns = np.unravel_index(flattest[:_FLAT_MODES], lacking.shape)
    modes = ((a.T[rows] @ q.T).T, b.T[columns], lacking[rows, columns])
    return Modes(*(np.ascontiguousarray(each, np.float32) for each in modes))


def _ratio(above: Floats, below: Floats, going: Bools) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=going).astype(np.float32)
