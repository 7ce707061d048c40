"""How much of an explanation carries over to a model trained from another seed."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.evaluation.explanations import removed_positions
from contrashift.evaluation.statistics import bootstrap_mean
from contrashift.evaluation.store import Store
from contrashift.evaluation.study import Study
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.models.base import Model, Retraining
from contrashift.models.registry import probe_model
from contrashift.seeds import derive_seed

_MOST_RETRAININGS = 450


def transfer(
    study: Study,
    methods: Sequence[Method],
    options: Mapping[str, Mapping[str, Any]],
    store: Store,
) -> list[dict[str, Any]]:
    """The rows of transfer.csv. `options` holds each method's tuned ones."""
    model = study.model
    seed = derive_seed("transfer", model.settings["seed"])
    other = model.train(model.name, model.ratings, {**model.settings, "seed": seed})
    comparison = Transfer(study, other, store)
    return [row for method in methods for row in comparison.rows(method, options[method.name])]


class Transfer:
    """The study's largest explanations, put to the model `other`."""

    def __init__(self, study: Study, other: Model, store: Store) -> None:
        self._study, self._other, self._store = study, other, store
        self._probe, self._size = probe_model(other), max(study.design.sizes)
        self._items = [int(outcomes[0].base_items[0]) for outcomes in study.subsets]

    def rows(self, method: Method, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """One method's rows of transfer.csv. Shares are in percent, and falls in score."""
        overlaps, chances = self._overlaps(method, dict(options))
        metrics = {"same_recommendation": self._same_recommendation, "overlap": overlaps}
        for metric, values in (metrics | self._effects(method.name)).items():
            yield {
                "method": method.name,
                "size": self._size,
                "metric": metric,
                **bootstrap_mean(values),
                "users": len(values),
                "chance": chances.mean() if metric == "overlap" else np.nan,
            }

    @cached_property
    def _same_recommendation(self) -> Floats:
        theirs = [Case(self._other, self._probe, user).item for user in self._study.users]
        return 100.0 * np.equal(theirs, self._items)

    def _overlaps(self, method: Method, options: dict[str, Any]) -> tuple[Floats, Floats]:
        """With the other model's explanation of the same item, and as expected by chance."""
        liked_by, stars = options.pop("liked_by", "rating"), options.pop("liked_stars", 4.0)
        liking = (liked_by if method.liked_first else None, stars)
        keywords = self._study.variant.rank_keywords(method)
        cases = [
            Case(self._other, self._probe, user, *liking, asked=item, **keywords)
            for user, item in zip(self._study.users, self._items, strict=True)
        ]
        picks, size = self._study.explanations[method.name].picks[:, 0], self._size
        shared, chances = [], []
        for case, ranking, ours in zip(cases, method.explain(cases, **options), picks, strict=True):
            shared.append(np.isin(ours[:size], ranking.order[:size]).mean())
            chances.append(_chance_of_being_named(case, size)[ours[:size]].mean())
        return 100 * np.array(shared), 100 * np.array(chances)

    def _effects(self, method: str) -> dict[str, Floats]:
        """What removing the explanation does to the item: in the other model, and in its own."""
        indices = range(len(self._retrained_users))
        score, lead, ahead = np.array([self._falls_in_other(method, n) for n in indices]).T
        own_score, own_lead = np.array([self._falls_in_own(method, n) for n in indices]).T
        return {
            "rank_fell": 100.0 * (ahead < 0),
            "score_fall": score,
            "own_score_fall": own_score,
            "lead_fall": lead,
            "own_lead_fall": own_lead,
        }

    def _falls_in_other(self, method: str, index: int) -> Floats:
        user, item = self._study.users[index], self._items[index]
        before = self._standing(self._other.scores(user), user, item)
        return before - self._standings_after[self._removed(method, index)]

    def _falls_in_own(self, method: str, index: int) -> tuple[float, float]:
        outcome = self._study.counterfactuals[method][index][self._size]
        before, runner_up = self._study.model.scores(self._study.users[index])[outcome.base_items]
        after = outcome.base_scores[0]
        best_other = outcome.best_scores[outcome.best_items != self._items[index]][0]
        return before - after, (before - runner_up) - (after - best_other)

    @cached_property
    def _retrained_users(self) -> Sequence[int]:
        return self._study.users[: max(1, _MOST_RETRAININGS // len(self._study.explanations))]

    @cached_property
    def _standings_after(self) -> dict[tuple[int, ...], Floats]:
        """In the other model, by the positions removed: methods that agree share a retraining."""
        asked = {
            removed: (Retraining(user, np.array(removed)), self._items[index])
            for index, user in enumerate(self._retrained_users)
            for removed in (self._removed(method, index) for method in self._study.explanations)
        }
        standings = self._store.measured(self._other, list(asked.values()), self._standing)
        return dict(zip(asked, standings, strict=True))

    def _standing(self, scores: Floats, user: int, item: int) -> Floats:
        """The item's score, its lead over the best other item, and how many items are ahead."""
        ratings = self._other.ratings
        others = np.delete(scores, np.append(ratings.items[ratings.history(user)], item))
        return np.array([scores[item], scores[item] - others.max(), np.sum(others > scores[item])])

    def _removed(self, method: str, index: int) -> tuple[int, ...]:
        picks = self._study.explanations[method].picks[index, 0, : self._size]
        return removed_positions(self._other, self._study.users[index], picks)


def _chance_of_being_named(case: Case, size: int) -> Floats:
    """For each rating, under a random order that puts the preferred ones first."""
    preferred, others = case.preferred.sum(), (~case.preferred).sum()
    of_others = max(size - preferred, 0) / max(others, 1)
    return np.where(case.preferred, size / max(preferred, size), of_others)
