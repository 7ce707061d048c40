"""The Contra+ paper's side claims, on robustness, γ = 1 and its metrics; our check on comebacks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import atanh, isnan, nan, sqrt, tanh

import pandas as pd

from contrashift.evaluation.replicates import user_means
from contrashift.evaluation.statistics import CORRELATION
from contrashift.report.names import dataset_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, distinct, groups, records
from reproduction.contra.claims.judging import (
    M_CONTRA_MARGIN,
    WITHIN_MARGIN,
    difference,
    judged,
    over_replicates,
    setting_label,
    without_thin_intervals,
)
from reproduction.contra.paper import FACTORS, MLP, SVD
from reproduction.contra.readings import Reading, on_papers_data
from reproduction.verdicts.claim import OUR_CHECKS, Claim
from reproduction.verdicts.rules import FEWEST_USERS, NOTHING, Cell, Finding, Measured, every, most
from reproduction.verdicts.scope import listing

# Rounding can swap two items that nearly tie.
_NEARLY_ALL = 0.95


def remark_claims(results: Pooled) -> Iterator[Claim]:
    yield _robustness_claim(Reading(results, SVD, ["ml-1m"], FACTORS))
    yield judged(
        on_papers_data(results, SVD),
        partial(_holds_for_nearly_all, column="lost_first_place", gamma=1, target=1),
        id="svd-loses-first-place",
        section="Section 3.1",
        text="SVD: with a large enough ε, the recommended item is no longer recommended.",
        rule="every: at γ = 1 and S = 1, the item loses first place for at least 95% of the users.",
        uses_metrics=False,
    )
    yield judged(
        on_papers_data(results, SVD),
        partial(_holds_for_nearly_all, column="same_as_similarity", gamma=1),
        id="svd-gamma-1-is-similarity",
        section="Appendix A.1",
        text="SVD: at γ = 1, Contra+ is the item similarity baseline.",
        rule="every: at each S, at least 95% of the users with ε > 0 get the same explanation.",
        uses_metrics=False,
    )
    yield judged(
        on_papers_data(results, MLP),
        _metrics_correlate,
        id="mlp-metrics-correlate",
        section="Section 4.3",
        text="MLP: M_contra and the counterfactual metric are correlated.",
        rule="most: across users, the two metrics, averaged over the sizes, correlate above 0.",
    )


def comeback_checks(results: Pooled) -> Iterator[Claim]:
    for dataset in on_papers_data(results, SVD).datasets:
        yield judged(
            Reading(results, SVD, [dataset]),
            _most_changes_are_comebacks,
            id=f"most-changes-are-comebacks-{dataset}",
            paper=OUR_CHECKS,
            section="Removed items that come back",
            text=f"{dataset_label(dataset)}, SVD: most changes that random removals cause are a"
            " removed item taking first place.",
            rule="every: of the random subsets that change the recommendation, in over half a"
            " removed item takes first place.",
            methods=(),
        )


def _robustness_claim(reading: Reading) -> Claim:
    claim = judged(
        reading,
        _factors_do_not_matter,
        id="svd-robust-to-factors",
        section="Figure 2",
        text="ML-1M, SVD: Contra+ is robust to the latent dimension.",
        rule="every: with as many subsets, mean M_contra at 64 and at 128 factors is"
        f" {WITHIN_MARGIN} of that at 32.",
    )
    studies = reading.rows("studies")
    if len(distinct(studies, "subsets")) < 2:
        return claim
    sizes = [f"{row['subsets']} at {row['factors']} factors" for row in records(studies)]
    phrase = "its studies differ in their subsets, and cannot be compared"
    return replace(claim, scope=[*listing(phrase, "Subsets", sizes), *claim.scope])


def _factors_do_not_matter(reading: Reading) -> Finding:
    rows = reading.rows("summary", method=reading.method, metric="m_contra")
    if not len(rows) or rows["factors"].iloc[0] != FACTORS[0]:
        return NOTHING
    first, *others = records(without_thin_intervals(rows, reading.results["summary"]))
    cells = []
    for row in others:
        name = f"M_contra at {row['factors']} factors minus that at {first['factors']}"
        # More subsets bring in users whose recommendation seldom changes.
        has_interval = row["subsets"] == first["subsets"] and not isnan(row["ci_low"])
        gap = difference(reading.results, "summary", name, (row, first), has_interval)
        cells.append(Cell(gap, -M_CONTRA_MARGIN, M_CONTRA_MARGIN))
    return every(cells, 2)


def _holds_for_nearly_all(reading: Reading, column: str, **cell: float) -> Finding:
    rows = reading.rows("grid", method=reading.method, **cell)
    shares = [(setting_label(key), part[column].min()) for key, part in groups(rows, *STUDY)]
    cells = [Measured(f"{name}, share of users", s, s, s) for name, s in shares]
    return every([Cell(cell, above=_NEARLY_ALL - 1e-9) for cell in cells])


def _metrics_correlate(reading: Reading) -> Finding:
    found = []
    for study, users in groups(reading.rows("user_scores", method=reading.method), *STUDY):
        name = f"{setting_label(study)}, r"
        each = reading.results.by_replicate("user_scores", method=reading.method, **study)
        found.append(
            over_replicates(name, each, CORRELATION) if len(each) else _correlation(name, users)
        )
    return most([Cell(correlation, above=0) for correlation in found])


def _correlation(name: str, users: pd.DataFrame) -> Measured:
    """Pearson's correlation of the two metrics, with Fisher's interval."""
    pairs = user_means(users)
    if len(pairs) < FEWEST_USERS or (pairs.nunique() < 2).any():
        return Measured(name, nan, nan, nan)
    r = pairs["m_contra"].corr(pairs["counterfactual"])
    z, half = atanh(0.999999 * r), 1.96 / sqrt(len(pairs) - 3)
    return Measured(name, r, tanh(z - half), tanh(z + half))


def _most_changes_are_comebacks(reading: Reading) -> Finding:
    if reading.method != "contra":
        return NOTHING
    rows = reading.rows("comebacks")
    shares = [
        Measured.of("Share of the changes, in percent", row, row["users"] >= FEWEST_USERS)
        for row in records(rows[rows["method"].isna()])
    ]
    return every([Cell(share, above=50) for share in shares])
