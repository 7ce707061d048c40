"""EASE (Steck, 2019): an item's score is a weighted sum over the user's history."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from contrashift.data.ratings import Ratings
from contrashift.models.family import COUNT, Family, values_to_try
from contrashift.models.settings import Settings, setting

# Fitting inverts a matrix over the users or the items, whichever are fewer. This many take 800 MB.
LARGEST_SIDE = 10_000

_SHARE = {"type": "number", "minimum": 0, "maximum": 1}


@dataclass(frozen=True, eq=False)
class EaseSettings(Settings):
    # λ, which is added to the diagonal of XᵀX. Outside this range, rounding errors come close to
    # the differences between scores.
    penalty: float = setting(300, {"type": "number", "minimum": 0.1, "maximum": 1_000_000})
    # Keep only this many of the most rated items. By default all are kept, unless there are
    # over 10,000 of both users and items.
    max_items: int | None = setting(None, COUNT | {"type": ["integer", "null"], "minimum": 2})
    # Every model has these two. EASE uses neither, so they are 0 whichever seed a study has.
    factors: int = 0
    seed: int = 0

    @classmethod
    def checked(cls, model: str, given: Mapping[str, Any]) -> Self:
        used = {k: v for k, v in given.items() if k != "seed" and (k, v) != ("factors", 0)}
        settings = super().checked(model, used)
        return replace(settings, penalty=float(settings.penalty))


def most_rated(ratings: Ratings, settings: Mapping[str, Any]) -> Ratings:
    """The ratings of the items that the model keeps. Every user keeps their row."""
    limit = EaseSettings.checked("ease", {"max_items": settings.get("max_items")}).max_items
    if limit is None:
        limit = LARGEST_SIDE if ratings.n_users > LARGEST_SIDE else ratings.n_items
    if ratings.n_items <= limit:
        return ratings
    counts = np.bincount(ratings.items, minlength=ratings.n_items)
    items = np.sort(np.argsort(-counts, kind="stable")[:limit])
    rows = np.full(ratings.n_items, -1, np.int32)
    rows[items] = np.arange(limit)
    kept = rows[ratings.items] >= 0
    non_clicks = ratings.non_clicks
    if non_clicks is not None:
        non_clicks = np.c_[non_clicks[:, 0], rows[non_clicks[:, 1]]][rows[non_clicks[:, 1]] >= 0]
    return replace(
        ratings.select(kept),
        items=rows[ratings.items[kept]],
        non_clicks=non_clicks,
        item_ids=tuple(ratings.item_ids[item] for item in items),
        titles=ratings.titles and tuple(ratings.titles[item] for item in items),
        declared_scale=ratings.scale,
    )


FAMILY = Family(
    "ease",
    labels={"ease": "EASE"},
    options=EaseSettings.options(),
    settings=EaseSettings,
    version=2,
    # A retraining updates the trained model, and visits no other user's ratings.
    visit_seconds=lambda settings: 1e-9,
    kinds=("ratings", "clicks"),
    predicts_ratings=False,
    selects_items=most_rated,
    retrains_users_alone=True,
    nudges={
        # γ, which shrinks the user's row.
        "gamma": values_to_try([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1], _SHARE),
        # The share of its score that the recommendation keeps, since scores are not ratings.
        "target": values_to_try([0, 0.25, 0.5, 0.75], _SHARE),
    },
)
