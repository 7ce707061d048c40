"""The race between a recommendation and its rivals, as a replay of the user's training sees it.

A *removal* is an array of indices into the history. A rival's *progress* is the share of its gap
to the recommendation that the removal closes, so the recommendation changes from 1 upwards.
Where removed items may return, they are rivals too, each under the removals that hold its rating.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.explain.case import Case
from contrashift.explain.overtaking import SAFE_PROGRESS, SWAP_ROUNDS, SWAPS_A_ROUND, contenders
from contrashift.models.probe import Replay

_SMALLEST_GAP = 1e-9
# Replaying the history once for each of its ratings takes seconds from here on.
_LONG_HISTORY = 2500


@runtime_checkable
class DifferentiableReplay(Protocol):
    """A `Replay` that can be run backwards, which gives every rating's effect at once."""

    def scores_without_each(self, items: Ints) -> Floats:
        """Estimated scores of `items`, one row for the removal of each rating alone."""


@runtime_checkable
class ExactReplay(Protocol):
    """A `Replay` with a formula for what real retraining gives."""

    def retrained_without_each(self, items: Ints) -> Floats:
        """The scores of `items`, one row for the removal of each rating alone."""


@dataclass(frozen=True)
class Attempt:
    """A removal, and the rival (an index into `Race.rivals`) that makes most progress under it."""

    removal: Ints
    rival: int
    progress: float


class Race:
    def __init__(self, case: Case) -> None:
        self._case, self._replay = case, case.probe.replay(case.user)
        self.rivals = contenders(case)
        # The last rivals are the items of these ratings. They alone can start ahead.
        self.returning = case.returning
        self.returning_rivals = np.arange(len(self.rivals) - len(self.returning), len(self.rivals))
        gaps = case.standings[case.item] - case.standings[self.rivals]
        self.gaps = np.where(np.abs(gaps) < _SMALLEST_GAP, _SMALLEST_GAP, gaps)
        self._items = np.append(case.item, self.rivals)

    @cached_property
    def gains(self) -> Floats:
        """`G[h, j]`: what rival j gains on the recommendation when rating h alone is removed."""
        return self._gains(scores_without_each(self._case, self._replay, self._items))

    def gains_under(self, removals: Ints) -> Floats:
        """What each rival gains under each row of `removals`, replayed as a whole."""
        return self._gains(self._replay.scores(_masks(self._case, list(removals)), self._items))

    def attempt(self, removals: Sequence[Ints]) -> list[Attempt]:
        """Replay each removal as a whole, since the gains of its ratings do not quite add up."""
        kept = _masks(self._case, removals)
        progress = self._progress(self._gains(self._replay.scores(kept, self._items)))
        progress[:, self.returning_rivals] += np.where(kept[:, self.returning], -np.inf, 0)
        return [
            Attempt(removal, int(row.argmax()), float(row.max()))
            for removal, row in zip(removals, progress, strict=True)
        ]

    def threats(self, pool: Ints, size: int, count: int) -> Ints:
        """The `count` rivals that get furthest with `size` ratings of their own choice."""
        chosen = pool[np.argsort(self._worth[pool], axis=0)[-size:]]
        reach = self._progress(np.take_along_axis(self.gains, chosen, axis=0).sum(axis=0))
        reach[self.returning_rivals[~np.isin(self.returning, pool)]] = -np.inf
        return np.argsort(-reach, kind="stable")[:count]

    def best_for(self, rival: int, pool: Ints) -> Ints:
        """The ratings of `pool`, in the order of how much their removal helps the rival."""
        return pool[np.argsort(-self._worth[pool, rival], kind="stable")]

    def improved(self, attempt: Attempt, pool: Ints) -> Attempt:
        """Swap one rating for another of `pool` while that helps, until the progress is safe."""
        for _ in range(SWAP_ROUNDS):
            if attempt.progress >= SAFE_PROGRESS or len(pool) <= len(attempt.removal):
                break
            best = furthest(self.attempt(self._swaps(attempt, pool)))
            if best.progress <= attempt.progress:
                break
            attempt = best
        return attempt

    def _swaps(self, attempt: Attempt, pool: Ints) -> list[Ints]:
        """The swaps that cost the attempt's rival least, going by single gains."""
        removal, gains = attempt.removal, self._worth[:, attempt.rival]
        spare = np.setdiff1d(pool, removal)
        costs = gains[removal, None] - gains[spare]
        cheapest = np.argsort(costs, axis=None, kind="stable")[:SWAPS_A_ROUND]
        swaps = zip(*np.unravel_index(cheapest, costs.shape), strict=True)
        return [np.append(np.delete(removal, old), spare[new]) for old, new in swaps]

    @cached_property
    def _worth(self) -> Floats:
        """The gains, but infinite for a rated item's own rating, without which it cannot pass."""
        worth = self.gains.copy()
        worth[self.returning, self.returning_rivals] = np.inf
        return worth

    def _gains(self, scores: Floats) -> Floats:
        moves = scores - self._case.scores[self._items]
        return moves[:, 1:] - moves[:, :1]

    def _progress(self, gains: Floats) -> Floats:
        """The share of each gap closed. A rival that starts ahead has 2, and 1 once it is level."""
        return gains / np.abs(self.gaps) + 2 * (self.gaps < 0)


def scores_without_each(case: Case, replay: Replay, items: Ints) -> Floats:
    """Predicted scores of `items`, one row for the removal of each rating alone."""
    if isinstance(replay, ExactReplay):
        return replay.retrained_without_each(items)
    count = len(case.history)
    if count <= _LONG_HISTORY or not isinstance(replay, DifferentiableReplay):
        return replay.scores(_masks(case, list(np.arange(count)[:, None])), items)
    scores = replay.scores_without_each(items)
    # A rating moves its own item too far for a derivative.
    own = np.flatnonzero(np.isin(case.history, items))
    scores[own] = replay.scores(_masks(case, list(own[:, None])), items)
    return scores


def _masks(case: Case, removals: Sequence[Ints]) -> Bools:
    kept = np.ones((len(removals), len(case.history)), dtype=bool)
    for mask, removal in zip(kept, removals, strict=True):
        mask[removal] = False
    return kept


def furthest(attempts: Sequence[Attempt]) -> Attempt:
    return max(attempts, key=lambda attempt: attempt.progress)
