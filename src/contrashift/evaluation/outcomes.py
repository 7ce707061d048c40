"""Retrains a model, and keeps only the few scores that the metrics need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.evaluation.design import LONGEST_LIST, Variant
from contrashift.evaluation.judges import Judge
from contrashift.evaluation.removals import Group, Removal, pack_removals, unpack_removals
from contrashift.models.base import Retraining, best_items
from contrashift.models.lists import Candidates

_MAIN = Variant()
_FIXED_LENGTH = ("base_items", "base_scores", "best_items", "best_scores")
# Bounds the memory of a shard of any size.
_SCORES_AT_ONCE = 2**24
# A GPU trains thousands of models in the time of one.
_TIMES_MORE_ON_A_GPU = 16


@dataclass(frozen=True)
class Outcome:
    """The user's scores after a retraining. Only items outside the original history are ranked."""

    removal: Removal
    # The recommendation and runner-up before the removal, and their scores now.
    base_items: Ints
    base_scores: Floats
    # Best first, padded with -1 and NaN where fewer are left.
    best_items: Ints
    best_scores: Floats
    # One for each removed rating; NaN where it was another user's.
    removed_scores: Floats

    def changed(self, variant: Variant = _MAIN) -> bool:
        """Whether the recommendation has left the list."""
        ranks = np.flatnonzero(self.best_items == self.base_items[0])
        ahead = ranks[0] if len(ranks) else LONGEST_LIST
        if variant.removed_may_return:
            ahead += np.sum(self.removed_scores > self.base_scores[0])
        return bool(ahead >= variant.list_length)

    @property
    def is_comeback(self) -> bool:
        """Whether a removed item takes first place, if it may."""
        return bool((self.removed_scores > self.best_scores[0]).any())


def require_repeatable(model: Judge, user: int) -> None:
    """Refuse a model that retraining does not repeat, since rounding would pass for an effect."""
    (scores,) = model.retrain([Retraining(user, np.empty(0, dtype=np.int64))])
    if not np.array_equal(scores, model.scores(user)):
        raise InputError(
            f"a retraining with nothing removed differs from the base model by "
            f"{np.abs(scores - model.scores(user)).max():.1e}: this machine rounds differently "
            f"from the one that trained it, so run every job of a model on one kind of CPU or GPU, "
            "or delete its folder under models/ to start again on this one"
        )


def retrain(model: Judge, groups: Sequence[Group], threads: int = 1) -> list[Outcome]:
    """Train one model for each group, and return one outcome for each removal."""
    scores_held = _SCORES_AT_ONCE * (
        _TIMES_MORE_ON_A_GPU if model.settings.get("device") == "cuda" else 1
    )
    at_once = max(threads, scores_held // (model.ratings.n_items * max(map(len, groups))))
    users = {removal.user for removal in chain(*groups)}
    unrated = Candidates.unrated(model.ratings)
    leaders = {user: best_items(model.scores(user), unrated.barred(user), 2) for user in users}
    outcomes = []
    for first in range(0, len(groups), at_once):
        batch = groups[first : first + at_once]
        scores = model.retrain([_retraining(group) for group in batch], threads)
        outcomes += _outcomes(model.ratings, unrated, leaders, [*chain(*batch)], scores)
        # On a GPU these are gigabytes, which must not be held while the next are computed.
        del scores
    return outcomes


def _retraining(group: Group) -> Retraining:
    first, removed = group[0], np.concatenate([each.removed for each in group])
    return Retraining(first.user, removed, first.seed, [each.user for each in group[1:]])


def pack_outcomes(outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
    return {
        **pack_removals([each.removal for each in outcomes]),
        **{name: np.array([getattr(each, name) for each in outcomes]) for name in _FIXED_LENGTH},
        "removed_scores": np.concatenate([each.removed_scores for each in outcomes]),
    }


def unpack_outcomes(arrays: Mapping[str, np.ndarray]) -> list[Outcome]:
    columns = (
        unpack_removals(arrays),
        *(arrays[name] for name in _FIXED_LENGTH),
        np.split(arrays["removed_scores"], arrays["ends"][:-1]),
    )
    return [Outcome(*fields) for fields in zip(*columns, strict=True)]


def _outcomes(
    ratings: Ratings,
    unrated: Candidates,
    leaders: Mapping[int, Ints],
    removals: Sequence[Removal],
    scores: Floats,
) -> list[Outcome]:
    """One outcome for each removal and its row of `scores`, which are overwritten.

    All rows are ranked at once: one by one, that would take longer than a GPU's training.
    """
    from contrashift.kernels.ranking import best_columns

    packed = pack_removals(removals)
    users, removed = packed["users"], packed["removed"]
    rows = np.repeat(np.arange(len(users)), np.diff(packed["ends"], prepend=0))
    is_own = ratings.users[removed] == users[rows]
    removed_scores = np.where(is_own, scores[rows, ratings.items[removed]], np.nan)
    base_items = np.array([leaders[each.user] for each in removals])
    base_scores = np.take_along_axis(scores, base_items, axis=1)
    unrated.hide(scores, users)
    best = best_columns(scores, LONGEST_LIST, 0.0).astype(np.int64)
    best_scores = np.where(best < 0, np.nan, np.take_along_axis(scores, best, axis=1))
    columns = (removals, base_items, base_scores, best, best_scores)
    by_row = np.split(removed_scores, packed["ends"][:-1])
    return [Outcome(*fields) for fields in zip(*columns, by_row, strict=True)]
