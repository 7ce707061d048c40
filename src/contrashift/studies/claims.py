"""Every claim of both papers, judged on a run's tables."""

from collections.abc import Sequence

import pandas as pd

from contrashift.report.claims.claim import Claim
from contrashift.report.results import Results
from contrashift.studies.completion.claims import completion_claims
from contrashift.studies.contra.claims.comparisons import figure_claims
from contrashift.studies.contra.claims.nudges import nudge_claims
from contrashift.studies.contra.claims.remarks import remark_claims
from contrashift.studies.contra.claims.speed import speed_claims


def judge_claims(results: Results) -> list[Claim]:
    parts = (figure_claims, remark_claims, speed_claims, nudge_claims, completion_claims)
    return [claim for part in parts for claim in part(results)]


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    return pd.DataFrame([claim.row() for claim in claims])
