"""The Contra+ paper's side claims: on robustness, γ = 1 and its two metrics."""

from collections.abc import Iterator, Mapping
from math import atanh, hypot, nan, sqrt, tanh
from typing import Any

import pandas as pd

from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.claims.claim import Claim
from contrashift.report.claims.rules import Cell, Finding, Measured, every, most
from contrashift.report.results import STUDY, Results, groups, records
from contrashift.studies.contra.claims.comparisons import (
    FACTORS,
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    SVD,
    without_thin_intervals,
)
from contrashift.studies.contra.claims.side_claim import (
    WITHIN_MARGIN,
    Judge,
    setting_label,
    side_claim,
)

# Rounding can swap two items that nearly tie.
_NEARLY_ALL = 0.95


def remark_claims(results: Results) -> Iterator[Claim]:
    yield _robust_to_factors(results)
    yield _loses_first_place(results)
    yield _gamma_one(results)
    yield _metrics_correlate(results)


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
    return side_claim(
        results,
        without_thin_intervals(rows, results["summary"]),
        judge,
        place="Figure 2",
        text="ML-1M, SVD: Contra+ is robust to the latent dimension.",
        rule=f"every: mean M_contra at 64 and at 128 factors is {WITHIN_MARGIN} of that at 32.",
        rests_on_retraining=True,
    )


def _difference(row: Mapping[str, Any], first: Mapping[str, Any]) -> Measured:
    gap = row["value"] - first["value"]
    half = hypot(*((each["ci_high"] - each["ci_low"]) / 2 for each in (row, first)))
    name = f"M_contra at {row['factors']} factors less that at {first['factors']}"
    return Measured(name, gap, gap - half, gap + half)


def _nearly_all(column: str) -> Judge:
    def judge(rows: pd.DataFrame) -> Finding:
        shares = [(setting_label(key), part[column].min()) for key, part in groups(rows, *STUDY)]
        cells = [Measured(f"{name}, share of users", s, s, s) for name, s in shares]
        return every([Cell(cell, above=_NEARLY_ALL - 1e-9) for cell in cells])

    return judge


def _loses_first_place(results: Results) -> Claim:
    return side_claim(
        results,
        results.rows("grid", model=SVD, method="contra", gamma=1, target=1),
        _nearly_all("lost_first_place"),
        place="Section 3.1",
        text="SVD: with a large enough ε, the recommended item is no longer recommended.",
        rule="every: at γ = 1 and S = 1, the item loses first place for at least 95% of the users.",
    )


def _gamma_one(results: Results) -> Claim:
    return side_claim(
        results,
        results.rows("grid", model=SVD, method=CONTRA_RANKINGS, gamma=1),
        _nearly_all("same_as_similarity"),
        place="Appendix A.1",
        text="SVD: at γ = 1, Contra+ is the item similarity baseline.",
        rule="every: at each S, at least 95% of the users with ε > 0 get the same explanation.",
    )


def _metrics_correlate(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        found = [_correlation(setting_label(key), users) for key, users in groups(rows, *STUDY)]
        return most([Cell(correlation, above=0) for correlation in found])

    return side_claim(
        results,
        results.rows("user_scores", model="mlp", method=CONTRA_RANKINGS),
        judge,
        place="Section 4.3",
        text="MLP: M_contra and the counterfactual metric are correlated.",
        rule="most: across users, the two metrics, averaged over the sizes, correlate above 0.",
        rests_on_retraining=True,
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
