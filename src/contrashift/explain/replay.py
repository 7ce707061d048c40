"""Replay: redo the user's own training without each rating, and see which rivals gain."""

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.margin import margin
from contrashift.explain.method import Method, one_by_one
from contrashift.explain.replay_race import SAFE_PROGRESS, Race, furthest

_THREATS = 5


def replay(case: Case, share: float = 0.1, size: int = 5) -> Ranking:
    """Rank by the fall of the recommendation's lead, were about `share` of the history removed.

    The first `size` ratings are then chosen together, so that removing them unseats it.
    """
    race = Race(case)
    if not len(race.rivals):
        return margin(case)
    ranking = Ranking.by_weight(case, race.gains @ _rival_weights(race, share))
    pool = ranking.order[: case.preferred.sum()]
    if len(pool) <= size:
        return ranking
    chosen = np.isin(ranking.order, _decisive_set(race, pool, ranking.weights, size))
    return Ranking(np.append(ranking.order[chosen], ranking.order[~chosen]), ranking.weights)


def _rival_weights(race: Race, share: float) -> Floats:
    """`φ((gap_j − m_j) / σ_j) / σ_j`, scaled to sum to 1: how often rival j ends in a near tie.

    `m_j` and `σ_j` are the mean and deviation of its gain when a random `share` is removed.
    """
    gains = race.gains
    sigma = np.sqrt(share * (1 - share) * len(gains)) * gains.std(axis=0) + 1e-12
    log_density = -(((race.gaps - share * gains.sum(axis=0)) / sigma) ** 2) / 2 - np.log(sigma)
    density = np.exp(log_density - log_density.max())
    return density / density.sum()


def _decisive_set(race: Race, pool: Ints, weights: Floats, size: int) -> Ints:
    """The weightiest set that safely changes the recommendation, or else the closest to it.

    `pool` is in order of weight.
    """
    attempts = race.attempt(_candidate_sets(race, pool, size))
    if safe := [attempt.removal for attempt in attempts if attempt.progress >= SAFE_PROGRESS]:
        return max(safe, key=lambda removal: weights[removal].sum())
    return race.improved(furthest(attempts), pool).removal


def _candidate_sets(race: Race, pool: Ints, size: int) -> list[Ints]:
    """The first few of `pool`, filled up with the best ratings for one rival."""
    sets = [
        np.append(pool[:first], race.best_for(rival, pool[first:])[: size - first])
        for rival in race.threats(pool, size, _THREATS)
        for first in range(size + 1)
    ]
    return list(np.unique(np.sort(sets, axis=1), axis=0))


def _predict(case: Case, removed: Bools) -> dict[tuple[str, str], Floats]:
    """From the single ratings' effects, and from replaying each subset as a whole."""
    replay, items = case.probe.replay(case.user), np.append(case.item, case.rivals(1))
    singles = replay.scores(~np.eye(len(case.history), dtype=bool), items) - case.scores[items]
    predicted: dict[tuple[str, str], Floats] = {}
    for how, scores in (("sum", removed @ singles), ("whole", replay.scores(~removed, items))):
        predicted |= {("score", how): scores[:, 0], ("lead", how): scores[:, 0] - scores[:, 1]}
    return predicted


METHOD = Method(
    "replay",
    one_by_one(replay),
    label="Replay",
    origin="ours",
    colour="#009E73",
    marker="p",
    needs=["replay"],
    predict=_predict,
)
