"""Judges a claim of the Contra+ paper under the stated reading, and under each of the others."""

from collections.abc import Callable, Mapping, Sequence
from math import hypot, nan
from typing import Any

import pandas as pd

from contrashift.evaluation.replicates import ROW_KEYS
from contrashift.evaluation.statistics import (
    POINTS,
    Bounds,
    interval_around,
    t_interval,
    t_quantile,
)
from contrashift.report.names import dataset_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, groups, records, where
from reproduction.contra.claims.scope import retraining_doubts, study_scope
from reproduction.contra.readings import Reading
from reproduction.verdicts.claim import CONTRA_PLUS, Claim
from reproduction.verdicts.rules import FEWEST_USERS, Finding, Measured, Verdict
from reproduction.verdicts.scope import listing

# Differences, in points, that we count as "on par": the paper gives none.
M_CONTRA_MARGIN, COUNTERFACTUAL_MARGIN = 2.5, 10
WITHIN_MARGIN = f"within ±{M_CONTRA_MARGIN} points"


def judged(
    reading: Reading,
    judge: Callable[[Reading], Finding],
    *,
    uses_metrics: bool = True,
    uses_indicator: bool = False,
    methods: Sequence[str] = ("contra",),
    paper: str = CONTRA_PLUS,
    **fields: Any,
) -> Claim:
    """The claim with these `fields`, and with what `judge` finds under each reading.

    One that uses the metrics rests on the M_contra of `methods`. One that does not rests on no
    retraining, so most other readings and doubts do not bear on it.
    """
    others, seen = {}, []
    for choice, other in reading.others():
        is_of_model = other.removed_may_return and not other.only_alone and other.seed is None
        bears = (uses_indicator or other.metric == reading.metric) and (uses_metrics or is_of_model)
        # The paper's own protocol at another size is one reading, though two choices lead to it.
        if bears and (basis := (other.method, other.metric, other.studies)) not in seen:
            others[choice] = judge(other)
            seen.append(basis)
    scope, finding = study_scope(reading, uses_metrics), judge(reading)
    scope += retraining_doubts(reading, methods) if uses_metrics else []
    if finding.verdict != Verdict.NOT_RUN:
        present = {study["dataset"] for study in reading.studies}
        missing = [dataset_label(name) for name in reading.datasets if name not in present]
        scope += listing("not on all of the paper's data sets", "Not run on", missing)
    return Claim(
        paper=paper,
        reading=str(reading),
        finding=finding,
        others=others,
        scope=scope,
        is_sampled=uses_metrics or finding.replicates > 1,
        **fields,
    )


def over_replicates(name: str, values: pd.Series, bounds: Bounds) -> Measured:
    spread = {"replicates": values.count(), "half_width": t_quantile(values.count()) * values.sem()}
    return Measured.of(name, t_interval(values.to_numpy(float), bounds) | spread)


def difference(
    results: Pooled, table: str, name: str, rows: Sequence[Mapping[str, Any]], has_interval: bool
) -> Measured:
    """The first of two rows minus the second: paired by replicate, or else as if independent."""
    ours, theirs = (
        results.by_replicate(table, **{key: row[key] for key in STUDY + ROW_KEYS[table]})
        for row in rows
    )
    if len(ours) and len(theirs) and has_interval:
        return over_replicates(name, ours - theirs, POINTS)
    gap = rows[0]["value"] - rows[1]["value"]
    half = hypot(*(Measured.of(name, row).half_width for row in rows)) if has_interval else nan
    low, high = interval_around(gap, half, POINTS)
    return Measured(name, gap, float(low), float(high), uncut_half=half)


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
