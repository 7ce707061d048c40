"""What the Contra+ paper says of each method's speed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from contrashift.evaluation.replicates import TIMES
from contrashift.evaluation.statistics import UNBOUNDED
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, groups, records, study_of, where
from reproduction.contra.claims.judging import judged, over_replicates, setting_label
from reproduction.contra.paper import BASELINES, MLP, SVD
from reproduction.contra.readings import Key, Reading, on_papers_data
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import Cell, Finding, Measured, every, most
from reproduction.verdicts.scope import Note, listing

_SLOWER = 5
_SCOPES = {"all": "all parameters", "user": "the user's own parameters"}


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
    gist = "With SVD, it is far faster than tuned influence functions"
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
    ratios = _time_ratios(reading, reading.method, "similarity")
    return most([Cell(ratio, 1 / _SLOWER, _SLOWER) for ratio in ratios])


def _influence_is_slower(stated: Reading, name: str, **fields: Any) -> Claim:
    """The claim is judged on the kind of influence that tuning chose, as its accuracy is."""

    def judge(reading: Reading) -> Finding:
        ratios = _time_ratios(reading, "influence", reading.method)
        # Another reading that lacks a data set must not decide on the rest alone.
        return most([Cell(ratio, above=_SLOWER) for ratio in ratios], len(stated.studies))

    claim = judged(
        stated,
        judge,
        id=f"{name.lower()}-influence-is-slower",
        text=f"{name}: influence can take far longer than Contra+ (at least {_SLOWER} times).",
        rule="most: the 10th percentile of the CPU time of influence, as tuned for the verdicts on"
        f" accuracy, is over {_SLOWER} times Contra+'s 90th. Over replicates, the t interval of"
        " that ratio's logarithm decides.",
        uses_metrics=False,
        **fields,
    )
    beside = {
        f"with influence always on {words}": _slower_in_tuning(stated, scope)
        for scope, words in _SCOPES.items()
    }
    notes = [*_cheap_influence(stated), *claim.scope]
    return replace(claim, others={**beside, **claim.others}, scope=notes)


def _slower_in_tuning(reading: Reading, scope: str) -> Finding:
    """Judge one kind of influence by its times in tuning, which tries both kinds."""
    ratios, results = [], reading.results
    for study, rows in groups(reading.rows("tuning", method="influence", scope=scope), *STUDY):
        contra = results.rows("tuning", method=reading.method, **study)
        if len(contra) and "seconds" in rows:
            above, below = (tuple(r["seconds"].quantile([0.5, 0.1, 0.9])) for r in (rows, contra))
            name = f"{setting_label(study)}, influence's time over Contra+'s"
            ours = _log_times(results, study, "tuning", method="influence", metric=f"tried_{scope}")
            theirs = _log_times(results, study, "tuning", method=reading.method, metric="tried")
            ratios.append(_replicated_ratio(name, ours, theirs) or _ratio(name, above, below))
    return most([Cell(ratio, above=_SLOWER) for ratio in ratios])


def _cheap_influence(reading: Reading) -> list[Note]:
    cases = []
    for study, rows in groups(reading.rows("tuning", method="influence"), *STUDY):
        costly = reading.results.by_replicate("tuning", metric="all_parameters", **study)
        is_cheap = costly == 0 if len(costly) else where(rows, chosen=True)["scope"] != "all"
        if is_cheap.any():
            best = rows.groupby("scope")["value"].max()
            scores = " and ".join(f"{best[s]:.1f} on {_SCOPES[s]}" for s in best.index)
            cases.append(
                f"{setting_label(study)}, in {is_cheap.sum()} of {len(is_cheap)} replicates"
                f" (the first one's tuning users have an M_contra of {scores})"
            )
    return listing(
        "a cheap influence, on the user's own parameters, was at times the more accurate",
        "Tuning chose influence on the user's own parameters",
        cases,
    )


def _time_ratios(reading: Reading, method: str, other: str) -> list[Measured]:
    ours, theirs = (BASELINES.get(name, "Contra+") for name in (method, other))
    ratios = []
    for row in records(reading.rows("timings", method=method)):
        name, study = f"{setting_label(row)}, {ours}'s time over {theirs}'s", study_of(row)
        each = [_log_times(reading.results, study, "timings", method=m) for m in (method, other)]
        ratios += [
            _replicated_ratio(name, *each) or _ratio(name, _seconds(row), _seconds(own))
            for own in records(reading.results.rows("timings", method=other, **study))
        ]
    return ratios


def _log_times(results: Pooled, study: Key, source: str, **wanted: str) -> pd.DataFrame:
    """The logarithms of the times, by replicate; empty unless the study has several."""
    rows = results.rows("replicates", source=source, **wanted, **study)
    return rows.set_index("replicate").reindex(columns=TIMES).clip(lower=1e-9).apply(np.log)


def _replicated_ratio(name: str, above: pd.DataFrame, below: pd.DataFrame) -> Measured | None:
    """A ratio over replicates, since tuning may choose a hundredfold cost in only some of them."""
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
