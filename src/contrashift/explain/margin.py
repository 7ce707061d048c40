"""Margin: influence on the recommendation's lead over the runner-up, not on its score."""

import numpy as np

from contrashift.explain.case import Case, Ranking
from contrashift.explain.influence import falls_through_user


def margin(case: Case, damping: float = 10.0) -> Ranking:
    """Rank by the estimated fall of `s(u, i) − s(u, runner-up)`; with no rival, of `s(u, i)`."""
    gradients = case.probe.user_gradients(case.user, np.array([case.item, *case.rivals(1)]))
    lead = gradients[0] - gradients[1:].sum(axis=0)
    return Ranking.by_weight(case, falls_through_user(case, lead, damping))
