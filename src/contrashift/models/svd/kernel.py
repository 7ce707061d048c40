"""One epoch of Surprise's SGD, for a few replicas at once.

Each update of a model waits for the one before it, so a lone model leaves the CPU mostly idle.
Replicas are interleaved to fill those waits, and each pass over `p_u` both applies one update
and takes the next rating's dot product. Replicas share no arithmetic: a result does not depend
on which others it was trained beside.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import cpu_features, inlined, kernel
from contrashift.kernels.simd import load, multiply_add, on_stack, prefetch, store, total, unrolled

LANES = 16  # float32s in a cache line
LOOKAHEAD = 4  # ratings; `items` and `values` are padded by as many


@functools.cache
def runs_kernel(width: int, replicas: int, biased: bool) -> Callable[..., None]:
    """The kernel for `p` and `q` of shape (rows, replicas, width), with width a multiple of 16."""
    row_size = replicas * width
    # Only AVX-512 has the registers to hold a user's row for a whole run. No bit depends on it.
    held = row_size if "+avx512f" in cpu_features() else 0

    def run_epoch(
        users: Ints,
        p: Floats,
        q: Floats,
        b_u: Floats,
        b_i: Floats,
        mean: Floats,
        starts: Ints,
        items: Ints,
        values: Floats,
        removed_from: Ints,
        rates: Floats,
        decays: Floats,
    ) -> None:
        """A run is the visits from one of `starts` to the next, all by one of `users`.

        `removed_from` picks each visit's row of `rates` and `decays`, one column a replica.
        """
        dots, held_row = on_stack(replicas), on_stack(held)
        p_rows = held_row if held else p.ravel()
        for run in range(len(users)):
            u = np.uint32(users[run])
            user_row, first_row = np.int64(u) * row_size, items[starts[run]] * row_size
            coming_user = users[min(run + 1, len(users) - 1)] * row_size
            for at in range(0, row_size, LANES):
                prefetch(p, coming_user + at)
            for at in range(0, held, LANES):
                store(held_row, at, load(p, user_row + at, LANES))
            for m in range(replicas):
                p_u, q_i = user_row + m * width, first_row + m * width
                dot = load(p, p_u, LANES) * load(q, q_i, LANES)
                for f in range(LANES, width, LANES):
                    dot = multiply_add(load(p, p_u + f, LANES), load(q, q_i + f, LANES), dot)
                dots[m] = total(dot)
            # Unsigned indices spare numba's test for negative ones.
            for k in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
                visit = (u, np.uint32(items[k]), values[k], removed_from[k])
                ahead = (items[k + np.uint64(1)], items[k + np.uint64(LOOKAHEAD)])
                state = (p_rows, 0 if held else user_row, dots, q, b_u, b_i, mean, rates, decays)
                unrolled(_update, replicas, ((width, row_size, biased), visit, ahead, state))
            for at in range(0, held, LANES):
                store(p, user_row + at, load(held_row, at, LANES))

    return kernel(run_epoch, f"-{width}x{replicas}{'b' * biased}{'h' * bool(held)}")


@inlined
def _update(m: int, shape: Any, visit: Any, ahead: Any, state: Any) -> None:
    """One rating's step in replica `m`, and the dot product of the rating after it."""
    (width, row_size, biased), (u, i, value, mask) = shape, visit
    p, user_row, dots, q, b_u, b_i, mean, rates, decays = state
    item_row = np.int64(i) * row_size
    next_row, coming_row = ahead[0] * row_size, ahead[1] * row_size
    decay = decays[mask, m]
    if biased:
        step = rates[mask, m] * (value - mean[m] - b_i[i, m] - b_u[u, m] - dots[m])
        b_u[u, m] += step + decay * b_u[u, m]
        b_i[i, m] += step + decay * b_i[i, m]
    else:
        step = rates[mask, m] * (value - dots[m])
    dot = load(q, item_row, LANES)  # only gives numba the type
    for f in range(0, width, LANES):
        at = m * width + f
        prefetch(q, coming_row + at)
        old_p, old_q = load(p, user_row + at, LANES), load(q, item_row + at, LANES)
        new_p = multiply_add(step, old_q, multiply_add(decay, old_p, old_p))
        new_q = multiply_add(step, old_p, multiply_add(decay, old_q, old_q))
        store(p, user_row + at, new_p)
        store(q, item_row + at, new_q)
        next_q = load(q, next_row + at, LANES)
        dot = multiply_add(new_p, next_q, dot) if f else new_p * next_q
    dots[m] = total(dot)
