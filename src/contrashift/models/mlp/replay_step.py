"""The compiled replay of one user's steps, for many masks at once: one row of a product a mask."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import element, load, multiply_add, store, total
from contrashift.models.mlp.adam import Adam, fill_terms, update
from contrashift.models.mlp.blocks import (
    CHUNK,
    LANES,
    accumulate,
    multiply,
    sized_kernel,
    through_unit,
    transpose,
    unit,
)
from contrashift.models.mlp.layout import Layers, layers_of


class Visits(NamedTuple):
    """The times that training met one of a user's ratings, in order."""

    # By step with a visit: its number, its first visit and its snapshot of the layers.
    # The first two have the end as a last entry.
    steps: Ints
    firsts: Ints
    snapshots: Ints
    # By visit: the index into the history, the item's embedding then, the rating, 2 / batch size.
    indices: Ints
    q: Floats
    values: Floats
    weights: Floats


@functools.cache
def replay_kernel(d: int, h: int, smooth: bool, precision: str) -> Callable[..., None]:
    def redo_steps(
        states: Floats, kept: Bools, visits: Visits, record: Floats, adam: Adam, scratch: Any
    ) -> None:
        """`states` has p, m and v for each mask, and `kept` one column for each."""
        from_user, from_items, _, _, _, slopes, w_p_back, w_2_back, terms, zeros = scratch
        for n in range(len(visits.snapshots)):
            layers, wait = (
                layers_of(record[visits.snapshots[n]], d, h),
                visits.steps[n + 1] - visits.steps[n],
            )
            transpose(w_p_back, layers.w_1, d, d)
            transpose(w_2_back, layers.w_2, d, h)
            fill_terms(terms, adam, visits.steps[n], wait)
            for first in range(0, kept.shape[1], CHUNK):
                count, p = min(CHUNK, kept.shape[1] - first), states[3 * d * first :]
                multiply(from_user, (layers.b_1, 0), (p, 3 * d, 1), layers.w_1, count, d, d)
                for j in range(0, count * d, LANES):
                    store(slopes, j, load(zeros, 0, LANES))
                for visit in range(visits.firsts[n], visits.firsts[n + 1]):
                    q_h = (visits.q[visit], 0, 1)
                    multiply(from_items, (zeros, 0), q_h, layers.w_1[d * d :], 1, d, d)
                    masks = kept[visits.indices[visit], first : first + count]
                    _add_slopes(
                        layers,
                        visits.values[visit],
                        visits.weights[visit],
                        masks,
                        scratch,
                        d,
                        h,
                        smooth,
                    )
                gradients = from_user
                multiply(gradients, (zeros, 0), (slopes, d, 1), w_p_back, count, d, d)
                for mask in range(count):
                    update((p, 3 * d * mask), d, (gradients, d * mask), wait, adam, terms)

    return sized_kernel(redo_steps, d, h, smooth, precision)


@inlined
def _add_slopes(
    layers: Layers,
    rating: Any,
    weight: Any,
    kept: Bools,
    scratch: Any,
    d: int,
    h: int,
    smooth: bool,
) -> None:
    """Adds one rating's gradient in the first layer, for each mask that keeps the rating."""
    from_user, from_items, h_1, second, back, slopes, _, w_2_back, _, zeros = scratch
    count = len(kept)
    for n in range(count):
        for j in range(0, d, LANES):
            z = load(from_user, n * d + j, LANES) + load(from_items, j, LANES)
            store(h_1, n * d + j, unit(z, smooth))
    multiply(second, (layers.b_2, 0), (h_1, d, 1), layers.w_2, count, d, h)
    for n in range(count):
        products = load(zeros, 0, LANES)
        for j in range(0, h, LANES):
            z = load(second, n * h + j, LANES)
            products = multiply_add(unit(z, smooth), load(layers.w_3, j, LANES), products)
        error = (total(products) + element(layers.b_3, 0) - rating) * weight * kept[n]
        for j in range(0, h, LANES):
            slope = load(layers.w_3, j, LANES) * error
            store(second, n * h + j, through_unit(load(second, n * h + j, LANES), slope, smooth))
    multiply(back, (zeros, 0), (second, h, 1), w_2_back, count, h, d)
    for n in range(count):
        for j in range(0, d, LANES):
            z = load(from_user, n * d + j, LANES) + load(from_items, j, LANES)
            accumulate(slopes, n * d + j, through_unit(z, load(back, n * d + j, LANES), smooth))
