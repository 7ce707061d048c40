"""One epoch's batches, prepared once for all replicas.

Users and items share one table of embeddings, users first. Within a batch each distinct user or
item has a *slot*, so that the first layer and its gradient are computed once for it.
"""

from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel

# Slots are sorted by their wait, up to this one, so that the CPU can predict Adam's loops.
_LONGEST_ORDERED_WAIT = 63


class Batches(NamedTuple):
    size: int
    # By place in the visiting order: the rating, and its user's and its item's slot.
    values: Floats
    slots: Ints
    # By slot, batch after batch: the row of the table, and the steps until its next batch.
    rows: Ints
    waits: Ints
    # Where each batch's users and then its items start in `rows`, and the end.
    starts: Ints
    # By row of the table: the steps until its first batch. The epoch's end ends every wait.
    first_waits: Ints


def prepare_batches(ratings: Ratings, order: Ints, size: int, dtype: type) -> Batches:
    steps = -(-len(order) // size)
    pairs = np.stack([ratings.users[order], ratings.items[order] + np.int32(ratings.n_users)], 1)
    batches = Batches(
        size=size,
        values=ratings.values[order].astype(dtype),
        slots=np.empty_like(pairs),
        rows=np.empty(pairs.size, np.int32),
        waits=np.empty(pairs.size, np.int32),
        starts=np.full(2 * steps + 1, pairs.size, np.int64),
        first_waits=np.full(ratings.n_users + ratings.n_items, steps, np.int32),
    )
    scratch = np.zeros((3, max(len(batches.first_waits), _LONGEST_ORDERED_WAIT) + 1), np.int32)
    _assign_slots(pairs, size, batches[2:], scratch)
    return batches


@kernel
def _assign_slots(pairs: Ints, size: int, outputs: tuple[Ints, ...], scratch: Ints) -> None:
    """Fill in `Batches`, walking the epoch backwards so that each row's next batch is known."""
    slots, rows, waits, starts, next_use = outputs
    found, wait_or_slot, ends = scratch[0], scratch[1], scratch[2]
    for part in range(len(starts) - 2, -1, -1):
        step, side = part // 2, part % 2
        first, last = step * size, min((step + 1) * size, len(pairs))
        count = 0
        for wait in range(_LONGEST_ORDERED_WAIT + 1):
            ends[wait] = 0
        for place in range(first, last):
            row = pairs[place, side]
            if next_use[row] != step:
                wait_or_slot[row] = next_use[row] - step
                ends[min(wait_or_slot[row], _LONGEST_ORDERED_WAIT)] += 1
                next_use[row], found[count] = step, row
                count += 1
        for wait in range(_LONGEST_ORDERED_WAIT):
            ends[wait + 1] += ends[wait]
        starts[part] = starts[part + 1] - count
        for index in range(count):
            row = found[index]
            bucket = min(wait_or_slot[row], _LONGEST_ORDERED_WAIT)
            ends[bucket] -= 1
            rows[starts[part] + ends[bucket]] = row
            waits[starts[part] + ends[bucket]] = wait_or_slot[row]
            wait_or_slot[row] = ends[bucket]
        for place in range(first, last):
            slots[place, side] = wait_or_slot[pairs[place, side]]
