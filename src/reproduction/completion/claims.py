"""The shift-consistent completion paper's claims: Table 1, its theorems, and Figures 1 to 7."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import hypot
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label
from contrashift.report.results import Results, distinct, groups, records, where
from reproduction.completion.shift import LARGE_RANK
from reproduction.names import ERRORS, completion_label
from reproduction.verdicts.claim import SHIFT_CONSISTENT, Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, always, every
from reproduction.verdicts.scope import Note, data_scope, nearest, substitute, with_stand_in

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
# What the abstract promises: uniqueness, admissibility and fairness.
_MAIN_THEOREMS = ("Theorem 3.2", "Theorem 3.4", "Theorem 4.1")
# The paper spells MAE out as the maximum absolute error.
_MEAN, _MAXIMUM = "MAE as the mean absolute error", "with MAE as the maximum"
# A caption names no training fraction, so we take the usual one.
_USUAL_FRACTION = 0.8
_MAE_CAPTIONS_THAT_SAY_RMSE = (2, 4)
_AFFECTED = (500, 1000)


def completion_claims(results: Results) -> Iterator[Claim]:
    yield from _table_1(results)
    yield from _theorems(results)
    yield _uc_is_fair(results)
    present = distinct(results["completion"], "dataset")
    for named in GAPS:
        for dataset in with_stand_in(named, present):
            for claim in _errors(results, dataset, GAPS[named]):
                yield replace(claim, has_stand_in=dataset != nearest(named, present))
    shifted = distinct(results["shift"], "dataset")
    datasets = ["ml-1m", *([] if "ml-1m" in shifted else shifted[:1])]
    for dataset in datasets:
        for claim in _figure_7(results, dataset):
            yield replace(claim, has_stand_in=dataset != datasets[-1])
    yield _users_affected(results)


def _table_1(results: Results) -> Iterator[Claim]:
    rule = "always: the users, the rated products and the ratings are as stated."
    for dataset, (users, items, ratings) in _TABLE_1.items():
        finding = if_unrated = NOTHING
        for row in records(results.rows("completion_datasets", dataset=dataset)):
            wrong = (row["users"] != users) + (row["ratings"] != ratings)
            said = f"{row['users']:,} users, {row['items']:,} rated products, {row['ratings']:,}"
            finding = always(3, wrong + (row["items"] != items), f"{said} ratings.")
            if_unrated = always(3, wrong + (row["items"] > items), f"{said} ratings.")
        text = f"has {users:,} users, {items:,} products and {ratings:,} ratings."
        yield Claim(
            SHIFT_CONSISTENT,
            "Table 1",
            f"{dataset_label(dataset)} {text}",
            rule,
            "the products are those that have a rating",
            finding,
            {"if unrated products may be counted": if_unrated},
        )


def _theorems(results: Results) -> Iterator[Claim]:
    rule = "always: no checked entry or pair is off by over 1e-8 of the ratings' range (k = d − 1)."
    for theorem, (method, text) in _THEOREMS.items():
        rows = results.rows("theorems", theorem=theorem, method=method)
        reading = "Algorithm 2, with its misprints corrected"
        checked_on = distinct(rows[rows["checked"] > 0], "dataset") if len(rows) else []
        yield Claim(
            SHIFT_CONSISTENT,
            theorem,
            text,
            rule,
            reading,
            _violations(rows),
            scope=_check_scope(checked_on),
            is_main=theorem in _MAIN_THEOREMS,
        )


def _uc_is_fair(results: Results) -> Claim:
    trials = results.rows("shift_users", experiment="scale", method="uc")
    return Claim(
        SHIFT_CONSISTENT,
        "Section 2",
        "Under UC, one user's scaling changes no other user's recommendations.",
        "always: for each user who scales their ratings and each N, no other top-N list changes.",
        "every user tried",
        _unchanged(trials),
        scope=_check_scope(distinct(trials, "dataset")),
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
    falls, better = [], []
    for mae in ("mae", "max_error"):
        falls.append(every([c for m in ("rmse", mae) for c in _fall(where(errors, metric=m))]))
        rows = records(where(gaps, metric=["rmse", mae]))
        better.append(every([Cell(_gap(row), above=0) for row in rows]))
    rule = "every: SC's RMSE and MAE are lower at the largest fraction than at the smallest."
    text = f"{name}: the error falls as the training fraction grows."
    yield Claim(SHIFT_CONSISTENT, both, text, rule, _MEAN, falls[0], {_MAXIMUM: falls[1]}, scope)
    rule = "every: UC's error minus SC's, paired by split, is above 0 at each fraction."
    text = f"{name}: SC is better than UC on both RMSE and MAE."
    yield Claim(
        SHIFT_CONSISTENT,
        both,
        text,
        rule,
        _MEAN,
        better[0],
        {_MAXIMUM: better[1]},
        scope,
        is_main=True,
    )
    for metric, (figure, gap) in stated.items():
        yield _caption(gaps, dataset, metric, figure, gap)


def usual_fraction(rows: pd.DataFrame) -> float:
    fractions = distinct(rows, "fraction") or [_USUAL_FRACTION]
    return min(fractions, key=lambda each: abs(each - _USUAL_FRACTION))


def _caption(gaps: pd.DataFrame, dataset: str, metric: str, figure: int, gap: float) -> Claim:
    # The caption has one digit, rounded or cut off.
    low, high = gap - 0.005, gap + 0.01

    def cells(metric: str, fraction: float) -> list[Cell]:
        return [
            Cell(_gap(r), low, high) for r in records(where(gaps, metric=metric, fraction=fraction))
        ]

    usual = usual_fraction(gaps)
    fractions = [each for each in distinct(gaps, "fraction") if each != usual]
    others = {f"at fraction {each:g}": every(cells(metric, each)) for each in fractions}
    others |= {_MAXIMUM: every(cells("max_error", usual))} if metric == "mae" else {}
    return Claim(
        SHIFT_CONSISTENT,
        f"Figure {figure}",
        f"{dataset_label(dataset)}: SC's {ERRORS[metric]} is {gap} smaller than UC's.",
        f"every: the paired gap is between {low:.3f} and {high:.3f}.",
        f"trained on {usual:.0%} of the ratings",
        every(cells(metric, usual)),
        others,
        [*data_scope([dataset]), *_caption_notes(figure, gap, cells(metric, usual))],
    )


def _caption_notes(figure: int, gap: float, cells: Sequence[Cell]) -> Iterator[Note]:
    if figure in _MAE_CAPTIONS_THAT_SAY_RMSE:
        yield Note(
            "the caption says RMSE, and we read MAE", "The caption says RMSE, under a plot of MAE."
        )
    met = [cell.measured.value for cell in cells if cell.supports()]
    if met and all(round(value, 2) != gap for value in met):
        text = f"The nearest gap is {min(met):.3f}, which is {gap} only if cut off, not rounded."
        yield Note(f"measured {min(met):.3f}", text)


def _gap(row: Mapping[str, Any]) -> Measured:
    return Measured.of(f"{ERRORS[row['metric']]} gap at fraction {row['fraction']:g}", row)


def _fall(errors: pd.DataFrame) -> Iterator[Cell]:
    if len(errors) > 1:
        first, *_, last = records(errors.sort_values("fraction"))
        fall = first["value"] - last["value"]
        half = hypot(*(row["ci_high"] - row["value"] for row in (first, last)))
        name = f"fall of {ERRORS[first['metric']]} from fraction {first['fraction']:g}"
        measured = Measured(f"{name} to {last['fraction']:g}", fall, fall - half, fall + half)
        yield Cell(measured, above=0)


def _figure_7(results: Results, dataset: str) -> Iterator[Claim]:
    trials = results.rows("shift_users", dataset=dataset, experiment="shift")
    name = dataset_label(dataset)
    scope = [] if dataset == "ml-1m" else substitute([dataset])
    finding = _unchanged(where(trials, method="sc"))
    text = f"{name}: when one user adds 1 to their ratings, no other user's SC list changes."
    rule = "always: for each shifted user and each N, no other top-N list changes."
    yield Claim(
        SHIFT_CONSISTENT,
        "Figure 7",
        text,
        rule,
        "every user tried",
        finding,
        scope=scope,
        is_main=True,
    )
    methods = {key["method"]: _changed(rows) for key, rows in groups(trials, "method")}
    plain, biased = (
        _both(methods[svd], methods["puresvd"]) if {svd, "puresvd"} <= set(methods) else NOTHING
        for svd in ("svd", "svd-biased")
    )
    text = f"{name}: the same shift changes other users' top-N sets under SVD and Ranking SVD."
    rule = "always: for both methods, some shifted user changes another user's top-N set."
    reading = "SVD without biases, and PureSVD as Ranking SVD"
    yield Claim(
        SHIFT_CONSISTENT, "Figure 7", text, rule, reading, plain, {"with biases": biased}, scope
    )


def _unchanged(trials: pd.DataFrame) -> Finding:
    if not len(trials):
        return NOTHING
    tried = trials.dropna(subset="users_changed")
    changed = int(tried["users_changed"].sum())
    users = len(tried[["dataset", "user"]].drop_duplicates())
    said = f"{changed:,} lists changed, over {users} users tried."
    return always(len(tried), changed, said)


def _changed(trials: pd.DataFrame) -> tuple[str, float]:
    return completion_label(trials["method"].iloc[0]), trials["sets_changed"].max()


def _both(*methods: tuple[str, float]) -> Finding:
    if any(pd.isna(count) for _, count in methods):
        return always(0, 0, "No user is eligible for the shift.")
    said = ", ".join(f"{count:,.0f} under {name}" for name, count in methods)
    unmoved = sum(count == 0 for _, count in methods)
    return always(len(methods), unmoved, f"Most users whose set one shift changed: {said}.")


def _users_affected(results: Results) -> Claim:
    trials = results.rows("shift_users", dataset="ml-1m", experiment="shift", top_n=10)
    pure = where(trials, method="puresvd")
    large = results.rows("shift_users", dataset="ml-1m", experiment=LARGE_RANK, top_n=10)
    others = {
        "for the median eligible user": _median_in_range(pure),
        "for our user at the larger rank of the authors' later code": _in_range(large),
        "for the median eligible user at the later code's rank": _median_in_range(large),
        "under SVD": _in_range(where(trials, method="svd")),
        "under SVD with biases": _in_range(where(trials, method="svd-biased")),
        "if reorderings do not count": _in_range(pure, "sets_changed"),
    }
    scope = [_whom_we_picked(pure)] if len(pure) else []
    if not len(large):
        text = "The rank of the authors' later code, 15% of the smaller dimension, was not run."
        scope.append(Note("PureSVD's rank is our choice", text))
    return Claim(
        SHIFT_CONSISTENT,
        "Figure 7",
        "ML-1M: under an SVD method, the shift changes the top 10 of 500 to 1,000 users.",
        "always: the count is in that range for the user whom we picked.",
        "PureSVD as Ranking SVD, with reorderings counted; the paper names no user",
        _in_range(pure),
        others,
        scope,
    )


def _whom_we_picked(trials: pd.DataFrame) -> Note:
    counts = trials["users_changed"]
    phrase = (
        f"we picked the user; the range is met for {counts.between(*_AFFECTED).sum()} of the"
        f" {len(counts)} tried, and their median is {counts.median():,.0f}"
    )
    text = f"The paper names no user, so {phrase}."
    if len(sizes := trials.reindex(columns=["featured", "ratings"]).dropna()):
        picked = sizes.loc[sizes["featured"].astype(bool), "ratings"].max()
        text += (
            f" Ours has {picked:,.0f} ratings, and the median is {sizes['ratings'].median():,.0f}."
        )
    return Note(phrase, text)


def _median_in_range(trials: pd.DataFrame) -> Finding:
    if not len(trials):
        return NOTHING
    median, (low, high) = trials["users_changed"].median(), _AFFECTED
    return always(1, not low <= median <= high, f"The median is {median:,.0f} users.")


def _in_range(trials: pd.DataFrame, column: str = "users_changed") -> Finding:
    if not len(trials):
        return NOTHING
    counts, featured = trials[column], trials["featured"].astype(bool)
    inside = counts.between(*_AFFECTED)
    said = (
        f"{counts[featured].max():,.0f} users for the user whom we picked; {counts.min():,.0f} to"
        f" {counts.max():,.0f} over {len(counts)} users, {inside.sum()} of them in the range."
    )
    return always(int(featured.sum()), int((featured & ~inside).sum()), said)
