"""The building blocks of the MLP's kernels: the layout of the layers, products and units.

Kernels see flat arrays. Every row is padded with zeros to a multiple of `LANES`.
"""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contrashift.arrays import Floats
from contrashift.kernels.compiled import inlined, kernel
from contrashift.kernels.simd import (
    aligned_zeros,
    clamp,
    element,
    load,
    multiply_add,
    prefetch,
    store,
    where_positive,
)
from contrashift.models.mlp.network import BEND, Network, smooth_gate, smooth_slope

LANES = 16
# Rows handled between two products: few enough to stay in the first-level cache.
CHUNK = 64

gate_at, slope_at = inlined(smooth_gate), inlined(smooth_slope)


class Layers(NamedTuple):
    """Flat views of the layers, or of anything shaped like them. `w_1` is `w_p`, then `w_q`."""

    w_1: Floats
    b_1: Floats
    w_2: Floats
    b_2: Floats
    w_3: Floats
    b_3: Floats


def sized_kernel(function: Callable[..., Any], *constants: object) -> Callable[..., Any]:
    """Compile a closure over `constants`. An edit to a part that it inlines compiles it anew."""
    names = ("network", "blocks", "adam")
    parts = (Path(__file__).with_name(f"{name}.py") for name in names)
    digest = hashlib.sha256(b"".join(part.read_bytes() for part in parts)).hexdigest()[:8]
    return kernel(function, "-".join(map(str, ("", *constants, digest))), _nrt=False)


def padded_size(size: int) -> int:
    return -(-size // LANES) * LANES


def padded(array: Floats, shape: tuple[int, ...], dtype: type) -> Floats:
    """A copy of `array`, aligned to a cache line and filled up with zeros to `shape`."""
    result = aligned_zeros(shape, dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def padded_widths(network: Network) -> tuple[int, int]:
    """The hidden widths with padding. A padded unit has no weights, and stays at 0."""
    d, h = network.w_2.shape
    return padded_size(d), padded_size(h)


def pack_layers(network: Network, widths: tuple[int, int], dtype: type) -> Floats:
    """The fields of a `Network` after `p` and `q`, padded to `widths`, as one flat array."""
    parts = zip(network[2:], _padded_shapes(*widths), strict=True)
    flat = np.concatenate([padded(array, shape, dtype).ravel() for array, shape in parts])
    return padded(flat, flat.shape, dtype)


def unpack_layers(flat: Any, widths: tuple[int, int], like: Network) -> list[Any]:
    """Undo `pack_layers` along the last axis of an array or a torch tensor."""
    layers, end = [], 0
    for shape, array in zip(_padded_shapes(*widths), like[2:], strict=True):
        start, end = end, end + math.prod(shape)
        layer = flat[..., start:end].reshape(*flat.shape[:-1], *shape)
        layers.append(layer[..., *map(slice, array.shape)])
    return layers


def _padded_shapes(d: int, h: int) -> list[tuple[int, ...]]:
    return [(d, d), (d, d), (d,), (d, h), (h,), (h,), (LANES,)]


@inlined
def layers_of(flat: Floats, d: int, h: int) -> Layers:
    b_1 = 2 * d * d
    w_2 = b_1 + d
    b_2 = w_2 + d * h
    return Layers(flat, flat[b_1:], flat[w_2:], flat[b_2:], flat[b_2 + h :], flat[b_2 + 2 * h :])


@inlined
def multiply(
    out: Floats, start: Any, a: Any, b: Floats, m: int, k: int, n: int, ahead: Any = None
) -> None:
    """`out[m, n] = start + a[m, k] · b[k, n]`, with `m` rounded up to a multiple of 4.

    `start` is `(array, row step)`: a step of 0 adds a bias. `a` is `(array, row step, column
    step)`, so that it can be read transposed. A tile of 4 × 16 sums fills eight AVX2 registers.

    `ahead` is `(table, rows, parts)`: meanwhile, fetch `table[rows[:m], :parts, :n]` into the
    cache, from a table with three parts a row.
    """
    initial, initial_step = start
    left, row_step, column_step = a
    for i in range(0, m, 4):
        for j in range(0, n, LANES):
            if ahead is not None:
                _fetch(ahead, i, j, n)
            sum_0 = load(initial, i * initial_step + j, LANES)
            sum_1 = load(initial, (i + 1) * initial_step + j, LANES)
            sum_2 = load(initial, (i + 2) * initial_step + j, LANES)
            sum_3 = load(initial, (i + 3) * initial_step + j, LANES)
            for inner in range(k):
                right, at = load(b, inner * n + j, LANES), i * row_step + inner * column_step
                sum_0 = multiply_add(element(left, at), right, sum_0)
                sum_1 = multiply_add(element(left, at + row_step), right, sum_1)
                sum_2 = multiply_add(element(left, at + 2 * row_step), right, sum_2)
                sum_3 = multiply_add(element(left, at + 3 * row_step), right, sum_3)
            store(out, i * n + j, sum_0)
            store(out, (i + 1) * n + j, sum_1)
            store(out, (i + 2) * n + j, sum_2)
            store(out, (i + 3) * n + j, sum_3)


@inlined
def _fetch(ahead: Any, i: int, j: int, n: int) -> None:
    table, rows, parts = ahead
    if i + 4 <= len(rows):
        for row in range(4):
            for part in range(parts):
                prefetch(table, (3 * element(rows, i + row) + part) * n + j)


@inlined
def unit(z: Any, smooth: bool) -> Any:
    """The activation of a vector. `smooth` is a kernel's constant, so only one branch remains."""
    return z * gate_at(clamp(z * (1 / BEND), -1, 1)) if smooth else where_positive(z, z)


@inlined
def through_unit(z: Any, value: Any, smooth: bool) -> Any:
    """`value` times the activation's slope at `z`."""
    return slope_at(clamp(z * (1 / BEND), -1, 1)) * value if smooth else where_positive(z, value)


@inlined
def accumulate(array: Floats, offset: int, vector: Any) -> None:
    store(array, offset, load(array, offset, LANES) + vector)


@inlined
def transpose(out: Floats, matrix: Floats, m: int, n: int) -> None:
    for j in range(n):
        for i in range(m):
            out[np.uintp(j * m + i)] = element(matrix, i * n + j)
