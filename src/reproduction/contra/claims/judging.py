"""Makes a claim of the Contra+ paper from one judge, applied to each reading."""

from collections.abc import Callable, Mapping, Sequence
from math import hypot, nan
from typing import Any

import pandas as pd

from contrashift.evaluation.replicates import ROW_KEYS
from contrashift.evaluation.statistics import t_interval
from contrashift.report.names import dataset_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, Results, distinct, groups, records, where
from reproduction.contra.claims.scope import retraining_doubts, study_scope
from reproduction.contra.paper import DATASETS
from reproduction.contra.readings import Interpretation
from reproduction.verdicts.claim import CONTRA_PLUS, Claim
from reproduction.verdicts.rules import Finding, Measured, Verdict
from reproduction.verdicts.scope import listing, nearest

Judge = Callable[[Interpretation], Finding]

# Differences, in points, that we count as "on par": the paper gives none.
M_CONTRA_MARGIN, COUNTERFACTUAL_MARGIN = 2.5, 10
WITHIN_MARGIN = f"within ±{M_CONTRA_MARGIN} points"
# A bootstrap over fewer users is too narrow to decide anything.
FEWEST_USERS = 10


def judged(
    results: Results,
    reading: Interpretation,
    judge: Judge,
    *,
    section: str,
    text: str,
    rule: str,
    uses_metrics: bool = False,
    uses_indicator: bool = False,
    methods: Sequence[str] = ("contra",),
) -> Claim:
    """A claim that does not use the metrics rests on no retraining, and on no number of users.

    One that does rests on the M_contra of `methods`.
    """
    others, seen = {}, []
    for choice, other in reading.others(results):
        is_of_model = other.removed_may_return and not other.only_alone and other.seed is None
        bears = (uses_indicator or other.metric == reading.metric) and (uses_metrics or is_of_model)
        # The paper's own protocol at another size is one reading, though two choices lead to it.
        if bears and (basis := (other.method, other.metric, other.studies(results))) not in seen:
            others[choice] = judge(other)
            seen.append(basis)
    studies = reading.studies(results)
    scope = study_scope(results, studies, uses_metrics)
    scope += retraining_doubts(results, studies, methods) if uses_metrics else []
    finding = judge(reading)
    if finding.verdict != Verdict.NOT_RUN:
        present = {study["dataset"] for study in studies}
        missing = [dataset_label(name) for name in reading.datasets if name not in present]
        scope += listing("not on all of the paper's data sets", "Not run on", missing)
    return Claim(
        CONTRA_PLUS,
        section,
        text,
        rule,
        str(reading),
        finding,
        others,
        scope,
        is_sampled=uses_metrics or finding.replicates > 1,
    )


def over_replicates(name: str, values: pd.Series) -> Measured:
    return Measured.of(name, t_interval(values.to_numpy(float)) | {"replicates": values.count()})


def difference(
    results: Results,
    table: str,
    name: str,
    row: Mapping[str, Any],
    other: Mapping[str, Any],
    has_interval: bool = True,
) -> Measured:
    """One row of a table less another: paired by replicate, or else as if they were independent."""
    ours, theirs = (
        Pooled.of(results).by_replicate(
            table, **{key: each[key] for key in STUDY + ROW_KEYS[table]}
        )
        for each in (row, other)
    )
    if len(ours) and len(theirs) and has_interval:
        return over_replicates(name, ours - theirs)
    gap = row["value"] - other["value"]
    half = hypot(*((each["ci_high"] - each["ci_low"]) / 2 for each in (row, other)))
    return Measured(name, gap, *((gap - half, gap + half) if has_interval else (nan, nan)))


def on_papers_data(results: Results, model: str) -> Interpretation:
    """The paper's three data sets, or their stand-ins."""
    present = distinct(results["studies"], "dataset")
    return Interpretation(model, [nearest(name, present) for name in DATASETS])


def without_thin_intervals(rows: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """Drop the intervals of studies in which too few users have an M_contra."""
    rows = rows.copy()
    for study, part in groups(rows, *STUDY):
        sizes = records(where(summary, metric="m_contra", **study))
        if sizes and sizes[0]["users"] - sizes[0]["users_left_out"] < FEWEST_USERS:
            rows.loc[part.index, ["ci_low", "ci_high"]] = nan
    return rows


def setting_label(row: Mapping[str, Any]) -> str:
    return f"{dataset_label(row['dataset'])}, {row['factors']} factors"
