"""The one reading of the paper that decides its verdicts, and those that are one choice away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from contrashift.evaluation.design import VARIANTS
from contrashift.report.results import Results, distinct, records, study_of, where
from reproduction.contra.paper import BIASED_SVD, FACTORS, MLP, RELU_MLP, SVD

Key = dict[str, Any]

_MOST_IN_OVERVIEW = 6
_OTHER_MODEL = {SVD: ("with biases", BIASED_SVD), MLP: ("with an ordinary ReLU network", RELU_MLP)}


@dataclass(frozen=True)
class Interpretation:
    """The defaults are the paper as printed."""

    model: str
    datasets: Sequence[str]
    # Where the paper names none, 32 or else the fewest that a data set has.
    factors: Sequence[int] = ()
    removed_may_return: bool = True
    method: str = "contra"
    metric: str = "m_contra"
    # Otherwise the study that shares retrainings is taken, which has more users.
    only_alone: bool = False
    # Otherwise the lowest that a setting has.
    seed: int | None = None

    def __str__(self) -> str:
        model = "SVD without biases" if self.model == SVD else "our smooth MLP"
        return f"as printed ({model}, ranked by Δ_h, removed items may return)"

    def studies(self, results: Results) -> list[Key]:
        """One for each data set and number of factors."""
        found = [
            row
            for row in self._present(results)
            if may_return(row) == self.removed_may_return
            and self.seed in (None, row["seed"])
            and not (self.only_alone and shares_retrainings(row))
            and row["factors"] in (self.factors or [row["factors"]])
        ]
        chosen: dict[Any, Key] = {}
        # An MLP's size is chosen on a validation split, so it does not say which study decides.
        is_sized = self.model in (SVD, BIASED_SVD)
        for row in sorted(found, key=_preference if is_sized else _wide_first):
            chosen.setdefault(
                (row["dataset"], row["factors"] if self.factors else 0), study_of(row)
            )
        return sorted(
            chosen.values(), key=lambda s: (self.datasets.index(s["dataset"]), s["factors"])
        )

    def rows(self, results: Results, table: str, **wanted: Any) -> pd.DataFrame:
        own = results.rows(table, **wanted)
        return pd.concat([own.iloc[:0], *(where(own, **study) for study in self.studies(results))])

    def others(self, results: Results) -> Iterator[tuple[str, "Interpretation"]]:
        """Each by the choice that it changes, if the run has other studies or columns for it."""
        yield "by the ranking of the paper's example", replace(self, method="contra-rating")
        yield "with equation 7's printed indicator", replace(self, metric="m_contra_literal")
        choice, model = _OTHER_MODEL[self.model]
        choices = {
            "with removed items barred": replace(self, removed_may_return=False),
            choice: replace(self, model=model),
            "on the paper's few users, each retrained alone": replace(self, only_alone=True),
        }
        for row in self._present(results):
            choices[f"with base seed {row['seed']}"] = replace(self, seed=row["seed"])
            if not self.factors:
                choices[f"at {row['factors']} factors"] = replace(self, factors=[row["factors"]])
        own = self.studies(results)
        for name, reading in choices.items():
            if any(study not in own for study in reading.studies(results)):
                yield name, reading

    def _present(self, results: Results) -> list[Key]:
        return _of_first_place(
            results.rows("studies", model=self.model, dataset=list(self.datasets))
        )


def is_as_printed(study: Key) -> bool:
    return VARIANTS[study["variant"]].as_printed


def may_return(study: Key) -> bool:
    return is_as_printed(study) or study.get("removed_may_return") is True


def shares_retrainings(study: Key) -> bool:
    return VARIANTS[study["variant"]].shares_retrainings


def headline_studies(results: Results, by: Sequence[str] = ()) -> list[Key]:
    """The study that speaks for each data set, model, number of factors and value of `by`."""
    rows = [row | {"may_return": may_return(row)} for row in _of_first_place(results["studies"])]
    chosen: dict[Any, Key] = {}
    for row in sorted(rows, key=lambda row: (not row["may_return"], *_preference(row))):
        chosen.setdefault(
            tuple(row[c] for c in ("dataset", "model", "factors", *by)), study_of(row)
        )
    return [study for study in results.studies() if study in chosen.values()]


def overview_studies(results: Results) -> list[Key]:
    """The headline studies, or those of the paper's own settings where all are too many to read."""
    every = headline_studies(results)
    stated = [
        study
        for study in every
        if study["model"] in (SVD, MLP) and study["factors"] == FACTORS[0] and is_as_printed(study)
    ]
    return stated if stated and len(every) > _MOST_IN_OVERVIEW else every


def leaderboard_studies(results: Results) -> list[Key]:
    """The overview's studies with removed items barred, and any that score longer lists."""
    every, shown = results.studies(), []
    for study in overview_studies(results):
        shares = shares_retrainings(study)
        barred = [
            study | {"variant": name}
            for name, each in VARIANTS.items()
            if not each.as_printed and each.shares_retrainings == shares
        ]
        shown += [each for each in barred if each in every] or [study]
    # A smaller study of the same model may be the only one that was scored on longer lists.
    longer = [each for each in every if VARIANTS[each["variant"]].top > 1]
    beside = [s | {"variant": replace(VARIANTS[s["variant"]], list_length=1).name} for s in longer]
    kept = [each for each in every if each in shown + longer + beside]
    methods = [set(distinct(results.rows("summary", **each), "method")) for each in kept]
    # A study of the paper's few methods would be a column of dashes, and has a figure of its own.
    fewest = max(map(len, methods), default=0) / 2
    # Of two studies of one setting, one that has fewer of the methods adds nothing.
    return [
        study
        for study, own in zip(kept, methods, strict=True)
        if (len(own) >= fewest or study["model"] not in (SVD, BIASED_SVD, MLP))
        and not any(
            own < theirs and _setting(study) == _setting(other)
            for other, theirs in zip(kept, methods, strict=True)
        )
    ]


def _setting(study: Key) -> list[Any]:
    return [study["dataset"], study["model"], study["factors"], VARIANTS[study["variant"]].top]


def _of_first_place(studies: pd.DataFrame) -> list[Key]:
    """The paper asks only whether the recommendation loses first place."""
    return [row for row in records(studies) if VARIANTS[row["variant"]].top == 1]


def _wide_first(row: Key) -> tuple[Any, ...]:
    return row["seed"], not shares_retrainings(row), *_preference(row)


def _preference(row: Key) -> tuple[Any, ...]:
    is_printed = is_as_printed(row)
    return (
        row["factors"] != FACTORS[0],
        row["factors"],
        row["seed"],
        not shares_retrainings(row),
        not is_printed,
    )
