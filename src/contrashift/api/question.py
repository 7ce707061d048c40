"""What is asked about a user's list, and how the model's rows become the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from contrashift.api.explanation import (
    Explanation,
    Opinion,
    Reason,
    Recommendation,
    Verification,
    printable,
)
from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.models.base import Model, Retraining, best_items
from contrashift.models.probe import Probe

_LIKED_STARS, _DISLIKED_STARS = 4.0, 2.5


@dataclass(frozen=True)
class Question:
    """Why the best item is first, why `item` keeps its place, or why either is ahead of another.

    `ratings` are on the user's own scale. Users and items are their rows.
    """

    model: Model
    ratings: Ratings
    item: int | None = None
    instead_of: int | None = None

    def case(self, probe: Probe, user: int) -> Case:
        """An `InputError` says why the question makes no sense for this user."""
        case = Case(self.model, probe, user, asked=self.item, instead_of=self.instead_of)
        who = f"user {self.ratings.user_ids[user]!r}"
        for item in (self.item, self.instead_of):
            if item is not None and item in case.history:
                raise InputError(
                    f"{who} has already rated {self._named(item)}: only unrated items are ranked"
                )
        asked, rival = case.item, self.instead_of
        if rival is not None and not case.scores[asked] > case.scores[rival]:
            if rival == asked:
                raise InputError(f"{self._named(asked)} is itself the recommendation for {who}")
            x, y = (self.recommendation(item, case.scores).score for item in (asked, rival))
            raise InputError(
                f"for {who}, {self._named(asked)} is not ahead of {self._named(rival)}: "
                f"they score {x:.3f} and {y:.3f}"
            )
        if self.item is not None and not len(case.rivals(1)) and self._place(case) > 1:
            raise InputError(f"{self._named(asked)} is last for {who}: it has no place to lose")
        return case

    def recommendations(self, user: int, top: int) -> list[Recommendation]:
        scores, rated = self.model.scores(user), self.ratings.items[self.ratings.history(user)]
        return [self.recommendation(item, scores) for item in best_items(scores, rated, top)]

    def recommendation(self, item: int, scores: Floats) -> Recommendation:
        score = self.ratings.from_training(float(scores[item]), self.model.ratings)
        return Recommendation(self.ratings.item_ids[item], self.ratings.title(item), score)

    def answer(self, case: Case, method: str, named: Ints, weights: Floats) -> Explanation:
        """`named` indexes the history."""
        rival = self.instead_of
        return Explanation(
            self.ratings.user_ids[case.user],
            method,
            self.recommendation(case.item, case.scores),
            tuple(self._reason(case.positions[h], weights[h]) for h in named),
            place=None if self.item is None else self._place(case),
            instead_of=None if rival is None else self.recommendation(rival, case.scores),
        )

    def verified(
        self, cases: Sequence[Case], named: Sequence[Ints], answers: Sequence[Explanation]
    ) -> list[Explanation]:
        """As in the evaluation, a removed item cannot come back as the recommendation."""
        removals = zip(cases, named, strict=True)
        retrained = self.model.retrain([Retraining(c.user, c.positions[h]) for c, h in removals])
        verified = []
        for case, scores, answer in zip(cases, retrained, answers, strict=True):
            winner = case.overtaker(scores)
            now = self.recommendation(case.item if winner is None else winner, scores)
            verified.append(replace(answer, verified=Verification(winner is not None, now)))
        return verified

    def _place(self, case: Case) -> int:
        ranked = best_items(case.scores, case.history, len(case.scores))
        return int(np.argmax(ranked == case.item)) + 1

    def _named(self, item: int) -> str:
        title = self.ratings.title(item)
        return f"item {self.ratings.item_ids[item]!r}" + (
            printable(f' ("{title}")') if title else ""
        )

    def _reason(self, position: int, weight: float) -> Reason:
        ratings = self.ratings
        item, rating = int(ratings.items[position]), float(ratings.values[position])
        liked = rating >= ratings.from_stars(_LIKED_STARS)
        disliked = rating <= ratings.from_stars(_DISLIKED_STARS)
        # Where all ratings are equal, each is both.
        opinion: Opinion = "lukewarm" if liked == disliked else "liked" if liked else "disliked"
        return Reason(ratings.item_ids[item], ratings.title(item), rating, float(weight), opinion)
