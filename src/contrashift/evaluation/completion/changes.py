"""How other users' top-N lists differ after one user changed their ratings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.evaluation.completion.methods import Estimator


@dataclass(frozen=True)
class Changes:
    """One row for each other user: both lists, and how far each first list's scores moved."""

    before: Ints
    after: Ints
    score_changes: Floats

    def totals(self, n: int) -> dict[str, Any]:
        moved, new = self._counts(n)
        return {
            "top_n": n,
            "users_changed": np.count_nonzero(moved),
            "sets_changed": np.count_nonzero(new),
            "other_users": len(moved),
            "largest_score_change": self.score_changes[:, :n].max(initial=0),
        }

    def histogram(self, n: int) -> list[dict[str, Any]]:
        moved, new = (np.bincount(counts, minlength=n + 1) for counts in self._counts(n))
        return [
            {"top_n": n, "changes": changes, "users": moved[changes], "users_by_set": new[changes]}
            for changes in range(n + 1)
        ]

    def _counts(self, n: int) -> tuple[Ints, Ints]:
        """The places in each top `n` that hold another item, and the items that are new to it."""
        before, after = self.before[:, :n], self.after[:, :n]
        is_new = (after[:, :, None] != before[:, None, :]).all(axis=2)
        return (before != after).sum(axis=1), is_new.sum(axis=1)


def compare_lists(before: Ints, after: Ints, old: Estimator, new: Estimator, user: int) -> Changes:
    users, places = np.nonzero(before >= 0)
    listed, moves = (users, before[users, places]), np.zeros(before.shape)
    moves[users, places] = np.abs(new.estimate(listed) - old.estimate(listed))
    others = np.arange(len(before)) != user
    return Changes(before[others], after[others], moves[others])
