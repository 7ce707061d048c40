"""One user's scores, as trained and after exact retraining without some of their ratings.

Sherman and Morrison's formula takes the user's row x out of P, which gives `P₀`, and puts another
row x′ in. With `v = x′P₀` and `c = v·x′`, item j then scores `x′_j − v_j / ((1 + c) P₀_jj − v_j²)`.
"""

from functools import cached_property

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.ease.inverse import Inverse, rounded
from contrashift.models.ease.kernels import scores_with_row, scores_without_each


def inputs(values: Floats, means: Floats | float, spread: float) -> Floats:
    """Entries of X. A rating counts by how far it is from its user's mean, and a click is 1."""
    return 1 + (values - means) / (2 * spread)


class User:
    """One user's view of the model. It is also their `Replay`, and an exact one.

    Arrays "over the history" are in the order of `Ratings.history`, which removals index.
    """

    def __init__(self, inverse: Inverse, ratings: Ratings, spread: float, user: int) -> None:
        self._inverse, self.positions = inverse, ratings.history(user)
        self.history, values = ratings.items[self.positions], ratings.values[self.positions]
        self.x = inputs(values, values.sum() / max(len(values), 1), spread)
        self._xp = inverse.times_user(user, self.history, self.x)

    def trained_scores(self) -> Floats:
        scores = -self._xp / self._inverse.diagonal
        scores[self.history] += self.x
        return rounded(scores)

    def rows(self, kept: Bools) -> Floats:
        """x′ over the history, for each mask: the mean is that of the ratings that are kept."""
        shifts = ~kept @ (self.x - 1) / np.maximum(kept.sum(axis=1), 1)
        return kept * (self.x + shifts[:, None])

    def retrained(self, removed: Ints) -> Floats:
        """Every item's score after a removal. The work grows with the removal's size alone."""
        if not len(removed):
            return self.trained_scores()
        if not (left := len(self.x) - len(removed)):
            return np.zeros(len(self._xp))
        shift = (self.x[removed].sum() - len(removed)) / left
        row = self.x + shift
        lost = self._inverse.times(self.history[removed], row[removed])
        row[removed] = 0
        v = self._xp * (1 + (self._xp_here * row).sum() / self._rest) + shift * self._ones - lost
        return scores_with_row(self.history, row, v, self.diagonal)

    def retrained_without_each(self, items: Ints) -> Floats:
        """The scores of `items`, one row for the removal of each rating alone."""
        x, here = self.x, self.history
        if len(x) == 1:
            return np.zeros((1, len(items)))
        sums = here.astype(np.int64), x, self._xp / self._rest, self._ones_without_user
        block = np.ascontiguousarray(self.block(items).T)
        scores = scores_without_each(*sums, self.diagonal, items.astype(np.int64), block).T
        for h, column in np.argwhere(here[:, None] == items):
            scores[:, column] += np.where(np.arange(len(x)) == h, 0, x[h] + (x - 1) / (len(x) - 1))
        return rounded(scores)

    def scores(self, kept: Bools, items: Ints) -> Floats:
        """The retrained scores of `items`, one row for each mask over the history."""
        rows = self.rows(kept)
        v, c = rows @ self.block(items), (rows @ self._own_block * rows).sum(axis=1, keepdims=True)
        scores = v / (v * v - (1 + c) * self.diagonal[items])
        return rounded(scores + rows @ (self.history[:, None] == items))

    def block(self, items: Ints) -> Floats:
        """P₀, with a row for each rating and a column for each of `items`."""
        update = np.outer(self._xp_here / self._rest, self._xp[items])
        return self._inverse.block(self.history, items) + update

    @cached_property
    def diagonal(self) -> Floats:
        """The diagonal of P₀."""
        return self._inverse.diagonal + self._xp**2 / self._rest

    @cached_property
    def lift(self) -> Floats:
        """The vector whose outer product with itself is `P₀ − P`."""
        return self._xp / np.sqrt(self._rest)

    @cached_property
    def _xp_here(self) -> Floats:
        return self._xp[self.history]

    @cached_property
    def _rest(self) -> float:
        return 1 - (self._xp_here * self.x).sum()

    @cached_property
    def _ones(self) -> Floats:
        """The sum of the history's rows of P."""
        return self._inverse.times(self.history, np.ones(len(self.x)))

    @cached_property
    def _ones_without_user(self) -> Floats:
        return self._ones + self._xp_here.sum() / self._rest * self._xp

    @cached_property
    def _own_block(self) -> Floats:
        return self.block(self.history)
