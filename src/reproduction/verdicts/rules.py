"""The kinds of decision rule; see docs/claims.md. Nothing here knows either paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from math import inf, isnan, nan
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from contrashift.evaluation.statistics import t_quantile
from contrashift.seeds import random_stream

POWER, MOST_REPLICATES = 0.8, 1000
# A bootstrap over fewer users is too narrow to decide anything.
FEWEST_USERS = 10
_SIMULATIONS = 4000
_COUNTS_TRIED = sorted({*range(2, 30), *np.geomspace(30, MOST_REPLICATES, 30).round().astype(int)})


class Rule(NamedTuple):
    """How cells decide a claim. It takes arrays too, so that simulated studies are judged alike."""

    # From the numbers of cells for, against and in all: whether it holds, and whether it fails.
    decide: Callable[[Any, Any, int], tuple[Any, Any]]
    # Luck helps a claim that needs only some of its cells, but not one that needs them all.
    corrects_support: bool


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    TIE = "tie"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Measured:
    """A value with its interval, or NaN for none. Over several replicates, it is Student's."""

    name: str
    value: float
    low: float
    high: float
    replicates: int = 1
    # Half the interval's width before its cut to the metric's bounds, if it may have been cut.
    uncut_half: float = nan

    @classmethod
    def of(cls, name: str, row: Mapping[str, Any], has_interval: bool = True) -> Self:
        low, high = (row["ci_low"], row["ci_high"]) if has_interval else (nan, nan)
        return cls(
            name, row["value"], low, high, int(row.get("replicates", 1)), row.get("half_width", nan)
        )

    @property
    def half_width(self) -> float:
        """Half the width of the uncut interval, which alone shows the spread."""
        return (self.high - self.low) / 2 if isnan(self.low + self.uncut_half) else self.uncut_half

    def among(self, looks: int) -> Self:
        """The 95% interval widened for several looks (Bonferroni)."""
        factor = self._quantile(looks) / self._quantile(1)
        low, high = (self.value + factor * (end - self.value) for end in (self.low, self.high))
        return replace(self, low=low, high=high)

    def simulated(self, replicates: int, stream: np.random.Generator) -> Self:
        """Many studies of that many replicates, were the value and its spread the true ones."""
        spread = self.half_width / self._quantile(1) * np.sqrt(self.replicates)
        error, freedom = spread / np.sqrt(replicates), replicates - 1
        means: Any = self.value + error * stream.standard_normal(_SIMULATIONS)
        errors = error * np.sqrt(stream.chisquare(freedom, _SIMULATIONS) / freedom)
        half = t_quantile(replicates) * errors
        return type(self)(self.name, means, means - half, means + half, replicates)

    def _quantile(self, looks: int) -> float:
        if self.replicates > 1:
            return float(t_quantile(self.replicates, looks))
        return NormalDist().inv_cdf(1 - 0.025 / looks)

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
    # Only where a lead is claimed: a difference within this is too small to matter.
    margin: float = 0

    def supports(self, looks: int = 1) -> bool:
        wide = self.measured.among(looks)
        return (self.above < wide.low) & (wide.high < self.below)

    def contradicts(self, looks: int = 1) -> bool:
        wide = self.measured.among(looks)
        is_on_edge = (wide.low == wide.high) & ((wide.low == self.above) | (wide.low == self.below))
        return is_on_edge | (wide.high < self.above) | (self.below < wide.low)

    def is_negligible(self) -> bool:
        return (-self.margin < self.measured.low) & (self.measured.high < self.margin)

    def standing(self) -> tuple[int, float]:
        """A sort key that puts first the cells that speak most against the claim."""
        room = min(self.measured.value - self.above, self.below - self.measured.value)
        return int(self.supports()) - int(self.contradicts()), inf if isnan(room) else room


@dataclass(frozen=True)
class Finding:
    """What one reading of a claim comes to."""

    verdict: Verdict
    evidence: str
    cells: Sequence[Cell] = ()
    rule: Rule | None = None

    @property
    def replicates(self) -> int:
        """The fewest replicates behind any of its measurements."""
        return min((cell.measured.replicates for cell in self.cells), default=1)

    @cached_property
    def replicates_needed(self) -> int | None:
        """The fewest replicates in all that would decide an inconclusive claim, with 80% power."""
        counts = (int(count) for count in _COUNTS_TRIED if count > self.replicates)
        return next((count for count in counts if self.power(count) >= POWER), None)

    def power(self, replicates: int) -> float:
        """The chance that so many replicates decide the claim, if its cells are independent."""
        assert self.rule is not None
        stream = random_stream("power")
        cells = [replace(c, measured=c.measured.simulated(replicates, stream)) for c in self.cells]
        pro, against, is_settled = _count(cells, self.rule)
        holds, fails = self.rule.decide(pro, against, len(cells))
        return float(np.mean(holds | fails | is_settled))


NOTHING = Finding(Verdict.NOT_RUN, "")


def every(cells: Sequence[Cell], expected: int | None = None) -> Finding:
    """A claim about all of `expected` cells. One could fail it by luck, so failing is corrected."""
    rule = Rule(lambda pro, against, total: (pro == total, against > 0), corrects_support=False)
    return _judge(cells, expected, rule)


def most(cells: Sequence[Cell], expected: int | None = None) -> Finding:
    """A claim about more than half of `expected` cells. Both sides are corrected for luck."""
    rule = Rule(
        lambda pro, against, total: (2 * pro > total, 2 * against >= total), corrects_support=True
    )
    return _judge(cells, expected, rule)


def always(checked: int, violated: int, evidence: str) -> Finding:
    """A claim without sampling error: one counterexample fails it, and no case settles nothing."""
    verdict = Verdict.FAILS if violated else Verdict.HOLDS if checked else Verdict.NOT_RUN
    return Finding(verdict, evidence)


def _judge(cells: Sequence[Cell], expected: int | None, rule: Rule) -> Finding:
    if not cells:
        return NOTHING
    total, (pro, against, is_settled) = max(expected or 0, len(cells)), _count(cells, rule)
    holds, fails = rule.decide(pro, against, total)
    if holds or fails:
        verdict = Verdict.FAILS if fails else Verdict.HOLDS
    elif len(cells) < total:
        verdict = Verdict.NOT_RUN
    else:
        verdict = Verdict.TIE if is_settled else Verdict.INCONCLUSIVE
    return Finding(verdict, _tally(cells, total, pro, against), cells, rule)


def _count(cells: Sequence[Cell], rule: Rule) -> tuple[Any, Any, Any]:
    """The cells for and against, and whether each of the rest is too small to matter."""
    pro = np.array([cell.supports(len(cells) if rule.corrects_support else 1) for cell in cells])
    against = np.array([cell.contradicts(len(cells)) for cell in cells])
    small = np.array([cell.is_negligible() for cell in cells])
    return pro.sum(axis=0), against.sum(axis=0), (pro | against | small).all(axis=0)


def _tally(cells: Sequence[Cell], total: int, pro: int, against: int) -> str:
    ranked = sorted(cells, key=Cell.standing)
    missing = f", {total - len(cells)} not run" if total > len(cells) else ""
    counts = (
        f"Of {total} measurements, {pro} for and {against} against{missing}. " if total > 1 else ""
    )
    # Without this, the plain intervals would seem to have been miscounted.
    plain = sum(cell.supports() for cell in cells), sum(cell.contradicts() for cell in cells)
    if plain != (pro, against):
        counts += f"Uncorrected for their number, {plain[0]} for and {plain[1]} against. "
    if len(cells) == 1:
        return f"{counts}{ranked[0].measured}."
    return f"{counts}Weakest: {ranked[0].measured}. Strongest: {ranked[-1].measured}."
