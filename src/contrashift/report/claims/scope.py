"""Which data stands in for the papers', and what else must stand beside a verdict."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.names import dataset_label, study_label
from contrashift.report.results import STUDY, Results, distinct, groups, records

_STAND_INS = {"netflix": "netflix-sample", "ml-100k": "planted"}
_PAPERS_DATA = ("ml-100k", "ml-1m", "ml-10m", "netflix")
_PAPERS_USERS = _PAPERS_SUBSETS = 100
_PAPERS_MLP_CELLS = 9
_REDUCED = "reduced run"


class Note(NamedTuple):
    """`tag` stands beside the verdict, and `text` in its details."""

    tag: str
    text: str


def nearest(dataset: str, present: Sequence[str]) -> str:
    """The data set itself, or else its stand-in if the run has that."""
    stand_in = _STAND_INS.get(dataset)
    return stand_in if stand_in and stand_in in present and dataset not in present else dataset


def with_stand_in(dataset: str, present: Sequence[str]) -> list[str]:
    """A stand-in gets a verdict of its own, and the paper's data set stays `not run`."""
    return list(dict.fromkeys([dataset, nearest(dataset, present)]))


def substitute(datasets: Sequence[str]) -> list[Note]:
    return _listing("substitute data", "Substitute data", list(map(dataset_label, datasets)))


def data_scope(datasets: Sequence[str]) -> list[Note]:
    return substitute([name for name in datasets if name not in _PAPERS_DATA])


def study_scope(results: Results, rows: pd.DataFrame) -> list[Note]:
    """How the studies that these rows come from fall short of the paper's protocol."""
    notes, reduced = data_scope(distinct(rows, "dataset")), []
    for study, _ in groups(rows, *STUDY):
        for size in records(results.rows("studies", **study)):
            if size["users"] < _PAPERS_USERS or size["subsets"] < _PAPERS_SUBSETS:
                reduced.append(f"{size['users']} × {size['subsets']} on {study_label(study)}")
        if study["model"] == "mlp":
            notes += _mlp_scope(results, study["dataset"])
    return notes + _listing(_REDUCED, "Fewer users × subsets than the paper's 100 × 100", reduced)


def comparison_doubts(results: Results, rows: pd.DataFrame) -> list[Note]:
    """What the controls and diagnostics hold against these comparisons."""
    unmoved, unsolved = [], []
    for study, own in groups(rows, *STUDY):
        lost = results.rows("diagnostics", method=CONTRA_RANKINGS, note="lost_first_place", **study)
        if len(lost) and lost["value"].max() < 0.5:
            unmoved.append(study_label(study))
        solved = results.rows("diagnostics", method="influence", note="solver_converged", **study)
        if "influence" in distinct(own, "baseline") and len(solved) and solved["value"].max() < 0.5:
            unsolved.append(study_label(study))
    return [
        *noise_doubts(results, rows),
        *_listing("weak nudge", "The tuned nudge leaves most recommendations first", unmoved),
        *_listing("solver cut short", "Influence's solver mostly stops at its limit", unsolved),
    ]


def noise_doubts(results: Results, rows: pd.DataFrame) -> list[Note]:
    studies = [study for study, _ in groups(rows, *STUDY)]
    noisy = [study_label(each) for each in studies if is_noisy(results.rows("controls", **each))]
    return _listing("noisy", "The placebo's interval overlaps the own subsets'", noisy)


def is_noisy(controls: pd.DataFrame) -> bool:
    """Whether one study's placebo changes about as many recommendations as the users' subsets."""
    by_name = {row["control"]: row for row in records(controls)}
    placebo, subset = by_name.get("placebo"), by_name.get("own_subset")
    return bool(placebo and subset and placebo["ci_high"] >= subset["ci_low"])


def _listing(tag: str, lead: str, cases: Sequence[str]) -> list[Note]:
    return [Note(tag, f"{lead}: {'; '.join(cases)}.")] if cases else []


def _mlp_scope(results: Results, dataset: str) -> Iterator[Note]:
    eligible = results.rows("mlp_selection", dataset=dataset, eligible=True)
    if not len(eligible):
        yield Note(_REDUCED, "mlp_selection.csv does not say how the MLP's settings were chosen.")
    elif len(eligible) < _PAPERS_MLP_CELLS:
        yield Note(_REDUCED, f"The MLP was chosen among {len(eligible)} of the paper's 9 settings.")
