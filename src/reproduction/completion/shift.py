"""Figure 7: one user shifts or rescales their ratings, and other users' top-N lists may change."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Ints
from contrashift.completion.comparison import Scores, why_not
from contrashift.completion.list_changes import Changes, compare_lists, everyones_lists
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.seeds import random_stream
from reproduction.completion.methods import RECOMMENDERS, Fitter

USER_COLUMNS = [
    *("experiment", "method", "user", "featured", "top_n", "users_changed", "sets_changed"),
    *("largest_score_change", "other_users", "eligible_users", "note", "ratings"),
]
CHANGE_COLUMNS = ["method", "user", "top_n", "changes", "users", "users_by_set", "note"]
# The experiment `shift` again, with PureSVD at the rank that the authors' later code has.
LARGE_RANK = "shift-large-rank"

_log = logging.getLogger(__name__)


def histogram_of(changes: Changes, n: int) -> list[dict[str, Any]]:
    """How many users have each number of changes in their top `n`."""
    moved, new = (np.bincount(counts, minlength=n + 1) for counts in changes.counts(n))
    return [
        {"top_n": n, "changes": count, "users": moved[count], "users_by_set": new[count]}
        for count in range(n + 1)
    ]


@dataclass(frozen=True)
class ShiftStudy:
    """Changes the ratings of users whose highest rating is `amount` below the top of the scale.

    The experiment `shift` adds `amount` to each of their ratings, `scale` multiplies them so that
    the highest reaches the top as well, and the control `none` only fits again.
    """

    ratings: Ratings
    fitter: Fitter
    amount: float
    top_n: Sequence[int]
    # That larger rank as a share of the smaller dimension; None leaves the experiment out.
    puresvd_share: float | None = None

    def eligible_users(self) -> Ints:
        highest = np.full(self.ratings.n_users, -np.inf)
        np.maximum.at(highest, self.ratings.users, self.ratings.values)
        return np.flatnonzero(np.isclose(self.ratings.scale[1] - highest, self.amount, atol=0))

    def chosen_users(self, featured_id: str | None, limit: int) -> list[int]:
        """The users to try. The featured one is first, by default that of the median history."""
        eligible = self.eligible_users()
        if featured_id is None and not len(eligible):
            return []
        featured = self._featured(featured_id, eligible)
        others = random_stream("shifted users", self.fitter.seed).permutation(eligible)
        return [featured, *sorted(others[others != featured][: limit - 1].tolist())]

    def run(self, users: Sequence[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The counts for each user, and how many changes the first user's shift causes."""
        counts, histogram = [], []
        for method in RECOMMENDERS:
            _log.info("%s: %d users", method, len(users))
            for trial, changes in self._trials(method, users):
                for n in self.top_n:
                    counts.append(trial | (changes.totals(n) if changes else {"top_n": n}))
                    if trial["experiment"] == "shift" and trial["featured"]:
                        bins = histogram_of(changes, n) if changes else [{"top_n": n}]
                        histogram += [trial | each for each in bins]
        counts += self._at_large_rank(users)
        table = pd.DataFrame(counts).assign(eligible_users=len(self.eligible_users()))
        return table.reindex(columns=USER_COLUMNS), pd.DataFrame(histogram, columns=CHANGE_COLUMNS)

    def _at_large_rank(self, users: Sequence[int]) -> Iterator[dict[str, Any]]:
        if self.puresvd_share is None:
            return
        rank = max(1, int(self.puresvd_share * min(self._matrix.shape)))
        study = replace(self, fitter=replace(self.fitter, puresvd_rank=rank))
        for trial, changes in study._trials("puresvd", users, ["shift"]):
            named = trial | {"experiment": LARGE_RANK}
            yield from (named | changes.totals(n) for n in self.top_n if changes)

    def _trials(
        self,
        method: str,
        users: Sequence[int],
        experiments: Sequence[str] = ("none", "shift", "scale"),
    ) -> Iterator[tuple[dict[str, Any], Changes | None]]:
        fit = self.fitter.with_fixed_hyperparameters(method, self._matrix)
        lists = everyones_lists(method, self._matrix, max(self.top_n))

        def recommend(matrix: Tensor) -> tuple[Scores, Ints]:
            scores = fit(matrix)
            return scores, lists(scores)

        unchanged = cache(partial(recommend, self._matrix))
        for experiment in experiments:
            note = why_not(method, self._matrix) or self._why_not(experiment, users)
            trial = {"experiment": experiment, "method": method, "featured": True, "note": note}
            if note:
                yield trial, None
                continue
            for user in users[:1] if experiment == "none" else users:
                old, before = unchanged()
                new, after = recommend(self._changed(experiment, user))
                who = {"user": self.ratings.user_ids[user], "featured": user == users[0]}
                who["ratings"] = len(self.ratings.history(user))
                yield trial | who, compare_lists(before, after, old, new, user)

    def _featured(self, featured_id: str | None, eligible: Ints) -> int:
        if featured_id is None:
            lengths = np.diff(self.ratings.user_starts)[eligible]
            return int(eligible[np.argsort(lengths, kind="stable")[len(eligible) // 2]])
        if (user := self.ratings.user_row(featured_id)) not in eligible:
            raise InputError(f"user {featured_id!r} needs a highest rating of {self._highest:g}")
        return user

    def _why_not(self, experiment: str, users: Sequence[int]) -> str:
        if not users:
            return f"not applicable: no user's highest rating is {self._highest:g}"
        if experiment == "scale" and self._highest <= 0:
            return f"not applicable: no positive factor takes {self._highest:g} to the top"
        return ""

    def _changed(self, experiment: str, user: int) -> Tensor:
        values, history = self.ratings.values.copy(), self.ratings.history(user)
        if experiment == "shift":
            values[history] += self.amount
        elif experiment == "scale":
            values[history] *= self.ratings.scale[1] / self._highest
        return self._matrix.with_values(values)

    @cached_property
    def _matrix(self) -> Tensor:
        return Tensor.from_ratings(self.ratings)

    @property
    def _highest(self) -> float:
        return self.ratings.scale[1] - self.amount
