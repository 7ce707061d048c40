"""Top-N lists, from any model or completion: which items a user may be shown, and the best ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.base import best_items
from contrashift.models.svd.model import Svd

# A row for each user: the items, best first and padded with -1, and the listed items' scores.
Lists = tuple[Ints, Floats]

_SCORES_A_BLOCK = 500_000
# Below this many users a block, a matrix product spends its time on fetching the items' factors.
_FEWEST_USERS = 16


class Scorer(Protocol):
    def scores(self, user: int) -> Floats:
        """One user's score for every item."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The items that each user may be shown.

    User u is never shown `seen[starts[u]:starts[u + 1]]`, nor an item outside `among`, which is in
    rising order. `components` labels the users and the items, and an item's must be its user's.
    """

    n_items: int
    starts: Ints
    seen: Ints
    among: Ints | None = None
    components: tuple[Ints, Ints] | None = None

    @classmethod
    def unrated(cls, ratings: Ratings) -> Self:
        return cls(ratings.n_items, ratings.user_starts, ratings.items[ratings.by_user])

    @property
    def bars_only_seen(self) -> bool:
        return self.among is None and self.components is None

    @cached_property
    def items(self) -> Ints:
        """The items that anyone may be shown."""
        return np.arange(self.n_items) if self.among is None else self.among

    def barred(self, user: int) -> Ints:
        """The items that one user may not be shown."""
        if self.bars_only_seen:
            return self.seen[self.starts[user] : self.starts[user + 1]]
        self.hide(scores := np.zeros((1, len(self.items))), np.array([user]))
        return np.delete(np.arange(self.n_items), self.items[scores[0] == 0])

    def hide(self, scores: Floats, users: Ints) -> None:
        """Set barred items' scores to NaN. `scores` has a column for each of `items`."""
        from contrashift.kernels.ranking import hide_seen

        if self.components is not None:
            apart = self.components[0][users, None] != self._item_components
            if apart.any():
                np.copyto(scores, np.nan, where=apart)
        hide_seen(scores, users, self.starts, self.seen, self._columns)

    @cached_property
    def _item_components(self) -> Ints:
        """The labels of `items`; just one if all are equal, which spares a pass over the scores."""
        assert self.components is not None
        labels = self.components[1][self.items]
        return labels[:1] if (labels == labels[:1]).all() else labels

    @cached_property
    def _columns(self) -> Ints:
        columns = np.full(self.n_items, -1, np.int32)
        columns[self.items] = np.arange(len(self.items))
        return columns


class Lister:
    """Lists users' best candidates. Of two items that tie, the lower row comes first.

    `scorer` is a model, or the users' and the items' factors, whose products are the scores.
    Scores within `tie` count as equal. Kernels are imported only where they are used, so that one
    user's list from a saved model needs no numba.
    """

    def __init__(
        self, scorer: Scorer | tuple[Floats, Floats], candidates: Candidates, tie: float = 0.0
    ) -> None:
        self._scorer, self._candidates, self._tie = scorer, candidates, tie

    def best(self, rows: Ints | Sequence[int], top: int) -> Lists:
        """The `top` best items of the users in these `rows`; fewer where fewer may be shown."""
        users = np.asarray(rows, np.int64)
        scorer, candidates, top = self._scorer, self._candidates, min(top, self._candidates.n_items)
        items, scores = np.full((len(users), top), -1, np.int32), np.full((len(users), top), np.nan)
        if isinstance(scorer, tuple) or self._tie:
            size = max(_SCORES_A_BLOCK // max(len(candidates.items), 1), _FEWEST_USERS)
            for start in range(0, len(users) if len(candidates.items) else 0, size):
                block = slice(start, start + size)
                items[block], scores[block] = self._best_of_block(users[block], top)
        elif isinstance(scorer, Svd) and len(users) > 1 and candidates.bars_only_seen:
            self._screen.fill(items, scores, users, candidates.starts, candidates.seen)
        else:
            for row, user in enumerate(users.tolist()):
                own = scorer.scores(user)
                best = best_items(own, candidates.barred(user), top)
                items[row, : len(best)], scores[row, : len(best)] = best, own[best]
        return items, scores

    def _best_of_block(self, users: Ints, top: int) -> Lists:
        from contrashift.kernels.ranking import best_columns

        scorer, items = self._scorer, self._candidates.items
        if isinstance(scorer, tuple):
            scores = scorer[0][users] @ self._candidates_factors
        else:
            scores = np.array([scorer.scores(user)[items] for user in users.tolist()], float)
        self._candidates.hide(scores, users)
        best = best_columns(scores, top, self._tie)
        return np.where(best < 0, -1, items[best]), scores[np.arange(len(users))[:, None], best]

    @cached_property
    def _candidates_factors(self) -> Floats:
        assert isinstance(self._scorer, tuple)
        return self._scorer[1][self._candidates.items].T.copy()

    @cached_property
    def _screen(self) -> Any:
        from contrashift.models.svd.screening import Screen

        assert isinstance(self._scorer, Svd)
        return Screen(self._scorer)
