"""M_contra (equation 7) for one user, as a share from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np

from contrashift.arrays import Bools, Ints
from contrashift.data.ratings import Ratings
from contrashift.evaluation.design import Design, Indicator, Variant
from contrashift.evaluation.outcomes import Outcome


@dataclass(frozen=True)
class Trials:
    """One user's subsets, as a row of `removed` over the history each, and what they changed."""

    removed: Bools
    changed: Bools

    @classmethod
    def of(cls, ratings: Ratings, outcomes: Sequence[Outcome], variant: Variant) -> Self:
        history = ratings.history(outcomes[0].removal.user)
        removed = np.zeros((len(outcomes), len(history)), dtype=bool)
        for row, outcome in zip(removed, outcomes, strict=True):
            row[np.searchsorted(history, outcome.removal.removed)] = True
        return cls(removed, np.array([each.changed(variant) for each in outcomes]))


def m_contra(trials: Trials, explanation: Ints, indicator: Indicator = "count") -> float:
    """Over the K subsets H that changed the recommendation, the mean of `|H ∩ E| / |E|`.

    The literal indicator counts an intersection of any size as 1. K = 0 gives NaN. `explanation`
    indexes the history; given several as rows, the result is their mean.
    """
    if not trials.changed.any():
        return np.nan
    shared = trials.removed[trials.changed][:, explanation].sum(axis=-1)
    hits = shared if indicator == "count" else shared > 0
    return float(hits.mean() / explanation.shape[-1])


def mean_m_contra(trials: Trials, picks: Ints, design: Design) -> float:
    """The mean of `m_contra` over the design's sizes, for the first ratings of a ranking."""
    values = [m_contra(trials, picks[..., :size], design.indicator) for size in design.sizes]
    return float(np.mean(values))


def chance(trials: Trials, size: int, indicator: Indicator = "count") -> float:
    """The exact mean of `m_contra` over every explanation of this size."""
    if not trials.changed.any():
        return np.nan
    n, removed = trials.removed.shape[1], int(trials.removed[0].sum())
    if indicator == "count":
        return removed / n
    return (1 - comb(n - removed, size) / comb(n, size)) / size


def two_by_two(trials: Trials, explanation: Ints) -> Ints:
    """Figure 1's cells 1 to 4: any of the explanation removed or not, by changed or not."""
    hit, changed = trials.removed[:, explanation].any(axis=1), trials.changed
    return np.sum([hit & changed, hit & ~changed, ~hit & changed, ~hit & ~changed], axis=1)
