"""What the Contra+ paper says its Figures 2 to 4 show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, nan, prod
from typing import Any

import pandas as pd

from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.claims.claim import CONTRA_PLUS, Claim
from contrashift.report.claims.rules import (
    Cell,
    Finding,
    Measured,
    Verdict,
    across_readings,
    every,
    most,
)
from contrashift.report.claims.scope import (
    comparison_doubts,
    is_noisy,
    nearest,
    study_scope,
    with_stand_in,
)
from contrashift.report.names import dataset_label, method_label, metric_label, model_label
from contrashift.report.results import STUDY, Results, distinct, groups, records, where

SVD = ("svd", "svd-biased")
FACTORS = (32, 64, 128)
# Differences, in points, that we count as "on par": the paper gives none.
M_CONTRA_MARGIN, COUNTERFACTUAL_MARGIN = 2.5, 10
# A bootstrap over fewer users is too narrow to decide anything.
FEWEST_USERS = 10

_SIZES = ("1", "2", "3", "5")
_BASELINES = {"random": "random", "similarity": "item similarity", "influence": "influence"}
_INDICATORS = {"m_contra": "count", "m_contra_literal": "literal indicator"}
_RELATIONS = {
    "better": "is above 0",
    "worse": "is below 0",
    "on par": f"is above −{M_CONTRA_MARGIN} points of M_contra, −{COUNTERFACTUAL_MARGIN} of the"
    " counterfactual metric",
    "comparable": f"is within ±{M_CONTRA_MARGIN} points of M_contra, ±{COUNTERFACTUAL_MARGIN} of"
    " the counterfactual metric",
}


@dataclass(frozen=True)
class Comparison:
    """Contra+ against baselines, in each cell of data set × factors × size × metric."""

    datasets: Sequence[str]
    models: Sequence[str]
    baselines: Sequence[str]
    relation: str = "better"
    sizes: Sequence[str] = _SIZES
    # Where the paper names none, each number of factors is a reading.
    factors: Sequence[int] = ()
    with_counterfactual: bool = True
    decide: Callable[[Sequence[Cell], int], Finding] = every

    def claim(self, results: Results, place: str, text: str) -> Claim:
        rows = self._rows(results, "")
        variants = {
            key["variant"]: self._variant_verdict(variant)
            for key, variant in groups(self._rows(results, "sensitivity_"), "variant")
            if set(variant["dataset"]) == set(self.datasets) and _can_decide(results, variant)
        }
        scope = study_scope(results, rows) + comparison_doubts(results, rows)
        return Claim(CONTRA_PLUS, place, text, self._rule(), self._readings(rows), scope, variants)

    def _rule(self) -> str:
        sizes = "over the sizes" if "mean" in self.sizes else f"at sizes {', '.join(self.sizes)}"
        metrics = "both metrics" if self.with_counterfactual else "mean M_contra"
        return (
            f"{self.decide.__name__}: Contra+ less the baseline, paired by user, "
            f"{_RELATIONS[self.relation]} ({metrics} {sizes})."
        )

    def _rows(self, results: Results, prefix: str) -> pd.DataFrame:
        wanted: dict[str, Any] = {"dataset": list(self.datasets), "model": list(self.models)}
        wanted |= {"factors": list(self.factors)} if self.factors else {}
        table = results.rows(f"{prefix}comparisons", method=CONTRA_RANKINGS, **wanted)
        if not len(table):
            return table
        table = table.assign(size=table["size"].astype(str))
        rows = where(table, baseline=list(self.baselines), size=list(self.sizes))
        return without_thin_intervals(rows, results[f"{prefix}summary"])

    def _variant_verdict(self, rows: pd.DataFrame) -> Verdict:
        """A variant has one number of factors, so it could never hold for all of Figure 2's."""
        own = replace(self, factors=distinct(rows, "factors")) if self.factors else self
        return across_readings(list(own._readings(rows).values()))

    def _readings(self, rows: pd.DataFrame) -> dict[str, Finding]:
        axes = (self.datasets, self.baselines, self.sizes, self.factors or [0])
        expected = prod(map(len, axes)) * (1 + self.with_counterfactual)
        by_factors = ["factors"] if len(self.datasets) == 1 and not self.factors else []
        others = ["counterfactual"] if self.with_counterfactual else []
        findings = {}
        for key, reading in groups(rows, "model", *by_factors, "seed", "method"):
            for metric, indicator in _INDICATORS.items():
                cells = [self._cell(r) for r in records(where(reading, metric=[metric, *others]))]
                findings[f"{reading_name(key)}, {indicator}"] = self.decide(cells, expected)
        return findings

    def _cell(self, row: dict[str, Any]) -> Cell:
        parts = [dataset_label(row["dataset"])] if len(self.datasets) > 1 else []
        parts += [f"{row['factors']} factors"] if self.factors else []
        parts += [f"size {row['size']}"] if row["size"] != "mean" else []
        parts += [f"{metric_label(row['metric'])} less {_BASELINES[row['baseline']]}'s"]
        margin = COUNTERFACTUAL_MARGIN if row["metric"] == "counterfactual" else M_CONTRA_MARGIN
        bounds = {
            "better": (0, inf),
            "worse": (-inf, 0),
            "on par": (-margin, inf),
            "comparable": (-margin, margin),
        }[self.relation]
        return Cell(Measured.of(", ".join(parts), row), *bounds)


def _can_decide(results: Results, variant: pd.DataFrame) -> bool:
    """A variant that is all noise would leave every claim inconclusive."""
    studies = (study for study, _ in groups(variant, *STUDY))
    return not any(is_noisy(results.rows("sensitivity_controls", **study)) for study in studies)


def reading_name(key: dict[str, Any]) -> str:
    parts = [dataset_label(key["dataset"])] if "dataset" in key else []
    parts += [model_label(key["model"])]
    parts += [f"{key['factors']} factors"] if "factors" in key else []
    parts += [f"seed {key['seed']}"] if key["seed"] else []
    return ", ".join([*parts, method_label(key["method"])])


def without_thin_intervals(rows: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """Drop the intervals of studies in which too few users have an M_contra."""
    rows = rows.copy()
    for study, part in groups(rows, *STUDY):
        sizes = records(where(summary, metric="m_contra", **study))
        if sizes and sizes[0]["users"] - sizes[0]["users_left_out"] < FEWEST_USERS:
            rows.loc[part.index, ["ci_low", "ci_high"]] = nan
    return rows


def figure_claims(results: Results) -> Iterator[Claim]:
    yield from _overall(results)
    yield from _figure_2(results)
    yield from _figure_3(results)
    yield from _figure_4(results)


def _three_datasets(results: Results, models: Sequence[str]) -> list[str]:
    present = distinct(results.rows("comparisons", model=list(models)), "dataset")
    return [nearest(name, present) for name in ("ml-100k", "ml-1m", "netflix")]


def _overall(results: Results) -> Iterator[Claim]:
    """The paper's mildest summary of itself: M_contra alone, on average, on several data sets."""
    datasets = _three_datasets(results, SVD)
    mildest = Comparison(datasets, SVD, [], "better", ["mean"], [32], False, most)
    for baseline, name in _BASELINES.items():
        text = f"With SVD, Contra+ beats {name} on M_contra on several data sets."
        yield replace(mildest, baselines=[baseline]).claim(results, "Sections 1 and 5", text)


def _figure_2(results: Results) -> Iterator[Claim]:
    for baseline, name in _BASELINES.items():
        text = f"ML-1M, SVD: Contra+ beats {name} on both metrics, at every dimension and size."
        comparison = Comparison(["ml-1m"], SVD, [baseline], factors=FACTORS)
        yield comparison.claim(results, "Figure 2", text)


def _figure_3(results: Results) -> Iterator[Claim]:
    present = distinct(results.rows("comparisons", model=SVD), "dataset")
    for named in ("ml-100k", "netflix"):
        for dataset in with_stand_in(named, present):
            for baseline, name in _BASELINES.items():
                # Section 4.2.1 concedes this one tie.
                is_excused = (named, baseline) == ("ml-100k", "similarity")
                sizes = _SIZES[:-1] if is_excused else _SIZES
                when = "sizes 1 to 3" if is_excused else "every size"
                text = f"{dataset_label(dataset)}, SVD: Contra+ beats {name} on both metrics"
                comparison = Comparison([dataset], SVD, [baseline], sizes=sizes)
                yield comparison.claim(results, "Figure 3", f"{text}, at {when}.")
    tie = Comparison(["ml-100k"], SVD, ["similarity"], "comparable", _SIZES[-1:])
    text = "ML-100k, SVD: item similarity is comparable to Contra+ at size 5."
    yield tie.claim(results, "Section 4.2.1", text)


def _figure_4(results: Results) -> Iterator[Claim]:
    for baseline, name in _BASELINES.items():
        overall = Comparison(_three_datasets(results, ["mlp"]), ["mlp"], [baseline], decide=most)
        text = f"MLP: Contra+ beats {name} at most sizes and on most data sets."
        yield overall.claim(results, "Figure 4", text)
    present = distinct(results.rows("comparisons", model="mlp"), "dataset")
    for named in ("ml-100k", "ml-1m", "netflix"):
        for dataset in with_stand_in(named, present):
            for comparison, text in _section_4_3(dataset, named == "ml-100k"):
                said = f"{dataset_label(dataset)}, MLP: Contra+ {text}."
                yield comparison.claim(results, "Figure 4, section 4.3", said)


def _section_4_3(dataset: str, is_ml_100k: bool) -> Iterator[tuple[Comparison, str]]:
    on_par = Comparison([dataset], ["mlp"], ["influence"], "on par")
    cheap = replace(on_par, baselines=["random", "similarity"])
    yield cheap, "is on par with random and item similarity, or better"
    if is_ml_100k:
        yield replace(on_par, sizes=_SIZES[:2]), "keeps up with influence at small sizes"
        worse = replace(on_par, relation="worse", sizes=_SIZES[-1:])
        yield worse, "is worse than influence at large sizes"
    else:
        yield on_par, "is on par with influence, or better, on both metrics"
