"""Margin: influence on the recommendation's lead over the runner-up, not on its score."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.influence import falls_through_user
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.explain.overtaking import Overtaking, contenders
from contrashift.models.probe import Need

DAMPING = 10.0
NEEDS: tuple[Need, ...] = ("user_gradients", "loss")
_MASK_ENTRIES = 2**22


def margin(case: Case, damping: float = DAMPING, size: int = 5) -> Ranking:
    """Rank by the estimated fall of `s(u, i) − s(u, runner-up)`; with no rival, of `s(u, i)`.

    Where a removed item may return, the runner-up is the better of it and the usual one. Where
    several rivals must pass, the first `size` ratings are chosen together.
    """
    runner_up, returning = case.rivals(1), case.returning
    if case.overtakers_needed > 1 and len(runner_up):
        return Overtaking(case, _gains(case, contenders(case), damping)).ranking(size)
    items = np.append(case.item, runner_up)
    falls = estimated_falls(case, items, np.array([1.0, -1.0])[: len(items)], damping)
    if len(returning) and len(runner_up):
        items = case.history[returning]
        head_start = case.standings[items] - case.standings[runner_up]
        gains = _gains(case, items, damping)[returning].diagonal()
        falls[returning] = np.maximum(falls[returning], head_start + gains)
    return Ranking.by_weight(case, falls)


def estimated_falls(case: Case, items: Ints, signs: Floats, damping: float = DAMPING) -> Floats:
    """The fall of `signs @ scores[items]` when each rating alone is removed, one row a rating.

    It is the influence through the user's parameters, or for a model without those, the fall when
    the rating is masked. Several rows of `signs` give a column each.
    """
    if not case.probe.lacks(NEEDS):
        gradients = case.probe.user_gradients(case.user, items)
        return falls_through_user(case, (signs.astype(gradients.dtype) @ gradients).T, damping)
    ratings = np.arange(len(case.history))
    # The first mask, which drops nothing, is what the others are measured from.
    blocks = np.array_split(np.append(-1, ratings), 1 + len(ratings) ** 2 // _MASK_ENTRIES)
    masked = np.vstack(
        [case.probe.masked_scores(case.user, ratings != each[:, None], items) for each in blocks]
    )
    return (masked[0] - masked[1:]) @ signs.T


def _gains(case: Case, rivals: Ints, damping: float) -> Floats:
    """`G[h, j]`: what rival j gains on the item when rating h alone is removed."""
    signs = np.column_stack([np.ones(len(rivals)), -np.eye(len(rivals))])
    return estimated_falls(case, np.append(case.item, rivals), signs, damping)


def _predict(case: Case, removed: Bools, **options: Any) -> Mapping[tuple[str, str], Floats]:
    """Predict the lead over the original runner-up, even where removed items may return."""
    barred = replace(case, removed_may_return=False)
    return summed_weights(one_by_one(margin), "lead")(barred, removed, **options)


METHOD = Method(
    "margin",
    one_by_one(margin),
    label="Margin",
    origin="ours",
    colour="#CC79A7",
    marker="v",
    needs=NEEDS,
    masks_suffice=True,
    takes_size=True,
    predict=_predict,
    has_rivals=True,
)
