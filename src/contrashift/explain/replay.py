"""Replay and leave one out: redo the user's own training without each rating.

On EASE that is exact. On a model that is trained in steps it is an estimate.
"""

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.margin import margin
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.explain.overtaking import SAFE_PROGRESS, Overtaking
from contrashift.explain.replay_race import Race, furthest, scores_without_each

_THREATS = 5


def replay(case: Case, share: float = 0.1, size: int = 5) -> Ranking:
    """Rank by the fall of the recommendation's lead, were about `share` of the history removed.

    The first `size` ratings are then chosen together, so that removing them unseats it.
    """
    race = Race(case)
    if not len(race.rivals):
        return margin(case)
    if case.overtakers_needed > 1 and len(case.rivals(1)):
        return Overtaking(case, race.gains, race.gains_under).ranking(size)
    ranking = Ranking.by_weight(case, _weights(race, share))
    pool = ranking.order[: case.preferred.sum()]
    if len(pool) <= size:
        return ranking
    chosen = np.isin(ranking.order, _decisive_set(race, pool, ranking.weights, size))
    return ranking.starting_with(ranking.order[chosen])


def _weights(race: Race, share: float) -> Floats:
    """Each rating's part in the chance of a change when a random `share` is removed, rescaled.

    Rival j's gain then has the mean `m_j` and the deviation `σ_j`. It counts by how often it ends
    in a near tie, `φ((gap_j − m_j) / σ_j) / σ_j`, and these are scaled to sum to 1.
    """
    gains, rated = race.gains, race.returning_rivals
    own_gains, means = gains[race.returning, rated], share * gains.sum(axis=0)
    means[rated] += (1 - share) * own_gains
    sigma = np.sqrt(share * (1 - share) * len(gains)) * gains.std(axis=0) + 1e-12
    ahead = (means - race.gaps) / sigma
    log_ties, log_wins = -(ahead**2) / 2 - np.log(sigma), np.empty(0)
    if len(rated):
        from scipy.special import log_ndtr  # slow to import, and often not needed

        # A rated item is in the race only if its rating is removed, which gets its chance to win.
        log_ties[rated] += np.log(share)
        log_wins = log_ndtr(ahead[rated]) + np.log(2 * np.pi) / 2
    logs = np.append(log_ties, log_wins)
    parts = np.exp(logs - logs.max())
    ties, wins = np.split(parts / parts.sum(), [len(log_ties)])
    weights = gains @ ties
    weights[race.returning] += wins - ties[rated] * own_gains
    return weights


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
    """Predict by summing single ratings' effects, and by replaying each subset as a whole."""
    replay, items = case.probe.replay(case.user), np.append(case.item, case.rivals(1))
    singles = scores_without_each(case, replay, items) - case.scores[items]
    predicted: dict[tuple[str, str], Floats] = {}
    for how, scores in (("sum", removed @ singles), ("whole", replay.scores(~removed, items))):
        predicted |= {("score", how): scores[:, 0], ("lead", how): scores[:, 0] - scores[:, 1]}
    return predicted


def leave_one_out(case: Case) -> Ranking:
    """Rank by the fall of the score when each rating alone is removed from the training."""
    items, signs = case.contrast
    without = scores_without_each(case, case.probe.replay(case.user), items)
    return Ranking.by_weight(case, (case.scores[items] - without) @ signs)


METHODS = (
    Method(
        "replay",
        one_by_one(replay),
        label="Replay",
        origin="ours",
        colour="#009E73",
        marker="p",
        needs=["replay"],
        takes_size=True,
        predict=_predict,
        has_rivals=True,
    ),
    Method(
        "leave-one-out",
        one_by_one(leave_one_out),
        label="Leave one out",
        # It is the published method where replay is exact retraining.
        origin="ours",
        origin_note=", except on EASE",
        colour="#AA4499",
        marker="8",
        needs=["replay"],
        predict=summed_weights(one_by_one(leave_one_out)),
        explains_score=True,
    ),
)
