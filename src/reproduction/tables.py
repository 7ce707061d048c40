"""The tables of a reproduction: a study's, and those that only the papers call for."""

from contrashift.report.catalogue import COLUMNS, ESTIMATE, STUDY
from contrashift.report.results import Results, distinct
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
    "mlp_selection": "dataset model factors learning_rate validation_rmse eligible chosen",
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
    "claims": "id claim verdict",
    "runs": "setting run branch results_version",
}


class Tables(Results):
    columns = (
        COLUMNS
        | {f"sensitivity_{name}": COLUMNS[name] for name in VARIANT_TABLES}
        | {name: columns.split() for name, columns in _COLUMNS.items()}
    )


def contents_of(results: Results) -> Contents:
    studies = [(each["dataset"], each["model"], each["variant"]) for each in results.studies()]
    completed, shifted = (distinct(results[name], "dataset") for name in ("completion", "shift"))
    return Contents(studies, completed, shifted)
