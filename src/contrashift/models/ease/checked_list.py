"""A whole list with its leave-one-out reasons, each checked by exact retraining.

It gives what explaining the items one by one gives. The formulas are those of `user.py`, and
`P₀ = P + lift liftᵀ`, where `lift` takes a known user's trained row out.
"""

from functools import partial
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import inlined, kernel
from contrashift.models.ease.inverse import ByItems, ByUsers
from contrashift.models.ease.kernels import GRAIN, scores_without_each, sum_of_rows
from contrashift.models.ease.user import User

# The allowed items, the ratings of which one must stay, and the scores if none does.
Listing = tuple[Bools, Bools, Floats]
# The history, its row x, `x P₀`, the sum of its rows of P₀, and the diagonal of P₀.
Sums = tuple[Ints, Floats, Floats, Floats, Floats]

_BLOCK = 128


def checked_list(
    inverse: ByItems | ByUsers,
    replaced: User | None,
    history: Ints,
    x: Floats,
    listing: Listing,
    top: int,
    size: int,
) -> list[tuple[Any, ...]]:
    """The `top` best allowed items; none if no score is above 0, or P's rows take too much room.

    Each has its row, its score, `size` indices of the history (padded with -1), their weights, and
    its row of each result of `_checked`.
    """
    held = inverse.rows(history)
    times = partial(sum_of_rows, *held) if held else partial(inverse.times, history)
    v = times(x)
    # Only the move of the user's mean needs the plain sum, and equal ratings leave it in place.
    ones = times(np.ones(len(x))) if (x != 1).any() else v
    lift = replaced.lift if replaced else np.empty(0)
    if replaced:
        v, ones = v + (x * lift[history]).sum() * lift, ones + lift[history].sum() * lift
    sums = history, x, v, ones, (replaced or inverse).diagonal

    best, scores, masked = _best(sums, listing[0], top)
    if not len(best) or scores[0] <= 0:
        return []
    block = held[0][held[1], best[:, None]] if held else inverse.block(best, history)
    if replaced:
        block = block + np.outer(lift[best], lift[history])
    without = scores_without_each(*sums, best, np.ascontiguousarray(block))
    reasons, weights = _reasons(scores, without, size)

    if not held:
        named = np.unique(reasons[reasons >= 0])
        if not len(named) or not (rows := inverse.rows(history[named])):
            return []
        held = rows[0], np.full(len(x), rows[1][0])
        held[1][named] = rows[1]
    found = _checked(sums, *held, lift, (masked, *listing[1:]), best, reasons)
    columns = (each.tolist() for each in (best, scores, reasons, weights, *found))
    return list(zip(*columns, strict=True))


@inlined
def _rounded(score: float) -> float:
    return np.rint(score * (1 / GRAIN)) * GRAIN + 0.0


@inlined
def _score(v: float, c: float, diagonal: float) -> float:
    return _rounded(v / (v * v - (1 + c) * diagonal))


@inlined
def _count(values: Floats, floor: float) -> tuple[int, int]:
    """How many values are above `floor`, and how many equal it."""
    above, level = 0, 0
    for j in range(len(values)):
        above += values[j] > floor
        level += values[j] == floor
    return above, level


@inlined
def _keep_best(values: Floats, floor: float, best: Ints) -> int:
    """Fill `best` with the indices of the largest values above `floor`, and say how many."""
    count = 0
    for start in range(0, len(values), _BLOCK):
        # Counting is vectorised, and rules out most blocks.
        block = values[start : start + _BLOCK]
        for n in range(len(block) if _count(block, floor)[0] else 0):
            if block[n] > floor:
                place, count = min(count, len(best) - 1), min(count + 1, len(best))
                while place > 0 and block[n] > values[best[place - 1]]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = start + n
                floor = values[best[-1]] if count == len(best) else floor
    return count


@inlined
def _moved(j: int, rows: Any, weights: Any) -> float:
    """Entry j of `x′P₀`, from `x P₀`, the plain sum, and three rows that are taken out."""
    (v, ones, a, b, c), (shift, w_a, w_b, w_c) = rows, weights
    return v[j] + shift * ones[j] - w_a * a[j] - w_b * b[j] - w_c * c[j]


@kernel
def _best(sums: Sums, allowed: Bools, top: int) -> tuple[Ints, Floats, Floats]:
    """The best items, their scores, and the diagonal with NaN, which passes nothing, if barred."""
    history, x, v, _, diagonal = sums
    scores, masked, best = np.empty(len(v)), np.empty(len(v)), np.empty(top, np.int64)
    c = (x * v[history]).sum()
    for j in range(len(v)):
        masked[j] = diagonal[j] + (0 if allowed[j] else np.nan)
        scores[j] = _score(v[j], c, masked[j])
    best = best[: _keep_best(scores, -np.inf, best)]
    return best, scores[best], masked


@kernel
def _reasons(scores: Floats, without: Floats, size: int) -> tuple[Ints, Floats]:
    """For each item, the ratings without which its score falls most, and how far."""
    reasons, weights = np.full((len(scores), size), -1), np.zeros((len(scores), size))
    falls = np.empty(without.shape[1])
    for place in range(len(scores)):
        for h in range(len(falls)):
            falls[h] = scores[place] - _rounded(without[place, h])
        for k in range(_keep_best(falls, 0, reasons[place])):
            weights[place, k] = falls[reasons[place, k]]
    return reasons, weights


@kernel
def _checked(
    sums: Sums, table: Floats, slots: Ints, lift: Floats, listing: Any, best: Ints, named: Ints
) -> tuple[Ints, Floats, Bools]:
    """What retraining without each item's reasons gives. Their rows of P are `table[slots]`.

    The first result has the leader, the item's place, its ties, and whether no rating that must
    stay is left. The second has the leader's score, and the third whether each reason is ahead.
    """
    (history, x, v, ones, diagonal), (masked, telling, fallback) = sums, listing
    outcomes, leading = np.empty((len(best), 4), np.int64), np.empty(len(best))
    is_ahead, after = np.zeros(named.shape, np.bool_), np.empty(len(v))
    at, lost = np.empty(named.shape[1] + 3, np.int64), np.empty(named.shape[1] + 3)
    for place, i in enumerate(best):
        reasons = named[place][named[place] >= 0]
        shift = (x[reasons] - 1).sum() / max(len(x) - len(reasons), 1)
        row, rest, c = x + shift, v, 0.0
        if len(lift):
            rest = v - (row[reasons] * lift[history[reasons]]).sum() * lift
        # Scoring takes the first three reasons out, with weights of 0 where there are fewer.
        at[:], lost[:] = slots[0], 0
        for k, h in enumerate(reasons):
            at[k], lost[k], row[h] = slots[h], row[h], 0
            if k >= 3:
                rest = rest - lost[k] * table[at[k]]
        rows = rest, ones, table[at[0]], table[at[1]], table[at[2]]
        weights = shift, lost[0], lost[1], lost[2]
        for h in range(len(x)):
            c += row[h] * _moved(history[h], rows, weights)
        is_spent = telling[reasons].sum() == telling.sum()
        if is_spent:
            after[:] = fallback + 0 * masked
        else:
            for j in range(len(v)):
                after[j] = _score(_moved(j, rows, weights), c, masked[j])
            for k, j in enumerate(history[reasons]):
                is_ahead[place, k] = _score(_moved(j, rows, weights), c, diagonal[j]) > after[i]
        above, level = _count(after, after[i])
        outcomes[place] = i, above + 1, level - 1, 1 if is_spent else 0
        # The items that were ahead are no rivals.
        for j in best[:place]:
            after[j] = -np.inf
        if above:
            _keep_best(after, after[i], outcomes[place, :1])
        leading[place] = after[outcomes[place, 0]]
    return outcomes, leading, is_ahead
