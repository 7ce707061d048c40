"""The paper's tables: each data set's part of them, and how the parts are joined."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from contrashift.completion.comparison import errors_on_split, why_not
from contrashift.completion.determined import components, unsupported_entry
from contrashift.completion.list_changes import everyones_lists
from contrashift.completion.tensor import Tensor
from contrashift.evaluation.statistics import bounds_of, t_interval
from reproduction.completion.methods import PREDICTORS, RECOMMENDERS, Fitter

_METRICS = ["rmse", "mae", "max_error"]
_TOP = 10
# A table keeps its columns even where no part could fill them.
_TENSOR_COLUMNS = [
    *("dataset", "method", "model", "fraction", "metric", "value", "ci_low", "ci_high"),
    *("repeats", "tested", "undetermined", "note"),
]


def describe_matrix(matrix: Tensor) -> pd.DataFrame:
    """Table 1, and whether the data meet the theorems' premise."""
    users, items = matrix.shape
    row = {
        "users": users,
        "items": items,
        "ratings": len(matrix),
        "sparsity": 100 * (1 - len(matrix) / (users * items)),
        "min": matrix.values.min(),
        "max": matrix.values.max(),
        "components": len(np.unique(np.concatenate(components(matrix)))),
        "fully_supported": unsupported_entry(matrix) is None,
    }
    return pd.DataFrame([row])


def describe_lists(matrix: Tensor, fitter: Fitter) -> pd.DataFrame:
    """How personal and how popular each method's lists are."""
    rows = []
    for method in RECOMMENDERS:
        row: dict[str, Any] = {"method": method, "top_n": _TOP, "users": matrix.shape[0]}
        if not (note := why_not(method, matrix)):
            fit = fitter.with_fixed_hyperparameters(method, matrix)(matrix)
            rankings = everyones_lists(method, matrix, _TOP, with_rated=True)(fit)
            lists = everyones_lists(method, matrix, _TOP)(fit)
            listed = lists[lists >= 0]
            row["distinct_rankings"] = len(np.unique(rankings, axis=0))
            row["distinct_lists"] = len(np.unique(lists, axis=0))
            row["distinct_items"] = len(np.unique(listed))
            row["median_item_ratings"] = pd.Series(matrix.counts(1)[listed]).median()
        rows.append(row | {"note": note})
    return pd.DataFrame(rows)


def split_errors(matrix: Tensor, fraction: float, repeats: int, fitter: Fitter) -> pd.DataFrame:
    """Figures 1 to 6: the errors at one training fraction, with a row a repeat and method."""
    return pd.DataFrame(
        row
        for repeat in range(repeats)
        for row in errors_on_split(matrix, fraction, fitter.seed, repeat, PREDICTORS, fitter.fit)
    )


def summarise_errors(
    splits: pd.DataFrame,
    keys: Iterable[str] = ("dataset", "method", "fraction"),
    are_gaps: bool = False,
) -> pd.DataFrame:
    """Each metric's mean over the repeats. Splits are independent, so its interval is Student's."""
    rows = []
    for values, repeats in splits.groupby(list(keys), sort=False, dropna=False):
        named: dict[Any, Any] = dict(zip(keys, values, strict=True))
        counts = repeats[["tested", "undetermined"]].mean().to_dict()
        note = next(iter(repeats["note"].dropna()), "")
        for metric in _METRICS:
            errors = repeats[metric].dropna().to_numpy()
            mean = t_interval(errors, bounds_of(metric, is_difference=are_gaps)) | {
                "repeats": len(errors)
            }
            rows.append({**named, "metric": metric, **mean, **counts, "note": note})
    return pd.DataFrame(rows)


def summarise_gaps(splits: pd.DataFrame) -> pd.DataFrame:
    """Each other method's error less SC's on the same split: positive where SC does better."""
    is_sc = splits["method"] == "sc"
    pair = ["dataset", "fraction", "repeat"]
    sc = splits[is_sc].set_index(pair)[_METRICS]
    paired = splits[~is_sc].join(sc.add_suffix("_sc"), on=pair)
    gaps = paired.assign(**{m: paired[m] - paired[f"{m}_sc"] for m in _METRICS})
    return summarise_errors(gaps, are_gaps=True)


def join_parts(parts: Iterable[tuple[str, str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """The published tables. Each part comes with its table's name and its data set's."""
    pieces = defaultdict(list)
    for name, dataset, part in parts:
        if len(part):
            pieces[name].append(part.assign(dataset=dataset)[["dataset", *part.columns]])
    tables = {name: pd.concat(found, ignore_index=True) for name, found in pieces.items()}
    tables["completion"] = summarise_errors(tables["completion_splits"])
    tables["completion_gaps"] = summarise_gaps(tables["completion_splits"])
    if "shift_users" in tables:
        tables["shift"] = _featured_shift(tables["shift_users"])
    if "completion_tensors" in tables:
        tables["completion_tensors"] = tables["completion_tensors"].reindex(columns=_TENSOR_COLUMNS)
    return tables


def _featured_shift(users: pd.DataFrame) -> pd.DataFrame:
    """The paper's own experiment, out of the table for all users."""
    chosen = users[(users["experiment"] == "shift") & users["featured"]]
    counts = ["users_changed", "sets_changed", "largest_score_change", "other_users"]
    return chosen[["dataset", "method", "top_n", *counts, "user", "note"]]
