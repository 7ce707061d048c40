"""What the Contra+ paper's appendix A.2 says of the MLP's k and η."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, distinct, groups, records, where
from reproduction.contra.claims.judging import (
    M_CONTRA_MARGIN,
    WITHIN_MARGIN,
    difference,
    judged,
)
from reproduction.contra.paper import DATASETS, MLP
from reproduction.contra.readings import Reading, on_papers_data
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import FEWEST_USERS, Cell, Finding, Measured, every, most


def nudge_claims(results: Pooled) -> Iterator[Claim]:
    reading = on_papers_data(results, MLP)
    yield _steps_claim(reading)
    yield _eta_claim(reading)


def _steps_claim(reading: Reading) -> Claim:
    claim = judged(
        reading,
        lambda each: _steps_do_not_matter(_rows(each, "minus_most_steps", in_paper_grid=True)),
        id="mlp-steps-do-not-matter",
        section="Appendix A.2",
        text="MLP: Contra+ is not sensitive to k once the score is under 4.",
        rule=f"every: in the paper's grid, M_contra at each k is {WITHIN_MARGIN} of that at the"
        " largest, over the users whose score is under 4 at both, where there are"
        f" {FEWEST_USERS} or more.",
    )
    beside = {
        f"at η = {key['eta']:g}, beyond the paper's grid": _steps_do_not_matter(own)
        for key, own in groups(_beyond_the_grid(_rows(reading, "minus_most_steps")), "eta")
    }
    return replace(claim, others={**claim.others, **beside})


def _eta_claim(reading: Reading) -> Claim:
    """The paper says this of values of η above those that it kept."""
    claim = judged(
        reading,
        lambda each: _larger_eta_is_worse(each.results, _rows(each, "m_contra")),
        id="mlp-higher-eta-is-worse",
        section="Appendix A.2",
        text="MLP: a higher η works less well.",
        rule="most: over the three data sets, the paper's k and each η above its grid, M_contra"
        " minus that at the paper's largest η is below 0.",
    )
    beside = {
        f"at k = {key['steps']} alone": _larger_eta_is_worse(reading.results, own)
        for key, own in groups(_rows(reading, "m_contra"), "steps")
    }
    within = _rows(reading, "minus_smallest_eta", in_paper_grid=True)
    beside["between the paper's own two values"] = _mostly_below_zero(_gaps(within), within)
    return replace(claim, others={**claim.others, **beside})


def _rows(reading: Reading, metric: str, **wanted: bool) -> pd.DataFrame:
    """The rows of a metric, for the sense of "liked" that the first replicate's tuning chose."""
    rows = reading.rows("mlp_sensitivity", metric=metric, method=reading.method, **wanted)
    parts = [rows.iloc[:0]]
    for study, own in groups(rows, *STUDY):
        chosen = reading.results.rows("tuning", method=reading.method, chosen=True, **study)
        liking = (distinct(chosen, "liked_by") or distinct(own, "liked_by"))[0]
        parts.append(where(own, liked_by=liking))
    return pd.concat(parts)


def _beyond_the_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows at the paper's values of k, and at an η above its own."""
    in_grid = where(rows, in_paper_grid=True)
    return where(rows[rows["eta"] > in_grid["eta"].max()], steps=distinct(in_grid, "steps"))


def _steps_do_not_matter(rows: pd.DataFrame) -> Finding:
    # The claim speaks only of users whose score has fallen under 4.
    counted = rows[rows["users"] >= FEWEST_USERS]
    gaps = _gaps(counted if len(counted) else rows)
    return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in gaps])


def _larger_eta_is_worse(results: Pooled, rows: pd.DataFrame) -> Finding:
    larger, gaps = _beyond_the_grid(rows), []
    for row in records(larger):
        own = where(rows, in_paper_grid=True, dataset=row["dataset"], steps=row["steps"])
        gaps += [
            difference(
                results, "mlp_sensitivity", _name(row), (row, papers), row["users"] >= FEWEST_USERS
            )
            for papers in records(own.nlargest(1, "eta"))
        ]
    return _mostly_below_zero(gaps, larger)


def _mostly_below_zero(gaps: list[Measured], rows: pd.DataFrame) -> Finding:
    # One data set's cells often give the same explanations, so they alone must not make a majority.
    expected = len(DATASETS) * len(distinct(rows, "steps")) * len(distinct(rows, "eta"))
    return most([Cell(gap, below=0, margin=M_CONTRA_MARGIN) for gap in gaps], expected)


def _gaps(rows: pd.DataFrame) -> list[Measured]:
    return [Measured.of(_name(row), row, row["users"] >= FEWEST_USERS) for row in records(rows)]


def _name(row: dict[str, Any]) -> str:
    return f"{dataset_label(row['dataset'])}, k = {row['steps']}, η = {row['eta']:g}"
