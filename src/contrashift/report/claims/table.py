"""Every claim of both papers, judged on a run's tables."""

from collections.abc import Sequence

import pandas as pd

from contrashift.report.claims.claim import Claim
from contrashift.report.claims.completion import completion_claims
from contrashift.report.claims.contra_figures import figure_claims
from contrashift.report.claims.contra_nudges import nudge_claims
from contrashift.report.claims.contra_remarks import remark_claims
from contrashift.report.claims.contra_speed import speed_claims
from contrashift.report.results import Results


def judge_claims(results: Results) -> list[Claim]:
    parts = (figure_claims, remark_claims, speed_claims, nudge_claims, completion_claims)
    return [claim for part in parts for claim in part(results)]


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    return pd.DataFrame([claim.row() for claim in claims])
