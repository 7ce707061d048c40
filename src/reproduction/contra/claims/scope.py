"""How the studies behind a verdict fall short of the paper's, and what their controls say."""

import json
from collections.abc import Sequence

import pandas as pd

from contrashift.report.names import method_label, size_label, study_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct, records
from reproduction.contra.paper import MLP, SUBSETS, USERS
from reproduction.contra.readings import Key
from reproduction.names import listed
from reproduction.verdicts.scope import Note, data_scope, general, listing

_PAPERS_MLP_CELLS = 9
_SHARING_POINTS = 1
_STANDS_IN = "Other data stands in for one of the paper's data sets."
_STATED = {
    "protocol.fresh_seeds": False,
    "protocol.indicator": "count",
    "protocol.removed_fraction": 0.1,
}


def study_scope(results: Results, studies: Sequence[Key], uses_metrics: bool) -> list[Note]:
    """The users, the subsets and the protocol bear only on a claim that uses the metrics."""
    reduced, restricted, altered = [], [], []
    for study in studies:
        for size in records(results.rows("studies", **study)):
            if size["users"] < USERS or size["subsets"] < SUBSETS:
                reduced.append(f"{size_label(size)} on {study_label(study)}")
        choices = {
            r["key"]: json.loads(r["choice"]) for r in records(results.rows("protocol", **study))
        }
        if 0 < (cells := len(choices.get("eligible_cells", ()))) < _PAPERS_MLP_CELLS:
            restricted.append(f"{cells} of the paper's {_PAPERS_MLP_CELLS} on {study_label(study)}")
        altered += [
            f"{key} = {choices[key]}" for key, v in _STATED.items() if choices.get(key, v) != v
        ]
    smooth = [study_label(study) for study in studies if study["model"] == MLP]
    stand_ins = data_scope(list(dict.fromkeys(study["dataset"] for study in studies)))
    notes = [
        *(note._replace(phrase=_STANDS_IN, is_general=True) for note in stand_ins),
        *general("The MLP's training recipe is ours.", "Trained with our smooth recipe", smooth),
        *general(
            "The MLP's settings were chosen from only part of the paper's grid.",
            "Settings chosen among",
            restricted,
        ),
    ]
    if uses_metrics:
        notes += general(
            "Some studies have fewer users or subsets than the paper's.", "Run with", reduced
        )
        notes += listing("with another protocol than the stated one", "Set in the config", altered)
    return notes


def retraining_doubts(
    results: Results, studies: Sequence[Key], methods: Sequence[str]
) -> list[Note]:
    """`methods` are those whose M_contra the claim rests on."""
    noisy = [study_label(each) for each in studies if is_noisy(results.rows("controls", **each))]
    moved = []
    for study in studies:
        gaps = results.rows("sharing", metric="m_contra_difference", method=methods, **study)
        rows = [row for row in records(gaps) if pd.notna(row["value"])]
        # Two small shifts in opposite directions add up in the methods' difference.
        shifts = [0, *(row["value"] for row in rows)]
        if max(shifts) - min(shifts) > _SHARING_POINTS:
            said = listed(
                [f"{row['value']:+.1f} for {method_label(row['method'])}" for row in rows]
            )
            moved.append(f"{said}, over {rows[0]['users']} users, on {study_label(study)}")
    single = [
        study_label(study)
        for study in studies
        if distinct(results.rows("studies", **study), "replicates") == [1]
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
            "sharing retrainings moved an M_contra or a difference by over a point",
            "M_contra, shared minus retrained alone",
            moved,
        ),
    ]


def method_doubts(results: Results, studies: Sequence[Key], baselines: Sequence[str]) -> list[Note]:
    def mostly_not(method: str, note: str, share: float) -> list[str]:
        cases = []
        for study in studies:
            wanted = {"source": "diagnostics", "method": method, "metric": note}
            each = Pooled.of(results).rows("replicates", **wanted, **study)
            rows = (
                each
                if len(each)
                else results.rows("diagnostics", method=method, note=note, **study)
            )
            if count := sum(row["value"] < share for row in records(rows)):
                among = f", in {count} of its replicates" if len(each) else ""
                cases.append(study_label(study) + among)
        return cases

    unsolved = mostly_not("influence", "solver_converged", 0.95) if "influence" in baselines else []
    return [
        *general(
            "In some studies, tuning chose a perturbation that mostly leaves the recommendation "
            "in first place, though the paper means it to lose that place.",
            "The tuned perturbation leaves most recommendations in first place",
            mostly_not("contra", "lost_first_place", 0.5),
        ),
        *listing(
            "influence's solver stopped short",
            "Influence's solver misses its tolerance for over 5% of the users",
            unsolved,
        ),
    ]


def is_noisy(controls: pd.DataFrame) -> bool:
    """Whether one study's placebo changes about as many recommendations as the users' subsets."""
    by_name = {row["control"]: row for row in records(controls)}
    placebo, subset = by_name.get("placebo"), by_name.get("own_subset")
    return bool(placebo and subset and placebo["ci_high"] >= subset["ci_low"])
