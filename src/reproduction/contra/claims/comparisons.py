"""What the Contra+ paper says its Figures 2 to 4 show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label, metric_label
from contrashift.report.results import STUDY, Results, distinct, groups, records, where
from reproduction.contra.claims.judging import (
    COUNTERFACTUAL_MARGIN,
    M_CONTRA_MARGIN,
    judged,
    on_papers_data,
    without_thin_intervals,
)
from reproduction.contra.claims.scope import is_noisy, method_doubts
from reproduction.contra.paper import (
    BASELINES,
    BIASED_SVD,
    DATASETS,
    FACTORS,
    MLP,
    SIZES,
    SVD,
)
from reproduction.contra.readings import Interpretation
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, Verdict, every, most
from reproduction.verdicts.scope import nearest, with_stand_in

_SIZES = tuple(map(str, SIZES))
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
    model: str
    baselines: Sequence[str]
    relation: str = "better"
    sizes: Sequence[str] = _SIZES
    factors: Sequence[int] = ()
    with_counterfactual: bool = True
    decide: Callable[[Sequence[Cell], int], Finding] = every

    def claim(self, results: Results, section: str, text: str, **marks: Any) -> Claim:
        def judge(reading: Interpretation) -> Finding:
            return self._judge(reading.rows(results, "comparisons"), results["summary"], reading)

        reading = Interpretation(self.model, self.datasets, self.factors)
        words = {"section": section, "text": text, "rule": self._rule()}
        methods = [reading.method, *self.baselines]
        claim = judged(
            results,
            reading,
            judge,
            **words,
            uses_metrics=True,
            uses_indicator=True,
            methods=methods,
        )
        doubts = method_doubts(results, reading.studies(results), self.baselines)
        variants = dict(self._variants(results, reading))
        return replace(claim, scope=[*claim.scope, *doubts], variants=variants, **marks)

    def _rule(self) -> str:
        sizes = "over the sizes" if "mean" in self.sizes else f"at sizes {', '.join(self.sizes)}"
        metrics = "both metrics" if self.with_counterfactual else "mean M_contra"
        return (
            f"{self.decide.__name__}: Contra+ minus the baseline, paired by user, "
            f"{_RELATIONS[self.relation]} ({metrics} {sizes})."
        )

    def _judge(
        self, table: pd.DataFrame, summary: pd.DataFrame, reading: Interpretation
    ) -> Finding:
        if not len(table):
            return NOTHING
        metrics = [reading.metric, *["counterfactual"] * self.with_counterfactual]
        wanted = {"baseline": list(self.baselines), "size": list(self.sizes), "metric": metrics}
        rows = where(table.assign(size=table["size"].astype(str)), method=reading.method, **wanted)
        cells = [self._cell(row) for row in records(without_thin_intervals(rows, summary))]
        axes = (self.datasets, self.baselines, self.sizes, self.factors or [0], metrics)
        return self.decide(cells, prod(map(len, axes)))

    def _variants(self, results: Results, reading: Interpretation) -> Iterator[tuple[str, Verdict]]:
        """Each at its own number of factors. One that is all noise would say nothing."""
        models = [SVD, BIASED_SVD] if self.model == SVD else [self.model]
        table = results.rows("sensitivity_comparisons", dataset=list(self.datasets), model=models)
        for key, rows in groups(table, "variant"):
            controls = [results.rows("sensitivity_controls", **s) for s, _ in groups(rows, *STUDY)]
            if set(rows["dataset"]) == set(self.datasets) and not any(map(is_noisy, controls)):
                own = replace(self, factors=distinct(rows, "factors")[:1] if self.factors else ())
                yield (
                    key["variant"],
                    own._judge(rows, results["sensitivity_summary"], reading).verdict,
                )

    def _cell(self, row: dict[str, Any]) -> Cell:
        baseline = BASELINES.get(row["baseline"], row["baseline"])
        parts = [dataset_label(row["dataset"])] if len(self.datasets) > 1 else []
        parts += [f"{row['factors']} factors"] if self.factors else []
        parts += [f"size {row['size']}"] if row["size"] != "mean" else []
        parts += [f"{metric_label(row['metric'])} minus {baseline}'s"]
        margin = COUNTERFACTUAL_MARGIN if row["metric"] == "counterfactual" else M_CONTRA_MARGIN
        bounds = {
            "better": (0, inf),
            "worse": (-inf, 0),
            "on par": (-margin, inf),
            "comparable": (-margin, margin),
        }[self.relation]
        is_lead = self.relation in ("better", "worse")
        return Cell(Measured.of(", ".join(parts), row), *bounds, margin=margin if is_lead else 0)


def figure_claims(results: Results) -> Iterator[Claim]:
    yield from _overall(results)
    yield from _figure_2(results)
    yield from _figure_3(results)
    yield from _figure_4(results)


def _overall(results: Results) -> Iterator[Claim]:
    """The paper's mildest summary of itself: M_contra alone, on average, on several data sets."""
    datasets = on_papers_data(results, SVD).datasets
    mildest = Comparison(datasets, SVD, [], "better", ["mean"], (), False, most)
    for baseline, name in BASELINES.items():
        text = f"With SVD, Contra+ beats {name} on M_contra on several data sets."
        comparison = replace(mildest, baselines=[baseline])
        yield comparison.claim(results, "Sections 1 and 5", text, is_main=True)


def _figure_2(results: Results) -> Iterator[Claim]:
    for baseline, name in BASELINES.items():
        text = f"ML-1M, SVD: Contra+ beats {name} on both metrics, at every dimension and size."
        comparison = Comparison(["ml-1m"], SVD, [baseline], factors=FACTORS)
        yield comparison.claim(results, "Figure 2", text)


def _figure_3(results: Results) -> Iterator[Claim]:
    present = distinct(results["studies"], "dataset")
    for named in ("ml-100k", "netflix"):
        for dataset in with_stand_in(named, present):
            for baseline, name in BASELINES.items():
                # Section 4.2.1 concedes this one tie.
                is_excused = (named, baseline) == ("ml-100k", "similarity")
                sizes = _SIZES[:-1] if is_excused else _SIZES
                when = "sizes 1 to 3" if is_excused else "every size"
                text = f"{dataset_label(dataset)}, SVD: Contra+ beats {name} on both metrics"
                comparison = Comparison([dataset], SVD, [baseline], sizes=sizes)
                marks = {"has_stand_in": dataset != nearest(named, present)}
                yield comparison.claim(results, "Figure 3", f"{text}, at {when}.", **marks)
    tie = Comparison(["ml-100k"], SVD, ["similarity"], "comparable", _SIZES[-1:])
    text = "ML-100k, SVD: item similarity is comparable to Contra+ at size 5."
    yield tie.claim(results, "Section 4.2.1", text)


def _figure_4(results: Results) -> Iterator[Claim]:
    for baseline, name in BASELINES.items():
        overall = Comparison(on_papers_data(results, MLP).datasets, MLP, [baseline], decide=most)
        text = f"MLP: Contra+ beats {name} at most sizes and on most data sets."
        yield overall.claim(results, "Figure 4", text, is_main=True)
    present = distinct(results["studies"], "dataset")
    for named in DATASETS:
        for dataset in with_stand_in(named, present):
            for comparison, text in _section_4_3(dataset, named == "ml-100k"):
                said = f"{dataset_label(dataset)}, MLP: Contra+ {text}."
                marks = {"has_stand_in": dataset != nearest(named, present)}
                yield comparison.claim(results, "Figure 4, section 4.3", said, **marks)


def _section_4_3(dataset: str, is_ml_100k: bool) -> Iterator[tuple[Comparison, str]]:
    on_par = Comparison([dataset], MLP, ["influence"], "on par")
    cheap = replace(on_par, baselines=["random", "similarity"])
    yield cheap, "is on par with random and item similarity, or better"
    if is_ml_100k:
        yield replace(on_par, sizes=_SIZES[:2]), "keeps up with influence at small sizes"
        worse = replace(on_par, relation="worse", sizes=_SIZES[-1:])
        yield worse, "is worse than influence at large sizes"
    else:
        yield on_par, "is on par with influence, or better, on both metrics"
