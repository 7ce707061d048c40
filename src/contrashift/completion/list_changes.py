"""Every user's top-N list, and how the others' lists differ after one user changed ratings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.completion.comparison import Estimator, Scores, value_range
from contrashift.completion.factors import Factors
from contrashift.completion.fit import TIE, candidates_of
from contrashift.completion.tensor import Tensor
from contrashift.models.lists import Lister


def everyones_lists(
    method: str, matrix: Tensor, top: int, *, with_rated: bool = False
) -> Callable[[Scores], Ints]:
    """A function from a fit of the method to a list for each user of `matrix`, padded with -1."""
    candidates, tie = candidates_of(matrix, method), TIE * value_range(matrix)
    if with_rated:
        candidates = replace(candidates, starts=np.zeros_like(candidates.starts))

    def lists(fit: Scores) -> Ints:
        scorer = (fit.left, fit.right) if isinstance(fit, Factors) else fit
        return Lister(scorer, candidates, tie).best(np.arange(matrix.shape[0]), top)[0]

    return lists


@dataclass(frozen=True)
class Changes:
    """One row for each other user: both lists, and how far the first list's scores moved."""

    before: Ints
    after: Ints
    score_changes: Floats

    def totals(self, n: int) -> dict[str, Any]:
        moved, new = self.counts(n)
        return {
            "top_n": n,
            "users_changed": np.count_nonzero(moved),
            "sets_changed": np.count_nonzero(new),
            "other_users": len(moved),
            "largest_score_change": self.score_changes[:, :n].max(initial=0),
        }

    def counts(self, n: int) -> tuple[Ints, Ints]:
        """How many places in each top `n` hold another item, and how many items are new to it."""
        before, after = self.before[:, :n], self.after[:, :n]
        is_new = (after[:, :, None] != before[:, None, :]).all(axis=2)
        return (before != after).sum(axis=1), is_new.sum(axis=1)


def compare_lists(before: Ints, after: Ints, old: Estimator, new: Estimator, user: int) -> Changes:
    users, places = np.nonzero(before >= 0)
    listed, moves = (users, before[users, places]), np.zeros(before.shape)
    moves[users, places] = np.abs(new.estimate(listed) - old.estimate(listed))
    others = np.arange(len(before)) != user
    return Changes(before[others], after[others], moves[others])
