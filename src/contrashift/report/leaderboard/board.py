"""One study's wide table, methods by metric and size, gathered from the result tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from contrashift.evaluation.checks import placebo_is_too_noisy
from contrashift.evaluation.replicates import SETTING
from contrashift.evaluation.statistics import t_quantile
from contrashift.report.catalogue import COLUMNS
from contrashift.report.names import method_label, size_label, study_label
from contrashift.report.results import STUDY, Results, distinct, records, where

METRICS = {"m_contra": "M_contra", "counterfactual": "Counterfactual"}
_ESTIMATE = {"value": "", "ci_low": "_low", "ci_high": "_high"}
# A test is called weak if it passes only leads of more standard errors than this.
_WEAK_TEST = 10


@dataclass(frozen=True)
class Board:
    """One study's leaderboard."""

    study: Mapping[str, Any]
    sizes: list[int]
    # A row for each method. A column such as `m_contra_5` comes with `_low`, `_high` and `_best`.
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

    def estimates(self, column: str) -> dict[str, dict[str, float]]:
        """`value`, `ci_low` and `ci_high`, by method."""
        return {
            row["method"]: {
                key: row.get(column + suffix, np.nan) for key, suffix in _ESTIMATE.items()
            }
            for row in records(self.rows)
        }

    @property
    def notes(self) -> list[str]:
        intervals = "bootstrap intervals over users, which hold for one trained model and tuning"
        if (count := self.facts.get("replicates", 1)) > 1:
            intervals = (
                f"t intervals over {count} replicates; Recurs and the count of users in M_contra "
                "are of the first alone"
            )
        notes = [
            f"In percent, with 95% {intervals}. Recurs is the share of an "
            f"explanation of {self.sizes[-1]} items that is named again under another seed. "
            "Time is the median CPU time for one user. Uses is the most that a method may use."
        ]
        if (top := self.study["list_length"]) > 1:
            notes.append(f"A change means that the recommendation leaves the top {top}.")
        if self.too_noisy_to_rank:
            notes.append("No method is marked best, since this model's training is mostly noise.")
        else:
            notes.append("The best is the highest value, whether or not its lead is significant.")
        # The first step of Holm's correction divides the level by the number of pairs.
        pairs = comb(len(self.rows), 2)
        if count > 1 and pairs and (needed := t_quantile(count, pairs)) > _WEAK_TEST:
            notes.append(
                f"Among {len(self.rows)} methods and {count} replicates, a paired test passes only "
                f"a lead of {needed:.0f} standard errors: one that fails shows no tie."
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


def boards(results: Results) -> list[Board]:
    return [board(results, s) for s in results.studies() if len(results.rows("explanations", **s))]


def shown_boards(results: Results) -> list[Board]:
    """The boards except those as printed, which reward naming the user's favourite items."""
    return [each for each in boards(results) if not each.study["as_printed"]]


def board(results: Results, study: Mapping[str, Any]) -> Board:
    scores = results.rows("explanations", **study)
    methods, sizes = distinct(scores, "method"), sorted(distinct(scores, "size"))
    timings = _by_method(results.rows("timings", **study), methods, COLUMNS["timings"])
    labels = [method_label(m, timings["label"][m], mark_ours=False) for m in methods]
    columns: dict[str, Any] = {"label": labels}
    controls = results.rows("controls", **study)
    placebo, own = (_first(where(controls, control=c), "value") for c in ("placebo", "own_subset"))
    too_noisy_to_rank = placebo_is_too_noisy(placebo / 100, own / 100)
    for metric in (*METRICS, "masked"):
        parts = {k: results.rows("explanations", metric=metric, size=k, **study) for k in sizes}
        parts["mean"] = results.rows("summary", metric=metric, **study)
        for size, part in parts.items():
            columns |= _estimates(f"{metric}_{size}", part, methods)
            # Rounded, so that a table in memory and a stored one show the same ties.
            values = columns[f"{metric}_{size}"].round(5)
            has_best = values.nunique() > 1 and not too_noisy_to_rank
            columns[f"{metric}_{size}_best"] = (values == values.max()) & has_best
    columns |= _estimates("recurs", results.rows("transfer", metric="overlap", **study), methods)
    masking = results.rows("masking", **study)
    by_method = masking.dropna(subset="method")
    for metric in ("pos", "neg", "agreement"):
        columns |= _estimates(metric, where(by_method, metric=metric), methods)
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


def wide_table(results: Results) -> pd.DataFrame:
    """The rows of leaderboard.csv, for every study."""
    tables = [b.rows.assign(**b.study)[[*STUDY, *b.rows.columns]] for b in boards(results)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=STUDY)


def _estimates(name: str, rows: pd.DataFrame, methods: list[str]) -> dict[str, pd.Series]:
    found = _by_method(rows, methods, list(_ESTIMATE)).astype(float)
    return {name + suffix: found[column] for column, suffix in _ESTIMATE.items()}


def _by_method(rows: pd.DataFrame, methods: list[str], columns: list[str]) -> pd.DataFrame:
    """The columns with a row for each method, and NaN for what the run has not measured."""
    return rows.set_index("method").reindex(index=methods, columns=columns)


def _first(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column].iloc[0]) if len(rows) else np.nan
