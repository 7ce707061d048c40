"""The tables that stand beside a study's scores: controls, counts, timings and examples."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from contrashift.evaluation.metrics import two_by_two
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.removals import control_name
from contrashift.evaluation.statistics import bootstrap_mean, pooled_share
from contrashift.evaluation.study import Study
from contrashift.models.base import best_items
from contrashift.seeds import random_stream

Rows = Iterator[dict[str, Any]]

_EXAMPLES = 3
_CONTINGENCY = ("removed_changed", "removed_unchanged", "kept_changed", "kept_unchanged")


def overview(study: Study) -> Rows:
    """The row of studies.csv: the study's size, and how many different items are recommended."""
    judge, ratings = study.judge, study.model.ratings
    recommended = {
        int(item)
        for user in range(ratings.n_users)
        for item in best_items(judge.scores(user), ratings.items[ratings.history(user)], 1)
    }
    yield {
        "users": len(study.users),
        "subsets": len(study.subsets[0]),
        "users_left_out": sum(not trials.changed.any() for trials in study.trials),
        "distinct_recommendations": len(recommended),
        "data_users": ratings.n_users,
        "data_items": ratings.n_items,
        "data_ratings": len(ratings),
        "tuning_users": study.design.tuning_users,
        "users_per_retraining": study.design.users_per_retraining,
        "removed_may_return": study.variant.removed_may_return,
        "top": study.variant.list_length,
    }


def controls(study: Study, by_user: Sequence[Sequence[Outcome]]) -> Rows:
    """How often each kind of retraining changed the recommendation, in percent."""
    names = np.array([control_name(number) for number in range(len(by_user[0]))])
    changed = np.array([[o.changed(study.variant) for o in u] for u in by_user])
    kinds = {str(name): changed[:, names == name] for name in names}
    kinds["own_subset"] = np.array([trials.changed for trials in study.trials])
    for name, outcomes in kinds.items():
        shares = 100 * outcomes.mean(axis=1)
        yield {"control": name, **bootstrap_mean(shares), "retrainings": outcomes.size}


def comebacks(study: Study) -> Rows:
    """The share of changes in which a removed item takes first place, where it may return.

    The row without a method is of the random subsets, and the others of the explanations.
    """
    if not study.variant.removed_may_return or study.variant.list_length > 1:
        return
    removals: dict[str | None, Sequence[Collection[Outcome]]] = {None: study.subsets}
    for method, by_size in study.counterfactuals.items():
        removals[method] = [outcomes.values() for outcomes in by_size]
    for name, by_user in removals.items():
        changes = np.array([sum(each.changed(study.variant) for each in own) for own in by_user])
        returns = np.array([sum(each.is_comeback for each in own) for own in by_user])
        counts = {"changes": int(changes.sum()), "users": np.count_nonzero(changes)}
        yield {"method": name, **pooled_share(returns, changes), **counts}


def contingency(study: Study) -> Rows:
    """Figure 1's four counts, over every subset of every user."""
    for method, explanations in study.explanations.items():
        for size in study.design.sizes:
            users = zip(study.trials, explanations.picks, strict=True)
            counts = np.sum([two_by_two(t, draws[0, :size]) for t, draws in users], axis=0)
            yield {"method": method, "size": size, **dict(zip(_CONTINGENCY, counts, strict=True))}


def timings(study: Study) -> Rows:
    for method, explanations in study.explanations.items():
        low, median, high = np.percentile(explanations.seconds, [10, 50, 90])
        # The highest level warns that a method calls the judge, which under masks it does not.
        is_harmless = study.variant.masking_only and explanations.uses == "exact retraining"
        yield {
            "method": method,
            "median_seconds": median,
            "p10_seconds": low,
            "p90_seconds": high,
            "max_seconds": explanations.seconds.max(),
            "setup_seconds": explanations.setup_seconds,
            "label": explanations.label,
            "uses": "training record" if is_harmless else explanations.uses,
        }


def diagnostics(study: Study) -> Rows:
    """The means of each method's notes, and how often its first pick is not a liked item."""
    ratings = study.model.ratings
    for method, explanations in study.explanations.items():
        firsts = zip(study.users, explanations.picks[:, 0, 0], strict=True)
        values = ratings.values[[ratings.history(user)[pick] for user, pick in firsts]]
        not_liked = float(np.mean(values < ratings.from_stars(study.design.liked_stars)))
        for note, value in {"first_pick_not_liked": not_liked, **explanations.notes}.items():
            yield {"method": method, "note": note, "value": value}


def examples(study: Study) -> Rows:
    """Every method's largest explanation for a few users, drawn without regard to the outcome."""
    if study.variant.list_length > 1:
        return
    ratings, size = study.model.ratings, max(study.design.sizes)
    liked = ratings.from_stars(study.design.liked_stars)
    for index in random_stream("examples").permutation(len(study.users))[:_EXAMPLES]:
        for method, explanations in study.explanations.items():
            positions = ratings.history(study.users[index])[explanations.picks[index, 0]]
            outcome = study.counterfactuals[method][index][size]
            for rank, position in enumerate(positions, 1):
                yield {
                    "user": ratings.user_ids[study.users[index]],
                    "recommendation": _name(study, outcome.base_items[0]),
                    "method": method,
                    "rank": rank,
                    "title": _name(study, ratings.items[position]),
                    "liked": bool(ratings.values[position] >= liked),
                    "changed": outcome.changed(study.variant),
                    "replacement": _name(study, _first_place(study, outcome)),
                }


def _first_place(study: Study, outcome: Outcome) -> int:
    if study.variant.removed_may_return and outcome.is_comeback:
        return study.model.ratings.items[outcome.removal.removed[outcome.removed_scores.argmax()]]
    return outcome.best_items[0]


def _name(study: Study, item: int) -> str:
    return study.model.ratings.title(item) or study.model.ratings.item_ids[item]
