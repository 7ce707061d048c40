"""The claims that compare Contra+ with a baseline: the paper's Figures 2 to 4, and our control."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, distinct, groups, records, where
from reproduction.contra.claims.judging import (
    COUNTERFACTUAL_MARGIN,
    M_CONTRA_MARGIN,
    judged,
    without_thin_intervals,
)
from reproduction.contra.claims.scope import method_doubts, placebo_overlaps
from reproduction.contra.paper import (
    BASELINES,
    BIASED_SVD,
    CONTROL,
    DATASETS,
    FACTORS,
    MLP,
    SIZES,
    SVD,
)
from reproduction.contra.readings import Reading, on_papers_data
from reproduction.names import metric_label
from reproduction.verdicts.claim import OUR_CHECKS, Claim
from reproduction.verdicts.rules import Cell, Finding, Measured, Verdict, every, most
from reproduction.verdicts.scope import with_stand_in

_SIZES = tuple(map(str, SIZES))
_IN_PLAIN_WORDS = {
    "random": "random items",
    "similarity": "similar items",
    "influence": "influence",
}
_RELATIONS = {
    "better": "is above 0",
    "worse": "is below 0",
    "on par": f"is above −{M_CONTRA_MARGIN} points of M_contra, −{COUNTERFACTUAL_MARGIN} of the"
    " counterfactual metric",
    "comparable": f"is within ±{M_CONTRA_MARGIN} points of M_contra, ±{COUNTERFACTUAL_MARGIN} of"
    " the counterfactual metric",
}


@dataclass(frozen=True)
class _Comparison:
    """Contra+ against baselines, in each cell of data set × factors × size × metric."""

    reading: Reading
    baselines: Sequence[str]
    relation: str = "better"
    sizes: Sequence[str] = _SIZES
    with_counterfactual: bool = True
    decide: Callable[[Sequence[Cell], int], Finding] = every

    def claim(self, **fields: Any) -> Claim:
        sizes = "over the sizes" if "mean" in self.sizes else f"at sizes {', '.join(self.sizes)}"
        metrics = "both metrics" if self.with_counterfactual else "mean M_contra"
        claim = judged(
            self.reading,
            lambda each: self._judge(each, each.rows("comparisons"), each.results["summary"]),
            uses_indicator=True,
            methods=[self.reading.method, *self.baselines],
            rule=f"{self.decide.__name__}: Contra+ minus the baseline, paired by user, "
            f"{_RELATIONS[self.relation]} ({metrics} {sizes}).",
            variants=dict(self._variants()),
            **fields,
        )
        return replace(claim, scope=[*claim.scope, *method_doubts(self.reading, self.baselines)])

    def _judge(self, reading: Reading, table: pd.DataFrame, summary: pd.DataFrame) -> Finding:
        metrics = [reading.metric, *["counterfactual"] * self.with_counterfactual]
        wanted = {"baseline": list(self.baselines), "size": list(self.sizes), "metric": metrics}
        rows = where(table.astype({"size": str}), method=reading.method, **wanted)
        cells = [self._cell(row) for row in records(without_thin_intervals(rows, summary))]
        axes = (reading.datasets, self.baselines, self.sizes, self.reading.factors or [0], metrics)
        return self.decide(cells, prod(map(len, axes)))

    def _variants(self) -> Iterator[tuple[str, Verdict]]:
        """The verdict under each sensitivity variant that is not all noise, at its own factors."""
        reading, results = self.reading, self.reading.results
        models = [SVD, BIASED_SVD] if reading.model == SVD else [reading.model]
        table = results.rows(
            "sensitivity_comparisons", dataset=list(reading.datasets), model=models
        )
        for key, rows in groups(table, "variant"):
            controls = [results.rows("sensitivity_controls", **s) for s, _ in groups(rows, *STUDY)]
            if set(rows["dataset"]) == set(reading.datasets) and not any(
                map(placebo_overlaps, controls)
            ):
                own = replace(self, reading=replace(reading, factors=reading.factors[:1]))
                finding = own._judge(reading, rows, results["sensitivity_summary"])
                yield key["variant"], finding.verdict

    def _cell(self, row: dict[str, Any]) -> Cell:
        baseline = BASELINES.get(row["baseline"], row["baseline"])
        parts = [dataset_label(row["dataset"])] if len(self.reading.datasets) > 1 else []
        parts += [f"{row['factors']} factors"] if self.reading.factors else []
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


def svd_claims(results: Pooled) -> Iterator[Claim]:
    # The conclusion claims less than the figures: M_contra alone, on several data sets.
    reading = on_papers_data(results, SVD)
    for baseline, name in BASELINES.items():
        yield _Comparison(reading, [baseline], "better", ["mean"], False, most).claim(
            id=f"svd-beats-{baseline}",
            section="Sections 1 and 5",
            text=f"With SVD, Contra+ beats {name} on M_contra on several data sets.",
        )
    reading = Reading(results, SVD, ["ml-1m"], FACTORS)
    for baseline in BASELINES:
        yield _beats_throughout(reading, baseline, "every dimension and size", section="Figure 2")
    for named in ("ml-100k", "netflix"):
        for dataset, has_stand_in in with_stand_in(named, distinct(results["studies"], "dataset")):
            reading = Reading(results, SVD, [dataset])
            for baseline in BASELINES:
                # Section 4.2.1 concedes this one tie.
                is_excused = (named, baseline) == ("ml-100k", "similarity")
                when = ("sizes 1 to 3", _SIZES[:-1]) if is_excused else ("every size", _SIZES)
                yield _beats_throughout(
                    reading, baseline, *when, section="Figure 3", has_stand_in=has_stand_in
                )
    reading = Reading(results, SVD, ["ml-100k"])
    yield _Comparison(reading, ["similarity"], "comparable", _SIZES[-1:]).claim(
        id="svd-level-with-similarity-at-5",
        section="Section 4.2.1",
        text="ML-100k, SVD: item similarity is comparable to Contra+ at size 5.",
    )


def _beats_throughout(
    reading: Reading, baseline: str, when: str, sizes: Sequence[str] = _SIZES, **fields: Any
) -> Claim:
    (dataset,) = reading.datasets
    setting, at = f"{dataset_label(dataset)}, SVD", "every size" if sizes == _SIZES else when
    return _Comparison(reading, [baseline], sizes=sizes).claim(
        id=f"svd-beats-{baseline}-{dataset}",
        text=f"{setting}: Contra+ beats {BASELINES[baseline]} on both metrics, at {when}.",
        gist=f"{setting}: it beats {_IN_PLAIN_WORDS[baseline]} at {at}",
        is_main=True,
        **fields,
    )


def mlp_claims(results: Pooled) -> Iterator[Claim]:
    for baseline, name in BASELINES.items():
        yield _Comparison(on_papers_data(results, MLP), [baseline], decide=most).claim(
            id=f"mlp-beats-{baseline}",
            section="Figure 4",
            text=f"MLP: Contra+ beats {name} at most sizes and on most data sets.",
            gist=f"With a neural network, it mostly beats {_IN_PLAIN_WORDS[baseline]}",
            is_main=True,
        )
    for named in DATASETS:
        for dataset, has_stand_in in with_stand_in(named, distinct(results["studies"], "dataset")):
            setting = f"{dataset_label(dataset)}, MLP"
            for name, comparison, text, gist in _section_4_3(
                Reading(results, MLP, [dataset]), named
            ):
                yield comparison.claim(
                    id=f"mlp-{name}-{dataset}",
                    section="Figure 4, section 4.3",
                    text=f"{setting}: Contra+ {text}.",
                    gist=gist and f"{setting}: it keeps up with {gist}",
                    topic=f"mlp-beats-{comparison.baselines[0]}",
                    has_stand_in=has_stand_in,
                )


def _section_4_3(reading: Reading, named: str) -> Iterator[tuple[str, _Comparison, str, str]]:
    """The name, test, text and gist of each claim on the paper's data set `named`."""
    on_par = _Comparison(reading, ["influence"], "on par")
    cheap = replace(on_par, baselines=["random", "similarity"])
    text = "is on par with random and item similarity, or better"
    yield "on-par-with-simple", cheap, text, "random and similar items"
    if named == "ml-100k":
        small, text = replace(on_par, sizes=_SIZES[:2]), "keeps up with influence at small sizes"
        yield "on-par-with-influence", small, text, "influence at small sizes"
        worse = replace(on_par, relation="worse", sizes=_SIZES[-1:])
        yield "trails-influence", worse, "is worse than influence at large sizes", ""
    else:
        text = "is on par with influence, or better, on both metrics"
        yield "on-par-with-influence", on_par, text, "influence"


def blind_control_checks(results: Pooled) -> Iterator[Claim]:
    for dataset in on_papers_data(results, SVD).datasets:
        reading, setting = Reading(results, SVD, [dataset]), f"{dataset_label(dataset)}, SVD"
        yield _Comparison(reading, [CONTROL], "comparable", ["mean"], False).claim(
            id=f"blind-on-par-{dataset}",
            paper=OUR_CHECKS,
            section="The blind control",
            text=f"{setting}: on M_contra, a control that never looks at the recommendation is on"
            " par with Contra+.",
            gist=f"{setting}: our control, blind to the item, does as well",
            topic="blind-on-par",
        )
