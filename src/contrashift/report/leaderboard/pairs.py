"""Paired tests between all methods of a study."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.evaluation.statistics import (
    bootstrap_mean,
    holm,
    paired_p_value,
    t_interval,
    t_p_value,
)
from contrashift.report.catalogue import COLUMNS
from contrashift.report.leaderboard.board import METRICS
from contrashift.report.results import STUDY, Results, distinct, groups, where

_LOWEST_SAMPLED = 1e-4


def all_pairs(results: Results) -> pd.DataFrame:
    """The rows of pairs.csv: `method` minus `other`, over the sizes and at each size.

    They are paired by replicate, or by user where there is only one. Holm's correction is over all
    the pairs on one metric and size.
    """
    rows = []
    for study, scores in groups(results["user_scores"], *STUDY):
        replicates = results.rows("replicates", source=["explanations", "summary"], **study)
        is_replicated = len(distinct(replicates, "replicate")) > 1
        for metric in METRICS:
            sizes = _by_replicate(replicates, metric) if is_replicated else _by_user(scores, metric)
            rows += [
                study | {"metric": metric, "size": size} | row
                for size, values in sizes.items()
                for row in _tests(values[distinct(scores, "method")], is_replicated)
            ]
    return pd.DataFrame(rows, columns=COLUMNS["pairs"])


def _by_user(scores: pd.DataFrame, metric: str) -> dict[str, pd.DataFrame]:
    """For each size, a table with a row for each user and a column for each method."""
    values = scores.set_index(["user", "method"]).filter(regex=rf"^{metric}_\d+$")
    # The columns of another study's sizes are empty.
    values = values.dropna(axis="columns", how="all")
    sizes = {name.removeprefix(f"{metric}_"): values[name] for name in values.columns}
    sizes["mean"] = values.mean(axis="columns")
    return {size: own.unstack().loc[distinct(scores, "user")] for size, own in sizes.items()}


def _by_replicate(replicates: pd.DataFrame, metric: str) -> dict[str, pd.DataFrame]:
    return {
        key["size"]: own.pivot(index="replicate", columns="method", values="value")
        for key, own in groups(where(replicates, metric=metric), "size")
    }


def _sign_flip_p_value(gaps: Floats) -> float:
    """The sign-flip test's p-value, or Hoeffding's upper bound on it if no flip is as extreme.

    Random flips give no p under 1 in 10,001, too large for Holm's correction among 33 methods.
    """
    p = paired_p_value(gaps)
    if not p < _LOWEST_SAMPLED:
        return p
    return min(p, 2 * np.exp(-(np.nansum(gaps) ** 2) / (2 * np.nansum(gaps**2))))


def _tests(values: pd.DataFrame, is_replicated: bool) -> Iterator[dict[str, Any]]:
    interval = t_interval if is_replicated else bootstrap_mean
    test = t_p_value if is_replicated else _sign_flip_p_value
    pairs = list(combinations(values.columns, 2))
    gaps = [(values[method] - values[other]).to_numpy(float) for method, other in pairs]
    p_values = [test(gap) for gap in gaps]
    for (method, other), gap, p, adjusted in zip(
        pairs, gaps, p_values, holm(p_values), strict=True
    ):
        names = {"method": method, "other": other}
        yield names | interval(gap) | {"p_value": p, "p_adjusted": adjusted}
