"""A whole list with its leave-one-out reasons, each checked by exact retraining, in one kernel.

It gives what explaining the items one by one gives. The formulas are those of `user.py`, and
`P₀ = P + lift liftᵀ`, where `lift` takes a known user's trained row out.
"""

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.kernels.compiled import inlined, kernel
from contrashift.models.ease.kernels import GRAIN, sum_of_rows


@inlined
def _score(v: float, c: float, diagonal: float) -> float:
    return np.rint(v / (v * v - (1 + c) * diagonal) * (1 / GRAIN)) * GRAIN + 0.0


@inlined
def _keep_best(values: Floats, floor: float, best: Ints) -> int:
    """Fill `best` with the indices of the largest values above `floor`, and say how many."""
    count = 0
    for index in range(len(values)):
        if values[index] > floor:
            place, count = min(count, len(best) - 1), min(count + 1, len(best))
            while place > 0 and values[index] > values[best[place - 1]]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = index
            floor = values[best[-1]] if count == len(best) else floor
    return count


@inlined
def _add(total: Floats, weight: float, row: Floats) -> None:
    for j in range(len(total)):
        total[j] += weight * row[j]


@inlined
def _score_all(scores: Floats, v: Floats, c: float, diagonal: Floats, bars: Floats) -> None:
    for j in range(len(v)):
        scores[j] = _score(v[j], c, diagonal[j]) + bars[j]


@inlined
def _place(scores: Floats, own: float) -> tuple[int, int]:
    """The place of the score `own`, and how many others equal it."""
    ahead, level = 0, 0
    for j in range(len(scores)):
        ahead += scores[j] > own
        level += scores[j] == own
    return ahead + 1, level - 1


@kernel
def checked_list(
    p: tuple[Floats, Ints, Floats, Floats],
    history: Ints,
    x: Floats,
    listing: tuple[Bools, Bools, Floats],
    top: int,
    size: int,
) -> tuple[Ints, Floats]:
    """The `top` best allowed items, each with up to `size` reasons.

    `p` is a table, the history's rows of P in it, P₀'s diagonal, and `lift`, or an empty array.
    `listing` is the allowed items, the ratings of which one must stay, and the scores if none does.

    Each item has a row of both results. The first has the item; once the reasons are removed, the
    leader, the item's place and ties, and whether no such rating is left; the number of reasons;
    their indices in the history; and whether each one's item is then ahead. The second has the
    item's score, the leader's, and the reasons' weights.
    """
    (table, slots, diagonal, lift), (allowed, telling, fallback) = p, listing
    n = len(x)
    lifted = lift[history] if len(lift) else np.zeros(n)
    v = sum_of_rows(table, slots, x)
    # Only the move of the user's mean needs the plain sum, and equal ratings leave it in place.
    ones = sum_of_rows(table, slots, np.ones(n)) if (x != 1).any() else v.copy()
    if len(lift):
        _add(v, (x * lifted).sum(), lift)
        _add(ones, lifted.sum(), lift)
    v_here, ones_here = v[history], ones[history]
    c, before, after = (x * v_here).sum(), np.empty(len(v)), np.empty(len(v))
    # Adding −∞ bars an item, and unlike a branch it leaves the loops vectorised.
    bars = np.empty(len(v))
    for j in range(len(v)):
        bars[j] = 0 if allowed[j] else -np.inf
    _score_all(before, v, c, diagonal, bars)

    shifts = (x - 1) / max(n - 1, 1)
    lost = x + shifts
    c_without = c + shifts * (2 * v_here.sum() + shifts * ones_here.sum())
    c_without += lost * (lost * diagonal[history] - 2 * (v_here + shifts * ones_here))

    best, falls, row, w = np.empty(top, np.int64), np.empty(n), np.empty(n), np.empty(len(v))
    lost_slots, lost_weights = np.empty(size + 3, np.int64), np.empty(size + 3)
    count = _keep_best(before, -np.inf, best)
    rows, numbers = np.zeros((count, 6 + 2 * size), np.int64), np.zeros((count, 2 + size))
    for place, i in enumerate(best[:count]):
        for h in range(n):
            p_hi = table[slots[h], i] + (lifted[h] * lift[i] if len(lift) else 0)
            v_i = v[i] + shifts[h] * ones[i] - lost[h] * p_hi
            falls[h] = before[i] - _score(v_i, c_without[h], diagonal[i])
        reasons = rows[place, 6 : 6 + size]
        reasons = reasons[: _keep_best(falls, 0, reasons)]

        shift, lost_lift, c_after = 0.0, 0.0, 0.0
        for h in reasons:
            shift += (x[h] - 1) / max(n - len(reasons), 1)
        for h in range(n):
            row[h] = x[h] + shift
        # One pass takes the first three reasons out, with weights of 0 where there are fewer.
        lost_slots[:], lost_weights[:] = slots[0], 0
        for k, h in enumerate(reasons):
            lost_slots[k], lost_weights[k] = slots[h], row[h]
            lost_lift, row[h] = lost_lift + row[h] * lifted[h], 0
        p_a, p_b, p_c = table[lost_slots[0]], table[lost_slots[1]], table[lost_slots[2]]
        w_a, w_b, w_c = lost_weights[0], lost_weights[1], lost_weights[2]
        for j in range(len(v)):
            w[j] = v[j] + shift * ones[j] - w_a * p_a[j] - w_b * p_b[j] - w_c * p_c[j]
        for k in range(3, len(reasons)):
            _add(w, -lost_weights[k], table[lost_slots[k]])
        if len(lift):
            _add(w, -lost_lift, lift)
        for h in range(n):
            c_after += row[h] * w[history[h]]
        _score_all(after, w, c_after, diagonal, bars)
        is_spent = telling[reasons].sum() == telling.sum()
        if is_spent:
            after[:] = fallback + bars

        own, leader = after[i], rows[place, 1:2]
        rows[place, 2], rows[place, 3] = _place(after, own)
        # The items that were ahead are no rivals.
        for j in best[:place]:
            after[j] = -np.inf
        rows[place, 0], leader[0], rows[place, 4], rows[place, 5] = i, i, is_spent, len(reasons)
        if rows[place, 2] > 1:
            _keep_best(after, own, leader)
        numbers[place, 0], numbers[place, 1] = before[i], after[leader[0]]
        for k, h in enumerate(reasons):
            returning = _score(w[history[h]], c_after, diagonal[history[h]])
            rows[place, 6 + size + k] = 0 if is_spent else returning > own
            numbers[place, 2 + k] = falls[h]
    return rows, numbers
