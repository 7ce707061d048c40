"""What every explainer takes and returns: a `Case`, and a `Ranking`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import InputError
from contrashift.models.base import Model, best_items
from contrashift.models.losses import UserTerms
from contrashift.models.probe import Probe
from contrashift.models.registry import predicts_ratings
from contrashift.seeds import random_stream

LikedBy = Literal["rating", "score"]

# So many of the history's best-scored items count as rivals where removed items may return.
_RETURNING = 50


@dataclass(frozen=True, eq=False)
class Case:
    """One recommendation to explain. It holds nothing of the evaluation's subsets or outcomes."""

    model: Model
    probe: Probe
    user: int
    # When set, liked items are named before any other.
    liked_by: LikedBy | None = None
    liked_stars: float = 4.0
    # Whether an item whose rating is removed counts as unrated, and so can overtake.
    removed_may_return: bool = False
    # The item to explain if not the best, and the only rival if not all that are behind it.
    asked: int | None = None
    instead_of: int | None = None
    # The K of the top K that the item must leave.
    list_length: int = 1
    # Whether a method that explains a score is asked about the lead over the rivals instead.
    about_lead: bool = False
    # Items beside the history that are neither listed nor rivals.
    barred: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    # Another recommender's list. Its first item is explained, and the others are the rivals.
    listed: Ints | None = None

    @cached_property
    def positions(self) -> Ints:
        """Where the history stands in the ratings. Arrays "over the history" share this order."""
        return self.model.ratings.history(self.user)

    @cached_property
    def history(self) -> Ints:
        """The items that the user rated."""
        return self.model.ratings.items[self.positions]

    @cached_property
    def _unlisted(self) -> Ints:
        return np.append(self.history, self.barred)

    @cached_property
    def ratings(self) -> Floats:
        return self.model.ratings.values[self.positions]

    @cached_property
    def scores(self) -> Floats:
        """The user's score for every item."""
        return self.model.scores(self.user)

    @cached_property
    def standings(self) -> Floats:
        """The scores that say how far apart the items are in the list.

        The model may order the items of `listed` otherwise, so each gets the score that the model
        has at that place of its own list.
        """
        if self.listed is None:
            return self.scores
        standings, own = self.scores.copy(), best_items(self.scores, self.history, len(self.listed))
        standings[self.listed] = self.scores[own]
        return standings

    @cached_property
    def loss_terms(self) -> UserTerms:
        """The slopes and curvatures of the model's own loss, in the user's parameters."""
        return self.terms_and_gradients(self.history[:0])[0]

    def terms_and_gradients(self, items: Ints) -> tuple[UserTerms, Floats]:
        """`loss_terms`, and the gradients of these items' scores, from one pass of the model."""
        loss = self.probe.loss()
        read = np.append(self.history, loss.negatives(self.model.ratings, self.user))
        gradients = self.probe.user_gradients(self.user, np.append(read, items))
        terms = loss.user_terms(self.ratings, self.scores[read], gradients[: len(read)])
        return terms, gradients[len(read) :]

    @cached_property
    def penalties(self) -> Floats:
        """λ for each of the user's parameters."""
        return np.full(len(self.probe.user_parameters(self.user)), self.probe.user_penalties())

    def random_stream(self, purpose: str, *names: int) -> np.random.Generator:
        """Random numbers that depend on the model's seed, the user's id and the arguments alone."""
        user_id = self.model.ratings.user_ids[self.user]
        return random_stream(purpose, self.model.settings["seed"], user_id, *names)

    @cached_property
    def item(self) -> int:
        """The recommendation."""
        if self.listed is not None:
            return int(self.listed[0])
        if self.asked is not None:
            return self.asked
        best = best_items(self.scores, self._unlisted, 1)
        if not len(best):
            ratings = self.model.ratings
            done = "chosen" if ratings.kind == "clicks" else "rated"
            raise InputError(
                f"user {ratings.user_ids[self.user]!r} has {done} every item: nothing is left to "
                "recommend"
            )
        return int(best[0])

    def rivals(self, count: int) -> Ints:
        """The items next in line, best first; fewer than `count` if fewer are left."""
        if self.listed is not None:
            return self.listed[1 : count + 1].copy()
        return best_items(self.scores, self._not_rivals, count)

    @cached_property
    def overtakers_needed(self) -> int:
        """How many rivals must pass the item for it to leave the list; at least one."""
        if self.instead_of is not None or self.list_length == 1:
            return 1
        ahead = np.delete(self.standings, self._unlisted) > self.standings[self.item]
        return max(self.list_length - int(ahead.sum()), 1)

    @cached_property
    def contrast(self) -> tuple[Ints, Floats]:
        """The items and signs whose weighted sum of scores is to be explained.

        That is the item's score, less the score of `instead_of`, or less the rivals' mean if asked
        `about_lead`. Where K rivals must pass, the mean is over the 2K − 1 around the K-th.
        """
        if self.instead_of is not None:
            rivals = np.array([self.instead_of])
        elif self.about_lead:
            rivals = self.rivals(2 * self.overtakers_needed - 1)
        else:
            rivals = np.empty(0, dtype=int)
        return np.append(self.item, rivals), np.append(1.0, -np.ones(len(rivals)) / len(rivals))

    @cached_property
    def returning(self) -> Ints:
        """The best-scored ratings whose items are rivals once removed; indices of the history."""
        count = _RETURNING if self.removed_may_return and self.instead_of is None else 0
        return np.argsort(-self.scores[self.history], kind="stable")[:count]

    def overtaker(self, scores: Floats) -> int | None:
        """The best of the rivals that pass the item under these other scores. A tie is no pass."""
        ahead = scores > scores[self.item]
        ahead[self._not_rivals] = False
        passing = np.flatnonzero(ahead)
        return int(passing[scores[passing].argmax()]) if len(passing) else None

    @cached_property
    def _not_rivals(self) -> Ints:
        if self.instead_of is not None:
            return np.delete(np.arange(len(self.scores)), self.instead_of)
        ahead = np.flatnonzero(self.scores > self.scores[self.item])
        # In a list, a tie goes to the lower row.
        tied_ahead = np.flatnonzero(self.scores[: self.item] == self.scores[self.item])
        return np.concatenate([self._unlisted, ahead, tied_ahead, [self.item]])

    @cached_property
    def preferred(self) -> Bools:
        """A mask of the ratings to name first: the liked ones if `liked_by` is set, else all."""
        if self.liked_by is None or self.model.ratings.kind == "clicks":
            return np.ones(len(self.positions), dtype=bool)
        # A score that only ranks cannot be compared with stars.
        by_score = self.liked_by == "score" and predicts_ratings(self.model)
        liking = self.scores[self.history] if by_score else self.ratings
        return liking >= self.model.ratings.from_stars(self.liked_stars)


@dataclass(frozen=True)
class Ranking:
    """The whole history, as indices into it; the explanation of size k is `order[:k]`.

    `weights` are over the history. `notes` are facts that the evaluation averages over users.
    """

    order: Ints
    weights: Floats
    notes: dict[str, float] = field(default_factory=dict)

    @classmethod
    def by_weight(cls, case: Case, weights: Floats, **notes: float) -> Self:
        """Rank preferred ratings first, then by falling weight. Ties keep their order."""
        return cls(np.lexsort((-weights, ~case.preferred)), weights, notes)

    def starting_with(self, first: Ints) -> Self:
        """The same ranking with these ratings moved to the front, in the order given."""
        return replace(self, order=np.append(first, self.order[~np.isin(self.order, first)]))
