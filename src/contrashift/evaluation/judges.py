"""A study's judge: the recommender that is asked what a removal changes.

That is the explained model itself, the mean of models from other seeds, or the model under masks.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from contrashift.arrays import Floats, Ints, read_only
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.masking import allows_masking, scores_under_masks
from contrashift.models.base import Model, Retraining, best_items
from contrashift.models.own.fitted import check_users
from contrashift.models.registry import probe_model
from contrashift.seeds import derive_seed

# By user, the items that an explainer is asked about: the recommendation, and then its rivals.
Lists = Mapping[int, Ints]

# No built-in method looks further down a list.
_LISTED = 100
# How far two ways to compute a score may differ, as a share of the largest score.
_ROUNDING = 1e-4


class MeanOfSeeds:
    """The mean of models that differ by their seeds. A retraining trains each from its own."""

    def __init__(self, members: Sequence[Model]) -> None:
        self.members, self.ratings, self.settings = members, members[0].ratings, members[0].settings
        prints = " ".join(member.fingerprint for member in members)
        self.fingerprint = hashlib.sha256(prints.encode()).hexdigest()

    def scores(self, user: int) -> Floats:
        total = sum((member.scores(user) for member in self.members), np.zeros(1))
        return total / len(self.members)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        """A retraining that asks for a new seed gets a new one for each member."""
        total = np.zeros(1)
        for number, member in enumerate(self.members):
            own = [
                each if each.seed is None else replace(each, seed=judge_seed(each.seed, number))
                for each in retrainings
            ]
            total = total + member.retrain(own, threads)
        return total / len(self.members)


class Masking:
    """The trained model, from which the removed ratings are hidden in place of a retraining."""

    def __init__(self, model: Model) -> None:
        self._model, self._probe, self.scores = model, probe_model(model), model.scores
        self.ratings, self.settings = model.ratings, model.settings
        self.fingerprint = f"masking {model.fingerprint}"
        if not allows_masking(self._probe):
            raise InputError(
                f"`masking_only` needs scores under a masked history, which {model.name} does not "
                "offer: give it masked_scores(user, kept, items), or factors and a `loss`; see "
                "docs/models.md"
            )

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        users = np.array([user for each in retrainings for user in each.users])
        removed = [each.removed for each in retrainings for _ in each.users]
        scores = np.empty((len(users), self.ratings.n_items))
        for user in np.unique(users).tolist():
            case, rows = Case(self._model, self._probe, user), np.flatnonzero(users == user)
            kept = np.array([~np.isin(case.positions, removed[row]) for row in rows])
            masked = scores_under_masks(case, kept)
            self._check_unmasked(case, masked[0])
            scores[rows] = masked[1:]
        return scores

    def _check_unmasked(self, case: Case, scores: Floats) -> None:
        (best,) = best_items(scores, case.history, 1)
        if scores[best] - scores[case.item] > _ROUNDING * np.abs(scores).max():
            raise InputError(
                f"with nothing masked, masked_scores of the model {self._model.name!r} recommends "
                f"another item than scores({case.user}) does, which would pass for the effect of a "
                "mask: compute both in one way, without dropout or sampling"
            )


Judge = Model | MeanOfSeeds | Masking


def judge_seed(seed: int, number: int) -> int:
    return derive_seed("judge", seed, number) // 2


def ignores_seed(model: Model, reseeded: Model) -> bool:
    """Whether a model that was trained from another seed gives the very same scores."""
    users = check_users(model.ratings)
    return all(np.array_equal(model.scores(user), reseeded.scores(user)) for user in users)


def lists_of(judge: Judge, users: Sequence[int]) -> Lists:
    """All that explainers learn of a judge. It is empty where the lists are the model's own."""
    if not isinstance(judge, MeanOfSeeds):
        return {}
    items, history = judge.ratings.items, judge.ratings.history
    # All methods share these arrays, so an own explainer must not be able to change them.
    return {u: read_only(best_items(judge.scores(u), items[history(u)], _LISTED)) for u in users}
