"""The users of a study: one seeded order, so that asking for more only adds to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from contrashift import formats
from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.seeds import random_stream


def draw_users(ratings: Ratings, dataset: str, min_ratings: int, count: int) -> Ints:
    """The first `count` users with enough ratings, and with two unrated items to choose between."""
    order = random_stream("users", dataset).permutation(ratings.n_users)
    lengths = np.diff(ratings.user_starts)[order]
    eligible = order[(lengths >= min_ratings) & (lengths <= ratings.n_items - 2)]
    if len(eligible) < count:
        raise InputError(
            f"{dataset} has {len(eligible)} users with at least {min_ratings} ratings and two "
            f"unrated items, which is fewer than the run needs: lower `users` and `tuning_users` "
            f"to that many in all, or lower `protocol.min_ratings`"
        )
    return eligible[:count]


@dataclass(frozen=True)
class StudyUsers:
    """Rows of the users that options are tuned on, and of the others, who are scored."""

    tuning: list[int]
    scored: list[int]

    def save(self, path: Path) -> None:
        formats.USERS.save_json(path, {"tuning": self.tuning, "scored": self.scored})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**formats.USERS.load_json(path))
