"""What the templates' prose may ask of a run's tables; `templates/opening.md` shows how."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from contrashift.data.datasets import PLANTED
from contrashift.papers.completion.claims import usual_fraction
from contrashift.papers.contra.claims.judging import (
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    on_papers_data,
    without_thin_intervals,
)
from contrashift.papers.contra.paper import SVD
from contrashift.papers.contra.readings import Interpretation, Key
from contrashift.report.claim import CONTRA_PLUS, SHIFT_CONSISTENT, Claim, headline
from contrashift.report.results import Results, distinct, records, where
from contrashift.report.rules import Measured, Verdict
from contrashift.report.scope import has_verdicts
from contrashift.report.values import Values


@dataclass(frozen=True)
class Paper:
    """One paper's claims, and the data sets that its prose speaks of."""

    name: str
    results: Results
    claims: Sequence[Claim]
    datasets: Sequence[str]

    @property
    def was_run(self) -> bool:
        return any(c.verdict != Verdict.NOT_RUN for c in self.claims if c.paper == self.name)

    @property
    def is_synthetic(self) -> bool:
        return PLANTED in self.datasets

    def headline(self, subject: str) -> str:
        return headline(self.claims, self.name, subject)

    def main_verdicts(self, words: str) -> list[Verdict]:
        """Of the main claims that have these words in their place or text."""
        own = [claim for claim in self.claims if claim.paper == self.name and claim.is_main]
        verdicts = [claim.verdict for claim in own if words in f"{claim.section} {claim.text}"]
        if not verdicts:
            raise LookupError(f"no main claim of {self.name} says {words!r}")
        return verdicts

    def _values(self, rows: pd.DataFrame) -> Values:
        found = [row for row in records(rows) if pd.notna(row["value"])]
        missing = set(self.datasets) - {row["dataset"] for row in found}
        return Values([Measured.of(row["dataset"], row) for row in found], len(missing))


@dataclass(frozen=True)
class Contra(Paper):
    """The studies of one reading: at first SVD, as the paper prints it."""

    reading: Interpretation
    on_par: float = M_CONTRA_MARGIN

    @property
    def studies(self) -> list[Key]:
        return self.reading.studies(self.results)

    def under(self, **choices: Any) -> Self:
        """Another reading, on the same data sets. The choices are `Interpretation`'s."""
        return replace(self, reading=replace(self.reading, **choices))

    def values(self, table: str, **wanted: Any) -> Values:
        rows = self.reading.rows(self.results, table, **wanted)
        return self._values(without_thin_intervals(rows, self.results["summary"]))

    def lead(self, baseline: str, metric: str = "m_contra", size: int | str = "mean") -> Values:
        """In points, paired by user."""
        wanted = {"method": self.reading.method, "baseline": baseline, "metric": metric}
        return self.values("comparisons", **wanted, size=[size, str(size)])

    def every_lead(self, baseline: str) -> Values:
        """On both metrics at each size, as the paper's figures compare them."""
        sizes = distinct(self.reading.rows(self.results, "explanations"), "size")
        metrics = ("m_contra", "counterfactual")
        return sum((self.lead(baseline, m, size) for m in metrics for size in sizes), Values([]))

    def comebacks(self, method: str) -> Values:
        """The percentage of a method's successes in which a removed item takes first place."""
        rows = self.reading.rows(self.results, "comebacks", method=method)
        if len(rows):
            rows = rows.assign(ci_low=rows["ci_low"].where(rows["users"] >= FEWEST_USERS))
            rows = rows.assign(ci_high=rows["ci_high"].where(rows["ci_low"].notna()))
        return self._values(rows)


@dataclass(frozen=True)
class Completion(Paper):
    def lead(self, method: str, metric: str = "rmse") -> Values:
        """By how much SC's error is the lower, at the usual training fraction."""
        rows = self._rows("completion_gaps", method=method, metric=metric)
        return self._values(where(rows, fraction=usual_fraction(rows)))

    def rankings(self, method: str) -> Values:
        """How many different orders of the items the users get."""
        rows = self._rows("completion_lists", method=method)
        counts = rows.get("distinct_rankings")
        return self._values(rows.assign(value=counts, ci_low=counts, ci_high=counts))

    def _rows(self, table: str, **wanted: Any) -> pd.DataFrame:
        return self.results.rows(table, dataset=list(self.datasets), **wanted)


def facts(results: Results, claims: Sequence[Claim]) -> dict[str, Paper]:
    """By the names that the templates use."""
    reading = on_papers_data(results, SVD)
    explained = [study["dataset"] for study in reading.studies(results)]
    completed = list(filter(has_verdicts, distinct(results["completion"], "dataset")))
    reading = replace(reading, datasets=explained)
    return {
        "contra": Contra(CONTRA_PLUS, results, claims, explained, reading),
        "completion": Completion(SHIFT_CONSISTENT, results, claims, completed),
    }
