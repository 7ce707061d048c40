"""Contra+: nudge the user until the recommendation drops, and name what drops with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method
from contrashift.models.base import best_items
from contrashift.models.registry import predicts_ratings


def contra(cases: Sequence[Case], **options: Any) -> list[Ranking]:
    """Rank by the paper's formula, `Δ_h = s(u, h) − s'(u, h)`."""
    return _rank_by_fall(cases, [case.scores[case.history] for case in cases], options)


def contra_rating(cases: Sequence[Case], **options: Any) -> list[Ranking]:
    """Rank as in the paper's Godfather example, by the fall from the rating: `r_uh − s'(u, h)`."""
    return _rank_by_fall(cases, [case.ratings for case in cases], options)


def _rank_by_fall(
    cases: Sequence[Case], before: Sequence[Floats], options: dict[str, Any]
) -> list[Ranking]:
    probe = cases[0].probe
    options = {**probe.nudge_defaults(), **options}
    users, items = np.array([(case.user, case.item) for case in cases]).T
    nudged = probe.nudge(users, items, **options)
    return [_ranking(*each, options) for each in zip(cases, before, nudged, strict=True)]


def _ranking(case: Case, before: Floats, p_u: Floats, options: dict[str, Any]) -> Ranking:
    after = case.model.scores(case.user, p_u)
    falls = before - after[case.history]
    items, signs = case.contrast
    if len(others := items[1:]):
        # What drops with another item too says nothing about the choice between them.
        nudged = case.probe.nudge(np.full(len(others), case.user), others, **options)
        theirs = [(case.scores - case.model.scores(case.user, p))[case.history] for p in nudged]
        falls = falls + signs[1:] @ theirs
    notes = {
        "lost_first_place": best_items(after, case.history, 1)[0] != case.item,
        "fell_under_liked": after[case.item] < case.model.ratings.from_stars(case.liked_stars),
        "ignores_item": case.probe.ignores_item(case.user, case.item, **options),
    }
    if not predicts_ratings(case.model):
        del notes["fell_under_liked"]
    return Ranking.by_weight(case, falls, **{name: float(fact) for name, fact in notes.items()})


_PAPERS: dict[str, Any] = {
    "origin": "paper",
    "needs": ["nudge"],
    "liked_first": True,
    "explains_score": True,
}

METHODS = (
    Method("contra", contra, "Contra+ (score)", colour="#D55E00", marker="o", **_PAPERS),
    Method(
        "contra-rating",
        contra_rating,
        "Contra+ (rating)",
        colour="#E69F00",
        marker="s",
        needs_ratings=True,
        **_PAPERS,
    ),
)
