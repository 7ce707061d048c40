"""One study's wide table, methods by metric and size, gathered from the result tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from contrashift.evaluation.design import VARIANT_COLUMNS, VARIANTS
from contrashift.evaluation.statistics import placebo_is_too_noisy, t_quantile
from contrashift.report.names import method_label, size_label, study_label
from contrashift.report.results import STUDY, Results, distinct, records, where

METRICS = {"m_contra": "M_contra", "counterfactual": "Counterfactual"}
_ESTIMATE = {"value": "", "ci_low": "_low", "ci_high": "_high"}
# In standard errors.
_WEAK_TEST = 10


@dataclass(frozen=True)
class Board:
    """`rows` has a row a method. A column such as `m_contra_5` has `_low`, `_high` and `_best`."""

    study: Mapping[str, Any]
    sizes: list[int]
    rows: pd.DataFrame
    # The study's row of studies.csv.
    facts: Mapping[str, Any]
    # Of M_contra, and of the counterfactual metric; NaN where unknown.
    chance: float
    placebo: float
    skipped: list[str]
    # Whether the placebo is so near the users' own subsets that no method can be called best.
    is_noisy: bool
    # Of masking against retraining, over all methods, by metric.
    masking: Mapping[str, float]

    @property
    def title(self) -> str:
        return f"{study_label(self.study)}: {size_label(self.facts, 'x')}"

    @property
    def top(self) -> int:
        return VARIANTS[self.study["variant"]].top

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
        if (top := self.top) > 1:
            notes.append(f"A change means that the recommendation leaves the top {top}.")
        if self.is_noisy:
            notes.append("No method is marked best, since this model's training is mostly noise.")
        else:
            notes.append("The best is the highest value, whether or not its lead is significant.")
        if needed := self._lead_needed():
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
        return notes + [f"Skipped: {reason}." for reason in self.skipped]

    def _lead_needed(self) -> float:
        """By the first step of Holm's correction; 0 unless few real leads would reach it."""
        count, pairs = self.facts.get("replicates", 1), comb(len(self.rows), 2)
        needed = float(t_quantile(count, pairs)) if count > 1 and pairs else 0
        return needed if needed > _WEAK_TEST else 0


def boards(results: Results) -> list[Board]:
    return [board(results, s) for s in results.studies() if len(results.rows("explanations", **s))]


def shown_boards(results: Results) -> list[Board]:
    """Not those as printed, where an item that returns rewards naming the user's favourites."""
    return [each for each in boards(results) if not VARIANTS[each.study["variant"]].as_printed]


def board(results: Results, study: Mapping[str, Any]) -> Board:
    scores = results.rows("explanations", **study)
    methods, sizes = distinct(scores, "method"), sorted(distinct(scores, "size"))
    timings = _by_method(
        results.rows("timings", **study), methods, ["label", "median_seconds", "uses"]
    )
    columns: dict[str, Any] = {
        "label": [method_label(m, timings["label"][m], mark_ours=False) for m in methods],
    }
    controls = results.rows("controls", **study)
    placebo, own = (_first(where(controls, control=c), "value") for c in ("placebo", "own_subset"))
    is_noisy = placebo_is_too_noisy(placebo / 100, own / 100)
    for metric in (*METRICS, "masked"):
        parts = {k: results.rows("explanations", metric=metric, size=k, **study) for k in sizes}
        parts["mean"] = results.rows("summary", metric=metric, **study)
        for size, part in parts.items():
            columns |= _estimates(f"{metric}_{size}", part, methods)
            # As a stored table keeps them, so that rounding breaks no tie.
            values = columns[f"{metric}_{size}"].round(5)
            has_best = values.nunique() > 1 and not is_noisy
            columns[f"{metric}_{size}_best"] = (values == values.max()) & has_best
    columns |= _estimates("recurs", results.rows("transfer", metric="overlap", **study), methods)
    masking = results.rows("masking", **study).reindex(columns=["method", "metric", *_ESTIMATE])
    by_method = masking.dropna(subset="method")
    for metric in ("pos", "neg", "agreement"):
        columns |= _estimates(metric, where(by_method, metric=metric), methods)
    columns |= {
        "seconds": timings["median_seconds"],
        "uses": timings["uses"].astype(object).fillna(""),
    }
    return Board(
        study,
        sizes,
        pd.DataFrame(columns, index=pd.Index(methods, name="method")).reset_index(),
        records(results.rows("studies", **study))[0],
        chance=_first(results.rows("summary", metric="m_contra", **study), "chance"),
        placebo=placebo,
        is_noisy=is_noisy,
        masking={row["metric"]: row["value"] for row in records(masking[masking["method"].isna()])},
        skipped=distinct(results.rows("skipped", **_any_reading(study)), "reason"),
    )


def wide_table(results: Results) -> pd.DataFrame:
    """leaderboard.csv, of every study."""
    tables = [b.rows.assign(**b.study)[[*STUDY, *b.rows.columns]] for b in boards(results)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=STUDY)


def _estimates(name: str, rows: pd.DataFrame, methods: list[str]) -> dict[str, pd.Series]:
    found = _by_method(rows, methods, list(_ESTIMATE)).astype(float)
    return {name + suffix: found[column] for column, suffix in _ESTIMATE.items()}


def _by_method(rows: pd.DataFrame, methods: list[str], columns: list[str]) -> pd.DataFrame:
    """NaN for what the run has not measured."""
    return rows.reindex(columns=["method", *columns]).set_index("method").reindex(methods)


def _first(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column].iloc[0]) if len(rows) else np.nan


def _any_reading(study: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in study.items() if key not in ("variant", *VARIANT_COLUMNS)}
