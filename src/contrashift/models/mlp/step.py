"""The compiled training steps of one replica: forward, backward and Adam.

`d` and `h` are the padded hidden widths. A *side* is 0 for users and 1 for items.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import element, load, multiply_add, store, total
from contrashift.models.mlp.adam import Adam, fill_terms, update
from contrashift.models.mlp.batches import Batches
from contrashift.models.mlp.blocks import (
    CHUNK,
    LANES,
    Layers,
    accumulate,
    layers_of,
    multiply,
    sized_kernel,
    through_unit,
    transpose,
    unit,
)


class Scratch(NamedTuple):
    """The working memory of one thread."""

    # By slot, users first: what it adds to the first layer, and the gradient of that.
    inputs: Floats
    input_gradients: Floats
    # By row of a chunk.
    z_1: Floats
    first: Floats
    second: Floats
    back: Floats
    gradients: Floats
    transposed: Floats
    terms: Floats
    zeros: Floats


@functools.cache
def training_kernel(d: int, h: int, smooth: bool, precision: str) -> Callable[..., float]:
    def train_steps(
        table: Floats,
        dense: Floats,
        batches: Batches,
        removed: Ints,
        steps: tuple[int, int, int],
        adam: Adam,
        scratch: Scratch,
    ) -> float:
        """Train through some steps of an epoch, and return the sum of their squared errors.

        `steps` is `(steps of earlier epochs, first, end)`. `removed` holds places in the
        visiting order, rising, from the first step's on and with one beyond the epoch at its end.
        """
        earlier, first, end = steps
        layers, gradients = layers_of(dense, d, h), layers_of(scratch.gradients, d, h)
        loss, passed = 0.0, 0
        for step in range(first, end):
            fill_terms(scratch.terms, adam, earlier + step, len(batches.starts) // 2 - step)
            if step == 0:
                _advance_to_first_batch(table, batches, adam, scratch, d)
            _begin_step(layers, scratch, d, h)
            for side in range(2):
                _project(table, layers, batches, step, side, scratch, d)
            start = step * batches.size
            size = min(batches.size, len(batches.values) - start)
            users = batches.starts[2 * step + 1] - batches.starts[2 * step]
            for place in range(start, start + size, CHUNK):
                chunk = (place, min(CHUNK, start + size - place), users)
                _forward(layers, batches, chunk, scratch, d, h, smooth)
                squares, passed = _output_gradients(
                    layers, gradients, batches, chunk, (removed, passed, size), scratch, h, smooth
                )
                _backward(gradients, batches, chunk, scratch, d, h, smooth)
                loss += squares
            for side in range(2):
                _update_embeddings(table, gradients, batches, step, side, adam, scratch, d)
            count = len(scratch.gradients)
            update((dense, 0), count, (scratch.gradients, 0), 1, adam, scratch.terms)
        return loss

    return sized_kernel(train_steps, d, h, smooth, precision)


@inlined
def _advance_to_first_batch(
    table: Floats, batches: Batches, adam: Adam, scratch: Scratch, d: int
) -> None:
    for row in range(len(batches.first_waits)):
        wait = batches.first_waits[row]
        if wait:
            update((table, 3 * d * row), d, (scratch.zeros, 0), wait, adam, scratch.terms)


@inlined
def _begin_step(layers: Layers, scratch: Scratch, d: int, h: int) -> None:
    for j in range(0, len(scratch.gradients), LANES):
        store(scratch.gradients, j, load(scratch.zeros, 0, LANES))
    for side in range(2):
        transpose(scratch.transposed[side * d * d :], layers.w_1[side * d * d :], d, d)
    transpose(scratch.transposed[2 * d * d :], layers.w_2, d, h)


@inlined
def _gather(out: Floats, table: Floats, rows: Ints, count: int, d: int) -> None:
    for n in range(count):
        for j in range(0, d, LANES):
            store(out, n * d + j, load(table, 3 * d * element(rows, n) + j, LANES))


@inlined
def _project(
    table: Floats, layers: Layers, batches: Batches, step: int, side: int, scratch: Scratch, d: int
) -> None:
    end = batches.starts[2 * step + side + 1]
    bias, w = scratch.zeros if side else layers.b_1, layers.w_1[side * d * d :]
    for first in range(batches.starts[2 * step + side], end, CHUNK):
        count, at = min(CHUNK, end - first), (first - batches.starts[2 * step]) * d
        _gather(scratch.first, table, batches.rows[first:], count, d)
        ahead = (table, batches.rows[first + count :], 1)
        multiply(scratch.inputs[at:], (bias, 0), (scratch.first, d, 1), w, count, d, d, ahead)


@inlined
def _slot_offsets(batches: Batches, place: int, users: int, d: int) -> tuple[int, int]:
    user, item = element(batches.slots, 2 * place), element(batches.slots, 2 * place + 1)
    return user * d, (users + item) * d


@inlined
def _forward(
    layers: Layers, batches: Batches, chunk: Any, scratch: Scratch, d: int, h: int, smooth: bool
) -> None:
    """Compute the hidden layers: their inputs in `z_1` and `second`, the first one in `first`."""
    place, count, users = chunk
    for n in range(count):
        user, item = _slot_offsets(batches, place + n, users, d)
        for j in range(0, d, LANES):
            z = load(scratch.inputs, user + j, LANES) + load(scratch.inputs, item + j, LANES)
            store(scratch.z_1, n * d + j, z)
            store(scratch.first, n * d + j, unit(z, smooth))
    multiply(scratch.second, (layers.b_2, 0), (scratch.first, d, 1), layers.w_2, count, d, h)


@inlined
def _output_gradients(
    layers: Layers,
    gradients: Layers,
    batches: Batches,
    chunk: Any,
    mask: Any,
    scratch: Scratch,
    h: int,
    smooth: bool,
) -> tuple[float, int]:
    """Replace `second` by its gradient. The loss is `Σ e² / size` over the ratings kept."""
    place, count, _ = chunk
    removed, passed, size = mask
    errors, zero = scratch.back, load(scratch.zeros, 0, LANES)
    for n in range(count):
        products = zero
        for j in range(0, h, LANES):
            z = load(scratch.second, n * h + j, LANES)
            products = multiply_add(unit(z, smooth), load(layers.w_3, j, LANES), products)
        errors[n] = total(products) + element(layers.b_3, 0) - element(batches.values, place + n)
    while removed[passed] < place + count:
        errors[removed[passed] - place] = 0
        passed += 1
    for j in range(0, h, LANES):
        w_3, for_w_3, for_b_2 = load(layers.w_3, j, LANES) * (2 / size), zero, zero
        for n in range(count):
            z = load(scratch.second, n * h + j, LANES)
            slope = through_unit(z, element(errors, n), smooth)
            for_w_3 = multiply_add(unit(z, smooth), element(errors, n), for_w_3)
            for_b_2 = for_b_2 + slope * w_3
            store(scratch.second, n * h + j, slope * w_3)
        accumulate(gradients.w_3, j, for_w_3 * (2 / size))
        accumulate(gradients.b_2, j, for_b_2)
    for n in range(count, CHUNK):
        errors[n] = 0
    error = load(errors, 0, CHUNK)
    gradients.b_3[0] += total(error) * (2 / size)
    return total(error * error), passed


@inlined
def _backward(
    gradients: Layers, batches: Batches, chunk: Any, scratch: Scratch, d: int, h: int, smooth: bool
) -> None:
    place, count, users = chunk
    w_2_transposed = scratch.transposed[2 * d * d :]
    multiply(gradients.w_2, (gradients.w_2, h), (scratch.first, 1, d), scratch.second, d, count, h)
    multiply(scratch.back, (scratch.zeros, 0), (scratch.second, h, 1), w_2_transposed, count, h, d)
    for n in range(count):
        user, item = _slot_offsets(batches, place + n, users, d)
        for j in range(0, d, LANES):
            z = load(scratch.z_1, n * d + j, LANES)
            slope = through_unit(z, load(scratch.back, n * d + j, LANES), smooth)
            accumulate(scratch.input_gradients, user + j, slope)
            accumulate(scratch.input_gradients, item + j, slope)


@inlined
def _update_embeddings(
    table: Floats,
    gradients: Layers,
    batches: Batches,
    step: int,
    side: int,
    adam: Adam,
    scratch: Scratch,
    d: int,
) -> None:
    """Update one side's rows, finish the first layer's gradient, and clear `input_gradients`."""
    end, zero = batches.starts[2 * step + side + 1], load(scratch.zeros, 0, LANES)
    for_w, w_transposed = gradients.w_1[side * d * d :], scratch.transposed[side * d * d :]
    for first in range(batches.starts[2 * step + side], end, CHUNK):
        count = min(CHUNK, end - first)
        slopes = scratch.input_gradients[(first - batches.starts[2 * step]) * d :]
        _gather(scratch.first, table, batches.rows[first:], count, d)
        multiply(for_w, (for_w, d), (scratch.first, 1, d), slopes, d, count, d)
        ahead = (table, batches.rows[first + count :], 3)
        multiply(scratch.back, (scratch.zeros, 0), (slopes, d, 1), w_transposed, count, d, d, ahead)
        for j in range(0, d, LANES):
            for_b_1 = zero
            for n in range(count):
                for_b_1 = for_b_1 + load(slopes, n * d + j, LANES)
                store(slopes, n * d + j, zero)
            if side == 0:
                accumulate(gradients.b_1, j, for_b_1)
        for n in range(count):
            at, wait = 3 * d * element(batches.rows, first + n), element(batches.waits, first + n)
            update((table, at), d, (scratch.back, n * d), wait, adam, scratch.terms)
