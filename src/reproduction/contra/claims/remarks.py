"""The Contra+ paper's side claims: on robustness, γ = 1 and its two metrics."""

from collections.abc import Iterator
from dataclasses import replace
from math import atanh, isnan, nan, sqrt, tanh

import pandas as pd

from contrashift.evaluation.replicates import user_means
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, Results, distinct, groups, records
from reproduction.contra.claims.judging import (
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    WITHIN_MARGIN,
    Judge,
    difference,
    judged,
    on_papers_data,
    over_replicates,
    setting_label,
    without_thin_intervals,
)
from reproduction.contra.paper import FACTORS, MLP, SVD
from reproduction.contra.readings import Interpretation
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, every, most
from reproduction.verdicts.scope import listing

# Rounding can swap two items that nearly tie.
_NEARLY_ALL = 0.95


def remark_claims(results: Results) -> Iterator[Claim]:
    yield _robust_to_factors(results)
    yield _loses_first_place(results)
    yield _gamma_one(results)
    yield _metrics_correlate(results)


def _robust_to_factors(results: Results) -> Claim:
    def judge(reading: Interpretation) -> Finding:
        rows = reading.rows(results, "summary", method=reading.method, metric="m_contra")
        if not len(rows) or rows["factors"].iloc[0] != FACTORS[0]:
            return NOTHING
        first, *others = records(without_thin_intervals(rows, results["summary"]))
        gaps = [
            difference(
                results,
                "summary",
                f"M_contra at {row['factors']} factors minus that at {first['factors']}",
                row,
                first,
                # More subsets bring in users whose recommendation seldom changes.
                has_interval=row["subsets"] == first["subsets"] and not isnan(row["ci_low"]),
            )
            for row in others
        ]
        return every([Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN) for gap in gaps], 2)

    reading = Interpretation(SVD, ["ml-1m"], FACTORS)
    claim = judged(
        results,
        reading,
        judge,
        section="Figure 2",
        text="ML-1M, SVD: Contra+ is robust to the latent dimension.",
        rule="every: with as many subsets, mean M_contra at 64 and at 128 factors is"
        f" {WITHIN_MARGIN} of that at 32.",
        uses_metrics=True,
    )
    studies = reading.rows(results, "studies")
    if len(distinct(studies, "subsets")) < 2:
        return claim
    sizes = [f"{row['subsets']} at {row['factors']} factors" for row in records(studies)]
    unlike = listing(
        "its studies differ in their subsets, and cannot be compared", "Subsets", sizes
    )
    return replace(claim, scope=[*unlike, *claim.scope])


def _nearly_all(results: Results, column: str, **cell: float) -> Judge:
    def judge(reading: Interpretation) -> Finding:
        rows = reading.rows(results, "grid", method=reading.method, **cell)
        shares = [(setting_label(key), part[column].min()) for key, part in groups(rows, *STUDY)]
        cells = [Measured(f"{name}, share of users", s, s, s) for name, s in shares]
        return every([Cell(cell, above=_NEARLY_ALL - 1e-9) for cell in cells])

    return judge


def _loses_first_place(results: Results) -> Claim:
    return judged(
        results,
        on_papers_data(results, SVD),
        _nearly_all(results, "lost_first_place", gamma=1, target=1),
        section="Section 3.1",
        text="SVD: with a large enough ε, the recommended item is no longer recommended.",
        rule="every: at γ = 1 and S = 1, the item loses first place for at least 95% of the users.",
    )


def _gamma_one(results: Results) -> Claim:
    return judged(
        results,
        on_papers_data(results, SVD),
        _nearly_all(results, "same_as_similarity", gamma=1),
        section="Appendix A.1",
        text="SVD: at γ = 1, Contra+ is the item similarity baseline.",
        rule="every: at each S, at least 95% of the users with ε > 0 get the same explanation.",
    )


def _metrics_correlate(results: Results) -> Claim:
    def judge(reading: Interpretation) -> Finding:
        rows = reading.rows(results, "user_scores", method=reading.method)
        found = []
        for study, users in groups(rows, *STUDY):
            name = f"{setting_label(study)}, r"
            each = Pooled.of(results).by_replicate("user_scores", method=reading.method, **study)
            found.append(over_replicates(name, each) if len(each) else _correlation(name, users))
        return most([Cell(correlation, above=0) for correlation in found])

    return judged(
        results,
        on_papers_data(results, MLP),
        judge,
        section="Section 4.3",
        text="MLP: M_contra and the counterfactual metric are correlated.",
        rule="most: across users, the two metrics, averaged over the sizes, correlate above 0.",
        uses_metrics=True,
    )


def _correlation(name: str, users: pd.DataFrame) -> Measured:
    """Pearson's, with Fisher's interval."""
    pairs = user_means(users)
    if len(pairs) < FEWEST_USERS or (pairs.nunique() < 2).any():
        return Measured(name, nan, nan, nan)
    r = pairs["m_contra"].corr(pairs["counterfactual"])
    z, half = atanh(0.999999 * r), 1.96 / sqrt(len(pairs) - 3)
    return Measured(name, r, tanh(z - half), tanh(z + half))
