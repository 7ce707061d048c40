"""A claim of the Contra+ paper that is judged on the rows of one table."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from contrashift.report.claims.claim import CONTRA_PLUS, Claim
from contrashift.report.claims.rules import Finding
from contrashift.report.claims.scope import noise_doubts, study_scope
from contrashift.report.names import dataset_label
from contrashift.report.results import STUDY, Results, groups
from contrashift.studies.contra.claims.comparisons import (
    M_CONTRA_MARGIN,
    reading_name,
)

Judge = Callable[[pd.DataFrame], Finding]

WITHIN_MARGIN = f"within ±{M_CONTRA_MARGIN} points"


def side_claim(
    results: Results,
    rows: pd.DataFrame,
    judge: Judge,
    by: tuple[str, ...] = (),
    *,
    place: str,
    text: str,
    rule: str,
    rests_on_retraining: bool = False,
) -> Claim:
    """Each model and ranking is a reading, and so is each value of the columns `by`."""
    readings = {}
    for key, reading in groups(rows, "model", "seed", "method", *by):
        options = [f"{column} = {key[column]}" for column in by if column not in STUDY]
        readings[", ".join([reading_name(key), *options])] = judge(reading)
    doubts = noise_doubts(results, rows) if rests_on_retraining else []
    return Claim(CONTRA_PLUS, place, text, rule, readings, study_scope(results, rows) + doubts)


def setting_label(row: Mapping[str, Any]) -> str:
    return f"{dataset_label(row['dataset'])}, {row['factors']} factors"
