"""What the evaluation asks of a recommender, whichever it is."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings


@dataclass(frozen=True)
class Retraining:
    """Train again without the ratings at the positions `removed`, and report `user`'s scores.

    Start and visiting order are the base model's, unless `seed` asks for others. The scores of the
    users in `sharing` are read from the same model.
    """

    user: int
    removed: Ints
    seed: int | None = None
    sharing: Sequence[int] = ()

    @property
    def users(self) -> list[int]:
        return [self.user, *self.sharing]


@dataclass(eq=False, repr=False)
class Model(ABC):
    """A trained recommender. Users and items are rows of `ratings`.

    `ratings` are the ones trained on (see `Family.training_data`).
    `settings` are its family's `Settings` or plain JSON: enough to train it again, with `factors`
    and `seed` among them.
    """

    name: str
    ratings: Ratings
    settings: Mapping[str, Any]
    parameters: dict[str, np.ndarray]

    @classmethod
    @abstractmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        """Train with the code that `retrain` uses. Settings left out take their defaults."""

    @abstractmethod
    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        """The unclipped score of every item, optionally with the user's embedding replaced."""

    @abstractmethod
    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        """One row of `scores` for each user of each retraining, whichever others are asked for."""

    @property
    def only_ranks(self) -> bool:
        """Whether it declares so, in a family whose other models predict ratings."""
        return False

    @cached_property
    def fingerprint(self) -> str:
        """Identifies this model, so that retrainings of another are never scored with it."""
        described = [self.name, dict(self.settings), self.ratings.fingerprint]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        for name in sorted(self.parameters):
            digest.update(self.parameters[name].tobytes())
        return digest.hexdigest()


def best_items(scores: Floats, excluded: Ints, count: int) -> Ints:
    """Up to `count` items outside `excluded`, best first; ties go to the lower row."""
    candidates = np.delete(np.arange(len(scores)), excluded)
    if len(candidates) > count:
        cutoff = np.partition(scores[candidates], -count)[-count]
        candidates = candidates[scores[candidates] >= cutoff]
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
