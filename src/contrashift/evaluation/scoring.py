"""Every metric for each user and method, their means, and paired comparisons; all in percent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.evaluation import side_tables
from contrashift.evaluation.design import Indicator
from contrashift.evaluation.masking import masking_rows
from contrashift.evaluation.metrics import chance, m_contra
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.statistics import (
    bootstrap_mean,
    bounds_of,
    holm,
    paired_p_value,
)
from contrashift.evaluation.study import Rows, Study
from contrashift.explain.registry import CONTRA_RANKINGS

_BASELINES, _CONTROL = ("random", "similarity", "influence"), "blind"


def score_tables(study: Study, controls: Sequence[Sequence[Outcome]]) -> dict[str, Rows]:
    scores = Scores(study)
    masked = {method: each.masked for method, each in study.explanations.items() if each.masked}
    retrained = np.array([scores.values[method, "counterfactual"] > 0 for method in masked])
    return {
        "explanations": scores.by_size(),
        "summary": scores.over_sizes(),
        "comparisons": scores.comparisons(),
        "user_scores": scores.by_user(),
        "masking": masking_rows(masked, retrained, study.variant) if masked else [],
        "studies": side_tables.overview(study),
        "controls": side_tables.controls(study, controls) if controls else [],
        "comebacks": side_tables.comebacks(study),
        "contingency": side_tables.contingency(study),
        "timings": side_tables.timings(study),
        "diagnostics": side_tables.diagnostics(study),
        "examples": side_tables.examples(study),
    }


class Scores:
    """A study's metrics. `values[method, metric]` has a row a user and a column a size."""

    def __init__(self, study: Study) -> None:
        self._study, self._sizes = study, study.design.sizes
        indicators: dict[str, Indicator] = {
            "m_contra": study.design.indicator,
            "m_contra_literal": "literal",
        }
        self._chances = {
            metric: 100 * np.array([[chance(t, k, how) for k in self._sizes] for t in study.trials])
            for metric, how in indicators.items()
        }
        self.values: dict[tuple[str, str], Floats] = {}
        for method, explanations in study.explanations.items():
            users = list(zip(study.trials, explanations.picks, strict=True))
            shares: dict[str, Any] = {
                metric: [[m_contra(t, own[:, :k], how) for k in self._sizes] for t, own in users]
                for metric, how in indicators.items()
            }
            shares["counterfactual"] = [
                [outcomes[k].changed(study.variant) for k in self._sizes]
                for outcomes in study.counterfactuals[method]
            ]
            if explanations.masked:
                shares["masked"] = explanations.masked.changed(study.variant)
            self.values |= {(method, name): 100.0 * np.array(own) for name, own in shares.items()}

    def by_size(self) -> Iterator[dict[str, Any]]:
        """The rows of explanations.csv."""
        for method, metric in self.values:
            for column, size in enumerate(self._sizes):
                yield {"method": method, "size": size, **self._mean(method, metric, [column])}

    def over_sizes(self) -> Iterator[dict[str, Any]]:
        """The rows of summary.csv, which average each user's values over the sizes first."""
        for method, metric in self.values:
            yield {"method": method, **self._mean(method, metric, list(range(len(self._sizes))))}

    def by_user(self) -> Iterator[dict[str, Any]]:
        """The rows of user_scores.csv."""
        study, user_ids = self._study, self._study.model.ratings.user_ids
        for method, explanations in study.explanations.items():
            masked = explanations.masked if study.variant.masking_only else None
            shares = masked.shares(study.variant) if masked else {}
            for index, user in enumerate(study.users):
                changed = int(study.trials[index].changed.sum())
                row = {"method": method, "user": user_ids[user], "subsets_changed": changed}
                row |= {name: round(100 * values[index], 2) for name, values in shares.items()}
                yield row | {
                    f"{metric}_{size}": round(value, 2)
                    for metric in ("m_contra", "counterfactual")
                    for size, value in zip(
                        self._sizes, self.values[method, metric][index], strict=True
                    )
                }

    def comparisons(self) -> pd.DataFrame:
        """Each method's differences from its baselines, paired by user.

        Holm's correction is over one method's comparisons on one metric. The means over the sizes
        are corrected separately, and so are the rows against the control, which the paper lacks.
        """
        columns = ["method", "baseline", "metric", "size", "value", "ci_low", "ci_high", "p_value"]
        table = pd.DataFrame(list(self._differences()), columns=columns)
        is_control = table["baseline"] == _CONTROL
        families = table.groupby(["method", "metric", table["size"] == "mean", is_control])
        adjusted = families["p_value"].transform(lambda p: pd.Series(holm(p.to_numpy()), p.index))
        return table.assign(p_adjusted=adjusted)

    def _mean(self, method: str, metric: str, columns: list[int]) -> dict[str, Any]:
        values = self.values[method, metric][:, columns].mean(axis=1)
        counted = ~np.isnan(values)
        size = min(self._sizes[column] for column in columns)
        has_chance = metric in self._chances and counted.any()
        return {
            "metric": metric,
            **bootstrap_mean(values, bounds_of(metric, size)),
            "users": len(values),
            "subsets": len(self._study.subsets[0]),
            "users_left_out": int((~counted).sum()),
            "chance": self._chances[metric][counted][:, columns].mean() if has_chance else np.nan,
        }

    def _differences(self) -> Iterator[tuple[Any, ...]]:
        for (method, metric), values in self.values.items():
            for baseline in _baselines_of(method):
                if (baseline, metric) not in self.values:
                    continue
                gaps = values - self.values[baseline, metric]
                sizes = [*self._sizes, "mean"]
                # Methods that name the same items for every user, as Contra+ at γ = 1 and item
                # similarity do, differ by exactly 0.
                named = self._study.explanations
                are_same = np.array_equal(named[method].picks, named[baseline].picks)
                for size, gap in zip(sizes, [*gaps.T, gaps.mean(axis=1)], strict=True):
                    bounds = (0, 0) if are_same else bounds_of(metric, size, is_difference=True)
                    interval = bootstrap_mean(gap, bounds).values()
                    yield method, baseline, metric, size, *interval, paired_p_value(gap)


def _baselines_of(method: str) -> list[str]:
    """The paper's baselines for Contra+; Contra+ and the best of those for a later method."""
    if method in (*_BASELINES, _CONTROL):
        return []
    baselines = _BASELINES if method in CONTRA_RANKINGS else [*CONTRA_RANKINGS, "influence"]
    return [*baselines, _CONTROL]
