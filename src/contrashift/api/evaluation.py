"""Which method predicts a user's own ratings best, or makes the best lists from them."""

from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from contrashift.api.inputs import as_ratings
from contrashift.api.list_quality import POPULARITY, ListTest, list_methods
from contrashift.api.parallel import in_batches, thread_count
from contrashift.arguments import check_count, given_settings
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings, require_ratings
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source
from contrashift.errors import InputError
from contrashift.evaluation.completion.errors import errors_on_split
from contrashift.evaluation.completion.methods import Methods
from contrashift.evaluation.completion.summaries import mean_with_interval, summarise_errors

COMPARED = ("sc", "uc", "sc-svd", "centred-svd", "svd", "svd-biased")


def evaluate(
    ratings: Ratings | Source,
    *,
    lists: bool = False,
    top: int | None = None,
    methods: Sequence[str] | None = None,
    fraction: float = 0.8,
    repeats: int = 5,
    penalty: float | None = None,
    max_items: int | None = None,
    factors: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    learning_rate: float | None = None,
    regularisation: float | None = None,
    threads: int | None = None,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Each method's unclipped error on held-out ratings: one row a method, with 95% intervals.

    All methods train on the same random `fraction` of the ratings, `repeats` times. `epochs`,
    `learning_rate` and `regularisation` are those of the plain SVDs; the fair ones choose theirs.
    With `lists`, it is the nDCG and recall of each method's `top` (10) on held-out favourites.
    """
    check_count("repeats", repeats, least=2)
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise InputError(f"fraction must be above 0 and below 1, not {fraction!r}")
    training = given_settings(
        epochs=epochs, learning_rate=learning_rate, regularisation=regularisation
    )
    of_ease = given_settings(penalty=penalty, max_items=max_items)
    ratings, threads = as_ratings(ratings, **options), thread_count(threads)
    if lists:
        check_count("top", top := 10 if top is None else top)
        settings = given_settings(factors=factors) | training | of_ease
        test = ListTest(ratings, fraction, top, seed, settings)
        return _list_quality(test, methods, repeats, threads)
    require_ratings(ratings.kind, "without --lists, evaluate")
    if for_lists := [*of_ease, *given_settings(top=top)]:
        raise InputError(f"{for_lists[0]} goes with --lists")
    names = compared(COMPARED if methods is None else methods, COMPARED)
    fitter = Methods(32 if factors is None else factors, 0, seed, training)
    matrix = Tensor.from_ratings(ratings)

    def errors(numbers: Sequence[int]) -> list[list[dict[str, Any]]]:
        return [list(errors_on_split(matrix, fraction, n, fitter, names)) for n in numbers]

    rows = in_batches(errors, range(repeats), 1, threads, "evaluating", "splits")
    splits = pd.DataFrame([row for split in rows for row in split])
    if not splits["tested"].any():
        raise InputError(
            f"{len(matrix)} ratings are too few to evaluate on: no held-out rating has a user and "
            "an item that the other ratings connect"
        )
    return _one_row_a_method(summarise_errors(splits, ["method"]).set_index("method"))


def compared(methods: Sequence[str], choices: Sequence[str]) -> list[str]:
    if isinstance(methods, str) or not len(methods):
        raise InputError(f"methods must be a list of some of {', '.join(choices)}")
    for method in methods:
        if method not in choices:
            is_known = method in (*list_methods("ratings"), *list_methods("clicks"))
            fault = f"{method} does not apply here" if is_known else f"unknown method {method!r}"
            hint = ", or compare lists with --lists" if is_known and choices is COMPARED else ""
            raise InputError(f"{fault}; choose from {', '.join(choices)}{hint}")
    return list(dict.fromkeys(methods))


def _list_quality(
    test: ListTest, methods: Sequence[str] | None, repeats: int, threads: int
) -> pd.DataFrame:
    """Popularity is always compared, since a model that does not beat it is of no use."""
    choices = list_methods(test.ratings.kind)
    names = choices if methods is None else compared(methods, choices)
    names = names if POPULARITY in names else [POPULARITY, *names]

    def measured(numbers: Sequence[int]) -> list[list[dict[str, Any]]]:
        return [list(test.on_split(number, names)) for number in numbers]

    # A fit of EASE sets this limit for the whole process, and must not lift it under another.
    with threadpool_limits(1, "blas"):
        found = in_batches(measured, range(repeats), 1, threads, "evaluating", "splits")
        splits = pd.DataFrame([row for rows in found for row in rows])
    table = []
    for method, rows in splits.groupby("method", sort=False):
        row: dict[str, Any] = {"method": method}
        for metric in ("ndcg", "recall"):
            mean = mean_with_interval(rows[metric].dropna().to_numpy())
            row[metric] = mean["value"]
            row |= {f"{metric}_{end}": mean[end] for end in ("ci_low", "ci_high")}
        table.append(row | {"users": rows["users"].mean(), "note": rows["note"].max()})
    return pd.DataFrame(table)


def _one_row_a_method(summary: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for metric in ("rmse", "mae"):
        rows = summary[summary["metric"] == metric]
        columns[metric] = rows["value"]
        columns |= {f"{metric}_{end}": rows[end] for end in ("ci_low", "ci_high")}
    return pd.DataFrame(columns).join(rows[["tested", "undetermined", "note"]]).reset_index()
