"""What is asked about a person's list, and how the model's rows become the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from contrashift.api.checked_list import checked_list
from contrashift.api.explanation import (
    RATED,
    Basis,
    Explanation,
    Reason,
    Verification,
)
from contrashift.api.limits import Abilities, Explainer
from contrashift.api.request import Request
from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.registry import DEFAULT_EXACT_METHOD
from contrashift.explain.smallest import Removal, smallest_removals
from contrashift.models.base import Retraining

# An entry of EASE's inverse that is smaller than this is rounding.
_NO_WEIGHT = 1e-14


class Asked(NamedTuple):
    """One item to explain, and its place if that is asked about. Popularity has no `case`."""

    request: Request
    item: int
    place: int | None
    case: Case | None


@dataclass
class Question:
    """Why the best item is first, why `item` keeps its place, or why either is ahead of another.

    Items are rows. The answer is the smallest set if `size` is None, and else the `method`'s.
    """

    abilities: Abilities
    item: int | None = None
    instead_of: int | None = None
    method: Explainer | None = None
    size: int | None = None
    verify: bool = True
    _methods: dict[bool, Method | None] = field(default_factory=dict)

    def method_for(self, is_trained: bool) -> Method | None:
        """The method for a trained history or a new one. It refuses what the model cannot do."""
        if is_trained not in self._methods:
            if self.size is None:
                self.abilities.check_smallest(is_trained)
            chosen = self.abilities.method(self.method, is_trained) if self.size else None
            if self.size and self.verify:
                self.abilities.check_retrains_alike("verifying", is_trained)
            self._methods[is_trained] = chosen
        return self._methods[is_trained]

    def ask(self, request: Request) -> Asked:
        """The question for one person, or an `InputError` that says why it makes no sense."""
        self.method_for(request.is_trained)
        named, who, rival = request.index.named, request.who, self.instead_of
        for item in (self.item, rival):
            if item is not None and not request.allowed[item]:
                if request.among is not None and not request.among[item]:
                    raise InputError(f"{named(item)} is not among the items that may be listed")
                done = RATED[request.kind] if item in request.history else "seen"
                raise InputError(
                    f"{who} has already {done} {named(item)}: only other items are ranked"
                )
        if not request.allowed.any():
            listed = "" if request.among is None else " that may be listed"
            raise InputError(
                f"{who} has {RATED[request.kind]} every item{listed}: nothing is left to recommend"
            )
        item, scores = request.best(1)[0] if self.item is None else self.item, request.ranked[2]
        if rival is not None and not scores[item] > scores[rival]:
            if rival == item:
                raise InputError(f"{named(item)} is itself the recommendation for {who}")
            x, y = (each.score for each in request.recommendations([item, rival]))
            raise InputError(
                f"for {who}, {named(item)} is not ahead of {named(rival)}: "
                f"they score {x:.4g} and {y:.4g}"
            )
        if self.item is None:
            return next(self._cases(request, [(item, None)]))
        # In a list, a tie goes to the lower row.
        above = _place(request, item, scores)[0]
        place = above + int((request.allowed[:item] & (scores[:item] == scores[item])).sum())
        if above > 1 and place == request.allowed.sum():
            raise InputError(f"{named(item)} is last for {who}: it has no place to lose")
        return next(self._cases(request, [(item, place)]))

    def answers(self, asked: Sequence[Asked]) -> list[Explanation]:
        """The explanations, in order. Neighbours that share a model are explained together."""
        found = []
        for model, together in groupby(asked, lambda each: each.case and each.case.model):
            group = list(together)
            if model is None:
                found += [self._answer(each, "popularity") for each in group]
            else:
                found += self._explained(group, [each.case for each in group if each.case])
        return found

    def whole_list(self, request: Request, top: int) -> list[Explanation]:
        """Why each of the `top` best items keeps its place."""
        is_default = self.abilities.always_verifies and self.method in (None, DEFAULT_EXACT_METHOD)
        if is_default and (found := checked_list(request, top, self.size or 1)):
            return found
        self.method_for(request.is_trained)
        places = [(item, place) for place, item in enumerate(request.best(top), 1)]
        return self.answers([*self._cases(request, places)])

    def _cases(self, request: Request, places: list[tuple[int, Any]]) -> Iterator[Asked]:
        case, (model, row, _) = None, request.ranked
        if model is not None:
            probe, is_barred = self.abilities.probe_of(model), ~request.allowed
            is_barred[request.history] = False
            barred = np.flatnonzero(is_barred)
            case = Case(model, probe, row, instead_of=self.instead_of, barred=barred)
        return (Asked(request, i, place, case and replace(case, asked=i)) for i, place in places)

    def _explained(self, asked: list[Asked], cases: list[Case]) -> list[Explanation]:
        named, answers = [], []
        if method := self.method_for(asked[0].request.is_trained):
            options: dict[str, Any] = {"size": self.size} if method.takes_size else {}
            for each, ranking in zip(asked, method.rank_cases(cases, **options), strict=True):
                # A user's own explainer gives only an order: its weights' sign means nothing.
                counts_toward = (ranking.weights[ranking.order] > 0) | (method.origin == "own")
                named.append(first := ranking.order[counts_toward][: self.size])
                answers.append(self._answer(each, method.name, first, ranking.weights[first]))
        else:
            for each, case, smallest in zip(asked, cases, smallest_removals(cases), strict=True):
                found = _with_popularity(each.request, case, smallest)
                answer = self._answer(each, "smallest", found.removed, found.weights)
                bound = None if answer.estimate else found.at_least
                is_impossible = (bound or 0) > len(case.history)
                named.append(found.removed)
                answers.append(replace(answer, at_least=bound, is_impossible=is_impossible))
        checked = [n for n, h in enumerate(named) if self.verify and (method or len(h))]
        retrainings = [Retraining(cases[n].user, cases[n].positions[named[n]]) for n in checked]
        retrained = cases[0].model.retrain(retrainings) if checked else ()
        for n, scores in zip(checked, retrained, strict=True):
            verified = self._verified(asked[n].request, cases[n], named[n], scores)
            answers[n] = replace(answers[n], verified=verified)
        return answers

    def _answer(self, asked: Asked, method: str, named: Any = (), weights: Any = ()) -> Explanation:
        """An unverified explanation. `named` indexes the history, and has these `weights`."""
        request, rival, has_case = asked.request, self.instead_of, asked.case is not None
        reasons = zip(request.ratings_at(list(named)), weights, strict=True)
        return Explanation(
            request.user,
            method,
            request.recommendations([asked.item])[0],
            tuple(Reason(*facts[:3], float(weight), facts[3]) for facts, weight in reasons),
            place=asked.place,
            instead_of=None if rival is None else request.recommendations([rival])[0],
            kind=request.kind,
            scores_are_ratings=has_case and self.abilities.predicts_ratings,
            estimate=has_case and request.is_estimate,
        )

    def _verified(self, request: Request, case: Case, named: Ints, scores: Floats) -> Verification:
        """What the `scores` of a retraining without the `named` ratings show."""
        index, is_spent = request.index, request.is_spent_without(named)
        scores = request.likes if is_spent else scores
        winner = case.overtaker(scores)
        leader = case.item if winner is None else winner
        basis: Basis = "popularity" if is_spent else "history"
        (now,) = index.listed([leader], [float(scores[leader])], basis, request.is_estimate)
        place, tied = _place(request, case.item, scores)
        if self.instead_of is not None:
            tied = int(scores[self.instead_of] == scores[case.item])
        returning = request.history[named][request.may_return()[named] & (not is_spent)]
        ahead = tuple(index.ids[i] for i in returning if scores[i] > scores[case.item])
        return Verification(winner is not None, now, place, tied, ahead)


def _with_popularity(request: Request, case: Case, found: Removal) -> Removal:
    """The smallest set, given that the most liked items are listed if no telling rating stays."""
    if request.telling is None:
        return found
    telling, size = np.flatnonzero(request.telling), len(found.removed)
    is_spent = request.is_spent_without(found.removed)
    if case.overtaker(request.likes) is None:
        return replace(found, removed=telling[:0], weights=np.empty(0)) if is_spent else found
    if is_spent or not 0 < size <= len(telling):
        found = Removal(telling, np.ones(len(telling)), min(found.at_least or 1, len(telling)))
    # They are also listed if all scores become 0, so without all ratings that bear on the item.
    replay: Any = case.probe.replay(case.user)
    bearing = np.count_nonzero(np.abs(replay.block(np.array([case.item]))) > _NO_WEIGHT)
    return replace(found, at_least=min(found.at_least or 1, max(int(bearing), 1)))


def _place(request: Request, item: int, scores: Floats) -> tuple[int, int]:
    """The item's place among the allowed ones, from 1, and how many others have the same score."""
    ahead, level = scores > scores[item], scores == scores[item]
    return int((ahead & request.allowed).sum()) + 1, int((level & request.allowed).sum()) - 1
