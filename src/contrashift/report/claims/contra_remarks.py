"""The Contra+ paper's side claims: on robustness, speed, γ = 1, k and η."""

from collections.abc import Callable, Iterator, Mapping
from math import atanh, hypot, nan, sqrt, tanh
from typing import Any

import pandas as pd

from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.claims.claim import CONTRA_PLUS, Claim
from contrashift.report.claims.contra_figures import (
    FACTORS,
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    SVD,
    reading_name,
    without_thin_intervals,
)
from contrashift.report.claims.rules import NOTHING, Cell, Finding, Measured, Verdict, every, most
from contrashift.report.claims.scope import study_scope
from contrashift.report.names import dataset_label
from contrashift.report.results import STUDY, Results, distinct, groups, records, where

Judge = Callable[[pd.DataFrame], Finding]

_WITHIN = f"within ±{M_CONTRA_MARGIN} points"
_SLOWER = 5
# Rounding can swap two items that nearly tie.
_NEARLY_ALL = 0.95


def remark_claims(results: Results) -> Iterator[Claim]:
    yield _robust_to_factors(results)
    yield _loses_first_place(results)
    yield _gamma_one(results)
    yield _under_a_second(results)
    yield _influence_is_slower(results, ("mlp",), "Section 3.2", "MLP")
    yield _influence_is_slower(results, SVD, "Section 5", "SVD")
    yield _metrics_correlate(results)
    yield _steps_do_not_matter(results)
    yield _larger_eta_is_worse(results)


def _claim(
    results: Results,
    rows: pd.DataFrame,
    judge: Judge,
    by: tuple[str, ...] = (),
    *,
    place: str,
    text: str,
    rule: str,
) -> Claim:
    """Each model and ranking is a reading, and so is each value of the columns `by`."""
    readings = {}
    for key, reading in groups(rows, "model", "seed", "method", *by):
        options = [f"{column} = {key[column]}" for column in by if column not in STUDY]
        readings[", ".join([reading_name(key), *options])] = judge(reading)
    return Claim(CONTRA_PLUS, place, text, rule, readings, study_scope(results, rows))


def _setting(row: Mapping[str, Any]) -> str:
    return f"{dataset_label(row['dataset'])}, {row['factors']} factors"


def _robust_to_factors(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        first, *others = records(rows.sort_values("factors"))
        gaps = [_difference(other, first) for other in others]
        return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in gaps], 2)

    rows = results.rows(
        "summary",
        dataset="ml-1m",
        model=SVD,
        factors=FACTORS,
        method=CONTRA_RANKINGS,
        metric="m_contra",
    )
    return _claim(
        results,
        without_thin_intervals(rows, results["summary"]),
        judge,
        place="Figure 2",
        text="ML-1M, SVD: Contra+ is robust to the latent dimension.",
        rule=f"every: mean M_contra at 64 and at 128 factors is {_WITHIN} of that at 32.",
    )


def _difference(row: Mapping[str, Any], first: Mapping[str, Any]) -> Measured:
    gap = row["value"] - first["value"]
    half = hypot(*((each["ci_high"] - each["ci_low"]) / 2 for each in (row, first)))
    name = f"M_contra at {row['factors']} factors less that at {first['factors']}"
    return Measured(name, gap, gap - half, gap + half)


def _nearly_all(column: str) -> Judge:
    def judge(rows: pd.DataFrame) -> Finding:
        shares = [(_setting(key), part[column].min()) for key, part in groups(rows, *STUDY)]
        cells = [Measured(f"{name}, share of users", s, s, s) for name, s in shares]
        return every([Cell(cell, above=_NEARLY_ALL - 1e-9) for cell in cells])

    return judge


def _loses_first_place(results: Results) -> Claim:
    return _claim(
        results,
        results.rows("grid", model=SVD, method="contra", gamma=1, target=1),
        _nearly_all("lost_first_place"),
        place="Section 3.1",
        text="SVD: with a large enough ε, the recommended item is no longer recommended.",
        rule="every: at γ = 1 and S = 1, the item loses first place for at least 95% of the users.",
    )


def _gamma_one(results: Results) -> Claim:
    return _claim(
        results,
        results.rows("grid", model=SVD, method=CONTRA_RANKINGS, gamma=1),
        _nearly_all("same_as_similarity"),
        place="Appendix A.1",
        text="SVD: at γ = 1, Contra+ is the item similarity baseline.",
        rule="every: at each S, at least 95% of the users with ε > 0 get the same explanation.",
    )


def _under_a_second(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        times = [Measured(f"{_setting(row)}, seconds", *_seconds(row)) for row in records(rows)]
        return every([Cell(time, below=1) for time in times])

    return _claim(
        results,
        results.rows("timings", model="mlp", method=CONTRA_RANKINGS),
        judge,
        place="Section 3.2",
        text="MLP: a Contra+ explanation takes less than a second.",
        rule="every: the CPU time a user, from its 10th to its 90th percentile, is under 1 s.",
    )


def _seconds(row: Mapping[str, Any]) -> tuple[float, float, float]:
    median, low, high = (max(row[f"{name}_seconds"], 1e-9) for name in ("median", "p10", "p90"))
    return median, low, high


def _influence_is_slower(results: Results, models: tuple[str, ...], place: str, name: str) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        contra = records(rows)[0]
        influence = {"method": "influence"} | {column: contra[column] for column in STUDY}
        if not (timed := records(results.rows("timings", **influence))):
            return NOTHING
        (a, a_low, a_high), (b, b_low, b_high) = _seconds(timed[0]), _seconds(contra)
        ratio = Measured("Influence's time over Contra+'s", a / b, a_low / b_high, a_high / b_low)
        found = every([Cell(ratio, above=_SLOWER)])
        is_cheap = len(results.rows("tuning", chosen=True, scope="user", **influence)) > 0
        if is_cheap and found.verdict != Verdict.HOLDS:
            why = "Tuning chose influence on the user's parameters, not the paper's costly kind."
            return Finding(Verdict.INCONCLUSIVE, f"{found.evidence} {why}")
        return found

    return _claim(
        results,
        results.rows("timings", model=models, method=CONTRA_RANKINGS),
        judge,
        by=("dataset", "factors"),
        place=place,
        text=f"{name}: influence can take far longer than Contra+ (at least {_SLOWER} times).",
        rule=f"every: in some setting, influence's 10th percentile of CPU time is over {_SLOWER}"
        " times Contra+'s 90th.",
    )


def _metrics_correlate(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        found = [_correlation(_setting(key), users) for key, users in groups(rows, *STUDY)]
        return most([Cell(correlation, above=0) for correlation in found])

    return _claim(
        results,
        results.rows("user_scores", model="mlp", method=CONTRA_RANKINGS),
        judge,
        place="Section 4.3",
        text="MLP: M_contra and the counterfactual metric are correlated.",
        rule="most: across users, the two metrics, averaged over the sizes, correlate above 0.",
    )


def _correlation(name: str, users: pd.DataFrame) -> Measured:
    """Pearson's, with Fisher's interval."""
    means = {
        m: users.filter(regex=rf"^{m}_\d").mean(axis=1) for m in ("m_contra", "counterfactual")
    }
    pairs = pd.DataFrame(means).dropna()
    if len(pairs) < FEWEST_USERS or (pairs.nunique() < 2).any():
        return Measured(name, nan, nan, nan)
    r = pairs["m_contra"].corr(pairs["counterfactual"])
    z, half = atanh(0.999999 * r), 1.96 / sqrt(len(pairs) - 3)
    return Measured(f"{name}, r", r, tanh(z - half), tanh(z + half))


def _nudges(rows: pd.DataFrame) -> Iterator[Measured]:
    for row in records(rows):
        thin = {"ci_low": nan, "ci_high": nan} if row["users"] < FEWEST_USERS else {}
        name = f"{dataset_label(row['dataset'])}, k = {row['steps']}, η = {row['eta']:g}"
        yield Measured.of(name, row | thin)


def _steps_do_not_matter(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        # The claim speaks only of users whose score has fallen under 4.
        counted = rows[rows["users"] >= FEWEST_USERS]
        if not len(counted):
            return Finding(Verdict.INCONCLUSIVE, "Too few users' scores fall under 4.")
        return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in _nudges(counted)])

    return _claim(
        results,
        results.rows("mlp_sensitivity", metric="minus_most_steps", in_paper_grid=True),
        judge,
        by=("liked_by",),
        place="Appendix A.2",
        text="MLP: Contra+ is not sensitive to k once the score is under 4.",
        rule=f"every: on the paper's grid, M_contra is {_WITHIN} of that at the largest k, over"
        " the users whose score is under 4 at both.",
    )


def _larger_eta_is_worse(results: Results) -> Claim:
    rows = results.rows("mlp_sensitivity", metric="minus_smallest_eta")
    papers_steps = distinct(results.rows("mlp_sensitivity", in_paper_grid=True), "steps")
    return _claim(
        results,
        where(rows, steps=papers_steps) if papers_steps else rows,
        lambda reading: most([Cell(gap, below=0) for gap in _nudges(reading)]),
        by=("liked_by", "eta"),
        place="Appendix A.2",
        text="MLP: a higher η works less well.",
        rule="most: over data sets and the paper's k, M_contra less that at the smallest η is"
        " below 0. Each higher η is a reading.",
    )
