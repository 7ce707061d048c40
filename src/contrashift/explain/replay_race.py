"""The race between a recommendation and its rivals, as a replay of the user's training sees it.

A *removal* is an array of indices into the history. A rival's *progress* is the share of its gap
to the recommendation that the removal closes, so the recommendation changes from 1 upwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case

# Replay errs by a few percent of a gain, so a removal should overshoot the gap.
SAFE_PROGRESS = 1.1
_RIVALS = 50
_SMALLEST_GAP = 1e-9
_SWAPS_A_ROUND = 30
_SWAP_ROUNDS = 4


@dataclass(frozen=True)
class Attempt:
    """A removal, and the rival (an index into `Race.rivals`) that makes most progress under it."""

    removal: Ints
    rival: int
    progress: float


class Race:
    def __init__(self, case: Case) -> None:
        self._case, self._replay = case, case.probe.replay(case.user)
        self.rivals = case.rivals(_RIVALS)
        self.gaps = np.maximum(case.scores[case.item] - case.scores[self.rivals], _SMALLEST_GAP)

    @cached_property
    def gains(self) -> Floats:
        """`G[h, j]`: what rival j gains on the recommendation when rating h alone is removed."""
        return self._gains_without(list(np.arange(len(self._case.history))[:, None]))

    def attempt(self, removals: Sequence[Ints]) -> list[Attempt]:
        """Replay each removal as a whole, since the gains of its ratings do not quite add up."""
        progress = self._gains_without(removals) / self.gaps
        return [
            Attempt(removal, int(row.argmax()), float(row.max()))
            for removal, row in zip(removals, progress, strict=True)
        ]

    def threats(self, pool: Ints, size: int, count: int) -> Ints:
        """The `count` rivals that get furthest with `size` ratings of their own choice."""
        reach = np.sort(self.gains[pool], axis=0)[-size:].sum(axis=0) / self.gaps
        return np.argsort(-reach, kind="stable")[:count]

    def best_for(self, rival: int, pool: Ints) -> Ints:
        """The ratings of `pool`, those whose removal helps the rival most first."""
        return pool[np.argsort(-self.gains[pool, rival], kind="stable")]

    def improved(self, attempt: Attempt, pool: Ints) -> Attempt:
        """Swap one rating for another of `pool` while that helps, until the progress is safe."""
        for _ in range(_SWAP_ROUNDS):
            if attempt.progress >= SAFE_PROGRESS or len(pool) <= len(attempt.removal):
                break
            best = furthest(self.attempt(self._swaps(attempt, pool)))
            if best.progress <= attempt.progress:
                break
            attempt = best
        return attempt

    def _swaps(self, attempt: Attempt, pool: Ints) -> list[Ints]:
        """The swaps that cost the attempt's rival least, going by single gains."""
        removal, gains = attempt.removal, self.gains[:, attempt.rival]
        spare = np.setdiff1d(pool, removal)
        costs = gains[removal, None] - gains[spare]
        cheapest = np.argsort(costs, axis=None, kind="stable")[:_SWAPS_A_ROUND]
        swaps = zip(*np.unravel_index(cheapest, costs.shape), strict=True)
        return [np.append(np.delete(removal, old), spare[new]) for old, new in swaps]

    def _gains_without(self, removals: Sequence[Ints]) -> Floats:
        case = self._case
        kept = np.ones((len(removals), len(case.history)), dtype=bool)
        for mask, removal in zip(kept, removals, strict=True):
            mask[removal] = False
        items = np.append(case.item, self.rivals)
        moves = self._replay.scores(kept, items) - case.scores[items]
        return moves[:, 1:] - moves[:, :1]


def furthest(attempts: Sequence[Attempt]) -> Attempt:
    return max(attempts, key=lambda attempt: attempt.progress)
