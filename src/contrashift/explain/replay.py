"""Replay: redo the user's own training without each rating, and see which rivals gain."""

import numpy as np

from contrashift.explain.case import Case, Ranking


def replay(case: Case, share: float = 0.1) -> Ranking:
    items = np.array([case.item, *case.rivals(19)])
    count = len(case.history)
    moves = case.probe.replay(case.user).scores(~np.eye(count, dtype=bool), items)
    moves -= case.scores[items]
    if len(items) == 1:
        return Ranking.by_weight(case, -moves[:, 0])
    gains, gaps = moves[:, 1:] - moves[:, :1], case.scores[case.item] - case.scores[items[1:]]
    sigma = np.sqrt(share * (1 - share) * count) * gains.std(axis=0) + 1e-12
    density = -(((gaps - share * gains.sum(axis=0)) / sigma) ** 2) / 2 - np.log(sigma)
    chances = np.exp(density - density.max())
    return Ranking.by_weight(case, gains @ chances / chances.sum())
