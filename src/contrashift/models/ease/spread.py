"""σ, the unit in which EASE measures how far a rating is from its user's mean.

It is the least power of two that is at least a fifth of every user's *range*, their highest rating
less their lowest. No shift changes a range, and on five stars σ is 1 whatever is added or removed.
"""

import math

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings

# Narrow ranges may be chance, so σ falls below 1 only if this many users have a range.
_ENOUGH_USERS = 100
# A shift may round a range up by this share.
_ROUNDING = 1e-9


class Spread:
    def __init__(self, ratings: Ratings) -> None:
        low, high = ratings.user_extremes
        self._ranges = ranges = np.maximum(high - low, 0)
        self._second, self._widest = np.sort(np.append(0, ranges))[-2:].tolist()
        self._count = int(np.count_nonzero(ranges))
        self.value = _spread(self._widest, self._count)

    def stays(self, user: int | None, values: Floats) -> bool:
        """Whether σ is the same with any of `values` as the ratings of this user, or a new one."""
        old = 0.0 if user is None else self._ranges[user]
        others, count = (
            self._second if old == self._widest else self._widest,
            self._count - (old > 0),
        )
        new = float(values.max() - values.min()) if len(values) else 0.0
        return _spread(others, count) == self.value == _spread(max(others, new), count + (new > 0))


def _spread(widest: float, users: int) -> float:
    least = widest / 5 if users >= _ENOUGH_USERS else max(widest / 5, 1)
    return 2.0 ** math.ceil(math.log2(least) - _ROUNDING)
