"""Pools the replicates of each study into means with t intervals."""

from typing import Any, Self

import numpy as np
import pandas as pd

from contrashift.evaluation.replicates import ROW_KEYS, TIMES
from contrashift.evaluation.statistics import bounds_of, interval_around, t_quantile
from contrashift.report.results import STUDY, Results, where

_ESTIMATE = ["value", "ci_low", "ci_high"]
_SCORE = ["method", "metric", "size"]
_COLUMNS = [
    *(column for column in STUDY if column != "seed"),
    *("method", "baseline", "metric", "size", *_ESTIMATE, "replicates", "seed", "interval"),
]


class Pooled(Results):
    """A run's tables in which a replicated study's values are means, with Student's t interval.

    Each table that is pooled gains the column `replicates`. A pooled value also has `half_width`,
    that of its interval before the cut to the metric's bounds. `first` has the tables as stored.
    """

    first: Results

    @classmethod
    def of(cls, results: Results) -> Self:
        if isinstance(results, cls):
            return results
        pooled = cls({})
        pooled.first, pooled.columns = results, results.columns
        return pooled

    def names(self) -> list[str]:
        return self.first.names()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = self._pooled(name, self.first[name])
        return super().__getitem__(name)

    def by_replicate(self, table: str, **wanted: Any) -> pd.Series:
        """The values of one row of a table; empty unless its study has several replicates."""
        rows = where(self["replicates"], source=table, **wanted)
        return rows.set_index("replicate")["value"] if len(rows) > 1 else pd.Series(dtype=float)

    def _pooled(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        if not len(table):
            return table
        if name == "replicates":
            several = table[table.groupby(STUDY)["replicate"].transform("max") > 1]
            return _with_text_keys(several, ["size"])
        if name not in (*ROW_KEYS, "comparisons", "timings", "studies"):
            return table
        table, values = table.assign(replicates=1), self["replicates"]
        if not len(values):
            return table
        if name == "studies":
            return _with_sizes(table, values)
        if name == "timings":
            return _updated(table, _typical_times(where(values, source=name)))
        if name == "comparisons":
            gaps = _differences(table, where(values, source=["explanations", "summary"]))
            return _with_t_intervals(table, gaps, ["baseline", *_SCORE])
        own = where(values, source=name)
        return _with_t_intervals(table, own, ROW_KEYS[name]) if len(own) else table


def pooled_table(results: Pooled) -> pd.DataFrame:
    """The rows of pooled.csv: each method's own values, and its differences from the baselines."""
    parts = [results["explanations"], results["summary"].assign(size="mean")]
    table = pd.concat([part for part in (*parts, results["comparisons"]) if len(part)] or parts)
    table = table.reindex(columns=_COLUMNS).astype({"size": str}).reset_index(drop=True)
    kinds = np.where(table["replicates"] > 1, "t", "bootstrap")
    return table.assign(interval=np.where(table["ci_low"].notna(), kinds, ""))


def _with_sizes(studies: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """The studies with their numbers of replicates, and the mean number of users left out."""
    studies = _updated(studies, values.groupby(STUDY).agg(replicates=("replicate", "max")))
    scores = where(values, source="summary", metric="m_contra")
    counted = scores.reindex(columns=[*STUDY, "users"]).dropna().groupby(STUDY)["users"].mean()
    first = studies.assign(counted=studies["users"] - studies["users_left_out"])
    counts = _updated(first, counted.round().to_frame("counted"))["counted"]
    return studies.assign(users_left_out=(studies["users"] - counts).astype(int))


def _with_t_intervals(table: pd.DataFrame, values: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The table with each row's mean and t interval over the replicates in which it is defined."""
    grouped = _with_text_keys(values, keys).groupby([*STUDY, *keys])["value"]
    count = grouped.count()
    new = {"value": grouped.mean(), "half_width": t_quantile(count) * grouped.sem()}
    pooled = pd.DataFrame(new | {"replicates": count, "is_pooled": True})
    table = _updated(table.assign(half_width=np.nan, is_pooled=False), pooled)
    names = table.reindex(columns=["metric", "size"]).itertuples(index=False)
    bounds = np.array([bounds_of(metric, size, "baseline" in keys) for metric, size in names]).T
    ends = interval_around(table["value"], table["half_width"], bounds)
    # A stored interval has no width only if its value is exact, and then the replicates repeat it.
    is_exact = (table["ci_low"] == table["ci_high"]) & (table["half_width"] == 0)
    is_new = table.pop("is_pooled") & ~is_exact
    for name, end in zip(("ci_low", "ci_high"), ends, strict=True):
        table[name] = table[name].mask(is_new, end)
    return table


def _differences(comparisons: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Each replicate's differences of means. All methods count the same users."""
    pairs = comparisons[[*STUDY, "method", "baseline"]].drop_duplicates()
    scores = scores[[*STUDY, *_SCORE, "replicate", "value"]]
    theirs = scores.rename(columns={"method": "baseline", "value": "theirs"})
    both = pairs.merge(scores).merge(theirs)
    return both.assign(value=both["value"] - both["theirs"])


def _typical_times(times: pd.DataFrame) -> pd.DataFrame:
    """The geometric mean times, since tuning can choose options that cost a hundred times more."""
    if not len(times):
        return times
    logs = times.set_index([*STUDY, "method"])[TIMES].clip(lower=1e-9).apply(np.log)
    return logs.groupby([*STUDY, "method"]).mean().apply(np.exp)


def _updated(table: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`table` with the columns of `new`, in the rows that its index names."""
    if not len(new):
        return table
    keys = [str(name) for name in new.index.names]
    wanted = _with_text_keys(table[keys], [key for key in keys if key not in STUDY])
    rows = new.index.get_indexer(pd.MultiIndex.from_frame(wanted))
    columns = {name: np.where(rows >= 0, new[name].to_numpy()[rows], table[name]) for name in new}
    return table.assign(**{str(name): values for name, values in columns.items()})


def _with_text_keys(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The table with its keys as text, so that 5, 5.0 and "5" match, and so do empty cells."""

    def text(cell: object) -> str:
        if isinstance(cell, str):
            return cell
        return "" if cell is None or cell != cell else f"{cell:.8g}"

    return table.assign(**{k: table[k].astype(object).map(text) for k in keys if k in table})
