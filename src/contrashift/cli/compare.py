"""The commands `evaluate` and `audit`, which print a table with a row for each method."""

import math
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from contrashift.api.audit import audit
from contrashift.api.evaluation import evaluate
from contrashift.api.explanation import aligned, printable
from contrashift.api.request import LIKED_STARS
from contrashift.cli.flags import given, training_flags
from contrashift.cli.output import json_records, print_json, print_notes, prints_aside
from contrashift.completion.comparison import PLAIN_SVDS
from contrashift.completion.fit import FAIR_SVDS
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.evaluation.statistics import interval_ends

_TUNED = (
    "The fair SVDs choose their regularisation on a validation split. svd and svd-biased are as\n"
    "`train` gives them: tune them with --epochs, --learning-rate and --regularisation."
)
_AUDIT_HEADINGS = {
    "method": "method",
    "users_changed": "shift: changed",
    "push_users_changed": "push: changed",
    "push_users_gained": "gain the item",
    "push_score_change": "its median score",
}


def run_evaluate(arguments: Namespace, options: ReadOptions) -> None:
    choices = given(arguments, "lists", "top", "methods", "fraction", "repeats", "threads")
    ratings = to_ratings(read_source(arguments.file, options))
    with prints_aside():
        table = evaluate(ratings, **choices, **training_flags(arguments))
    if arguments.json:
        print_json(json_records(table))
    elif arguments.lists:
        _print_list_quality(table, choices.get("top", 10), ratings)
    else:
        _print_errors(table, ratings)


def _print_list_quality(table: pd.DataFrame, top: int, ratings: Ratings) -> None:
    records = json_records(table)
    rows = [[r["method"], *(_interval(r, m, 1, 100) for m in ("ndcg", "recall"))] for r in records]
    print(aligned([("method", f"nDCG@{top}", f"recall@{top}"), *rows], "<<<"), end="\n\n")
    wanted, counted = "click", "chosen"
    if ratings.kind == "ratings":
        wanted, counted = f"rating of at least {ratings.from_stars(LIKED_STARS):g}", "liked"
    print(
        f"In percent: means over random splits, with 95% intervals. A split tests the "
        f"{table['users'].iloc[0]:,.0f} users who\nhave a held-out {wanted}. popularity lists the "
        f"most {counted} items. Nothing is tuned on\nthe held-out part."
    )
    print_notes(table)


def _print_errors(table: pd.DataFrame, ratings: Ratings) -> None:
    records = json_records(table)
    decimals = max(0, 3 - round(math.log10(np.ptp(ratings.scale) / 4 or 1)))
    rows = [[r["method"], *(_interval(r, m, decimals) for m in ("rmse", "mae"))] for r in records]
    print(aligned([("method", "RMSE", "MAE"), *rows], "<<<"), end="\n\n")
    tested, left_out = table[["tested", "undetermined"]].iloc[0]
    print(
        f"Means over random splits, with 95% intervals. A split tests {tested:,.0f} ratings, and "
        f"leaves out\n{left_out:,.0f} whose user and item the training ratings do not connect."
    )
    if all(table["method"].isin(list(kind)).any() for kind in (FAIR_SVDS, PLAIN_SVDS)):
        print(_TUNED)
    print_notes(table)


def _interval(row: dict[str, Any], metric: str, decimals: int, unit: int = 1) -> str:
    value, low, high = (row[metric + end] for end in ("", "_ci_low", "_ci_high"))
    if value is None:
        return "-"
    ends = (
        "" if low is None else f" [{', '.join(interval_ends(unit * low, unit * high, decimals))}]"
    )
    return f"{unit * value:.{decimals}f}{ends}"


def run_audit(arguments: Namespace, options: ReadOptions) -> None:
    choices = given(arguments, "shift", "item", "top", "methods") | training_flags(arguments)
    ratings = to_ratings(read_source(arguments.file, options), arguments.titles)
    table = audit(ratings, arguments.user, **choices)
    records = json_records(table)
    if arguments.json:
        print_json(records)
        return
    first, user = records[0], printable(arguments.user)
    title = f' ("{first["pushed_title"]}")' if first["pushed_title"] else ""
    print(
        f"Of {first['other_users']:,} other users, how many get another top "
        f"{choices.get('top', 10)} when user {user} makes one of these changes?\n"
        f"  shift: adds {first['shift']:g} to every rating\n"
        f"  push:  gives item {printable(first['pushed_item'] + title)} the top rating, "
        f"{ratings.scale[1]:g}\n"
    )
    rows = [[_cell(row[key]) for key in _AUDIT_HEADINGS] for row in records]
    print(aligned([list(_AUDIT_HEADINGS.values()), *rows], "<>>>>"), end="\n\n")
    print(
        "A shift cannot move other users under sc, sc-svd, centred-svd or ease. A push can, under "
        "any.\nThe scores of ease rank the items, and are not ratings."
    )
    print_notes(table)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:+.2g}" if isinstance(value, float) else str(value)
