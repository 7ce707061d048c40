"""The published tables, from the parts that each data set's jobs wrote."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from contrashift.evaluation.completion.summaries import summarise_errors, summarise_gaps

# A table keeps its columns even where no part could fill them.
_TENSOR_COLUMNS = [
    *("dataset", "method", "model", "fraction", "metric", "value", "ci_low", "ci_high"),
    *("repeats", "tested", "undetermined", "note"),
]


def join_parts(parts: Iterable[tuple[str, str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """Each part comes with its table's name and its data set's."""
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
