"""Every claim of both papers, judged on a run's tables, and the report that shows them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.data.datasets import CLICKS_OF, DATASETS, PLANTED
from contrashift.explain.registry import built_in_methods, split_name
from contrashift.models.registry import families
from contrashift.report.leaderboard.board import shown_boards
from contrashift.report.leaderboard.layouts import as_html
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct
from reproduction.completion.claims import completion_claims
from reproduction.contra.claims.checks import our_checks
from reproduction.contra.claims.comparisons import figure_claims
from reproduction.contra.claims.nudges import nudge_claims
from reproduction.contra.claims.remarks import remark_claims
from reproduction.contra.claims.speed import speed_claims
from reproduction.contra.readings import leaderboard_studies, overview_studies
from reproduction.report.facts import facts
from reproduction.report.figures import figures_of
from reproduction.report.render import Report
from reproduction.tables import contents_of
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.scope import has_verdicts


def judge_claims(results: Results) -> list[Claim]:
    parts = (
        figure_claims,
        remark_claims,
        speed_claims,
        nudge_claims,
        our_checks,
        completion_claims,
    )
    results = Pooled.of(results)
    return [claim for part in parts for claim in part(results)]


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    return pd.DataFrame([claim.row() for claim in claims])


def make_report(
    name: str,
    results: Results,
    pngs: Sequence[Path],
    runs: Sequence[tuple[Mapping[str, Any], Sequence[str]]],
    published: Results | None = None,
) -> Report:
    results = Pooled.of(results)
    claims, drawn = judge_claims(results), {png.stem: png for png in pngs}
    figures = [(e, drawn[n]) for n, e in figures_of(contents_of(results)).items() if n in drawn]
    shown = overview_studies(results)
    own = [as_html(board) for board in shown_boards(results)] if _is_own(results) else None
    return Report(
        name,
        results,
        claims,
        facts(results, claims),
        figures,
        runs,
        shown,
        leaderboard_studies(results),
        published,
        own,
    )


def _is_own(results: Results) -> bool:
    """Whether the run is about someone's own data, model or method, and not about the papers."""
    datasets = distinct(results["studies"], "dataset") + distinct(results["completion"], "dataset")
    methods = {split_name(name).plain for name in distinct(results["summary"], "method")}
    return bool(
        set(datasets) - {*DATASETS, *CLICKS_OF, PLANTED}
        or (datasets and not any(map(has_verdicts, datasets)))
        or set(distinct(results["studies"], "model")) - set(families())
        or methods - set(built_in_methods())
    )
