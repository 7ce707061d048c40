"""Retrains a model, and keeps only the few scores that the metrics need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.evaluation.design import LONGEST_LIST, Variant
from contrashift.evaluation.judges import Judge
from contrashift.evaluation.removals import Group, Removal, pack_removals, unpack_removals
from contrashift.models.base import Retraining, best_items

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
    leaders = {user: best_items(model.scores(user), _history(model, user), 2) for user in users}
    outcomes = []
    for first in range(0, len(groups), at_once):
        batch = groups[first : first + at_once]
        scores = model.retrain([_retraining(group) for group in batch], threads)
        outcomes += [
            _outcome(model, removal, row, leaders[removal.user])
            for removal, row in zip(chain(*batch), scores, strict=True)
        ]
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


def _history(model: Judge, user: int) -> Ints:
    return model.ratings.items[model.ratings.history(user)]


def _outcome(model: Judge, removal: Removal, scores: Floats, leaders: Ints) -> Outcome:
    ratings = model.ratings
    best = best_items(scores, _history(model, removal.user), LONGEST_LIST)
    is_own = ratings.users[removal.removed] == removal.user
    return Outcome(
        removal,
        base_items=leaders,
        base_scores=scores[leaders],
        best_items=np.append(best, np.full(LONGEST_LIST - len(best), -1)),
        best_scores=np.append(scores[best], np.full(LONGEST_LIST - len(best), np.nan)),
        removed_scores=np.where(is_own, scores[ratings.items[removal.removed]], np.nan),
    )
