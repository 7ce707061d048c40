"""The kinds of decision rule; see docs/claims.md. Nothing here knows either paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf, isnan
from statistics import NormalDist
from typing import Any, Self


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Finding:
    """What one reading of a claim comes to."""

    verdict: Verdict
    evidence: str
    # Measurements for the claim less those against: it picks the reading that is quoted.
    support: int = 0


NOTHING = Finding(Verdict.NOT_RUN, "")


@dataclass(frozen=True)
class Measured:
    """A value with its interval; NaN where there is none."""

    name: str
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, name: str, row: Mapping[str, Any]) -> Self:
        return cls(name, row["value"], row["ci_low"], row["ci_high"])

    def among(self, count: int) -> Self:
        """The 95% interval widened for `count` looks (Bonferroni, on the normal scale)."""
        z = NormalDist().inv_cdf
        factor = z(1 - 0.025 / count) / z(0.975)
        low, high = (self.value + factor * (end - self.value) for end in (self.low, self.high))
        return replace(self, low=low, high=high)

    def __str__(self) -> str:
        if isnan(self.value):
            return f"{self.name} is undefined"
        if self.low == self.high:
            return f"{self.name} = {self.value:.3g}"
        ends = "(no interval)" if isnan(self.low) else f"[{self.low:.3g}, {self.high:.3g}]"
        return f"{self.name} = {self.value:.3g} {ends}"


@dataclass(frozen=True)
class Cell:
    """A measurement, and the open range in which the claim puts it."""

    measured: Measured
    above: float = -inf
    below: float = inf

    def supports(self, looks: int = 1) -> bool:
        interval = self.measured.among(looks)
        return self.above < interval.low and interval.high < self.below

    def contradicts(self, looks: int = 1) -> bool:
        interval = self.measured.among(looks)
        return interval.high < self.above or self.below < interval.low

    def standing(self) -> tuple[int, float]:
        """Sorts the cells that speak most against the claim first."""
        room = min(self.measured.value - self.above, self.below - self.measured.value)
        return int(self.supports()) - int(self.contradicts()), inf if isnan(room) else room


def every(cells: Sequence[Cell], expected: int | None = None) -> Finding:
    """A claim about all of `expected` cells. One could fail it by luck, so failing is corrected."""
    if not cells:
        return NOTHING
    total = max(expected or 0, len(cells))
    pro = sum(cell.supports() for cell in cells)
    against = sum(cell.contradicts(len(cells)) for cell in cells)
    return Finding(
        _decide(pro == total, against > 0), _tally(cells, total, pro, against), pro - against
    )


def most(cells: Sequence[Cell], expected: int | None = None) -> Finding:
    """A claim about more than half of `expected` cells."""
    if not cells:
        return NOTHING
    total = max(expected or 0, len(cells))
    pro = sum(cell.supports() for cell in cells)
    against = sum(cell.contradicts(len(cells)) for cell in cells)
    verdict = _decide(2 * pro > total, 2 * against >= total)
    return Finding(verdict, _tally(cells, total, pro, against), pro - against)


def always(checked: int, violated: int, evidence: str) -> Finding:
    """A claim without sampling error: one counterexample fails it, and no case settles nothing."""
    return Finding(_decide(checked > 0 and not violated, violated > 0), evidence)


def across_readings(findings: Sequence[Finding]) -> Verdict:
    """The authors get the best of the readings that were run."""
    found = {finding.verdict for finding in findings}
    order = (Verdict.HOLDS, Verdict.INCONCLUSIVE, Verdict.FAILS)
    return next((verdict for verdict in order if verdict in found), Verdict.NOT_RUN)


def _decide(holds: bool, fails: bool) -> Verdict:
    return Verdict.FAILS if fails else Verdict.HOLDS if holds else Verdict.INCONCLUSIVE


def _tally(cells: Sequence[Cell], total: int, pro: int, against: int) -> str:
    ranked = sorted(cells, key=Cell.standing)
    missing = f", {total - len(cells)} not run" if total > len(cells) else ""
    counts = f"Of {total} measurements, {pro} for and {against} against{missing}. " * (total > 1)
    if len(cells) == 1:
        return f"{counts}{ranked[0].measured}."
    return f"{counts}Weakest: {ranked[0].measured}. Strongest: {ranked[-1].measured}."
