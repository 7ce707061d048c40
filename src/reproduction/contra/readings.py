"""Which of a run's studies count: under each reading of the paper, and in the overviews."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from contrashift.evaluation.replicates import SETTING
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct, records, study_of, where
from reproduction.contra.paper import BIASED_SVD, DATASETS, FACTORS, MLP, RELU_MLP, SVD
from reproduction.verdicts.scope import nearest

# The columns that name a study, with their values.
Key = dict[str, Any]

_MOST_IN_OVERVIEW = 6
_OTHER_MODEL = {SVD: ("with biases", BIASED_SVD), MLP: ("with an ordinary ReLU network", RELU_MLP)}


@dataclass(frozen=True)
class Reading:
    """One interpretation of the paper, applied to a run. The defaults are the paper as printed."""

    results: Pooled
    model: str
    datasets: Sequence[str]
    # If empty: 32, or else the fewest that a data set has.
    factors: Sequence[int] = ()
    removed_may_return: bool = True
    method: str = "contra"
    metric: str = "m_contra"
    # If false, a study that shares retrainings is preferred, since it has more users.
    only_alone: bool = False
    # If None, the lowest that a setting has.
    seed: int | None = None

    def __str__(self) -> str:
        model = "SVD without biases" if self.model == SVD else "our smooth MLP"
        return f"as printed ({model}, ranked by Δ_h, removed items may return)"

    @cached_property
    def studies(self) -> list[Key]:
        """The study that decides for each data set and number of factors."""
        found = [
            row
            for row in self._candidates()
            if may_return(row) == self.removed_may_return
            and self.seed in (None, row["seed"])
            and not (self.only_alone and row["shares_retrainings"])
            and row["factors"] in (self.factors or [row["factors"]])
        ]
        chosen: dict[Any, Key] = {}
        # An MLP's size is chosen on a validation split, so it does not say which study decides.
        for row in sorted(
            found, key=_preference if self.model in (SVD, BIASED_SVD) else _wide_first
        ):
            chosen.setdefault(
                (row["dataset"], row["factors"] if self.factors else 0), study_of(row)
            )
        return sorted(
            chosen.values(), key=lambda s: (self.datasets.index(s["dataset"]), s["factors"])
        )

    def rows(self, table: str, **wanted: Any) -> pd.DataFrame:
        """The rows of a table that belong to `studies`."""
        own = self.results.rows(table, **wanted)
        return pd.concat([own.iloc[:0], *(where(own, **study) for study in self.studies)])

    def others(self) -> Iterator[tuple[str, "Reading"]]:
        """The readings one choice away that the run can judge, each named by its choice."""
        yield "by the ranking of the paper's example", replace(self, method="contra-rating")
        yield "with equation 7's printed indicator", replace(self, metric="m_contra_literal")
        choice, model = _OTHER_MODEL[self.model]
        choices = {
            "with removed items barred": replace(self, removed_may_return=False),
            choice: replace(self, model=model),
            "on the paper's few users, each retrained alone": replace(self, only_alone=True),
        }
        for row in self._candidates():
            choices[f"with base seed {row['seed']}"] = replace(self, seed=row["seed"])
            if not self.factors:
                choices[f"at {row['factors']} factors"] = replace(self, factors=[row["factors"]])
        for name, reading in choices.items():
            if any(study not in self.studies for study in reading.studies):
                yield name, reading

    def _candidates(self) -> list[Key]:
        """The paper asks only whether the explained model's recommendation loses first place."""
        wanted = {"model": self.model, "dataset": list(self.datasets), "list_length": 1}
        return records(self.results.rows("studies", judge_seeds=0, **wanted))


def on_papers_data(results: Pooled, model: str) -> Reading:
    """The paper as printed, on its three data sets or their stand-ins."""
    present = distinct(results.rows("studies", judge_seeds=0), "dataset")
    return Reading(results, model, [nearest(name, present) for name in DATASETS])


def headline_studies(results: Results) -> list[Key]:
    """One study for each data set, model and number of factors."""
    rows = records(results.rows("studies", list_length=1))
    chosen: dict[Any, Key] = {}
    for row in sorted(rows, key=lambda r: (r["judge_seeds"], not may_return(r), *_preference(r))):
        chosen.setdefault((row["dataset"], row["model"], row["factors"]), study_of(row))
    return [study for study in results.studies() if study in chosen.values()]


def overview_studies(results: Results) -> list[Key]:
    """The headline studies, or those of the paper's own settings where all are too many to read."""
    every = headline_studies(results)
    stated = [
        study
        for study in every
        if study["model"] in (SVD, MLP) and study["factors"] == FACTORS[0] and study["as_printed"]
    ]
    return stated if stated and len(every) > _MOST_IN_OVERVIEW else every


def leaderboard_studies(results: Results) -> list[Key]:
    """The overview's studies with removed items barred, and any with longer lists or a judge."""
    every = results.studies()
    # A smaller study of the same model may be the only one that was scored on longer lists.
    wanted = overview_studies(results)
    wanted += [each for each in every if each["list_length"] > 1 or each["judge_seeds"]]
    shown = []
    for study in wanted:
        barred = [s for s in every if _experiment(s) == _experiment(study) and not s["as_printed"]]
        shown += barred or [study]
    kept = [each for each in every if each in shown]
    methods = [set(distinct(results.rows("summary", **each), "method")) for each in kept]
    # A study of the paper's few methods would be a column of dashes, and has a figure of its own.
    fewest = max(map(len, methods), default=0) / 2
    # Of two studies of one setting, one that has fewer of the methods adds nothing.
    return [
        study
        for study, own in zip(kept, methods, strict=True)
        if (
            len(own) >= fewest
            or study["judge_seeds"]
            or study["model"] not in (SVD, BIASED_SVD, MLP)
        )
        and not any(
            own < theirs and _setting(study) == _setting(other)
            for other, theirs in zip(kept, methods, strict=True)
        )
    ]


def _experiment(study: Key) -> list[Any]:
    return [study[c] for c in (*SETTING, "shares_retrainings")]


def _setting(study: Key) -> list[Any]:
    return [study[c] for c in ("dataset", "model", "factors", "list_length", "judge_seeds")]


def may_return(row: Key) -> bool:
    return row["as_printed"] or row.get("removed_may_return") is True


def _wide_first(row: Key) -> tuple[Any, ...]:
    return row["seed"], not row["shares_retrainings"], *_preference(row)


def _preference(row: Key) -> tuple[Any, ...]:
    size = row["factors"] != FACTORS[0], row["factors"]
    return *size, row["seed"], not row["shares_retrainings"], not row["as_printed"]
