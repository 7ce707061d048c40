"""Which method predicts a user's own ratings best, or makes the best lists from them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from contrashift.api.inputs import as_ratings
from contrashift.api.keywords import EASE_KEYWORDS, Keywords, documents_keywords, split_keywords
from contrashift.api.list_quality import POPULARITY, ListQuality, list_methods
from contrashift.api.parallel import in_batches, thread_count
from contrashift.arguments import check_count
from contrashift.completion.comparison import errors_on_split, fit_method
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings, require_ratings
from contrashift.data.reading.reader import Source
from contrashift.errors import InputError
from contrashift.evaluation.statistics import bounds_of, t_interval
from contrashift.own_code import is_reference

COMPARED = ("sc", "uc", "sc-svd", "centred-svd", "svd", "svd-biased")


@documents_keywords
def evaluate(
    ratings: Ratings | Source,
    *,
    lists: bool = False,
    top: int | None = None,
    methods: Sequence[Any] | None = None,
    fraction: float = 0.8,
    repeats: int = 5,
    threads: int | None = None,
    **keywords: Unpack[Keywords],
) -> pd.DataFrame:
    """Each method's unclipped error on held-out ratings: one row a method, with 95% intervals.

    All methods train on the same random `fraction` of the ratings, `repeats` times. `epochs`,
    `learning_rate` and `regularisation` are those of the plain SVDs; the fair ones choose theirs.
    With `lists`, it is the nDCG and recall of each method's `top` (10) on held-out favourites,
    and a method may also be your own model: `file.py:fit` or a function.
    """
    check_count("repeats", repeats, least=2)
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise InputError(f"fraction must be above 0 and below 1, not {fraction!r}")
    settings, options = split_keywords(keywords)
    settings = {"seed": 0} | settings
    ratings, threads = as_ratings(ratings, **options), thread_count(threads)
    if lists:
        check_count("top", top := 10 if top is None else top)
        choices = list_methods(ratings.kind)
        names = checked_methods(choices if methods is None else methods, choices, with_own=True)
        # Users' code may seed global random streams, which threads would share.
        threads = 1 if any(map(_is_own, names)) else threads
        # Popularity is always compared, since a model that does not beat it is of no use.
        names = names if POPULARITY in names else [POPULARITY, *names]
        quality = ListQuality(ratings, fraction, top, settings, names)
        # A fit of EASE sets this limit for the whole process, and must not lift it under another.
        with threadpool_limits(1, "blas"):
            splits = _run_splits(quality.on_split, repeats, threads)
        return _means(splits, ["ndcg", "recall"], ["users"])
    require_ratings(ratings.kind, "without --lists, evaluate")
    for name in (*EASE_KEYWORDS, "top"):
        if ({"top": top} | settings).get(name) is not None:
            raise InputError(f"{name} goes with --lists")
    names = checked_methods(COMPARED if methods is None else methods, COMPARED)
    matrix, fit = Tensor.from_ratings(ratings), partial(fit_method, settings=settings)
    errors = partial(errors_on_split, matrix, fraction, settings["seed"], methods=names, fit=fit)
    splits = _run_splits(errors, repeats, threads)
    if not splits["tested"].any():
        raise InputError(
            f"{len(matrix)} ratings are too few to evaluate on: no held-out rating has a user and "
            "an item that the other ratings connect"
        )
    return _means(splits, ["rmse", "mae"], ["tested", "undetermined"])


def checked_methods(
    methods: Sequence[Any], choices: Sequence[str], with_own: bool = False
) -> list[Any]:
    if isinstance(methods, str) or not len(methods):
        raise InputError(f"methods must be a list of some of {', '.join(choices)}")
    for method in methods:
        if method not in choices and not (with_own and _is_own(method)):
            built_in = (*list_methods("ratings"), *list_methods("clicks"))
            is_known = method in built_in or _is_own(method)
            fault = f"{method} does not apply here" if is_known else f"unknown method {method!r}"
            hint = ", or compare lists with --lists" if is_known and choices is COMPARED else ""
            raise InputError(f"{fault}; choose from {', '.join(choices)}{hint}")
    return list(dict.fromkeys(methods))


def _is_own(method: object) -> bool:
    return callable(method) or (isinstance(method, str) and is_reference(method))


def _run_splits(
    rows_of_split: Callable[[int], Iterable[dict[str, Any]]], repeats: int, threads: int
) -> pd.DataFrame:
    def rows_of(numbers: Sequence[int]) -> list[list[dict[str, Any]]]:
        return [list(rows_of_split(number)) for number in numbers]

    splits = in_batches(rows_of, range(repeats), 1, threads, "evaluating", "splits")
    return pd.DataFrame([row for rows in splits for row in rows])


def _means(splits: pd.DataFrame, metrics: list[str], counts: list[str]) -> pd.DataFrame:
    """One row a method: each metric's mean over the splits with its interval, and mean counts."""
    table = []
    for method, rows in splits.groupby("method", sort=False):
        row: dict[Any, Any] = {"method": getattr(method, "__name__", method)}
        for metric in metrics:
            interval = t_interval(rows[metric].to_numpy(), bounds_of(metric))
            row[metric] = interval.pop("value")
            row |= {f"{metric}_{end}": value for end, value in interval.items()}
        table.append(row | rows[counts].mean().to_dict() | {"note": rows["note"].max()})
    return pd.DataFrame(table)
