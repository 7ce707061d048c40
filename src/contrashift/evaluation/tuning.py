"""Tuning: every method gets the options with the best M_contra on the held-out users."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.evaluation.design import Design
from contrashift.evaluation.metrics import Trials, m_contra
from contrashift.evaluation.outcomes import Outcome
from contrashift.explain.case import Ranking
from contrashift.explain.method import Method
from contrashift.explain.registry import LEAD_SUFFIX, split_name
from contrashift.models.base import Model
from contrashift.models.probe import Probe
from contrashift.models.registry import family_of, nudge_grid, probe_model

Options = dict[str, Any]
# By reading and method. A method that cannot explain the model has none.
Tuned = dict[str, dict[str, Options]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tried:
    """One choice of a method's options, tried on some users."""

    options: Options
    # For each user, the mean M_contra over the sizes, in percent.
    scores: Floats
    rankings: Sequence[Ranking] = ()
    # CPU time a user.
    seconds: float = np.nan

    @property
    def mean(self) -> float:
        counted = self.scores[~np.isnan(self.scores)]
        return float(counted.mean()) if len(counted) else np.nan


@dataclass(frozen=True)
class TuningSet:
    """Users with their retrained subsets, on whom options can be tried."""

    model: Model
    design: Design
    subsets: Sequence[Sequence[Outcome]]

    @cached_property
    def probe(self) -> Probe:
        return probe_model(self.model)

    @cached_property
    def users(self) -> list[int]:
        return [outcomes[0].removal.user for outcomes in self.subsets]

    @cached_property
    def trials(self) -> dict[str, list[list[Trials]]]:
        """By reading and user, for the reading's list and for each shorter one.

        Few subsets push an item out of a long list, too few to choose options on.
        """
        return {
            name: [
                [
                    Trials.of(self.model.ratings, each, replace(reading, top=top))
                    for top in range(1, reading.top + 1)
                ]
                for each in self.subsets
            ]
            for name, reading in self.design.readings.items()
        }

    def try_options(self, method: Method, options: Options) -> dict[str, Tried]:
        """By reading. Readings that a method does not tell apart share its rankings."""
        ranked: dict[str, tuple[list[Ranking], float]] = {}
        tried = {}
        for name, reading in self.design.readings.items():
            told = reading.as_told(method)
            if str(told) not in ranked:
                started = time.process_time()
                rankings = method.rank_users(self.model, self.probe, self.users, **told, **options)
                ranked[str(told)] = rankings, (time.process_time() - started) / len(rankings)
            rankings, seconds = ranked[str(told)]
            scores = [self._score(*each) for each in zip(self.trials[name], rankings, strict=True)]
            tried[name] = Tried(options, 100 * np.array(scores), rankings, seconds)
        return tried

    def _score(self, by_list: Sequence[Trials], ranking: Ranking) -> float:
        values = [
            m_contra(trials, ranking.order[:size], self.design.indicator)
            for trials in by_list
            if trials.changed.any()
            for size in self.design.sizes
        ]
        return float(np.mean(values)) if values else np.nan


def tune(tuning_set: TuningSet) -> tuple[Tuned, dict[str, list[dict[str, Any]]]]:
    """The chosen options, and the rows of the tables `tuning` and `skipped`."""
    tuned: Tuned = {reading: {} for reading in tuning_set.design.readings}
    rows: dict[str, list[dict[str, Any]]] = {reading: [] for reading in tuned}
    reasons: dict[str, str] = {}
    for method in tuning_set.design.find_methods():
        if reason := method.why_not(tuning_set.model, tuning_set.probe):
            # The reason for NAME covers NAME-lead, and every replicate has the first one's.
            if method.name.removesuffix(LEAD_SUFFIX) not in reasons:
                reasons[method.name] = reason
                if tuning_set.design.replicate == 1:
                    _log.warning("skipped: %s", reason)
            continue
        grid = option_grid(method, option_axes(method, tuning_set.model, tuning_set.design))
        # Compiling is no part of a method's time.
        method.rank(tuning_set.model, tuning_set.probe, tuning_set.users[0], **grid[0])
        cells = [tuning_set.try_options(method, options) for options in grid]
        for reading in tuned:
            best = best_of(tried := [cell[reading] for cell in cells])
            tuned[reading][method.name] = best.options
            names = {"variant": reading, "method": method.name}
            rows[reading] += [names | {"chosen": each is best} | _describe(each) for each in tried]
    skipped = [{"method": name, "reason": reason} for name, reason in reasons.items()]
    return tuned, {"tuning": [row for own in rows.values() for row in own], "skipped": skipped}


def option_axes(method: Method, model: Model, design: Design) -> dict[str, Sequence[Any]]:
    """The values to try of each option: the design's, or else the method's and the family's own."""
    family = family_of(model.name, model.settings)
    grids = {family.name: nudge_grid(model)} if "nudge" in method.needs else {}
    may_return = any(reading.removed_may_return for reading in design.readings.values())
    further = method.returning_grid if may_return else {}
    grids[split_name(method.name).plain] = {**method.grid, **further}
    axes = {
        option: design.tuning.get(name, {}).get(option, grid[option].default)
        for name, grid in grids.items()
        for option in sorted(grid)
    }
    liking = {"liked_by": design.liked_by, "liked_stars": [design.liked_stars]}
    return axes | (liking if method.liked_first else {})


def option_grid(method: Method, axes: Mapping[str, Sequence[Any]]) -> list[Options]:
    """Every combination, in the order that settles ties: Contra+'s larger γ comes first."""
    cells = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return sorted(cells, key=lambda cell: -cell.get("gamma", 0) if "nudge" in method.needs else 0)


def best_of(cells: Sequence[Tried]) -> Tried:
    """The first of the best; so the very first, if no subset changed any recommendation."""
    return max(cells, key=lambda cell: round(float(np.nan_to_num(cell.mean)), 9))


def mean_notes(rankings: Sequence[Ranking]) -> dict[str, float]:
    """Each note's mean over the users who have it."""
    names = dict.fromkeys(name for ranking in rankings for name in ranking.notes)
    return {
        name: float(np.mean([r.notes[name] for r in rankings if name in r.notes])) for name in names
    }


def _describe(cell: Tried) -> dict[str, Any]:
    return {
        "value": cell.mean,
        "users_counted": int(np.sum(~np.isnan(cell.scores))),
        "mostly_ignores_item": mean_notes(cell.rankings).get("ignores_item", 0) > 0.5,
        "seconds": cell.seconds,
        **cell.options,
    }
