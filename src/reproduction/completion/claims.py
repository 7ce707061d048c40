"""The shift-consistent completion paper's claims: Table 1, its theorems, and Figures 1 to 7."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import hypot
from typing import Any

import pandas as pd

from contrashift.report.names import dataset_label
from contrashift.report.results import Results, distinct, records, where
from reproduction.completion.shift import LARGE_RANK
from reproduction.names import ERRORS, completion_label
from reproduction.verdicts.claim import SHIFT_CONSISTENT, Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, always, every
from reproduction.verdicts.scope import Note, data_scope, substitute, with_stand_in

# Users, products and ratings.
_TABLE_1 = {
    "ml-100k": (943, 1_682, 100_000),
    "ml-1m": (6_040, 3_900, 1_000_209),
    "ml-10m": (69_878, 10_677, 10_000_054),
}
# Each caption's figure, and by how much it says that SC's error is the smaller.
_GAPS = {
    "ml-100k": {"rmse": (1, 0.02), "mae": (2, 0.03)},
    "ml-1m": {"rmse": (3, 0.02), "mae": (4, 0.03)},
    "ml-10m": {"rmse": (5, 0.03), "mae": (6, 0.03)},
}
# By id: the place, the method that is checked, and the statement.
_THEOREMS = {
    "canonical-form-is-unique": ("Theorem 3.1", "sc", "The canonical shifted tensor is unique."),
    "sc-is-unique": ("Theorem 3.2", "sc", "With full support, SC's completion is unique."),
    "sc-is-shift-consistent": ("Theorem 3.3", "sc", "SC is shift-consistent."),
    "sc-follows-consensus": ("Theorem 3.4", "sc", "SC follows a unanimous ordering."),
    "sc-follows-consensus-in-matrix": (
        "Corollary 4.0.1",
        "sc",
        "In a matrix, SC follows unanimous orderings of users and items.",
    ),
    "sc-follows-consensus-in-tensor": (
        "Corollary 4.0.2",
        "sc",
        "In a 3-way tensor, SC follows unanimous orderings on every axis.",
    ),
    "sc-is-fair": (
        "Theorem 4.1",
        "sc",
        "One user's shift changes none of SC's predictions for other users.",
    ),
    "uc-is-unit-consistent": (
        "Section 2",
        "uc",
        "UC is consistent under scalings of rows and columns.",
    ),
}
# The gists of what the abstract promises: uniqueness, admissibility and fairness.
_MAIN_THEOREMS = {
    "sc-is-unique": "Its predictions are unique, given enough ratings",
    "sc-follows-consensus": "It keeps any order on which all users agree",
    "sc-is-fair": "A user who raises all their ratings affects nobody else",
}
# The paper spells MAE out as the maximum absolute error.
_MEAN, _MAXIMUM = "MAE as the mean absolute error", "with MAE as the maximum"
# A caption names no training fraction, so we take the usual one.
_USUAL_FRACTION = 0.8
_MAE_CAPTIONS_THAT_SAY_RMSE = (2, 4)
_AFFECTED = (500, 1000)


_claim = partial(Claim, paper=SHIFT_CONSISTENT)


def completion_claims(results: Results) -> Iterator[Claim]:
    yield from _table_1(results)
    yield from _theorems(results)
    for named, stated in _GAPS.items():
        for dataset, has_stand_in in with_stand_in(
            named, distinct(results["completion"], "dataset")
        ):
            for claim in _errors(results, dataset, stated):
                yield replace(claim, has_stand_in=has_stand_in)
    shifted = distinct(results["shift"], "dataset")
    datasets = ["ml-1m", *([] if "ml-1m" in shifted else shifted[:1])]
    for dataset in datasets:
        for claim in _figure_7(results, dataset):
            yield replace(claim, has_stand_in=dataset != datasets[-1])
    yield _users_affected(results)


def _table_1(results: Results) -> Iterator[Claim]:
    for dataset, (users, items, ratings) in _TABLE_1.items():
        finding = if_unrated = NOTHING
        for row in records(results.rows("completion_datasets", dataset=dataset)):
            wrong = (row["users"] != users) + (row["ratings"] != ratings)
            said = f"{row['users']:,} users, {row['items']:,} rated products, {row['ratings']:,}"
            finding = always(3, wrong + (row["items"] != items), f"{said} ratings.")
            if_unrated = always(3, wrong + (row["items"] > items), f"{said} ratings.")
        counts = f"{users:,} users, {items:,} products and {ratings:,} ratings"
        yield _claim(
            id=f"size-of-{dataset}",
            section="Table 1",
            text=f"{dataset_label(dataset)} has {counts}.",
            rule="always: the users, the rated products and the ratings are as stated.",
            reading="the products are those that have a rating",
            finding=finding,
            others={"if unrated products may be counted": if_unrated},
        )


def _theorems(results: Results) -> Iterator[Claim]:
    rule = "always: no checked entry or pair is off by over 1e-8 of the ratings' range (k = d − 1)."
    for name, (theorem, method, text) in _THEOREMS.items():
        rows = results.rows("theorems", theorem=theorem, method=method)
        yield _claim(
            id=name,
            section=theorem,
            text=text,
            rule=rule,
            reading="Algorithm 2, with its misprints corrected",
            finding=_violations(rows),
            scope=_check_scope(distinct(rows[rows["checked"] > 0], "dataset")),
            is_main=name in _MAIN_THEOREMS,
            gist=_MAIN_THEOREMS.get(name, ""),
        )
    trials = results.rows("shift_users", experiment="scale", method="uc")
    yield _claim(
        id="uc-is-fair",
        section="Section 2",
        text="Under UC, one user's scaling changes no other user's recommendations.",
        rule="always: for each user who scales their ratings and each N, no other top-N list"
        " changes.",
        reading="every user tried",
        finding=_unchanged(trials),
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
    name, falls, better = dataset_label(dataset), [], []
    for mae in ("mae", "max_error"):
        falls.append(every([c for m in ("rmse", mae) for c in _fall(where(errors, metric=m))]))
        rows = records(where(gaps, metric=["rmse", mae]))
        better.append(every([Cell(_gap(row), above=0) for row in rows]))
    both = f"Figures {stated['rmse'][0]} and {stated['mae'][0]}"
    claim = partial(_claim, section=both, reading=_MEAN, scope=data_scope([dataset]))
    yield claim(
        id=f"error-falls-{dataset}",
        text=f"{name}: the error falls as the training fraction grows.",
        rule="every: SC's RMSE and MAE are lower at the largest fraction than at the smallest.",
        finding=falls[0],
        others={_MAXIMUM: falls[1]},
    )
    yield claim(
        id=f"sc-beats-uc-{dataset}",
        text=f"{name}: SC is better than UC on both RMSE and MAE.",
        rule="every: UC's error minus SC's, paired by split, is above 0 at each fraction.",
        finding=better[0],
        others={_MAXIMUM: better[1]},
        is_main=True,
        gist=f"{name}: it is more accurate than its predecessor",
    )
    for metric, (figure, gap) in stated.items():
        yield _caption(gaps, dataset, metric, figure, gap)


def usual_fraction(rows: pd.DataFrame) -> float:
    """The training fraction of these rows that is nearest to the usual one."""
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
    return _claim(
        id=f"{metric}-gap-{dataset}",
        section=f"Figure {figure}",
        text=f"{dataset_label(dataset)}: SC's {ERRORS[metric]} is {gap} smaller than UC's.",
        rule=f"every: the paired gap is between {low:.3f} and {high:.3f}.",
        reading=f"trained on {usual:.0%} of the ratings",
        finding=every(cells(metric, usual)),
        others=others,
        scope=[*data_scope([dataset]), *_caption_notes(figure, gap, cells(metric, usual))],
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
    name, scope = dataset_label(dataset), [] if dataset == "ml-1m" else substitute([dataset])
    yield _claim(
        id=f"shift-changes-no-sc-list-{dataset}",
        section="Figure 7",
        text=f"{name}: when one user adds 1 to their ratings, no other user's SC list changes.",
        rule="always: for each shifted user and each N, no other top-N list changes.",
        reading="every user tried",
        finding=_unchanged(where(trials, method="sc")),
        scope=scope,
        is_main=True,
        gist=f"{name}: one user's extra star changes no other user's list",
    )
    yield _claim(
        id=f"shift-changes-svd-lists-{dataset}",
        section="Figure 7",
        text=f"{name}: the same shift changes other users' top-N sets under SVD and Ranking SVD.",
        rule="always: for both methods, the median shifted user changes another's top-N set, at"
        " the N nearest to 10.",
        reading="SVD without biases, and PureSVD as Ranking SVD",
        finding=_each_changes(trials, ["svd", "puresvd"]),
        others={"with biases": _each_changes(trials, ["svd-biased", "puresvd"])},
        scope=scope,
        is_main=True,
        gist=f"{name}: under SVD, that star does change their lists",
    )


def _unchanged(trials: pd.DataFrame) -> Finding:
    if not len(trials):
        return NOTHING
    tried = trials.dropna(subset="users_changed")
    changed = int(tried["users_changed"].sum())
    users = len(tried[["dataset", "user"]].drop_duplicates())
    said = f"{changed:,} lists changed, over {users} users tried."
    return always(len(tried), changed, said)


def _each_changes(trials: pd.DataFrame, methods: list[str]) -> Finding:
    if not set(methods) <= set(trials["method"]):
        return NOTHING
    # The paper's example is of top tens, which a config may leave out.
    length = min(distinct(trials, "top_n"), key=lambda n: abs(n - 10))
    counts = where(trials, top_n=length).groupby("method")["sets_changed"].median()[methods]
    if counts.isna().any():
        return always(0, 0, "No user is eligible for the shift.")
    said = ", ".join(
        f"{counts[method]:,.0f} under {completion_label(method)}" for method in methods
    )
    unmoved = (counts == 0).sum()
    return always(len(methods), unmoved, f"Top-{length} sets that the median user changed: {said}.")


def _users_affected(results: Results) -> Claim:
    """The paper names no user, so the typical one decides."""
    trials = results.rows("shift_users", dataset="ml-1m", experiment="shift", top_n=10)
    pure = where(trials, method="puresvd")
    large = results.rows("shift_users", dataset="ml-1m", experiment=LARGE_RANK, top_n=10)
    others = {
        "at the larger rank of the authors' later code": _median_in_range(large),
        "for the user of our Figure 7": _median_in_range(where(pure, featured=True)),
        "under SVD": _median_in_range(where(trials, method="svd")),
        "under SVD with biases": _median_in_range(where(trials, method="svd-biased")),
        "if reorderings do not count": _median_in_range(pure, "sets_changed"),
    }
    text = "The paper gives no rank. Its authors' later code takes 15% of the smaller dimension."
    return _claim(
        id="shift-changes-500-to-1000-lists",
        section="Figure 7",
        text="ML-1M: under an SVD method, the shift changes the top 10 of 500 to 1,000 users.",
        rule="always: the median count, over the users who can add a star, is in that range.",
        reading="PureSVD as Ranking SVD, with reorderings counted; the paper names no user",
        finding=_median_in_range(pure),
        others=others,
        scope=[Note("PureSVD's rank is our choice", text)],
    )


def _median_in_range(trials: pd.DataFrame, column: str = "users_changed") -> Finding:
    if not len(counts := trials[column].dropna()):
        return NOTHING
    median, (low, high) = counts.median(), _AFFECTED
    said = (
        f"The median is {median:,.0f} lists. Of {len(counts)} tried, from {counts.min():,.0f} to"
        f" {counts.max():,.0f}, the range holds {counts.between(low, high).sum()}."
    )
    return always(1, not low <= median <= high, said)
