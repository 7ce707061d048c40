"""What the Contra+ paper's appendix A.2 says of the MLP's k and η."""

from collections.abc import Iterator
from dataclasses import replace
from math import nan
from typing import Any

import pandas as pd

from contrashift.report.claims.claim import Claim
from contrashift.report.claims.rules import Cell, Finding, Measured, Verdict, every, most
from contrashift.report.claims.scope import Note
from contrashift.report.names import dataset_label
from contrashift.report.results import Results, records
from contrashift.studies.contra.claims.comparisons import (
    FEWEST_USERS,
    M_CONTRA_MARGIN,
)
from contrashift.studies.contra.claims.side_claim import WITHIN_MARGIN, Judge, side_claim

_PAPERS_STEPS = (500, 1000, 2000)
_PAPERS_DATASETS = 3
_BEYOND_GRID = Note("only beyond the paper's η", "It holds at no η of the paper's own grid.")


def nudge_claims(results: Results) -> Iterator[Claim]:
    yield _over_eta(
        results,
        "minus_most_steps",
        _steps_do_not_matter,
        text="MLP: Contra+ is not sensitive to k once the score is under 4.",
        rule=f"every: M_contra at the paper's k is {WITHIN_MARGIN} of that at its largest, over"
        " the users whose score is under 4 at both. Each η is a reading.",
    )
    yield _over_eta(
        results,
        "minus_smallest_eta",
        _larger_eta_is_worse,
        text="MLP: a higher η works less well.",
        rule="most: over the three data sets and the paper's k, M_contra less that at the smallest"
        " η is below 0. Each higher η is a reading.",
    )


def _over_eta(results: Results, metric: str, judge: Judge, **wording: str) -> Claim:
    def judged(**wanted: Any) -> Claim:
        rows = results.rows("mlp_sensitivity", metric=metric, steps=_PAPERS_STEPS, **wanted)
        by = ("liked_by", "eta")
        return side_claim(
            results, rows, judge, by, place="Appendix A.2", rests_on_retraining=True, **wording
        )

    claim = judged()
    is_beyond = claim.verdict == Verdict.HOLDS != judged(in_paper_grid=True).verdict
    return replace(claim, scope=[_BEYOND_GRID, *claim.scope]) if is_beyond else claim


def _steps_do_not_matter(rows: pd.DataFrame) -> Finding:
    # The claim speaks only of users whose score has fallen under 4.
    counted = rows[rows["users"] >= FEWEST_USERS]
    if not len(counted):
        return Finding(Verdict.INCONCLUSIVE, "Too few users' scores fall under 4.")
    return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in _nudges(counted)])


def _larger_eta_is_worse(rows: pd.DataFrame) -> Finding:
    # One data set's k often give the same explanations, so they alone must not make a majority.
    expected = _PAPERS_DATASETS * len(_PAPERS_STEPS)
    return most([Cell(gap, below=0) for gap in _nudges(rows)], expected)


def _nudges(rows: pd.DataFrame) -> Iterator[Measured]:
    for row in records(rows):
        thin = {"ci_low": nan, "ci_high": nan} if row["users"] < FEWEST_USERS else {}
        name = f"{dataset_label(row['dataset'])}, k = {row['steps']}, η = {row['eta']:g}"
        yield Measured.of(name, row | thin)
