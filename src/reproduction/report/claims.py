"""Every claim of both papers, judged on a run's tables, and the short answer that they come to."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from contrashift.data.datasets import PLANTED
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct
from reproduction.completion.claims import completion_claims
from reproduction.contra.claims.comparisons import blind_control_checks, mlp_claims, svd_claims
from reproduction.contra.claims.nudges import nudge_claims
from reproduction.contra.claims.remarks import comeback_checks, remark_claims
from reproduction.contra.claims.speed import speed_claims
from reproduction.verdicts.claim import CONTRA_PLUS, OUR_CHECKS, SHIFT_CONSISTENT, Claim
from reproduction.verdicts.rules import Verdict
from reproduction.verdicts.scope import nearest

_JUDGES = (
    *(svd_claims, mlp_claims, remark_claims, speed_claims, nudge_claims),
    *(blind_control_checks, comeback_checks, completion_claims),
)


class Answer(NamedTuple):
    """Whether one paper reproduces, and a line with a verdict for each of its main claims."""

    headline: str
    lines: Sequence[tuple[Verdict, str]] = ()


def judge_claims(results: Results) -> list[Claim]:
    pooled = Pooled.of(results)
    return [claim for judge in _JUDGES for claim in judge(pooled)]


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    return pd.DataFrame([claim.row() for claim in claims])


def answers(results: Results, claims: Sequence[Claim]) -> list[Answer]:
    completion = "Shift-consistent completion"
    return [
        _answer("Contra+", claims, [CONTRA_PLUS, OUR_CHECKS], results["studies"]),
        _answer(completion, claims, [SHIFT_CONSISTENT], results["completion"]),
    ]


def _answer(
    subject: str, claims: Sequence[Claim], papers: list[str], table: pd.DataFrame
) -> Answer:
    """`papers` are the paper itself and any checks of ours on it. `table` has its data sets."""
    own = [claim for claim in claims if claim.paper == papers[0] and not claim.has_stand_in]
    if all(claim.verdict == Verdict.NOT_RUN for claim in own):
        return Answer(f"{subject} was not tested in these results.")
    if nearest("ml-100k", distinct(table, "dataset")) == PLANTED:
        return Answer(f"{subject} ran on synthetic data, so its numbers and verdicts mean nothing.")
    by_topic: dict[str, tuple[Verdict, str]] = {}
    for claim in claims:
        if claim.paper in papers and claim.gist and claim.verdict != Verdict.NOT_RUN:
            by_topic.setdefault(claim.topic or claim.id, (claim.verdict, claim.gist))
    lines, main = list(by_topic.values()), [claim.verdict for claim in own if claim.is_main]
    if count := main.count(Verdict.NOT_RUN):
        line = f"{count} of the {len(main)} main claims, which need more data sets or models"
        lines.append((Verdict.NOT_RUN, line))
    return Answer(_headline(subject, main, {claim.verdict for claim in own}), lines)


def _headline(subject: str, main: Sequence[Verdict], verdicts: set[Verdict]) -> str:
    """One sentence. The main claims decide it, unless too few of them were run."""
    every = verdicts - {Verdict.NOT_RUN}
    has_main = 2 * main.count(Verdict.NOT_RUN) < len(main)
    deciding = set(main) - {Verdict.NOT_RUN} if has_main else every
    if deciding == every == {Verdict.HOLDS}:
        return f"{subject} reproduces."
    if deciding == {Verdict.HOLDS}:
        return f"{subject} reproduces in its main claims."
    if not every & {Verdict.FAILS, Verdict.TIE}:
        return f"Nothing speaks against {subject} so far."
    if Verdict.HOLDS in deciding:
        return f"{subject} reproduces in part."
    if Verdict.INCONCLUSIVE in deciding and has_main:
        return f"The main claims of {subject} are undecided."
    return f"{subject} does not reproduce."
