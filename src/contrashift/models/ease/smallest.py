"""The fewest ratings whose removal lets a rival pass an item, with a proof that no fewer do.

After retraining, an unrated item j scores `T_j / (D − T_j² P₀_jj)`, where `T_j = x′·a_j` with
`a_j = −P₀[:, j] / P₀_jj`, and D ≥ 1 is the same for all items. So the lead in T is linear in the
user's row, and sorting bounds what k removals can take from it. Two things are bounded besides:
the move of the user's mean, and the *slack* by which a rival may trail in T and still win.

A quick bound rules out most pairs of a rival and a size. Branch and bound settles the others.
"""

import heapq
import itertools

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.models.ease.user import User

# The budget of branchings for one user. Once it is used up, each pair gets one bound and one try.
_BRANCHINGS = 150
# The nearest rivals come first, since a set found for them leaves few sizes to rule out.
_FIRST_RIVALS, _RIVALS_AT_ONCE = 16, 256
# Far more than the bounds' rounding errors, as a share of the numbers that they add up.
_ROUNDING = 1e-10
# Numbers this near, as a share of their size, differ by rounding alone.
_SAME = 1e-11


def smallest_removal(user: User, item: int, rivals: Ints) -> tuple[Ints | None, int]:
    """The smallest set found, as indices of the history, and a size under which none exists.

    If no set at all works, that size is one more than the history's. `rivals` are best first.
    """
    n = len(user.x)
    # Without any rating all items tie, so at least one must stay.
    search, found, largest, unsettled = _Search(user, item), None, n - 1, n + 1
    for some in np.split(rivals, range(_FIRST_RIVALS, len(rivals), _RIVALS_AT_ONCE)):
        if not largest or not len(some):
            break
        columns = _columns(user, some)
        for row, rival in np.argwhere(search.may_pass(some, columns, largest)):
            size = int(row) + 1
            removal, is_settled = search.removal_for(some[rival], columns[:, rival], size)
            if removal is not None:
                found, largest = removal, size - 1
                break
            if not is_settled:
                unsettled = min(unsettled, size)
    return found, unsettled if found is None else min(unsettled, len(found))


def _columns(user: User, items: Ints) -> Floats:
    """`a_j` for each item, over the history."""
    return user.block(items) / -user.diagonal[items]


class _Search:
    def __init__(self, user: User, item: int) -> None:
        self._user, self._item, self._branchings_left = user, item, _BRANCHINGS
        self._x, self._offsets = user.x, user.x - 1
        self._a = _columns(user, np.array([item]))
        # Removing a set adds the sum of its offsets, over the number left, to each entry left.
        ordered, left = np.sort(self._offsets), np.arange(len(user.x) - 1, 0, -1)
        self._shifts = np.maximum(-ordered.cumsum(), ordered[::-1].cumsum())[:-1] / left
        self._range = self._range_of(self._a, len(left))

    def may_pass(self, rivals: Ints, columns: Floats, largest: int) -> Bools:
        """Whether the quick bound lets a rival pass: one row a size from 1, one column a rival."""
        leads = self._a - columns
        low, high = (end[:largest] for end in self._range)
        is_near = self._x @ leads - self._most_lost(leads, largest) < self._slack(rivals, low, high)
        # An item with just the same raters and ratings ties whatever is removed.
        diagonal = self._user.diagonal
        is_twin = np.abs(leads).max(axis=0) <= _SAME * np.abs(self._a).max()
        if self._a.any():
            is_twin &= np.abs(diagonal[rivals] / diagonal[self._item] - 1) <= _SAME
        return is_near & ~is_twin

    def removal_for(self, rival: int, column: Floats, size: int) -> tuple[Ints | None, bool]:
        """A set of this size that lets the rival pass; or else None, and whether none exists."""
        lead = self._a[:, 0] - column
        low, high = (end[-1] for end in self._range_of(np.c_[self._a, column], size))
        # Where the slack decides, both items' T are nearly equal, and so within both ranges.
        needed = self._x @ lead - self._slack(np.array([rival]), low.max(), high.min())[0]
        order, tried = itertools.count(), set()
        # Each node: its bound, negated; the ratings that it removes; and those still free.
        nodes = [(0.0, next(order), np.empty(0, np.int64), np.arange(len(lead)))]
        while nodes:
            *_, fixed, free = heapq.heappop(nodes)
            bound, chosen = self._relaxed(lead, fixed, free, size)
            if bound <= needed:
                continue
            removal = np.append(fixed, free[chosen])
            if (key := frozenset(removal.tolist())) not in tried:
                tried.add(key)
                scores = self._user.retrained(np.sort(removal))
                if scores[rival] > scores[self._item]:
                    return removal, True
            if len(chosen) in (0, len(free)):
                continue
            if not self._branchings_left:
                return None, False
            self._branchings_left -= 1
            others = np.delete(free, chosen[0])
            heapq.heappush(nodes, (-bound, next(order), np.append(fixed, free[chosen[0]]), others))
            heapq.heappush(nodes, (-bound, next(order), fixed, others))
        return None, True

    def _relaxed(self, a: Floats, fixed: Ints, free: Ints, size: int) -> tuple[float, Ints]:
        """The most that `fixed` and some of `free` can take from `x·a`, and which of `free` to try.

        A set takes `Σ own + shift · Σ a`, where `shift` is a sum over the set too. Each of four
        linear functions stands in for that product, and is maximised by sorting.
        """
        left, count = len(a) - size, size - len(fixed)
        moves = self._offsets / left
        own = self._x * a - moves * a.sum()

        def ends(values: Floats) -> Floats:
            """The least and the most that each row can sum to."""
            ordered = np.sort(values[:, free])
            extremes = ordered[:, :count].sum(axis=1), ordered[:, len(free) - count :].sum(axis=1)
            return values[:, fixed].sum(axis=1) + extremes

        (least_shift, least_a), (most_shift, most_a) = ends(np.array([moves, a]))
        shifts = np.array([least_shift, most_shift, least_shift, most_shift])
        sums = np.array([0, 0, most_a, least_a])
        linear = own + shifts[:, None] * a + sums[:, None] * moves
        most = ends(linear)[1] - shifts * sums
        # One of the first two holds for any set. The others, McCormick's, hold for all.
        bound = min(most[:2].max(), *most[2:])
        # The set to try is the best by the tangent at a first guess.
        guess = np.append(fixed, free[np.argsort(-linear[2, free], kind="stable")[:count]])
        tangent = own + moves[guess].sum() * a + a[guess].sum() * moves
        return bound, np.argsort(-tangent[free], kind="stable")[:count]

    def _most_lost(self, a: Floats, largest: int) -> Floats:
        """A quick bound on what removals take from `x·a`, by size and by column of `a`."""
        ordered = np.sort((self._x[:, None] * a).T)[:, ::-1][:, :largest].T
        sizes, magnitudes = np.arange(1, largest + 1)[:, None], np.abs(a)
        of_kept = np.abs(a.sum(axis=0)) + sizes * magnitudes.max(axis=0)
        of_kept = np.minimum(of_kept, (len(a) - sizes) * magnitudes.max(axis=0))
        return ordered.cumsum(axis=0) + self._shifts[:largest, None] * of_kept

    def _range_of(self, a: Floats, largest: int) -> tuple[Floats, Floats]:
        """The least and the most that T can become."""
        total = self._x @ a
        return total - self._most_lost(a, largest), total + self._most_lost(-a, largest)

    def _slack(self, rivals: Ints, low: Floats, high: Floats) -> Floats:
        """How far a rival may trail in T and still score more, with T from `low` to `high`.

        If both T are positive, it takes a gap under `T³Δ / (1 − T²Δ)`, where Δ is by how much the
        rival's `P₀_jj` exceeds the item's. If both are negative, Δ must have the other sign.
        """
        excess = self._user.diagonal[rivals] - self._user.diagonal[self._item]
        top = np.maximum(np.where(excess > 0, high, -low), 0)
        bend = top**2 * np.abs(excess)
        slack = np.divide(top * bend, 1 - bend, out=np.full(bend.shape, np.inf), where=bend < 1)
        return slack + _ROUNDING * np.abs(self._a).sum()
