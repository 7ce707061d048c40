"""The smallest explanation: the fewest ratings found whose removal changes the recommendation.

Replay proposes, and real retraining decides. That search is not exhaustive, so a smaller set, or
one where none is found, can exist. A model that retrains exactly also proves a lower bound.
A removed item is never the replacement.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.replay_race import Attempt, Race, furthest
from contrashift.models.base import Retraining

LARGEST = 20
_THREATS = 3
_SIZES_AT_ONCE = 5  # most users need only the first few
# The smallest removal to make each progress is tried in turn: near misses first, as replay errs.
_PROGRESS_TO_TRY = (0.9, 0.97, 1.0, 1.1, 1.5, 3.0)


@dataclass(frozen=True)
class Smallest:
    """The search's result. `removed` indexes the history, strongest first.

    `replacement` is an item's row. Unless `confirmed`, both are only replay's prediction, which
    real retraining contradicted.
    """

    removed: Ints
    replacement: int
    confirmed: bool
    retrainings: int
    # The size from which replay expected a change; None if it saw only near misses.
    predicted_size: int | None


@dataclass(frozen=True)
class Removal:
    """A set of ratings whose removal is known to change the recommendation.

    `removed` indexes the history, weightiest first, and is empty if no set was found. A rating's
    weight is the lead over the winner that putting it back would restore. Where that is proved, no
    set of fewer than `at_least` ratings works.
    """

    removed: Ints
    weights: Floats
    at_least: int | None


@runtime_checkable
class Proving(Protocol):
    """A `Probe` that can bound what any removal does."""

    def smallest_removal(self, user: int, item: int, rivals: Ints) -> tuple[Ints | None, int]:
        """The smallest set found that lets a rival pass, and a size under which none exists."""


def smallest_removals(cases: Sequence[Case]) -> list[Removal]:
    """The smallest set for each case of one model: proved if the model can, else searched for."""
    probe = cases[0].probe
    if isinstance(probe, Proving):
        return [_proved(case, probe) for case in cases]
    return [
        _weighed(case, found.removed, found.replacement) if found and found.confirmed else _NONE
        for case, found in zip(cases, smallest_explanations(cases), strict=True)
    ]


_NONE = Removal(np.empty(0, np.int64), np.empty(0), None)


def _proved(case: Case, probe: Proving) -> Removal:
    removed, at_least = probe.smallest_removal(case.user, case.item, case.rivals(len(case.scores)))
    if removed is None:
        return replace(_NONE, at_least=at_least)
    (winner,) = _overtakers([(case, removed)], 1)
    assert winner is not None
    return replace(_weighed(case, removed, winner), at_least=at_least)


def _weighed(case: Case, removed: Ints, winner: int) -> Removal:
    """Weigh each rating of a set by putting it back, and drop those that are not needed.

    Replay gives the weights, unless retraining is as cheap, or replay finds a rating needless.
    """
    # The first row removes them all, and each other puts one back.
    kept = np.ones((len(removed) + 1, len(case.history)), dtype=bool)
    kept[:, removed] = np.eye(len(removed) + 1, len(removed), -1, dtype=bool)
    items = np.array([case.item, winner])
    is_cheap = isinstance(case.probe, Proving)
    leads = None if is_cheap else case.probe.replay(case.user).scores(kept, items) @ [1, -1]
    if leads is None or (leads[1:] <= leads[0]).any():
        retrainings = [Retraining(case.user, case.positions[~mask]) for mask in kept]
        leads = case.model.retrain(retrainings)[:, items] @ [1, -1]
    order = np.argsort(-leads[1:], kind="stable")
    if len(removed) > 1 and leads[1:].min() <= leads[0]:
        return _weighed(case, removed[order[:-1]], winner)
    return Removal(removed[order], (leads[1:] - leads[0])[order], None)


def smallest_explanations(
    cases: Sequence[Case], largest: int = LARGEST, threads: int = 1
) -> list[Smallest | None]:
    """Search for each case's smallest set of up to `largest` preferred ratings, or None.

    The cases share one model, since retrainings are cheaper side by side.
    """
    if largest < 1:
        raise InputError(f"the largest size to look for must be at least 1, not {largest}")
    proposals = [_proposals(case, largest) for case in cases]
    found: list[Smallest | None] = [None] * len(cases)
    waiting = list(range(len(cases)))
    for turn in range(len(_PROGRESS_TO_TRY)):
        waiting = [n for n in waiting if turn < len(proposals[n])]
        tried = [(cases[n], proposals[n][turn][0].removal) for n in waiting]
        for n, item in zip(waiting.copy(), _overtakers(tried, threads), strict=True):
            attempt, predicted = proposals[n][turn]
            size = next((len(a.removal) for a, _ in proposals[n] if a.progress >= 1), None)
            if item is not None:
                found[n] = Smallest(attempt.removal, item, True, turn + 1, size)
                waiting.remove(n)
            elif attempt.progress >= 1:
                found[n] = Smallest(attempt.removal, predicted, False, turn + 1, size)
    return found


def _proposals(case: Case, largest: int) -> list[tuple[Attempt, int]]:
    """Removals to try, smallest first, each with the item that replay expects to win."""
    race, pool = Race(replace(case, removed_may_return=False)), np.flatnonzero(case.preferred)
    if not len(race.rivals) or not len(pool):
        return []
    ladder = _best_of_each_size(race, pool, min(largest, len(pool)))
    reached = np.maximum.accumulate([attempt.progress for attempt in ladder])
    rungs = np.unique(np.searchsorted(reached, _PROGRESS_TO_TRY))
    return [
        (
            replace(each, removal=race.best_for(each.rival, each.removal)),
            int(race.rivals[each.rival]),
        )
        for each in (ladder[rung] for rung in rungs if rung < len(ladder))
    ]


def _best_of_each_size(race: Race, pool: Ints, largest: int) -> list[Attempt]:
    ladder: list[Attempt] = []
    for first in range(1, largest + 1, _SIZES_AT_ONCE):
        sizes = range(first, min(first + _SIZES_AT_ONCE, largest + 1))
        removals = [
            race.best_for(rival, pool)[:size]
            for size in sizes
            for rival in race.threats(pool, size, _THREATS)
        ]
        attempts = race.attempt(removals)
        ladder += [furthest([a for a in attempts if len(a.removal) == size]) for size in sizes]
        if furthest(ladder).progress >= _PROGRESS_TO_TRY[-1]:
            break
    return _with_swaps(race, pool, ladder)


def _with_swaps(race: Race, pool: Ints, ladder: list[Attempt]) -> list[Attempt]:
    """Improve the sizes just under the first that suffices, for as long as they then suffice."""
    enough = next((n for n, attempt in enumerate(ladder) if attempt.progress >= 1), len(ladder))
    for rung in reversed(range(1, enough)):
        ladder[rung] = race.improved(ladder[rung], pool)
        if ladder[rung].progress < 1:
            break
    return ladder


def _overtakers(tried: Sequence[tuple[Case, Ints]], threads: int) -> list[int | None]:
    if not tried:
        return []
    retrainings = [Retraining(case.user, case.positions[removal]) for case, removal in tried]
    scores = tried[0][0].model.retrain(retrainings, threads)
    return [case.overtaker(row) for row, (case, _) in zip(scores, tried, strict=True)]
