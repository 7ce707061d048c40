"""The shift-consistent completion paper's claims: Table 1, its theorems, and Figures 1 to 7."""

from collections.abc import Iterator, Mapping, Sequence
from math import hypot
from typing import Any

import pandas as pd

from contrashift.report.claims.claim import SHIFT_CONSISTENT, Claim
from contrashift.report.claims.rules import NOTHING, Cell, Finding, Measured, Verdict, always, every
from contrashift.report.claims.scope import Note, data_scope, substitute, with_stand_in
from contrashift.report.names import dataset_label, method_label, metric_label
from contrashift.report.results import Results, distinct, groups, records, where

# Users, products and ratings.
_TABLE_1 = {
    "ml-100k": (943, 1_682, 100_000),
    "ml-1m": (6_040, 3_900, 1_000_209),
    "ml-10m": (69_878, 10_677, 10_000_054),
}
# Each caption's figure, and by how much it says that SC's error is the smaller.
GAPS = {
    "ml-100k": {"rmse": (1, 0.02), "mae": (2, 0.03)},
    "ml-1m": {"rmse": (3, 0.02), "mae": (4, 0.03)},
    "ml-10m": {"rmse": (5, 0.03), "mae": (6, 0.03)},
}
_THEOREMS = {
    "Theorem 3.1": ("sc", "The canonical shifted tensor is unique."),
    "Theorem 3.2": ("sc", "With full support, SC's completion is unique."),
    "Theorem 3.3": ("sc", "SC is shift-consistent."),
    "Theorem 3.4": ("sc", "SC follows a unanimous ordering."),
    "Corollary 4.0.1": ("sc", "In a matrix, SC follows unanimous orderings of users and items."),
    "Corollary 4.0.2": ("sc", "In a 3-way tensor, SC follows unanimous orderings on every axis."),
    "Theorem 4.1": ("sc", "One user's shift changes none of SC's predictions for other users."),
    "Section 2": ("uc", "UC is consistent under scalings of rows and columns."),
}
# The paper spells MAE out as the maximum absolute error.
_MAE_READINGS = {"mae": "MAE as the mean", "max_error": "MAE as the maximum"}
_MAE_CAPTIONS_THAT_SAY_RMSE = (2, 4)
_SVD_BASED = ("svd", "svd-biased", "puresvd")


def completion_claims(results: Results) -> Iterator[Claim]:
    yield from _table_1(results)
    yield from _theorems(results)
    yield _uc_is_fair(results)
    for named in GAPS:
        for dataset in with_stand_in(named, distinct(results["completion"], "dataset")):
            yield from _errors(results, dataset, GAPS[named])
    shifted = distinct(results["shift"], "dataset")
    for dataset in ["ml-1m", *([] if "ml-1m" in shifted else shifted[:1])]:
        yield from _figure_7(results, dataset)
    yield _users_affected(results)


def _table_1(results: Results) -> Iterator[Claim]:
    rule = "always: users and ratings are as stated, and no more products than stated are rated."
    for dataset, (users, items, ratings) in _TABLE_1.items():
        readings = {}
        for row in records(results.rows("completion_datasets", dataset=dataset)):
            wrong = (row["users"] != users) + (row["items"] > items) + (row["ratings"] != ratings)
            said = f"{row['users']:,} users, {row['items']:,} rated products, {row['ratings']:,}"
            readings["products may be unrated"] = always(3, wrong, f"{said} ratings.")
        text = f"has {users:,} users, {items:,} products and {ratings:,} ratings."
        yield Claim(SHIFT_CONSISTENT, "Table 1", f"{dataset_label(dataset)} {text}", rule, readings)


def _theorems(results: Results) -> Iterator[Claim]:
    rule = "always: no checked entry or pair is off by over 1e-8 of the ratings' range (k = d − 1)."
    for theorem, (method, text) in _THEOREMS.items():
        rows = results.rows("theorems", theorem=theorem, method=method)
        readings = {"Algorithm 2, with its misprints corrected": _violations(rows)}
        checked_on = distinct(rows[rows["checked"] > 0], "dataset") if len(rows) else []
        yield Claim(SHIFT_CONSISTENT, theorem, text, rule, readings, _check_scope(checked_on))


def _uc_is_fair(results: Results) -> Claim:
    trials = results.rows("shift_users", experiment="scale", method="uc")
    return Claim(
        SHIFT_CONSISTENT,
        "Section 2",
        "Under UC, one user's scaling changes no other user's recommendations.",
        "always: for each user who scales their ratings and each N, no other top-N list changes.",
        {"every user tried": _unchanged(trials)},
        _check_scope(distinct(trials, "dataset")),
    )


def _check_scope(datasets: Sequence[str]) -> list[Note]:
    """A check ran on substitute data only if it ran on none of the paper's."""
    return [] if set(datasets) & set(_TABLE_1) else data_scope(datasets)


def _violations(rows: pd.DataFrame) -> Finding:
    if not len(rows):
        return NOTHING
    checked, violated = int(rows["checked"].sum()), int(rows["violated"].sum())
    names = ", ".join(map(dataset_label, distinct(rows, "dataset")))
    largest = f"; the largest deviation is {rows['violation'].max():.1e}" if checked else ""
    return always(
        checked, violated, f"{violated:,} of {checked:,} checks fail on {names}{largest}."
    )


def _errors(
    results: Results, dataset: str, stated: Mapping[str, tuple[int, float]]
) -> Iterator[Claim]:
    errors = results.rows("completion", dataset=dataset, method="sc")
    gaps = results.rows("completion_gaps", dataset=dataset, method="uc")
    name, scope = dataset_label(dataset), data_scope([dataset])
    both = f"Figures {stated['rmse'][0]} and {stated['mae'][0]}"
    falls, better = {}, {}
    for mae, reading in _MAE_READINGS.items():
        falls[reading] = every([c for m in ("rmse", mae) for c in _fall(where(errors, metric=m))])
        rows = records(where(gaps, metric=["rmse", mae]))
        better[reading] = every([Cell(_gap(row), above=0) for row in rows])
    rule = "every: SC's RMSE and MAE are lower at the largest fraction than at the smallest."
    text = f"{name}: the error falls as the training fraction grows."
    yield Claim(SHIFT_CONSISTENT, both, text, rule, falls, scope)
    rule = "every: UC's error less SC's, paired by split, is above 0 at each fraction."
    text = f"{name}: SC is better than UC on both RMSE and MAE."
    yield Claim(SHIFT_CONSISTENT, both, text, rule, better, scope)
    for metric, (figure, gap) in stated.items():
        rows = records(where(gaps, metric=list(_MAE_READINGS) if metric == "mae" else metric))
        # The caption has one digit, rounded or cut off, and names no fraction.
        low, high = gap - 0.005, gap + 0.01
        cells = [Cell(_gap(row), low, high) for row in sorted(rows, key=lambda r: -r["fraction"])]
        readings = {cell.measured.name: every([cell]) for cell in cells}
        rule = f"every: the paired gap is between {low:.3f} and {high:.3f} at some fraction."
        text = f"{name}: SC's {metric_label(metric)} is {gap} smaller than UC's."
        notes = [*scope, *_caption_notes(figure, gap, cells)]
        yield Claim(SHIFT_CONSISTENT, f"Figure {figure}", text, rule, readings, notes)


def _caption_notes(figure: int, gap: float, cells: Sequence[Cell]) -> Iterator[Note]:
    if figure in _MAE_CAPTIONS_THAT_SAY_RMSE:
        yield Note("caption read as MAE", "The caption says RMSE, under a plot of MAE.")
    met = [cell.measured.value for cell in cells if cell.supports()]
    if met and all(round(value, 2) != gap for value in met):
        text = f"The nearest gap is {min(met):.3f}, which is {gap} only if cut off, not rounded."
        yield Note(f"measured {min(met):.3f}", text)


def _gap(row: Mapping[str, Any]) -> Measured:
    return Measured.of(f"{metric_label(row['metric'])} gap at fraction {row['fraction']:g}", row)


def _fall(errors: pd.DataFrame) -> Iterator[Cell]:
    if len(errors) > 1:
        first, *_, last = records(errors.sort_values("fraction"))
        fall = first["value"] - last["value"]
        half = hypot(*(row["ci_high"] - row["value"] for row in (first, last)))
        name = f"fall of {metric_label(first['metric'])} from fraction {first['fraction']:g}"
        measured = Measured(f"{name} to {last['fraction']:g}", fall, fall - half, fall + half)
        yield Cell(measured, above=0)


def _figure_7(results: Results, dataset: str) -> Iterator[Claim]:
    trials = results.rows("shift_users", dataset=dataset, experiment="shift")
    name = dataset_label(dataset)
    scope = [] if dataset == "ml-1m" else substitute([dataset])
    readings = {"every user tried": _unchanged(where(trials, method="sc"))}
    text = f"{name}: when one user adds 1 to their ratings, no other user's SC list changes."
    rule = "always: for each shifted user and each N, no other top-N list changes."
    yield Claim(SHIFT_CONSISTENT, "Figure 7", text, rule, readings, scope)
    methods = {key["method"]: _changed(rows) for key, rows in groups(trials, "method")}
    readings = {
        f"{method_label(svd)} and PureSVD": _both(methods[svd], methods["puresvd"])
        for svd in _SVD_BASED[:2]
        if svd in methods and "puresvd" in methods
    }
    text = f"{name}: the same shift changes other users' top-N sets under SVD and Ranking SVD."
    rule = "always: for both methods, some shifted user changes another user's top-N set."
    yield Claim(SHIFT_CONSISTENT, "Figure 7", text, rule, readings, scope)


def _unchanged(trials: pd.DataFrame) -> Finding:
    if not len(trials):
        return NOTHING
    tried = trials.dropna(subset="users_changed")
    changed = int(tried["users_changed"].sum())
    users = len(tried[["dataset", "user"]].drop_duplicates())
    said = f"{changed:,} lists changed, over {users} users tried."
    return always(len(tried), changed, said)


def _changed(trials: pd.DataFrame) -> tuple[str, float]:
    return method_label(trials["method"].iloc[0]), trials["sets_changed"].max()


def _both(*methods: tuple[str, float]) -> Finding:
    if any(pd.isna(count) for _, count in methods):
        return always(0, 0, "No user is eligible for the shift.")
    said = ", ".join(f"{count:,.0f} under {name}" for name, count in methods)
    unmoved = sum(count == 0 for _, count in methods)
    return always(len(methods), unmoved, f"Most users whose set one shift changed: {said}.")


def _users_affected(results: Results) -> Claim:
    trials = results.rows(
        "shift_users", dataset="ml-1m", experiment="shift", method=_SVD_BASED, top_n=10
    )
    return Claim(
        SHIFT_CONSISTENT,
        "Figure 7",
        "ML-1M: under an SVD method, the shift changes the top 10 of 500 to 1,000 users.",
        "always: the count is in that range for the featured user. The paper names no user, so it"
        " fails only if it is out of range for every eligible user.",
        {method_label(key["method"]): _in_range(rows) for key, rows in groups(trials, "method")},
    )


def _in_range(trials: pd.DataFrame) -> Finding:
    counts = trials["users_changed"]
    inside, featured = counts.between(500, 1000), trials["featured"].astype(bool)
    said = (
        f"{counts[featured].max():,.0f} users for the featured user; {counts.min():,.0f} to"
        f" {counts.max():,.0f} over {len(counts)} users, {inside.sum()} of them in the range."
    )
    if (inside & featured).any():
        return Finding(Verdict.HOLDS, said)
    all_tried = counts.notna().sum() >= max(trials["eligible_users"].max(), 1)
    return Finding(Verdict.FAILS if all_tried and not inside.any() else Verdict.INCONCLUSIVE, said)
