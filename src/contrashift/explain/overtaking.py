"""Which ratings to remove so that K rivals pass the item, and it leaves a list of that length.

The item leaves once the K-th best rival passes it, whichever that then is. So the aim is that
rival's lead over the item. A *removal* is an array of indices into the history, and `gains[h, j]`
is what rival j gains on the item when rating h alone is removed.
"""

from collections.abc import Callable

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case, Ranking

_RIVALS = 50
# Estimates err by some percent of a gain, so a removal should overshoot the gap.
SAFE_PROGRESS = 1.1
_POOL = 60
SWAPS_A_ROUND = 30
SWAP_ROUNDS = 4


def contenders(case: Case, spare: int = _RIVALS - 1) -> Ints:
    """The rivals that must pass and `spare` more, and last the items of `case.returning`."""
    return np.append(case.rivals(case.overtakers_needed + spare), case.history[case.returning])


def entry_gains(case: Case, gains: Floats, gaps: Floats) -> Floats:
    """The handicap that keeps a rated item from passing until its own rating is removed.

    Add it to `gains`, and by column to `gaps`. The item then starts further behind than any other
    removal can make up.
    """
    entry, returning = np.zeros_like(gains), case.returning
    columns = np.arange(len(gaps) - len(returning), len(gaps))
    entry[returning, columns] = 2 * (np.abs(gaps).max() + np.abs(gains).sum(axis=0).max()) + 1
    return entry


class Overtaking:
    """A search for a removal under which K rivals pass.

    The columns of `gains` are `contenders`. `replayed` gives the gains of whole removals.
    """

    def __init__(
        self, case: Case, gains: Floats, replayed: Callable[[Ints], Floats] | None = None
    ) -> None:
        gaps = case.standings[case.item] - case.standings[contenders(case)]
        self._case, self._unrated = case, len(gaps) - len(case.returning)
        self._needed = min(case.overtakers_needed, self._unrated)
        self._replayed = replayed or (lambda removals: gains[removals].sum(axis=1))
        self._entry = entry_gains(case, gains, gaps)
        self._start, self._steps = -gaps - self._entry.sum(axis=0), gains + self._entry

    def ranking(self, size: int) -> Ranking:
        """Rank by each rating's own effect, except that the first `size` are chosen together."""
        weights = self._around_kth(self._start + self._steps) - self._around_kth(self._start)
        ranking = Ranking.by_weight(self._case, weights)
        pool = ranking.order[: min(self._case.preferred.sum(), max(_POOL, size))]
        return ranking.starting_with(self._chosen(pool, size))

    def _chosen(self, pool: Ints, size: int) -> Ints:
        """Grow a removal to `size`, swapping its ratings at each size until it safely works."""
        removal, leads, settled = pool[:0], self._start, 0
        safe_lead = (1 - SAFE_PROGRESS) * self._kth(self._start)
        for _ in range(min(size, len(pool))):
            is_safe, spare = self._kth(leads) > safe_lead, pool[~np.isin(pool, removal)]
            best = self._around_kth(leads + self._steps[spare]).argmax()
            removal = np.append(removal, spare[best])
            leads = self._leads(removal[None])[0]
            if not is_safe:
                (removal, leads), settled = self._improved(removal, leads, pool), len(removal)
        return np.append(self._strongest_first(removal[:settled]), removal[settled:])

    def _improved(self, removal: Ints, leads: Floats, pool: Ints) -> tuple[Ints, Floats]:
        """Try the most promising swaps of one rating for another, for as long as one helps."""
        for _ in range(SWAP_ROUNDS if len(pool) > len(removal) else 0):
            spare = pool[~np.isin(pool, removal)]
            promise = self._kth(leads - self._steps[removal, None] + self._steps[spare])
            tried = np.argsort(-promise, axis=None, kind="stable")[:SWAPS_A_ROUND]
            old, new = np.unravel_index(tried, promise.shape)
            swaps = np.where(np.arange(len(removal)) == old[:, None], spare[new, None], removal)
            theirs = self._leads(swaps)
            best = self._kth(theirs).argmax()
            if self._kth(theirs[best]) <= self._kth(leads):
                break
            removal, leads = swaps[best], theirs[best]
        return removal, leads

    def _strongest_first(self, removal: Ints) -> Ints:
        """Order a removal with the least needed rating last, so that a prefix may work too."""
        if len(removal) < 2:
            return removal
        shorter = np.array([np.delete(removal, n) for n in range(len(removal))])
        leads = self._leads(shorter)
        last = (self._kth if self._kth(leads).max() > 0 else self._around_kth)(leads).argmax()
        return np.append(self._strongest_first(shorter[last]), removal[last])

    def _leads(self, removals: Ints) -> Floats:
        return self._start + self._entry[removals].sum(axis=1) + self._replayed(removals)

    def _kth(self, leads: Floats) -> Floats:
        return np.sort(leads)[..., -self._needed]

    def _around_kth(self, leads: Floats) -> Floats:
        """The mean lead of the best 2K − 1, any of which may be the K-th once more is removed."""
        return np.sort(leads)[..., -min(2 * self._needed - 1, self._unrated) :].mean(axis=-1)
