"""Numbers for a template's prose, with the conditions under which a sentence may use them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan
from typing import Self

from contrashift.report.page import estimate
from reproduction.verdicts.rules import Cell, Measured, Verdict, every


@dataclass(frozen=True)
class Values:
    """Measurements with their intervals, each named for its data set. Empty if none was made."""

    measured: Sequence[Measured]
    # Data sets that the sentence speaks of, and that have no measurement.
    missing: int = 0

    def __bool__(self) -> bool:
        return bool(self.measured)

    @classmethod
    def exact(cls, values: Iterable[float]) -> Self:
        """Counts, which have no sampling error."""
        return cls([Measured("", each, each, each) for each in values if not isnan(each)])

    def __add__(self, other: Self) -> Self:
        return type(self)([*self.measured, *other.measured], self.missing + other.missing)

    def minus(self, other: Self) -> Self:
        """By data set. Such a difference excludes 0 only if the two intervals lie apart."""
        theirs = {each.name: each for each in other.measured}
        gaps = [
            replace(a, value=a.value - b.value, low=a.low - b.high, high=a.high - b.low)
            for a in self.measured
            if (b := theirs.get(a.name))
        ]
        return type(self)(gaps, self.missing + len(self.measured) - len(gaps))

    def between(self, low: float, high: float) -> Verdict:
        """Whether every one lies there, by the rule that decides the papers' claims."""
        cells = [Cell(each, low, high) for each in self.measured]
        return every(cells, len(cells) + self.missing).verdict

    def above(self, low: float) -> Verdict:
        return self.between(low, inf)

    def below(self, high: float) -> Verdict:
        return self.between(-inf, high)

    def span(self, digits: int = 0) -> str:
        return span((each.value for each in self.measured), f".{digits}f")

    def size(self, digits: int = 0) -> str:
        """Without the sign, for a sentence whose verb gives it."""
        return span((abs(each.value) for each in self.measured), f".{digits}f")

    def with_intervals(self, digits: int = 1) -> str:
        return ", ".join(
            estimate({"value": m.value, "ci_low": m.low, "ci_high": m.high}, digits)
            for m in self.measured
        )


def span(values: Iterable[float], style: str) -> str:
    """The lowest and the highest, or one if they look alike."""
    ordered = sorted(values)
    ends = dict.fromkeys(
        f"{each:{style.replace('.', 'z.')}}".replace("-", "−") for each in (ordered[0], ordered[-1])
    )
    return " to ".join(ends)
