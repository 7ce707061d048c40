"""How the studies behind a verdict fall short of the paper's, and what their controls say."""

from collections.abc import Iterator, Sequence

import pandas as pd

from contrashift.report.names import method_label, size_label, study_label
from contrashift.report.results import STUDY, groups, records
from reproduction.contra.paper import MLP, SUBSETS, USERS
from reproduction.contra.readings import Reading
from reproduction.tables import protocol_choices
from reproduction.verdicts.rules import FEWEST_USERS, Cell, Measured
from reproduction.verdicts.scope import Note, data_scope, general, listing

_PAPERS_MLP_CELLS = 9
_STANDS_IN = "Other data stands in for one of the paper's data sets."
_STATED = {
    "protocol.fresh_seeds": False,
    "protocol.indicator": "count",
    "protocol.removed_fraction": 0.1,
}


def study_scope(reading: Reading, uses_metrics: bool) -> list[Note]:
    """Notes on the data and the model; for a claim that uses the metrics, also on the protocol."""
    restricted, altered = [], []
    for study, rows in groups(reading.rows("protocol"), *STUDY):
        choices = protocol_choices(rows)
        if 0 < (cells := len(choices.get("eligible_cells", ()))) < _PAPERS_MLP_CELLS:
            restricted.append(f"{cells} of the paper's {_PAPERS_MLP_CELLS} on {study_label(study)}")
        altered += [f"{k} = {choices[k]}" for k, v in _STATED.items() if choices.get(k, v) != v]
    smooth = [study_label(study) for study in reading.studies if study["model"] == MLP]
    stand_ins = data_scope(list(dict.fromkeys(study["dataset"] for study in reading.studies)))
    notes = [note._replace(phrase=_STANDS_IN, is_general=True) for note in stand_ins]
    notes += general("The MLP's training recipe is ours.", "Trained with our smooth recipe", smooth)
    partial = "The MLP's settings were chosen from only part of the paper's grid."
    notes += general(partial, "Settings chosen among", restricted)
    if uses_metrics:
        reduced = [
            f"{size_label(study)} on {study_label(study)}"
            for study in records(reading.rows("studies"))
            if study["users"] < USERS or study["subsets"] < SUBSETS
        ]
        smaller = "Some studies have fewer users or subsets than the paper's."
        notes += general(smaller, "Run with", reduced)
        notes += listing("with another protocol than the stated one", "Set in the config", altered)
    return notes


def retraining_doubts(reading: Reading, methods: Sequence[str]) -> list[Note]:
    """Notes on luck, noise and shared retrainings, for a claim on the M_contra of `methods`."""
    controls = groups(reading.rows("controls"), *STUDY)
    noisy = [study_label(study) for study, rows in controls if placebo_overlaps(rows)]
    single = [
        study_label(row) for row in records(reading.rows("studies")) if row["replicates"] == 1
    ]
    return [
        *general(
            "Some studies have one trained model, so their intervals leave out the luck of "
            "training.",
            "One replicate, whose bootstrap over users holds for one model and one tuning",
            single,
        ),
        *listing(
            "removing other users' ratings changes about as much",
            "The placebo's interval overlaps the own subsets'",
            noisy,
        ),
        *listing(
            "sharing retrainings moved an M_contra significantly",
            "M_contra, shared minus retrained alone",
            list(_moved_by_sharing(reading, methods)),
        ),
    ]


def _moved_by_sharing(reading: Reading, methods: Sequence[str]) -> Iterator[str]:
    """The shifts that are significant, once corrected for all the methods that a study checked."""
    for study, rows in groups(reading.rows("sharing", metric="m_contra_difference"), *STUDY):
        for row in records(rows[rows["method"].isin(methods) & (rows["users"] >= FEWEST_USERS)]):
            shift = Measured.of(method_label(row["method"]), row)
            if shift.value and Cell(shift, 0, 0).contradicts(len(rows)):
                yield f"{shift}, over {row['users']} users, on {study_label(study)}"


def method_doubts(reading: Reading, baselines: Sequence[str]) -> list[Note]:
    """Notes on a method that did not work as it is meant to."""
    unsolved = _studies_under(reading, "influence", "solver_converged", 0.95)
    return [
        *general(
            "In some studies, tuning chose a perturbation that mostly leaves the recommendation "
            "in first place, though the paper means it to lose that place.",
            "The tuned perturbation leaves most recommendations in first place",
            _studies_under(reading, "contra", "lost_first_place", 0.5),
        ),
        *listing(
            "influence's solver stopped short",
            "Influence's solver misses its tolerance for over 5% of the users",
            unsolved if "influence" in baselines else [],
        ),
    ]


def _studies_under(reading: Reading, method: str, note: str, share: float) -> list[str]:
    """The studies in which, in some replicate, a diagnostic holds for under `share` of users."""
    cases, results = [], reading.results
    for study in reading.studies:
        each = results.rows("replicates", source="diagnostics", method=method, metric=note, **study)
        rows = each if len(each) else results.rows("diagnostics", method=method, note=note, **study)
        if count := (rows["value"] < share).sum():
            among = f", in {count} of its replicates" if len(each) else ""
            cases.append(study_label(study) + among)
    return cases


def placebo_overlaps(controls: pd.DataFrame) -> bool:
    """Whether the interval of one study's placebo reaches that of the users' own subsets."""
    by_name = {row["control"]: row for row in records(controls)}
    placebo, subset = by_name.get("placebo"), by_name.get("own_subset")
    return bool(placebo and subset and placebo["ci_high"] >= subset["ci_low"])
