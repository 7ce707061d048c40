"""The interface that every recommender implements for the evaluation."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings


@dataclass(frozen=True)
class Retraining:
    """A request to train again without the ratings at the positions `removed`.

    The start and the visiting order are the base model's, unless `seed` asks for others. The scores
    of `user` are reported, and those of the users in `sharing` from the same model.
    """

    user: int
    removed: Ints
    seed: int | None = None
    sharing: Sequence[int] = ()

    @property
    def users(self) -> list[int]:
        return [self.user, *self.sharing]


NOTHING_REMOVED = Retraining(0, np.empty(0, dtype=np.int64))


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
    # Whether it has `for_history`.
    takes_histories: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        """Train with the code that `retrain` uses. Settings left out take their defaults."""

    @classmethod
    def train_once(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        """Train a model that will never be retrained, so without any trial of that."""
        return cls.train(name, ratings, settings)

    @abstractmethod
    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        """The unclipped score of every item, optionally with the user's embedding replaced."""

    @abstractmethod
    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        """Run the retrainings, and return one row of scores for each user of each of them.

        A row does not depend on which other retrainings are run with it.
        """

    def for_history(self, history: Ratings, replaced: int | None) -> Self:
        """The model as the one user of `history` sees it: a visitor, or the user `replaced`."""
        raise NotImplementedError

    @property
    def only_ranks(self) -> bool:
        """Whether this model's scores only rank, although its family can predict ratings."""
        return False

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the model, so that another model's retrainings are never scored with it."""
        described = [self.name, dict(self.settings), self.ratings.fingerprint]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        for name in sorted(self.parameters):
            digest.update(self.parameters[name].tobytes())
        return digest.hexdigest()


def best_items(scores: Floats, excluded: Ints, count: int) -> Ints:
    """Up to `count` items outside `excluded`, best first; ties go to the lower row."""
    is_listed = np.ones(len(scores), bool)
    is_listed[excluded] = False
    if len(listed := scores[is_listed]) > count:
        is_listed &= scores >= np.partition(listed, -count)[-count]
    candidates = np.flatnonzero(is_listed)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
