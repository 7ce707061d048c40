"""How far one user can sway the others' lists: by a shift, and by pushing one item."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from contrashift.api.evaluation import COMPARED, checked_methods
from contrashift.api.inputs import as_ratings, item_row
from contrashift.api.keywords import Keywords, documents_keywords, split_keywords
from contrashift.arguments import check_count
from contrashift.completion.comparison import value_range, why_not, with_fixed_hyperparameters
from contrashift.completion.fit import fit_tensor
from contrashift.completion.list_changes import compare_lists, everyones_lists
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings, require_ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.progress import progress

AUDITED = (*COMPARED, "ease")

_COUNTS = ["users_changed", "sets_changed", "push_users_changed", "push_users_gained"]
_COLUMNS = ["method", *_COUNTS[:2], "largest_score_change", *_COUNTS[2:], "push_score_change"]


@documents_keywords
def audit(
    ratings: Ratings | Source,
    user: object,
    *,
    shift: float | None = None,
    item: object = None,
    top: int = 10,
    methods: Sequence[str] = AUDITED,
    titles: Titles | None = None,
    **keywords: Unpack[Keywords],
) -> pd.DataFrame:
    """Count the other users whose `top` list changes with this user's ratings: a row a method.

    The user adds `shift` to all their ratings, by default a quarter of the scale. Apart from that,
    they give `item` the top rating: by default one that then enters SC's top, or else gains most.
    """
    check_count("top", top)
    if shift is not None and not (isinstance(shift, Real) and math.isfinite(shift)):
        raise InputError(f"shift must be a finite number, not {shift!r}")
    settings, options = split_keywords(keywords)
    names, settings = checked_methods(methods, AUDITED), {"seed": 0} | settings
    ratings = as_ratings(ratings, titles, **options)
    require_ratings(ratings.kind, "audit")
    row, matrix = ratings.user_row(id_text(user)), Tensor.from_ratings(ratings)
    if ratings.n_users < 2:
        raise InputError("these ratings have no other user to sway")
    top, highest = min(top, ratings.n_items), ratings.scale[1]
    amount = value_range(matrix) / 4 if shift is None else float(shift)
    shifted = matrix.with_values(matrix.values + amount * (ratings.users == row))
    pushed = (
        _easiest_to_push(matrix, row, highest, top) if item is None else item_row(ratings, item)
    )
    trials = matrix, shifted, _with_rating(matrix, row, pushed, highest)
    rows = [
        {"method": name, **_list_changes(name, settings, trials, row, pushed, top)}
        for name in progress(names, doing="auditing", unit="methods")
    ]
    table = pd.DataFrame(rows, columns=[*_COLUMNS, "note"]).astype(dict.fromkeys(_COUNTS, "Int64"))
    return table.assign(
        other_users=ratings.n_users - 1,
        shift=amount,
        pushed_item=ratings.item_ids[pushed],
        pushed_title=ratings.title(pushed),
    )


def _list_changes(
    method: str,
    settings: dict[str, Any],
    trials: Sequence[Tensor],
    user: int,
    pushed: int,
    top: int,
) -> dict[str, Any]:
    """One method's row. `trials` are the ratings as they are, with the shift and with the push."""
    if note := why_not(method, trials[0]) or why_not(method, trials[1]):
        return {"note": note}
    fits = [*map(with_fixed_hyperparameters(method, trials[0], settings), trials)]
    lists = [everyones_lists(method, m, top)(fit) for m, fit in zip(trials, fits, strict=True)]
    shift, push = (compare_lists(lists[0], lists[n], fits[0], fits[n], user) for n in (1, 2))
    gained = (push.after == pushed).any(axis=1) & ~(push.before == pushed).any(axis=1)
    others = np.delete(np.arange(trials[0].shape[0]), user)
    scores = [fits[n].estimate((others, np.full(len(others), pushed))) for n in (0, 2)]
    return shift.totals(top) | {
        "push_users_changed": push.totals(top)["users_changed"],
        "push_users_gained": gained.sum(),
        "push_score_change": pd.Series(scores[1] - scores[0]).median(),
        "note": "",
    }


def _easiest_to_push(matrix: Tensor, user: int, highest: float, top: int) -> int:
    """The item to push. SC's shift of it is a mean over its raters, so the effect is known."""
    a, b = fit_tensor(matrix).shifts
    own = matrix.take(matrix.index[0] == user)
    now, raters = a[user] + b, matrix.counts(1) + 1
    now[own.index[1]] = own.values
    raters[own.index[1]] -= 1
    lift = (highest - now) / raters
    last_listed = np.sort(b)[-top]
    enters = (b < last_listed) & (b + lift > last_listed)
    return int(np.argmax(np.where(enters, b + lift, -np.inf) if enters.any() else lift))


def _with_rating(matrix: Tensor, user: int, item: int, value: float) -> Tensor:
    """The matrix with this rating, which replaces the user's rating of the item or comes last."""
    is_it = (matrix.index[0] == user) & (matrix.index[1] == item)
    if is_it.any():
        return matrix.with_values(np.where(is_it, value, matrix.values))
    index = np.append(matrix.index[0], user), np.append(matrix.index[1], item)
    return Tensor(index, np.append(matrix.values, value), matrix.shape)
