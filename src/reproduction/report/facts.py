"""What the templates' prose may ask of a run's tables; `templates/opening.md` shows how."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from contrashift.data.datasets import PLANTED
from contrashift.evaluation.design import VARIANTS
from contrashift.explain.registry import built_in_methods, split_name
from contrashift.report.names import study_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct, groups, records, where
from reproduction.completion.claims import usual_fraction
from reproduction.contra.claims.judging import (
    FEWEST_USERS,
    M_CONTRA_MARGIN,
    on_papers_data,
    without_thin_intervals,
)
from reproduction.contra.claims.speed import chose_cheap_influence
from reproduction.contra.paper import SVD
from reproduction.contra.readings import Interpretation, Key, leaderboard_studies
from reproduction.report.values import Values
from reproduction.verdicts.claim import CONTRA_PLUS, SHIFT_CONSISTENT, Claim, headline
from reproduction.verdicts.rules import Measured, Verdict
from reproduction.verdicts.scope import has_verdicts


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

    def on(self, *datasets: str) -> Self:
        return replace(self, datasets=[name for name in self.datasets if name in datasets])

    def main_verdicts(self, words: str) -> list[Verdict]:
        return [claim.verdict for claim in self._saying(words, only_main=True)]

    def claim(self, words: str) -> Claim:
        (found,) = self._saying(words, only_main=False)
        return found

    def evidence(self, words: str, reading: str | None = None) -> Values:
        """The measurements behind a claim, or behind one of its other readings."""
        claim = self.claim(words)
        finding = claim.others[reading] if reading else claim.finding
        return Values([cell.measured for cell in finding.cells])

    def _saying(self, words: str, only_main: bool) -> list[Claim]:
        """The claims that have these words in their place or text."""
        own = [c for c in self.claims if c.paper == self.name and (c.is_main or not only_main)]
        found = [claim for claim in own if words in f"{claim.section} {claim.text}"]
        if not found:
            raise LookupError(f"no claim of {self.name} says {words!r}")
        return found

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

    def on(self, *datasets: str) -> Self:
        fewer = super().on(*datasets)
        return fewer.under(datasets=fewer.datasets)

    def where_run(self) -> Self:
        """On the data sets that have a study under this reading."""
        return self.on(*(study["dataset"] for study in self.studies))

    def values(self, table: str, **wanted: Any) -> Values:
        rows = self.reading.rows(self.results, table, **wanted)
        return self._values(without_thin_intervals(rows, self.results["summary"]))

    def count(self, column: str) -> Values:
        """A column of studies.csv."""
        return Values.exact(self.reading.rows(self.results, "studies").get(column, []))

    def by_replicate(self, table: str, **wanted: Any) -> list[float]:
        """One value of each replicate, over all of the studies that have several."""
        pooled = Pooled.of(self.results)
        return [v for study in self.studies for v in pooled.by_replicate(table, **wanted, **study)]

    def chose_cheap_influence(self) -> list[bool]:
        return [each for s in self.studies for each in chose_cheap_influence(self.results, s)]

    def score(self, method: str, metric: str = "m_contra", size: int | None = None) -> Values:
        """At one size, or else the mean over the sizes."""
        if size is None:
            return self.values("summary", method=method, metric=metric)
        return self.values("explanations", method=method, metric=metric, size=size)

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

    def comeback(self) -> dict[str, Any] | None:
        """The first of the report's examples in which an item that Contra+ named comes back."""
        rows = self.reading.rows(self.results, "examples", method=self.reading.method)
        for _, own in groups(rows, "dataset", "user"):
            first, named = records(own)[0], list(own.sort_values("rank")["title"])
            if first["changed"] and first["replacement"] in named:
                return first | {"named": named}
        return None


@dataclass(frozen=True)
class Completion(Paper):
    def lead(self, method: str, metric: str = "rmse") -> Values:
        """By how much SC's error is the lower, at the usual training fraction."""
        rows = self._rows("completion_gaps", method=method, metric=metric)
        return self._values(where(rows, fraction=usual_fraction(rows)))

    def lists(self, method: str, column: str = "distinct_rankings") -> Values:
        """A count about the users' top-N lists."""
        rows = self._rows("completion_lists", method=method)
        counts = rows.get(column)
        return self._values(rows.assign(value=counts, ci_low=counts, ci_high=counts))

    def swayed(self, experiment: str) -> pd.Series:
        """For each user who shifts their ratings, how many others' PureSVD top ten changes."""
        rows = self._rows("shift_users", method="puresvd", experiment=experiment, top_n=10)
        return rows.reindex(columns=["users_changed"])["users_changed"].dropna()

    def _rows(self, table: str, **wanted: Any) -> pd.DataFrame:
        return self.results.rows(table, dataset=list(self.datasets), **wanted)


@dataclass(frozen=True)
class Leaderboard:
    """The studies that compare all methods on first place, our own among them."""

    results: Results
    studies: Sequence[Key]

    @property
    def replicates(self) -> int:
        """The fewest of any study."""
        return min(self.results.rows("studies", **s)["replicates"].min() for s in self.studies)

    def each(self) -> list[Self]:
        return [replace(self, studies=[study]) for study in self.studies]

    def of(self, model: str) -> Self:
        return replace(self, studies=[s for s in self.studies if s["model"] == model])

    def without(self, model: str) -> Self:
        return replace(self, studies=[s for s in self.studies if s["model"] != model])

    def values(self, table: str, **wanted: Any) -> Values:
        kept = self.results.rows(table, **wanted)
        rows = [row for study in self.studies for row in records(where(kept, **study))]
        found = [Measured.of(study_label(row), row) for row in rows if pd.notna(row["value"])]
        return Values(found, len(self.studies) - len(found))

    def scores(self, metric: str = "m_contra") -> pd.DataFrame:
        """The means over the sizes, with a row for each study and a column for each method."""
        rows = (self.results.rows("summary", metric=metric, **study) for study in self.studies)
        return pd.DataFrame([own.set_index("method")["value"] for own in rows])

    def published_scores(self, *but: str) -> pd.DataFrame:
        """`scores` for the methods from the literature, except any form of those named."""
        known = built_in_methods().items()
        kept = {n for n, m in known if m.origin in ("paper", "baseline", "published")} - set(but)
        scores = self.scores()
        return scores[[name for name in scores.columns if split_name(name).plain in kept]]

    def firsts(self, method: str, metric: str = "m_contra") -> int:
        """In how many studies no method has a higher mean."""
        scores = self.scores(metric)
        return int((scores[method] == scores.max(axis="columns")).sum())

    def gains_on_the_lead(self) -> pd.Series:
        """NAME-lead's M_contra minus NAME's, for each such pair in each study."""
        scores = self.scores()
        leads = scores.filter(regex="-lead$").rename(columns=lambda name: split_name(name).plain)
        return leads.sub(scores).melt()["value"].dropna()


def facts(results: Results, claims: Sequence[Claim]) -> dict[str, Paper | Leaderboard]:
    """By the names that the templates use."""
    reading = on_papers_data(results, SVD)
    explained = [study["dataset"] for study in reading.studies(results)]
    completed = list(filter(has_verdicts, distinct(results["completion"], "dataset")))
    reading = replace(reading, datasets=explained)
    compared = [
        study
        for study in leaderboard_studies(results)
        if VARIANTS[study["variant"]].top == 1
        and len(results.rows("summary", method="replay", **study))
    ]
    return {
        "leaderboard": Leaderboard(results, compared),
        "contra": Contra(CONTRA_PLUS, results, claims, explained, reading),
        "completion": Completion(SHIFT_CONSISTENT, results, claims, completed),
    }
