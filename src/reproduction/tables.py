"""The tables of a reproduction: a study's, and those that only the papers call for."""

import json
from typing import Any

import pandas as pd

from contrashift.report.catalogue import COLUMNS, ESTIMATE, STUDY
from contrashift.report.results import Results, distinct, records
from reproduction.catalogue import VARIANT_TABLES, Contents

_STUDY = " ".join(STUDY)
_ERRORS = f"dataset method fraction metric {ESTIMATE} repeats tested undetermined note"
_SHIFT = (
    "dataset method user top_n users_changed sets_changed largest_score_change other_users note"
)
_COLUMNS = {
    "grid": f"{_STUDY} method gamma target liked_by {ESTIMATE} lost_first_place ignores_item"
    " same_as_similarity",
    "mlp_sensitivity": f"{_STUDY} method liked_by steps eta in_paper_grid metric {ESTIMATE} users",
    "mlp_selection": "dataset model factors learning_rate validation_rmse eligible chosen"
    " chosen_among",
    "completion": _ERRORS,
    "completion_gaps": _ERRORS,
    "completion_tensors": f"{_ERRORS} model",
    "completion_datasets": "dataset users items ratings",
    "completion_lists": "dataset method users distinct_rankings distinct_items median_item_ratings",
    "theorems": "dataset theorem method violation checked violated",
    "shift": _SHIFT,
    "shift_users": f"{_SHIFT} experiment featured ratings",
    "shift_changes": "dataset method user top_n changes users users_by_set note",
    "benchmarks": "task dataset setting peer seconds peer_seconds ratio",
    "claims": "id verdict",
    "runs": "setting run branch results_version",
}


class Tables(Results):
    columns = (
        COLUMNS
        | {f"sensitivity_{name}": COLUMNS[name] for name in VARIANT_TABLES}
        | {name: columns.split() for name, columns in _COLUMNS.items()}
    )

    def _upgraded(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        if name == "mlp_selection" and len(table) and "chosen_among" not in table:
            # Two studies of one MLP may choose among different cells of its grid.
            eligible = table.groupby(["dataset", "model"])["eligible"]
            return table.assign(chosen_among=eligible.transform("sum"))
        if name == "runs" and len(table) and "branch" not in table:
            branches = pd.Series("study", table.index)
            branches[table["setting"].str.endswith(", completion")] = "completion"
            branches[table["setting"].str.startswith("Benchmark: ")] = "benchmarks"
            return table.assign(branch=branches, results_version=1)
        return super()._upgraded(name, table)


def contents_of(results: Results) -> Contents:
    studies = [(each["dataset"], each["model"], each["variant"]) for each in results.studies()]
    completed, shifted = (distinct(results[name], "dataset") for name in ("completion", "shift"))
    return Contents(studies, completed, shifted)


def protocol_choices(rows: pd.DataFrame) -> dict[str, Any]:
    """One study's rows of protocol.csv by key: the choices that the study's name does not show."""
    return {row["key"]: json.loads(row["choice"]) for row in records(rows)}


def differing_keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[str]:
    """The keys in which two protocols differ. One that only one of them records does not count."""
    others = protocol_choices(theirs)
    return [
        key for key, choice in protocol_choices(ours).items() if others.get(key, choice) != choice
    ]
