"""Which data stands in for the papers', and how a run falls short of their protocol."""

from collections.abc import Iterator, Sequence

import pandas as pd

from contrashift.report.names import dataset_label, study_label
from contrashift.report.results import STUDY, Results, distinct, groups, records

SUBSTITUTE = "Substitute data"

_STAND_INS = {"netflix": "netflix-sample", "ml-100k": "planted"}
_PAPERS_DATA = ("ml-100k", "ml-1m", "ml-10m", "netflix")
_PAPERS_USERS = _PAPERS_SUBSETS = 100
_PAPERS_MLP_CELLS = 9


def nearest(dataset: str, present: Sequence[str]) -> str:
    """The data set itself, or else its stand-in if the run has that."""
    stand_in = _STAND_INS.get(dataset)
    return stand_in if stand_in and stand_in in present and dataset not in present else dataset


def with_stand_in(dataset: str, present: Sequence[str]) -> list[str]:
    """A stand-in gets a verdict of its own, and the paper's data set stays `not run`."""
    return list(dict.fromkeys([dataset, nearest(dataset, present)]))


def data_scope(datasets: Sequence[str]) -> list[str]:
    others = [dataset_label(name) for name in datasets if name not in _PAPERS_DATA]
    return [f"{SUBSTITUTE}: {', '.join(others)}."] if others else []


def study_scope(results: Results, rows: pd.DataFrame) -> list[str]:
    """For the studies that these rows come from."""
    notes, reduced = data_scope(distinct(rows, "dataset")), []
    for study, _ in groups(rows, *STUDY):
        for size in records(results.rows("studies", **study)):
            if size["users"] < _PAPERS_USERS or size["subsets"] < _PAPERS_SUBSETS:
                reduced.append(f"{size['users']} × {size['subsets']} on {study_label(study)}")
        if study["model"] == "mlp":
            notes += _mlp_scope(results, study["dataset"])
    if reduced:
        notes.append(f"Fewer users × subsets than the paper's 100 × 100: {'; '.join(reduced)}.")
    return notes


def _mlp_scope(results: Results, dataset: str) -> Iterator[str]:
    eligible = results.rows("mlp_selection", dataset=dataset, eligible=True)
    if not len(eligible):
        yield "How the MLP's settings were chosen is not recorded: mlp_selection.csv lacks it."
    elif len(eligible) < _PAPERS_MLP_CELLS:
        yield f"The MLP was chosen among {len(eligible)} of the paper's 9 settings."
