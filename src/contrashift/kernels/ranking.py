"""The compiled passes over blocks of scores that make top-N lists."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel


@kernel
def hide_seen(scores: Floats, users: Ints, starts: Ints, seen: Ints, columns: Ints) -> None:
    """Set the scores of each user's `seen` items to NaN. `columns` has an item's column, or -1."""
    for row, user in enumerate(users):
        for item in seen[starts[user] : starts[user + 1]]:
            if columns[item] >= 0:
                scores[row, columns[item]] = np.nan


@kernel
def best_columns(scores: Floats, count: int, tie: float) -> Ints:
    """Each row's `count` best columns, best first, skipping NaN and padded with -1.

    A column passes a lower one only by more than `tie`, so solver noise never reorders equals.
    """
    best = np.full((len(scores), count), -1, np.int32)
    kept = np.empty(count)
    for row in range(len(scores)):
        kept[:] = bar = -np.inf
        for column, score in enumerate(scores[row]):
            if score > bar:
                place = count - 1
                while place > 0 and score > kept[place - 1] + tie:
                    kept[place], best[row, place] = kept[place - 1], best[row, place - 1]
                    place -= 1
                kept[place], best[row, place] = score, column
                bar = kept[count - 1] + tie
    return best
