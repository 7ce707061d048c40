"""One study's wide table, methods by metric and size, gathered from the result tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from contrashift.evaluation.checks import placebo_is_too_noisy
from contrashift.evaluation.replicates import SETTING
from contrashift.evaluation.statistics import t_quantile
from contrashift.report.catalogue import COLUMNS
from contrashift.report.leaderboard.pairs import LEVEL, METRICS, paired_scores
from contrashift.report.names import method_label, size_label, study_label
from contrashift.report.results import STUDY, Results, distinct, records, where

# What each column of an estimate adds to its name in the wide table.
SUFFIXES = {"value": "", "ci_low": "_low", "ci_high": "_high"}
# A test is called weak if it passes only leads of more standard errors than this.
_WEAK_TEST = 10


@dataclass(frozen=True)
class Board:
    """One study's leaderboard."""

    study: Mapping[str, Any]
    sizes: list[int]
    # A row for each method. A column such as `m_contra_5` comes with `_low` and `_high`. One that
    # is tested has `_best`, and `_gap` and `_p`: its difference from `against`, and the p-value.
    rows: pd.DataFrame
    # The study's row of studies.csv.
    facts: Mapping[str, Any]
    # M_contra by chance, and the changes that the placebo causes; in percent, or NaN.
    chance: float
    placebo: float
    # Why each method was skipped. The reason for NAME covers NAME-lead.
    skipped: Mapping[str, str]
    # Whether the placebo is so near the users' own subsets that no method can be called best.
    too_noisy_to_rank: bool
    # How well masking agrees with retraining over all methods, by metric.
    masking: Mapping[str, float]

    @property
    def title(self) -> str:
        return f"{study_label(self.study)}: {size_label(self.facts, 'x')}"

    @property
    def is_masking_only(self) -> bool:
        return bool(self.study.get("masking_only"))

    @property
    def metrics(self) -> dict[str, str]:
        """The headings of the metrics that have a column for each size."""
        masked = {"m_contra": "Masked M_contra", "counterfactual": "Masked counterfactual"}
        return masked if self.is_masking_only else METRICS

    @property
    def further_metrics(self) -> dict[str, str]:
        """The headings of the metrics that have one column."""
        if self.is_masking_only:
            return {name: f"{name.upper()}@{self.study['list_length']}" for name in ("pos", "neg")}
        return {"recurs": "Recurs"} if self.rows["recurs"].notna().any() else {}

    @property
    def against_label(self) -> str:
        """The label of the method that the others are tested against, if this study has it."""
        return next(iter(self.rows["label"][self.rows["method"] == self.rows["against"]]), "")

    @property
    def notes(self) -> list[str]:
        intervals = "bootstrap intervals over users, which hold for one trained model and tuning"
        if (count := self.facts.get("replicates", 1)) > 1:
            intervals = (
                f"t intervals over {count} replicates, or none where those agree; counts of users "
                "are of the first alone"
            )
        notes = [f"In percent, with 95% {intervals}."]
        if "recurs" in self.further_metrics:
            first = "; it and its bootstrap interval are of the first replicate" * (count > 1)
            notes.append(
                f"Recurs is the share of an explanation of {self.sizes[-1]} items that is named "
                f"again under another seed{first}."
            )
        notes.append(
            "Time is the median CPU time for one user. Uses is the most that a method may use."
        )
        if self.is_masking_only:
            notes.append(
                "Ratings are hidden from the one trained model, by masks that methods may also "
                "try. A low POS and a high NEG are good."
            )
        if seeds := self.study.get("judge_seeds"):
            notes.append(
                f"The recommendations and their changes are those of the mean of {seeds} models "
                "from other seeds, which no method sees."
            )
        if (top := self.study["list_length"]) > 1:
            notes.append(f"A change means that the recommendation leaves the top {top}.")
        if self.too_noisy_to_rank:
            notes.append("No method is marked best, since this model's training is mostly noise.")
        # The first step of Holm's correction divides the level by the number of pairs.
        pairs = comb(len(self.rows), 2)
        if count > 1 and pairs and (needed := t_quantile(count, pairs)) > _WEAK_TEST:
            notes.append(
                f"Among {len(self.rows)} methods and {count} replicates, the tests of all pairs "
                f"pass only a lead of {needed:.0f} standard errors: one that fails shows no tie."
            )
        if not np.isnan(self.chance):
            notes.append(f"M_contra is {self.chance:.1f} by chance.")
        if left_out := self.facts["users_left_out"]:
            notes.append(
                f"M_contra leaves out {left_out} of the users: no subset changed their "
                "recommendation."
            )
        if not np.isnan(self.placebo):
            notes.append(
                f"Removals from other users' histories (the placebo) changed {self.placebo:.1f}% "
                "of the recommendations."
            )
        if self.facts.get("removed_may_return"):
            notes.append("An item that is removed from the history may be recommended.")
        return [*notes, f"Skipped: {', '.join(self.skipped)}."] if self.skipped else notes


def marks_note(best: str, against: str) -> str:
    """The sentences that explain a table's marks. `best` is how it shows a column's best."""
    note = (
        f"{best} marks a column's best value, ties included, only if it leads all the rest in "
        f"two-sided tests at {LEVEL:.0%} that are paired by replicate, or else by user."
    )
    return note + bool(against) * (
        f" A + or - marks a value significantly above or below that of {against}, with Holm's "
        "correction over a column's comparisons with that method alone."
    )


def boards(results: Results, against: str | None = None) -> list[Board]:
    """Each study's board. `against` defaults to `random`, or else to the first method."""
    methods = distinct(results["explanations"], "method")
    against = against or next(iter(sorted(methods, key=lambda method: method != "random")), "")
    scored = [study for study in results.studies() if len(results.rows("explanations", **study))]
    return [board(results, study, against) for study in scored]


def board(results: Results, study: Mapping[str, Any], against: str | None = None) -> Board:
    """One study's board. Without `against` it is for its values alone, and nothing is tested."""
    scores = results.rows("explanations", **study)
    methods, sizes = distinct(scores, "method"), sorted(distinct(scores, "size"))
    timings = _by_method(results.rows("timings", **study), methods, COLUMNS["timings"])
    labels = [method_label(m, timings["label"][m], mark_ours=False) for m in methods]
    columns: dict[str, Any] = {"label": labels, "against": against}
    controls = results.rows("controls", **study)
    placebo, own = (_first(where(controls, control=c), "value") for c in ("placebo", "own_subset"))
    too_noisy_to_rank = placebo_is_too_noisy(placebo / 100, own / 100)
    paired = paired_scores(results, study, methods) if against else {}
    tested = [*METRICS, "pos", "neg"] if study.get("masking_only") else METRICS

    def add(name: str, rows: pd.DataFrame, metric: str, size: object = "mean") -> None:
        found = _by_method(rows, methods, list(SUFFIXES)).astype(float)
        columns.update({name + suffix: found[column] for column, suffix in SUFFIXES.items()})
        if metric not in tested:
            return
        values, tests = columns[name], paired.get((metric, str(size)))
        merit = -values if metric == "pos" else values
        best = tests.best(merit) if tests and not too_noisy_to_rank else []
        columns[f"{name}_best"] = values.index.isin(best)
        if tests and against and against in methods:
            columns[f"{name}_gap"] = values - values[against]
            columns[f"{name}_p"] = tests.against(against)

    for metric in (*METRICS, "masked"):
        for size in sizes:
            add(f"{metric}_{size}", where(scores, metric=metric, size=size), metric, size)
        add(f"{metric}_mean", results.rows("summary", metric=metric, **study), metric)
    add("recurs", results.rows("transfer", metric="overlap", **study), "recurs")
    masking = results.rows("masking", **study)
    for metric in ("pos", "neg", "agreement"):
        add(metric, where(masking.dropna(subset="method"), metric=metric), metric)
    columns["seconds"] = timings["median_seconds"]
    columns["uses"] = timings["uses"].astype(object).fillna("")
    # Only a study's first variant lists the skipped methods.
    skipped = results.rows("skipped", **{key: study[key] for key in SETTING})
    return Board(
        study,
        sizes,
        pd.DataFrame(columns, index=pd.Index(methods, name="method")).reset_index(),
        records(results.rows("studies", **study))[0],
        chance=_first(results.rows("summary", metric="m_contra", **study), "chance"),
        placebo=placebo,
        too_noisy_to_rank=too_noisy_to_rank,
        masking={row["metric"]: row["value"] for row in records(masking[masking["method"].isna()])},
        skipped={row["method"]: row["reason"] for row in records(skipped)},
    )


def wide_table(boards: Sequence[Board]) -> pd.DataFrame:
    """The rows of leaderboard.csv."""
    tables = [each.rows.assign(**each.study)[[*STUDY, *each.rows.columns]] for each in boards]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=STUDY)


def _by_method(rows: pd.DataFrame, methods: list[str], columns: list[str]) -> pd.DataFrame:
    """The columns with a row for each method, and NaN for what the run has not measured."""
    return rows.set_index("method").reindex(index=methods, columns=columns)


def _first(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column].iloc[0]) if len(rows) else np.nan
