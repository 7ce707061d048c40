"""Products with `JᵀJ`, where J holds the gradient of every rating's score in all parameters."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import (
    aligned_zeros,
    element,
    load,
    multiply_add,
    store,
    total,
)
from contrashift.models.mlp.blocks import (
    CHUNK,
    LANES,
    accumulate,
    multiply,
    padded,
    sized_kernel,
    through_unit,
    transpose,
    unit,
)
from contrashift.models.mlp.layout import (
    Layers,
    layers_of,
    pack_layers,
    padded_widths,
    unpack_layers,
)
from contrashift.models.mlp.network import Network


class GaussNewton:
    """The first layer is handled once for each user and item, and the rest rating by rating."""

    def __init__(self, network: Network, ratings: Ratings, dtype: type = np.float32) -> None:
        self.network, self._dtype = network.astype(dtype), dtype
        self._widths = padded_widths(network)
        self._kernel = _product_kernel(*self._widths, network.smooth, np.dtype(dtype).name)
        rows = [ratings.users, ratings.items + np.int32(ratings.n_users)]
        self._pairs = np.stack(rows, axis=1)[ratings.by_user]
        self._layers = pack_layers(network, dtype)
        self._inputs = self._table(network.user_inputs(network.p), network.item_inputs())

    def product(self, direction: Network) -> Network:
        net, v = self.network, direction.astype(self._dtype)
        changes = self._table(v.p @ net.w_p + net.p @ v.w_p + v.b_1, v.q @ net.w_q + net.q @ v.w_q)
        sums, layers = self._zeros(*changes.shape), self._zeros(len(self._layers))
        d, h = self._widths
        self._kernel(
            self._pairs,
            (self._inputs.ravel(), changes.ravel(), sums.ravel()),
            (self._layers, pack_layers(v, self._dtype), layers),
            tuple(self._zeros(size * d) for size in (CHUNK,) * 5 + (h, 1)),
        )
        users, items = np.split(sums[:, : len(net.b_1)], [len(net.p)])
        first_layer = (net.p.T @ users, net.q.T @ items, users.sum(axis=0, dtype=np.float64))
        later_layers = unpack_layers(layers, net)[3:]
        return Network(users @ net.w_p.T, items @ net.w_q.T, *first_layer, *later_layers)

    def _table(self, users: Floats, items: Floats) -> Floats:
        shape = (len(users) + len(items), self._widths[0])
        return padded(np.concatenate([users, items]), shape, self._dtype)

    def _zeros(self, *shape: int) -> Floats:
        return aligned_zeros(shape, self._dtype)


@functools.cache
def _product_kernel(d: int, h: int, smooth: bool, precision: str) -> Callable[..., None]:
    def add_product(pairs: Ints, tables: Any, flats: Any, scratch: Any) -> None:
        """`tables` (by user or item) and `flats` (layers) are: at the model, along v, result."""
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
    """Adds `weight · ∇s`, but for `w_2`: for that it leaves `slope_2` weighted."""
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
