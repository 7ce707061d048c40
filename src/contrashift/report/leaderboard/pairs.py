"""Paired tests between the methods of a study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.evaluation.statistics import (
    bootstrap_mean,
    bounds_of,
    holm,
    paired_p_value,
    t_interval,
    t_p_value,
)
from contrashift.report.catalogue import COLUMNS
from contrashift.report.results import STUDY, Results, distinct, groups, where

LEVEL = 0.05
METRICS = {"m_contra": "M_contra", "counterfactual": "Counterfactual"}
_LOWEST_SAMPLED = 1e-4


@dataclass(frozen=True)
class Paired:
    """One metric at one size, with a column for each method and a row a user or a replicate."""

    values: pd.DataFrame
    is_replicated: bool

    def gaps(self, method: str, other: str) -> Floats:
        return self.values[method].to_numpy(float) - self.values[other].to_numpy(float)

    def p_value(self, method: str, other: str) -> float:
        return (t_p_value if self.is_replicated else _sign_flip_p_value)(self.gaps(method, other))

    def against(self, other: str) -> pd.Series:
        """Each method's p-value against `other`, with Holm's correction over these tests alone."""
        methods = self.values.columns.drop(other)
        p_values = pd.Series({m: self.p_value(m, other) for m in methods}, dtype=float).dropna()
        return pd.Series(holm(p_values.to_numpy()), p_values.index)

    def best(self, means: pd.Series) -> list[str]:
        """The methods with the highest mean, if they lead each of the others significantly.

        All of these tests must pass, so they need no correction for their number.
        """
        # Rounded, so that a table in memory and a stored one show the same ties.
        ranked = means.dropna().round(5).sort_values(ascending=False)
        top, rest = ranked.index[ranked == ranked.max()], ranked.index[ranked < ranked.max()]
        leads = len(rest) and all(self.p_value(a, b) < LEVEL for b in rest for a in top)
        return list(top) if leads else []


def paired_scores(
    results: Results, study: Mapping[str, Any], methods: list[str]
) -> dict[tuple[str, str], Paired]:
    """A study's values by metric and size: those of its replicates, or else of its users."""
    replicates = results.rows("replicates", source=["explanations", "summary"], **study)
    is_replicated = len(distinct(replicates, "replicate")) > 1
    scores = results.rows("user_scores", **study)
    tables = _by_replicate(replicates) if is_replicated else _by_user(scores)
    return {key: Paired(table.reindex(columns=methods), is_replicated) for key, table in tables}


def all_pairs(results: Results) -> pd.DataFrame:
    """The rows of pairs.csv: `method` minus `other`, over the sizes and at each size.

    Holm's correction is over all the pairs on one metric and size.
    """
    rows = []
    for study, scores in groups(results["user_scores"], *STUDY):
        methods = distinct(scores, "method")
        pairs = list(combinations(methods, 2))
        for (metric, size), paired in paired_scores(results, study, methods).items():
            interval = t_interval if paired.is_replicated else bootstrap_mean
            bounds = bounds_of(metric, is_difference=True)
            p_values = [paired.p_value(*pair) for pair in pairs]
            rows += [
                study
                | {"metric": metric, "size": size, "method": method, "other": other}
                | interval(paired.gaps(method, other), bounds)
                | {"p_value": p, "p_adjusted": adjusted}
                for (method, other), p, adjusted in zip(
                    pairs, p_values, holm(p_values), strict=True
                )
            ]
    return pd.DataFrame(rows, columns=COLUMNS["pairs"])


def _by_user(scores: pd.DataFrame) -> Iterator[tuple[tuple[str, str], pd.DataFrame]]:
    # The columns of another study's sizes are empty.
    table = scores.set_index(["user", "method"]).dropna(axis="columns", how="all")
    for metric in (*METRICS, "pos", "neg"):
        values = table.filter(regex=rf"^{metric}(_\d+)?$")
        sizes = {
            name.removeprefix(f"{metric}_"): values[name]
            for name in values.columns
            if name != metric
        }
        sizes |= {"mean": values.mean(axis="columns")} if len(values.columns) else {}
        for size, own in sizes.items():
            yield (metric, size), own.unstack().loc[distinct(scores, "user")]


def _by_replicate(replicates: pd.DataFrame) -> Iterator[tuple[tuple[str, str], pd.DataFrame]]:
    for metric in METRICS:
        for key, own in groups(where(replicates, metric=metric), "size"):
            table = own.pivot(index="replicate", columns="method", values="value")
            yield (metric, key["size"]), table


def _sign_flip_p_value(gaps: Floats) -> float:
    """The sign-flip test's p-value, or Hoeffding's upper bound on it if no flip is as extreme.

    Random flips give no p under 1 in 10,001, too large for Holm's correction among 33 methods.
    """
    p = paired_p_value(gaps)
    if not p < _LOWEST_SAMPLED:
        return p
    return min(p, 2 * np.exp(-(np.nansum(gaps) ** 2) / (2 * np.nansum(gaps**2))))
