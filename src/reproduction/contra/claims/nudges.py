"""What the Contra+ paper's appendix A.2 says of the MLP's k and η."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label
from contrashift.report.results import STUDY, Results, distinct, groups, records, where
from reproduction.contra.claims.judging import (
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    WITHIN_MARGIN,
    Judge,
    difference,
    judged,
    on_papers_data,
)
from reproduction.contra.paper import DATASETS, MLP
from reproduction.contra.readings import Interpretation
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, every, most


def nudge_claims(results: Results) -> Iterator[Claim]:
    yield _steps_claim(results)
    yield _eta_claim(results)


def _steps_claim(results: Results) -> Claim:
    def judge(reading: Interpretation) -> Finding:
        rows = _rows(results, reading, "minus_most_steps")
        return _steps_do_not_matter(where(rows, in_paper_grid=True))

    rows = _rows(results, on_papers_data(results, MLP), "minus_most_steps")
    beside = {
        f"at η = {key['eta']:g}, beyond the paper's grid": _steps_do_not_matter(own)
        for key, own in groups(_beyond_the_grid(rows), "eta")
    }
    return _claim(
        results,
        judge,
        beside,
        "MLP: Contra+ is not sensitive to k once the score is under 4.",
        f"every: in the paper's grid, M_contra at each k is {WITHIN_MARGIN} of that at the largest,"
        f" over the users whose score is under 4 at both, where there are {FEWEST_USERS} or more.",
    )


def _eta_claim(results: Results) -> Claim:
    """The paper says it of values above those that it kept."""

    def judge(reading: Interpretation) -> Finding:
        return _larger_eta_is_worse(results, _rows(results, reading, "m_contra"))

    reading = on_papers_data(results, MLP)
    rows = _rows(results, reading, "m_contra")
    beside = {
        f"at k = {key['steps']} alone": _larger_eta_is_worse(results, own)
        for key, own in groups(rows, "steps")
    }
    within = where(_rows(results, reading, "minus_smallest_eta"), in_paper_grid=True)
    beside["between the paper's own two values"] = _mostly_below_zero(list(_gaps(within)), within)
    return _claim(
        results,
        judge,
        beside,
        "MLP: a higher η works less well.",
        "most: over the three data sets, the paper's k and each η above its grid, M_contra minus"
        " that at the paper's largest η is below 0.",
    )


def _claim(
    results: Results, judge: Judge, beside: dict[str, Finding], text: str, rule: str
) -> Claim:
    reading = on_papers_data(results, MLP)
    claim = judged(
        results, reading, judge, section="Appendix A.2", text=text, rule=rule, uses_metrics=True
    )
    return replace(claim, others={**claim.others, **beside})


def _rows(results: Results, reading: Interpretation, metric: str) -> pd.DataFrame:
    """With the sense of "liked" that the first replicate's tuning chose."""
    rows = reading.rows(results, "mlp_sensitivity", metric=metric, method=reading.method)
    parts = [rows.iloc[:0]]
    for study, own in groups(rows, *STUDY):
        chosen = results.rows("tuning", method=reading.method, chosen=True, **study)
        parts.append(
            where(own, liked_by=(distinct(chosen, "liked_by") or distinct(own, "liked_by"))[0])
        )
    return pd.concat(parts)


def _beyond_the_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """At the paper's k, and at an η above its own."""
    in_grid = where(rows, in_paper_grid=True)
    if not len(in_grid):
        return in_grid
    return where(rows[rows["eta"] > in_grid["eta"].max()], steps=distinct(in_grid, "steps"))


def _steps_do_not_matter(rows: pd.DataFrame) -> Finding:
    if not len(rows):
        return NOTHING
    # The claim speaks only of users whose score has fallen under 4.
    counted = rows[rows["users"] >= FEWEST_USERS]
    gaps = _gaps(counted if len(counted) else rows)
    return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in gaps])


def _larger_eta_is_worse(results: Results, rows: pd.DataFrame) -> Finding:
    larger, in_grid = _beyond_the_grid(rows), where(rows, in_paper_grid=True)
    gaps = []
    for row in records(larger):
        own = where(in_grid, dataset=row["dataset"], steps=row["steps"])
        for papers in records(own.nlargest(1, "eta")):
            has_interval = row["users"] >= FEWEST_USERS
            gaps.append(
                difference(results, "mlp_sensitivity", _name(row), row, papers, has_interval)
            )
    return _mostly_below_zero(gaps, larger)


def _mostly_below_zero(gaps: list[Measured], rows: pd.DataFrame) -> Finding:
    # One data set's cells often give the same explanations, so they alone must not make a majority.
    expected = len(DATASETS) * len(distinct(rows, "steps")) * len(distinct(rows, "eta"))
    return most([Cell(gap, below=0, margin=M_CONTRA_MARGIN) for gap in gaps], expected)


def _gaps(rows: pd.DataFrame) -> Iterator[Measured]:
    return (Measured.of(_name(row), row, row["users"] >= FEWEST_USERS) for row in records(rows))


def _name(row: dict[str, Any]) -> str:
    return f"{dataset_label(row['dataset'])}, k = {row['steps']}, η = {row['eta']:g}"
