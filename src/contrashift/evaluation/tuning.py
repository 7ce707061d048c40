"""Tuning: every method gets the options with the best M_contra on the held-out users."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.evaluation.design import Design
from contrashift.evaluation.judges import Lists
from contrashift.evaluation.metrics import Trials, mean_m_contra
from contrashift.evaluation.outcomes import Outcome
from contrashift.explain.case import Ranking
from contrashift.explain.method import Method
from contrashift.explain.registry import LEAD_SUFFIX, split_name
from contrashift.models.base import Model
from contrashift.models.probe import Probe
from contrashift.models.registry import family_of, nudge_grid, probe_model
from contrashift.progress import progress

Options = dict[str, Any]
# The chosen options, by variant and method. A method that cannot explain the model has none.
Tuned = dict[str, dict[str, Options]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tried:
    """The result of trying one choice of a method's options on some users."""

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
    lists: Lists = field(default_factory=dict)

    @cached_property
    def probe(self) -> Probe:
        return probe_model(self.model)

    @cached_property
    def users(self) -> list[int]:
        return [outcomes[0].removal.user for outcomes in self.subsets]

    @cached_property
    def trials(self) -> dict[str, list[list[Trials]]]:
        """The trials by variant and user, for the variant's list and for each shorter one.

        Few subsets push an item out of a long list, too few to choose options on.
        """
        return {
            name: [
                [
                    Trials.of(self.model.ratings, each, replace(variant, list_length=length))
                    for length in range(1, variant.list_length + 1)
                ]
                for each in self.subsets
            ]
            for name, variant in self.design.variants.items()
        }

    def rank(self, method: Method, **options: Any) -> list[Ranking]:
        return method.rank_users(self.model, self.probe, self.users, lists=self.lists, **options)

    def try_grid(self, method: Method, grid: Sequence[Options]) -> dict[str, list[Tried]]:
        """Try each choice under each variant. Variants that ask the same share the rankings."""
        ranked: dict[str, tuple[list[Ranking], float]] = {}
        tried: dict[str, list[Tried]] = {name: [] for name in self.trials}
        for options, (name, variant) in product(grid, self.design.variants.items()):
            asked = options | variant.rank_keywords(method)
            if str(asked) not in ranked:
                started = time.process_time()
                rankings = self.rank(method, **asked)
                ranked[str(asked)] = rankings, (time.process_time() - started) / len(rankings)
            rankings, seconds = ranked[str(asked)]
            scores = [self._score(*each) for each in zip(self.trials[name], rankings, strict=True)]
            tried[name].append(Tried(options, 100 * np.array(scores), rankings, seconds))
        return tried

    def _score(self, by_list: Sequence[Trials], ranking: Ranking) -> float:
        values = [mean_m_contra(t, ranking.order, self.design) for t in by_list if t.changed.any()]
        return float(np.mean(values)) if values else np.nan


def tune(tuning_set: TuningSet) -> tuple[Tuned, dict[str, dict[str, list[dict[str, Any]]]]]:
    """The chosen options, and each variant's rows of tuning.csv and skipped.csv."""
    model, design = tuning_set.model, tuning_set.design
    tuned: Tuned = {name: {} for name in design.variants}
    rows: dict[str, dict[str, list[Any]]] = {name: {"tuning": [], "skipped": []} for name in tuned}
    skipped = rows[design.first_variant]["skipped"]
    for method in progress(design.find_methods(), doing="tuning", unit="methods"):
        if reason := method.why_not(model, tuning_set.probe):
            # The reason for NAME covers NAME-lead, and later replicates would only repeat it.
            if method.name.removesuffix(LEAD_SUFFIX) not in [row["method"] for row in skipped]:
                skipped.append({"method": method.name, "reason": reason})
                if design.replicate == 1:
                    _log.warning("skipped: %s", reason)
            continue
        grid = option_grid(method, option_axes(method, model, design))
        # A first call compiles the kernels, which must not count as the method's time.
        method.rank(model, tuning_set.probe, tuning_set.users[0], lists=tuning_set.lists, **grid[0])
        for variant, tried in tuning_set.try_grid(method, grid).items():
            best = best_of(tried)
            tuned[variant][method.name] = best.options
            rows[variant]["tuning"] += [
                {"method": method.name, "chosen": each is best, **_describe(each)} for each in tried
            ]
    return tuned, rows


def option_axes(method: Method, model: Model, design: Design) -> dict[str, Sequence[Any]]:
    """The values to try for each option: the design's, or else the method's and the family's."""
    family = family_of(model.name, model.settings)
    grids = {family.name: nudge_grid(model)} if "nudge" in method.needs else {}
    may_return = any(each.removed_may_return for each in design.variants.values())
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
    grid = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return sorted(grid, key=lambda each: -each.get("gamma", 0) if "nudge" in method.needs else 0)


def best_of(tried: Sequence[Tried]) -> Tried:
    """The first choice with the highest mean; the very first, if no subset changed anything."""
    return max(tried, key=lambda each: round(float(np.nan_to_num(each.mean)), 9))


def mean_notes(rankings: Sequence[Ranking]) -> dict[str, float]:
    """Each note's mean over the users who have it."""
    names = dict.fromkeys(name for ranking in rankings for name in ranking.notes)
    return {
        name: float(np.mean([r.notes[name] for r in rankings if name in r.notes])) for name in names
    }


def _describe(tried: Tried) -> dict[str, Any]:
    return {
        "value": tried.mean,
        "users_counted": int(np.sum(~np.isnan(tried.scores))),
        "mostly_ignores_item": mean_notes(tried.rankings).get("ignores_item", 0) > 0.5,
        "seconds": tried.seconds,
        **tried.options,
    }
