"""What is asked about a user's list, and how the model's rows become the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contrashift.api.explanation import (
    RATED,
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
from contrashift.explain.method import Method
from contrashift.explain.smallest import smallest_removals
from contrashift.models.base import Model, Retraining
from contrashift.models.probe import Probe
from contrashift.models.registry import predicts_ratings

LIKED_STARS, _DISLIKED_STARS = 4.0, 2.5


@dataclass(frozen=True)
class Question:
    """Why the best item is first, why `item` keeps its place, or why either is ahead of another.

    `ratings` are those of the model, on the user's own scale. Users and items are their rows.
    """

    model: Model
    ratings: Ratings
    item: int | None = None
    instead_of: int | None = None

    def case(self, probe: Probe, user: int) -> Case:
        """The question for one user, or an `InputError` that says why it makes no sense."""
        case = Case(self.model, probe, user, asked=self.item, instead_of=self.instead_of)
        who = f"user {self.ratings.user_ids[user]!r}"
        for item in (self.item, self.instead_of):
            if item is not None and item in case.history:
                raise InputError(
                    f"{who} has already {RATED[self.ratings.kind]} {self._named(item)}: only "
                    "other items are ranked"
                )
        asked, rival = case.item, self.instead_of
        if rival is not None and not case.scores[asked] > case.scores[rival]:
            if rival == asked:
                raise InputError(f"{self._named(asked)} is itself the recommendation for {who}")
            x, y = (self.recommendation(item, case.scores[item]).score for item in (asked, rival))
            raise InputError(
                f"for {who}, {self._named(asked)} is not ahead of {self._named(rival)}: "
                f"they score {x:.4g} and {y:.4g}"
            )
        if self.item is not None and not len(case.rivals(1)) and _place(case, case.scores)[0] > 1:
            raise InputError(f"{self._named(asked)} is last for {who}: it has no place to lose")
        return case

    def recommendation(self, item: int, score: float) -> Recommendation:
        return self.recommendations([int(item)], [float(score)])[0]

    def recommendations(self, items: list[int], scores: list[float]) -> list[Recommendation]:
        """One list of a `Lister`, by ids and on the user's scale, without its padding."""
        ids, title, rescaled = self.ratings.item_ids, self.ratings.title, self.ratings.from_training
        return [
            Recommendation(ids[item], title(item), rescaled(score, self.model.ratings))
            for item, score in zip(items, scores, strict=True)
            if item >= 0
        ]

    def ranked(
        self, cases: Sequence[Case], method: Method, size: int, verify: bool
    ) -> list[Explanation]:
        """For each case, the first `size` ratings by this method that count toward the item."""
        options: dict[str, Any] = {"size": size} if method.takes_size else {}
        rankings = method.rank_cases(cases, **options)
        named, answers = [], []
        for case, ranking in zip(cases, rankings, strict=True):
            # A user's own explainer gives only an order: its weights' sign means nothing.
            counts_toward = (ranking.weights[ranking.order] > 0) | (method.origin == "own")
            named.append(first := ranking.order[counts_toward][:size])
            answers.append(self._answer(case, method.name, first, ranking.weights[first]))
        return self._verified(cases, named, answers) if verify else answers

    def smallest(self, cases: Sequence[Case]) -> list[Explanation]:
        """For each case, the fewest ratings found whose removal lets a rival pass."""
        found = dict(zip(cases, smallest_removals(cases), strict=True))
        answers = {
            case: replace(
                self._answer(case, "smallest", each.removed, each.weights),
                at_least=each.at_least,
                is_impossible=(each.at_least or 0) > len(case.history),
            )
            for case, each in found.items()
        }
        solved = [case for case in cases if len(found[case].removed)]
        named, unchecked = [found[case].removed for case in solved], [answers[c] for c in solved]
        answers |= zip(solved, self._verified(solved, named, unchecked), strict=True)
        return list(answers.values())

    def _answer(self, case: Case, method: str, named: Ints, weights: Floats) -> Explanation:
        """An unverified explanation. `named` indexes the history, and has these `weights`."""
        rival, scores = self.instead_of, case.scores
        return Explanation(
            self.ratings.user_ids[case.user],
            method,
            self.recommendation(case.item, scores[case.item]),
            tuple(map(self._reason, case.positions[named], weights)),
            place=None if self.item is None else _listed_place(case),
            instead_of=None if rival is None else self.recommendation(rival, scores[rival]),
            kind=self.ratings.kind,
            scores_are_ratings=predicts_ratings(self.model),
        )

    def _verified(
        self, cases: Sequence[Case], named: Sequence[Ints], answers: Sequence[Explanation]
    ) -> list[Explanation]:
        """Retrain without each answer's ratings. A removed item cannot be recommended."""
        removals = zip(cases, named, strict=True)
        retrained = self.model.retrain([Retraining(c.user, c.positions[h]) for c, h in removals])
        verified = []
        for case, scores, answer in zip(cases, retrained, answers, strict=True):
            winner = case.overtaker(scores)
            leader = case.item if winner is None else winner
            now = self.recommendation(leader, scores[leader])
            place, tied = _place(case, scores)
            all_tie = tied > 0 and tied + 1 == len(scores) - len(case.history)
            if self.instead_of is not None:
                tied = int(scores[self.instead_of] == scores[case.item])
            checked = Verification(winner is not None, now, place, tied)
            verified.append(replace(answer, verified=checked, leaves_no_order=all_tie))
        return verified

    def _named(self, item: int) -> str:
        title = self.ratings.title(item)
        return f"item {self.ratings.item_ids[item]!r}" + (
            printable(f' ("{title}")') if title else ""
        )

    def _reason(self, position: int, weight: float) -> Reason:
        ratings = self.ratings
        item, rating = int(ratings.items[position]), float(ratings.values[position])
        opinion = self._opinion(rating)
        return Reason(ratings.item_ids[item], ratings.title(item), rating, float(weight), opinion)

    def _opinion(self, rating: float) -> Opinion:
        if self.ratings.kind == "clicks":
            return "chosen"
        liked = rating >= self.ratings.from_stars(LIKED_STARS)
        disliked = rating <= self.ratings.from_stars(_DISLIKED_STARS)
        # Where all ratings are equal, each is both.
        return "lukewarm" if liked == disliked else "liked" if liked else "disliked"


def _place(case: Case, scores: Floats) -> tuple[int, int]:
    """The item's place among the unrated, from 1, and how many others have the same score."""
    own, rated = scores[case.item], scores[case.history]
    ahead = np.count_nonzero(scores > own) - np.count_nonzero(rated > own)
    level = np.count_nonzero(scores == own) - np.count_nonzero(rated == own)
    return int(ahead) + 1, int(level) - 1


def _listed_place(case: Case) -> int:
    """The item's place in the user's list, where a tie goes to the lower row."""
    earlier = np.flatnonzero(case.scores[: case.item] == case.scores[case.item])
    return _place(case, case.scores)[0] + len(np.setdiff1d(earlier, case.history))
