"""Tuning: every method gets the options with the best M_contra on the held-out users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.explain.case import Ranking
from contrashift.explain.method import Method
from contrashift.explain.registry import LIKED_SUFFIX
from contrashift.models.base import Model
from contrashift.models.probe import Probe
from contrashift.studies.contra.metrics import Indicator, Trials, m_contra

Grids = Mapping[str, Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Cell:
    """One choice of a method's options, tried on some users."""

    options: dict[str, Any]
    rankings: list[Ranking]
    # For each user, the mean M_contra over the sizes, in percent.
    scores: Floats

    @property
    def mean(self) -> float:
        counted = self.scores[~np.isnan(self.scores)]
        return float(counted.mean()) if len(counted) else np.nan


@dataclass(frozen=True)
class Bench:
    """Users with their retrained subsets, on which options can be tried."""

    model: Model
    probe: Probe
    users: Sequence[int]
    trials: Sequence[Trials]
    sizes: Sequence[int]
    indicator: Indicator

    def try_options(self, method: Method, options: dict[str, Any]) -> Cell:
        rankings = method.rank_users(self.model, self.probe, self.users, **options)
        scores = [
            [m_contra(trials, ranking.order[:size], self.indicator) for size in self.sizes]
            for trials, ranking in zip(self.trials, rankings, strict=True)
        ]
        return Cell(options, rankings, 100 * np.mean(scores, axis=1))


def option_grid(method: Method, grids: Grids) -> list[dict[str, Any]]:
    """Every combination to try, in the order that settles ties: the larger γ comes first.

    `grids` has `model` for the nudge, `liked`, and whichever methods' own grids it replaces.
    """
    axes = {**grids["model"]} if "nudge" in method.needs else {}
    axes |= {name: method.grid[name].default for name in sorted(method.grid)}
    axes |= grids.get(method.name.removesuffix(LIKED_SUFFIX), {})
    axes |= grids["liked"] if method.liked_first else {}
    cells = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return sorted(cells, key=lambda cell: -cell.get("gamma", 0))


def best_cell(cells: Sequence[Cell]) -> Cell:
    """The first of the best; so the very first, if no subset changed any recommendation."""
    return max(cells, key=lambda cell: round(float(np.nan_to_num(cell.mean)), 9))


def mean_notes(rankings: Sequence[Ranking]) -> dict[str, float]:
    """Each note's mean over the users who have it."""
    names = dict.fromkeys(name for ranking in rankings for name in ranking.notes)
    return {
        name: float(np.mean([r.notes[name] for r in rankings if name in r.notes])) for name in names
    }
