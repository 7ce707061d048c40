"""What the Contra+ paper says of each method's speed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from contrashift.evaluation.replicates import TIMES
from contrashift.evaluation.statistics import UNBOUNDED
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, groups, records, study_of
from reproduction.contra.claims.judging import judged, over_replicates, setting_label
from reproduction.contra.paper import MLP, SVD
from reproduction.contra.readings import Key, Reading, on_papers_data
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import Cell, Finding, Measured, every, most

_SLOWER = 5


@dataclass(frozen=True, kw_only=True)
class _Ratio(Measured):
    """A ratio of times over replicates. Its ends come from t intervals of logarithms."""

    # The logarithm of the 10th percentile over the other's 90th, and of the 90th over the 10th.
    least: Measured
    greatest: Measured

    @classmethod
    def between(cls, name: str, value: float, least: Measured, greatest: Measured) -> Self:
        low, high = np.exp(least.low), np.exp(greatest.high)
        return cls(name, value, low, high, least.replicates, least=least, greatest=greatest)

    def among(self, looks: int) -> Self:
        ends = (end.among(looks) for end in (self.least, self.greatest))
        return self.between(self.name, self.value, *ends)

    def simulated(self, replicates: int, stream: np.random.Generator) -> Self:
        ends = (end.simulated(replicates, stream) for end in (self.least, self.greatest))
        return self.between(self.name, self.value, *ends)


def speed_claims(results: Pooled) -> Iterator[Claim]:
    svd, mlp = (on_papers_data(results, model) for model in (SVD, MLP))
    yield judged(
        mlp,
        _under_a_second,
        id="mlp-under-a-second",
        section="Section 3.2",
        text="MLP: a Contra+ explanation takes less than a second.",
        rule="every: the CPU time a user, from its 10th to its 90th percentile, is under 1 s.",
        uses_metrics=False,
    )
    yield _influence_is_slower(mlp, "MLP", section="Section 3.2")
    gist = "With SVD, it is far faster than influence over all parameters"
    yield _influence_is_slower(svd, "SVD", section="Section 5", gist=gist, is_main=True)
    yield judged(
        svd,
        _as_cheap_as_similarity,
        id="svd-as-cheap-as-similarity",
        section="Section 4.1",
        text="SVD: Contra+ is about as cheap as item similarity.",
        rule=f"most: neither's 90th percentile of CPU time is {_SLOWER} times the other's 10th.",
        uses_metrics=False,
    )


def _under_a_second(reading: Reading) -> Finding:
    rows = records(reading.rows("timings", method=reading.method))
    times = [Measured(f"{setting_label(row)}, seconds", *_seconds(row)) for row in rows]
    return every([Cell(time, below=1) for time in times])


def _as_cheap_as_similarity(reading: Reading) -> Finding:
    ratios, results, methods = [], reading.results, (reading.method, "similarity")
    for row in records(reading.rows("timings", method=reading.method)):
        name, study = f"{setting_label(row)}, Contra+'s time over item similarity's", study_of(row)
        each = [_log_times(results, study, "timings", method=method) for method in methods]
        ratios += [
            _replicated_ratio(name, *each) or _ratio(name, _seconds(row), _seconds(other))
            for other in records(results.rows("timings", method="similarity", **study))
        ]
    return most([Cell(ratio, 1 / _SLOWER, _SLOWER) for ratio in ratios])


def _influence_is_slower(stated: Reading, name: str, **fields: Any) -> Claim:
    """The paper blames the Hessian for the cost, so it means influence over all parameters."""

    def judge(reading: Reading, scope: str = "all") -> Finding:
        cells = [Cell(ratio, above=_SLOWER) for ratio in _ratios_in_tuning(reading, scope)]
        # Another reading that lacks a data set must not decide on the rest alone.
        return most(cells, len(stated.studies))

    claim = judged(
        stated,
        judge,
        id=f"{name.lower()}-influence-is-slower",
        text=f"{name}: influence can take far longer than Contra+ (at least {_SLOWER} times).",
        rule="most: over the options that tuning tries, the 10th percentile of the CPU time of"
        f" influence on all parameters is over {_SLOWER} times Contra+'s 90th. Over replicates, the"
        " t interval of that ratio's logarithm decides.",
        uses_metrics=False,
        **fields,
    )
    beside = {"with a cheap influence, on the user's own parameters": judge(stated, "user")}
    return replace(claim, others={**beside, **claim.others})


def _ratios_in_tuning(reading: Reading, scope: str) -> Iterator[Measured]:
    """One kind of influence's time over Contra+'s. Tuning times both kinds."""
    results = reading.results
    for study, rows in groups(reading.rows("tuning", method="influence", scope=scope), *STUDY):
        contra = results.rows("tuning", method=reading.method, **study)
        if len(contra) and "seconds" in rows:
            above, below = (tuple(r["seconds"].quantile([0.5, 0.1, 0.9])) for r in (rows, contra))
            name = f"{setting_label(study)}, influence's time over Contra+'s"
            ours = _log_times(results, study, "tuning", method="influence", metric=f"tried_{scope}")
            theirs = _log_times(results, study, "tuning", method=reading.method, metric="tried")
            yield _replicated_ratio(name, ours, theirs) or _ratio(name, above, below)


def _log_times(results: Pooled, study: Key, source: str, **wanted: str) -> pd.DataFrame:
    """The logarithms of the times, by replicate; empty unless the study has several."""
    rows = results.rows("replicates", source=source, **wanted, **study)
    return rows.set_index("replicate").reindex(columns=TIMES).clip(lower=1e-9).apply(np.log)


def _replicated_ratio(name: str, above: pd.DataFrame, below: pd.DataFrame) -> Measured | None:
    """A ratio of times over replicates, or None if the study has only one."""
    if not len(above) or not len(below):
        return None
    median, low, high = TIMES
    typical, least, greatest = (
        over_replicates(name, above[ours] - below[theirs], UNBOUNDED)
        for ours, theirs in ((median, median), (low, high), (high, low))
    )
    return _Ratio.between(name, np.exp(typical.value), least, greatest)


def _seconds(row: Mapping[str, Any]) -> tuple[float, float, float]:
    return row["median_seconds"], row["p10_seconds"], row["p90_seconds"]


def _ratio(name: str, above: tuple[float, ...], below: tuple[float, ...]) -> Measured:
    (a, a_low, a_high), (b, b_low, b_high) = above, (max(each, 1e-9) for each in below)
    return Measured(name, a / b, a_low / b_high, a_high / b_low)
