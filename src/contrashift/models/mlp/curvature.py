"""The MLP's damped Gauss-Newton matrix `JᵀJ + damping · I`, for influence functions.

J holds the gradient of every rating's score in all parameters. A product with it handles the first
layer once for each user and item, and the later layers rating by rating.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.linalg import norm

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import aligned_zeros, element, load, multiply_add, store, total
from contrashift.models.mlp.blocks import (
    CHUNK,
    LANES,
    Layers,
    accumulate,
    layers_of,
    multiply,
    pack_layers,
    padded,
    padded_widths,
    sized_kernel,
    through_unit,
    transpose,
    unit,
    unpack_layers,
)
from contrashift.models.mlp.gradients import flattened, run_pairs, score_gradient, unflattened
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.preconditioner import Preconditioner

# The slopes have settled once the latter half of the steps has moved them by no more than this
# share. Fewer steps than these could agree by chance.
_SETTLED, _FEWEST_STEPS = 5e-3, 10


class MlpCurvature:
    """A `Curvature` whose vectors hold the fields of a `Network`, one after another."""

    def __init__(self, model: Mlp, damping: float, dtype: type = np.float32) -> None:
        if not damping > 0:
            raise InputError(f"the MLP has no penalty, so damping must be positive, not {damping}")
        self._network, self._ratings, self._damping = model.network, model.ratings, damping
        network, ratings = model.network, model.ratings
        self._dtype, self._widths = dtype, padded_widths(network)
        self._in_dtype = network.astype(dtype)
        self._kernel = _product_kernel(*self._widths, network.smooth, np.dtype(dtype).name)
        rows = [ratings.users, ratings.items + np.int32(ratings.n_users)]
        self._pairs = np.stack(rows, axis=1)[ratings.by_user]
        self._layers = pack_layers(network, self._widths, dtype)
        self._inputs = self._table(network.user_inputs(network.p), model.item_inputs)

    def score_gradient(self, user: int, item: int) -> Floats:
        return flattened(score_gradient(self._network, user, item))

    def product(self, vector: Floats) -> Floats:
        net, v = self._in_dtype, unflattened(vector, self._network).astype(self._dtype)
        changes = self._table(v.p @ net.w_p + net.p @ v.w_p + v.b_1, v.q @ net.w_q + net.q @ v.w_q)
        sums, layers = self._zeros(*changes.shape), self._zeros(len(self._layers))
        d, h = self._widths
        self._kernel(
            self._pairs,
            (self._inputs.ravel(), changes.ravel(), sums.ravel()),
            (self._layers, pack_layers(v, self._widths, self._dtype), layers),
            tuple(self._zeros(size * d) for size in (CHUNK,) * 5 + (h, 1)),
        )
        users, items = np.split(sums[:, : len(net.b_1)], [len(net.p)])
        embeddings = (users @ net.w_p.T, items @ net.w_q.T)
        first_layer = (net.p.T @ users, net.q.T @ items, users.sum(axis=0, dtype=np.float64))
        later_layers = unpack_layers(layers, self._widths, net)[3:]
        return flattened([*embeddings, *first_layer, *later_layers]) + self._damping * vector

    def precondition(self, vector: Floats) -> Floats:
        return self._preconditioner.solve(unflattened(vector, self._network))

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        history = self._ratings.history(user)
        users, items = self._ratings.users[history], self._ratings.items[history]
        pairs = run_pairs(self._network, users, items)
        changes = pairs.change_along(
            self._network, unflattened(vector, self._network), users, items
        )
        return (pairs.scores - self._ratings.values[history]) * changes

    def stopping_rule(self, user: int) -> Callable[[Floats], bool]:
        by_step: list[Floats] = []

        def have_settled(solution: Floats) -> bool:
            by_step.append(slopes := self.loss_slopes(user, solution))
            moved = norm(slopes - by_step[(len(by_step) - 1) // 2])
            return bool(len(by_step) >= _FEWEST_STEPS and moved <= _SETTLED * norm(slopes))

        return have_settled

    @cached_property
    def _preconditioner(self) -> Preconditioner:
        return Preconditioner(self._network, self._ratings, self._damping)

    def _table(self, users: Floats, items: Floats) -> Floats:
        shape = (len(users) + len(items), self._widths[0])
        return padded(np.concatenate([users, items]), shape, self._dtype)

    def _zeros(self, *shape: int) -> Floats:
        return aligned_zeros(shape, self._dtype)


@cache
def _product_kernel(d: int, h: int, smooth: bool, precision: str) -> Callable[..., None]:
    def add_product(pairs: Ints, tables: Any, flats: Any, scratch: Any) -> None:
        """Add `JᵀJ v`. `tables` and `flats` each hold the model's values, v's and the result."""
        inputs, changes, sums = tables
        layers, v = layers_of(flats[0], d, h), layers_of(flats[1], d, h)
        result = layers_of(flats[2], d, h)
        h_1, slope_1, h_2, slope_2, change_2, w_2_transposed, zeros = scratch
        transpose(w_2_transposed, layers.w_2, d, h)
        for first in range(0, len(pairs), CHUNK):
            chunk = pairs[first : first + CHUNK]
            count = len(chunk)
            for n in range(count):
                for j in range(0, d, LANES):
                    z = _of_pair(inputs, chunk, n, j, d)
                    store(h_1, n * d + j, unit(z, smooth))
            multiply(h_2, (layers.b_2, 0), (h_1, d, 1), layers.w_2, count, d, h)
            multiply(change_2, (v.b_2, 0), (h_1, d, 1), v.w_2, count, d, h)
            for n in range(count):
                for j in range(0, h, LANES):
                    z, w_3 = load(h_2, n * h + j, LANES), load(layers.w_3, j, LANES)
                    store(slope_2, n * h + j, through_unit(z, w_3, smooth))
                    store(h_2, n * h + j, unit(z, smooth))
            multiply(slope_1, (zeros, 0), (slope_2, h, 1), w_2_transposed, count, h, d)
            for n in range(count):
                for j in range(0, d, LANES):
                    z, slope = _of_pair(inputs, chunk, n, j, d), load(slope_1, n * d + j, LANES)
                    store(slope_1, n * d + j, through_unit(z, slope, smooth))
                change = _change(changes, v, chunk, n, scratch, d, h)
                _add_gradient(sums, result, chunk, n, change, scratch, d, h)
            multiply(result.w_2, (result.w_2, h), (h_1, 1, d), slope_2, d, count, h)

    return sized_kernel(add_product, d, h, smooth, precision)


@inlined
def _of_pair(table: Floats, pairs: Ints, n: int, j: int, d: int) -> Any:
    user, item = element(pairs, 2 * n), element(pairs, 2 * n + 1)
    return load(table, user * d + j, LANES) + load(table, item * d + j, LANES)


@inlined
def _change(changes: Floats, v: Layers, pairs: Ints, n: int, scratch: Any, d: int, h: int) -> Any:
    """`v · ∇s` for one rating."""
    _, slope_1, h_2, slope_2, change_2, _, zeros = scratch
    change = load(zeros, 0, LANES)
    for j in range(0, d, LANES):
        slope = load(slope_1, n * d + j, LANES)
        change = multiply_add(slope, _of_pair(changes, pairs, n, j, d), change)
    for j in range(0, h, LANES):
        hidden, slope = load(h_2, n * h + j, LANES), load(slope_2, n * h + j, LANES)
        change = multiply_add(slope, load(change_2, n * h + j, LANES), change)
        change = multiply_add(hidden, load(v.w_3, j, LANES), change)
    return total(change) + element(v.b_3, 0)


@inlined
def _add_gradient(
    sums: Floats, result: Layers, pairs: Ints, n: int, weight: Any, scratch: Any, d: int, h: int
) -> None:
    """Add `weight · ∇s`. For `w_2` it only weights `slope_2`, which the caller multiplies."""
    _, slope_1, h_2, slope_2, _, _, _ = scratch
    for j in range(0, d, LANES):
        slope = load(slope_1, n * d + j, LANES) * weight
        accumulate(sums, element(pairs, 2 * n) * d + j, slope)
        accumulate(sums, element(pairs, 2 * n + 1) * d + j, slope)
    for j in range(0, h, LANES):
        hidden, slope = load(h_2, n * h + j, LANES), load(slope_2, n * h + j, LANES) * weight
        store(slope_2, n * h + j, slope)
        accumulate(result.b_2, j, slope)
        accumulate(result.w_3, j, hidden * weight)
    result.b_3[0] += weight
