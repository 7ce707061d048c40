"""Margin: influence on the recommendation's lead over the runner-up, not on its score."""

import numpy as np

from contrashift.explain.case import Case, Ranking
from contrashift.explain.influence import falls_through_user
from contrashift.explain.method import Method, one_by_one, summed_weights


def margin(case: Case, damping: float = 10.0) -> Ranking:
    """Rank by the estimated fall of `s(u, i) − s(u, runner-up)`; with no rival, of `s(u, i)`."""
    gradients = case.probe.user_gradients(case.user, np.array([case.item, *case.rivals(1)]))
    lead = gradients[0] - gradients[1:].sum(axis=0)
    return Ranking.by_weight(case, falls_through_user(case, lead, damping))


METHOD = Method(
    "margin",
    one_by_one(margin),
    label="Margin",
    origin="ours",
    colour="#CC79A7",
    marker="v",
    needs=["user_gradients"],
    predict=summed_weights(one_by_one(margin), "lead"),
)
