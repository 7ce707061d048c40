"""What the Contra+ paper says of each method's speed."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.claims.claim import Claim
from contrashift.report.claims.rules import NOTHING, Cell, Finding, Measured, Verdict, every, most
from contrashift.report.results import STUDY, Results, records
from contrashift.studies.contra.claims.comparisons import (
    SVD,
)
from contrashift.studies.contra.claims.side_claim import setting_label, side_claim

_SLOWER = 5


def speed_claims(results: Results) -> Iterator[Claim]:
    yield _under_a_second(results)
    yield _influence_is_slower(results, ("mlp",), "Section 3.2", "MLP")
    yield _influence_is_slower(results, SVD, "Section 5", "SVD")
    yield _as_cheap_as_similarity(results)


def _under_a_second(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        times = [
            Measured(f"{setting_label(row)}, seconds", *_seconds(row)) for row in records(rows)
        ]
        return every([Cell(time, below=1) for time in times])

    return side_claim(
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
        if not (timed := _timed_beside(results, contra, "influence")):
            return NOTHING
        ratio = _ratio("Influence's time over Contra+'s", timed[0], contra)
        found = every([Cell(ratio, above=_SLOWER)])
        is_cheap = len(results.rows("tuning", chosen=True, scope="user", **influence)) > 0
        if is_cheap and found.verdict != Verdict.HOLDS:
            why = "Tuning chose influence on the user's parameters, not the paper's costly kind."
            return Finding(Verdict.INCONCLUSIVE, f"{found.evidence} {why}")
        return found

    return side_claim(
        results,
        results.rows("timings", model=models, method=CONTRA_RANKINGS),
        judge,
        by=("dataset", "factors"),
        place=place,
        text=f"{name}: influence can take far longer than Contra+ (at least {_SLOWER} times).",
        rule=f"every: in some setting, influence's 10th percentile of CPU time is over {_SLOWER}"
        " times Contra+'s 90th.",
    )


def _as_cheap_as_similarity(results: Results) -> Claim:
    def judge(rows: pd.DataFrame) -> Finding:
        ratios = [
            _ratio(f"{setting_label(row)}, Contra+'s time over item similarity's", row, other)
            for row in records(rows)
            for other in _timed_beside(results, row, "similarity")
        ]
        return most([Cell(ratio, 1 / _SLOWER, _SLOWER) for ratio in ratios])

    return side_claim(
        results,
        results.rows("timings", model=SVD, method=CONTRA_RANKINGS),
        judge,
        place="Section 4.1",
        text="SVD: Contra+ is about as cheap as item similarity.",
        rule=f"most: neither's 90th percentile of CPU time is {_SLOWER} times the other's 10th.",
    )


def _timed_beside(results: Results, row: Mapping[str, Any], method: str) -> list[dict[str, Any]]:
    return records(results.rows("timings", method=method, **{name: row[name] for name in STUDY}))


def _ratio(name: str, above: Mapping[str, Any], below: Mapping[str, Any]) -> Measured:
    (a, a_low, a_high), (b, b_low, b_high) = _seconds(above), _seconds(below)
    return Measured(name, a / b, a_low / b_high, a_high / b_low)
