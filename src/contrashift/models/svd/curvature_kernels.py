"""Products with SVD's Gauss-Newton matrix for many vectors at once, one in each lane.

The last axis of a vector is the lane. Lanes share no arithmetic, so a result does not depend on
what is solved beside it. A *side* is the users or the items, and a rating's *partner* is the
gradient of its score in that side's row: the item's factors for a user, and the reverse.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.kernels.simd import element, load, multiply_add, prefetch, store

LANES = 16
_CACHED_ROWS = 64
_LOOKAHEAD = 24  # ratings


class Side(NamedTuple):
    starts: Ints  # by row: where its ratings start, with the end as a last entry
    rated: Ints  # by rating: its row of `partners`
    partners: Floats
    ridges: Floats  # by row: what the penalty and the damping add to the diagonal
    sizes: Ints  # by row: the side of its block
    offsets: Ints  # by row: where its block starts in `inverses`
    inverses: Floats


@kernel
def invert_blocks(side: Side) -> None:
    """For a row's partners Q and ridge ρ, `(QᵀQ + ρ)⁻¹`; or `(QQᵀ + ρ)⁻¹` in a smaller block."""
    width = side.partners.shape[1]
    for row, size in enumerate(side.sizes):
        first = side.starts[row]
        q = np.empty((side.starts[row + 1] - first, width))
        for h in range(len(q)):
            for f in range(width):
                q[h, f] = element(side.partners, side.rated[first + h] * width + f)
        block = q.T @ q if size == width else q @ q.T
        for k in range(size):
            block[k, k] += side.ridges[row]
        _invert(block)
        for at in range(block.size):
            side.inverses[side.offsets[row] + at] = element(block, at)


@register_jitable
def _invert(block: Floats) -> None:
    """Gauss-Jordan in place. A positive definite block needs no pivoting, and LAPACK is slower."""
    size = len(block)
    pivot_row = np.empty(size)
    for k in range(size):
        pivot, block[k, k] = block[k, k], 1
        for f in range(size):
            pivot_row[f] = block[k, f] / pivot
        for j in range(size):
            factor, block[j, k] = block[j, k], 0
            for f in range(size):
                block[j, f] -= factor * pivot_row[f]
        for f in range(size):
            block[k, f] = pivot_row[f]


@register_jitable
def _times(table: Floats, width: int, rows: Ints, vector: Floats, out: Floats) -> None:
    """`out = table[rows] @ vector`, four rows at a time so that no sum waits for another."""
    last = len(rows) - 1
    for h0 in range(0, len(rows), 4):
        h1, h2, h3 = min(h0 + 1, last), min(h0 + 2, last), min(h0 + 3, last)
        r0, r1, r2, r3 = rows[h0] * width, rows[h1] * width, rows[h2] * width, rows[h3] * width
        s0 = s1 = s2 = s3 = load(vector, 0, LANES) * 0
        for f in range(width):
            x = load(vector, f * LANES, LANES)
            s0 = multiply_add(element(table, r0 + f), x, s0)
            s1 = multiply_add(element(table, r1 + f), x, s1)
            s2 = multiply_add(element(table, r2 + f), x, s2)
            s3 = multiply_add(element(table, r3 + f), x, s3)
        store(out, h0 * LANES, s0)
        store(out, h1 * LANES, s1)
        store(out, h2 * LANES, s2)
        store(out, h3 * LANES, s3)


@register_jitable
def _add_transposed(table: Floats, width: int, rows: Ints, vector: Floats, out: Floats) -> None:
    """`out += table[rows].T @ vector`, four columns at a time, of as many rows as stay cached."""
    last = width - 1
    for first in range(0, len(rows), _CACHED_ROWS):
        for f0 in range(0, width, 4):
            f1, f2, f3 = min(f0 + 1, last), min(f0 + 2, last), min(f0 + 3, last)
            s0, s1 = load(out, f0 * LANES, LANES), load(out, f1 * LANES, LANES)
            s2, s3 = load(out, f2 * LANES, LANES), load(out, f3 * LANES, LANES)
            for h in range(first, min(first + _CACHED_ROWS, len(rows))):
                x, at = load(vector, h * LANES, LANES), element(rows, h) * width
                s0 = multiply_add(element(table, at + f0), x, s0)
                s1 = multiply_add(element(table, at + f1), x, s1)
                s2 = multiply_add(element(table, at + f2), x, s2)
                s3 = multiply_add(element(table, at + f3), x, s3)
            store(out, f0 * LANES, s0)
            store(out, f1 * LANES, s1)
            store(out, f2 * LANES, s2)
            store(out, f3 * LANES, s3)


@kernel
def move_scores(items: Side, vector: Floats, moves: Floats) -> None:
    """How far each rating's score moves when the items move by `vector`, item after item."""
    for i in range(len(vector)):
        own = slice(items.starts[i], items.starts[i + 1])
        _times(items.partners, vector.shape[1], items.rated[own], vector[i], moves[own])


@kernel
def refit_users(users: Side, slots: Ints, moves: Floats, spare: Floats) -> None:
    """Leave of `moves` what each user cannot undo by moving too: `(I − Q (QᵀQ + ρ)⁻¹ Qᵀ) moves`.

    `slots` finds the users' ratings in `moves`.
    """
    width, own, work, fit = users.partners.shape[1], spare[0], spare[1], spare[2]
    in_order = np.arange(width).astype(np.int32)
    for u, size in enumerate(users.sizes):
        first, end = users.starts[u], users.starts[u + 1]
        rated, inverse = users.rated[first:end], users.inverses[users.offsets[u] :]
        for k in range(first, end):
            prefetch(moves, slots[min(k + _LOOKAHEAD, len(slots) - 1)] * LANES)
            store(own, (k - first) * LANES, load(moves, slots[k] * LANES, LANES))
        if size < width:
            _times(inverse, size, in_order[:size], own, work)
        else:
            for at in range(0, width * LANES, LANES):
                store(work, at, load(own, 0, LANES) * 0)
            _add_transposed(users.partners, width, rated, own, work)
            _times(inverse, width, in_order, work, fit)
            _times(users.partners, width, rated, fit, work)
        for h in range(end - first):
            move, solved = load(own, h * LANES, LANES), load(work, h * LANES, LANES)
            left = solved * users.ridges[u] if size < width else move - solved
            store(moves, slots[first + h] * LANES, left)


@kernel
def pull_items(items: Side, vector: Floats, moves: Floats, out: Floats) -> None:
    """The transpose of `move_scores`, plus the ridge times `vector`."""
    width = vector.shape[1]
    for i in range(len(vector)):
        for at in range(i * width * LANES, (i + 1) * width * LANES, LANES):
            store(out, at, load(vector, at, LANES) * items.ridges[i])
        own = slice(items.starts[i], items.starts[i + 1])
        _add_transposed(items.partners, width, items.rated[own], moves[own], out[i])


@kernel
def solve_blocks(items: Side, vector: Floats, out: Floats) -> None:
    in_order = np.arange(vector.shape[1]).astype(np.int32)
    for i in range(len(vector)):
        _times(items.inverses[items.offsets[i] :], len(in_order), in_order, vector[i], out[i])


@kernel
def add_modes(left: Floats, right: Floats, scales: Floats, vector: Floats, out: Floats) -> None:
    """`out += Σ scale · z zᵀ vector`, over the outer products z of rows of `left` and `right`."""
    width, modes = vector.shape[1], np.arange(len(scales)).astype(np.int32)
    amounts = np.zeros((len(scales), LANES), np.float32)
    of_item = np.zeros((len(scales), LANES), np.float32)
    for i in range(len(vector)):
        _times(right, width, modes, vector[i], of_item)
        for m in range(len(scales)):
            part, so_far = load(of_item, m * LANES, LANES), load(amounts, m * LANES, LANES)
            store(amounts, m * LANES, multiply_add(left[m, i] * scales[m], part, so_far))
    for i in range(len(vector)):
        for m in range(len(scales)):
            store(of_item, m * LANES, load(amounts, m * LANES, LANES) * left[m, i])
        _add_transposed(right, width, modes, of_item, out[i])


@kernel
def inner(a: Floats, b: Floats) -> Floats:
    """Each lane's dot product."""
    totals, of_row = np.zeros(LANES), np.zeros(LANES, np.float32)
    row_size = a.shape[1] * LANES
    for row in range(0, a.size, row_size):
        total = load(a, row, LANES) * load(b, row, LANES)
        for at in range(row + LANES, row + row_size, LANES):
            total = multiply_add(load(a, at, LANES), load(b, at, LANES), total)
        store(of_row, 0, total)
        for lane in range(LANES):
            totals[lane] += of_row[lane]
    return totals


@kernel
def add_scaled(base: Floats, scales: Floats, vector: Floats, out: Floats) -> None:
    """`out = base + scales * vector`, with a scale for each lane."""
    scale = load(scales, 0, LANES)
    for at in range(0, out.size, LANES):
        store(out, at, multiply_add(scale, load(vector, at, LANES), load(base, at, LANES)))
