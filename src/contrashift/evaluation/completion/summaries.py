"""Means over repeated splits, with 95% intervals."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from contrashift.arrays import Floats
from contrashift.evaluation.statistics import t_interval

METRICS = ("rmse", "mae", "max_error")

_CELL = ["dataset", "method", "fraction"]


def summarise_errors(splits: pd.DataFrame, cell: list[str] = _CELL) -> pd.DataFrame:
    """Each metric's mean over the repeats, with its 95% interval."""
    return pd.DataFrame(_summary_rows(splits, cell))


def summarise_gaps(splits: pd.DataFrame) -> pd.DataFrame:
    """Each other method's error less SC's on the same split: positive where SC does better."""
    is_sc = splits["method"] == "sc"
    pair = ["dataset", "fraction", "repeat"]
    sc = splits[is_sc].set_index(pair)[list(METRICS)]
    paired = splits[~is_sc].join(sc.add_suffix("_sc"), on=pair)
    return summarise_errors(paired.assign(**{m: paired[m] - paired[f"{m}_sc"] for m in METRICS}))


def _summary_rows(splits: pd.DataFrame, cell: list[str]) -> Iterator[dict[Any, Any]]:
    for key, repeats in splits.groupby(cell, sort=False, dropna=False):
        named: dict[Any, Any] = dict(zip(cell, key, strict=True))
        counts = repeats[["tested", "undetermined"]].mean().to_dict()
        note = next(iter(repeats["note"].dropna()), "")
        for metric in METRICS:
            interval = mean_with_interval(repeats[metric].dropna().to_numpy())
            yield {**named, "metric": metric, **interval, **counts, "note": note}


def mean_with_interval(values: Floats) -> dict[str, float]:
    """Student's t: given the data set, the repeats are independent draws of a split."""
    return t_interval(values) | {"repeats": len(values)}
