"""A `surprise.SVD` that the user has already fitted, taken as it is."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.table import resolve_duplicates
from contrashift.errors import InputError
from contrashift.models.factor_model import checked_parameters
from contrashift.models.svd import SvdSettings
from contrashift.models.svd.model import Svd
from contrashift.models.svd.surprise_engine import surprise_parameters

_log = logging.getLogger(__name__)

_SOURCE = "the model's trainset"


def from_surprise(fitted: Any) -> Svd:
    """Wrap a fitted `surprise.SVD`. Its start is unknown, so it cannot be retrained or replayed."""
    if not any(kind.__name__ == "SVD" for kind in type(fitted).__mro__):
        raise InputError(f"expected a surprise.SVD, not a {type(fitted).__name__}")
    if not hasattr(fitted, "pu"):
        raise InputError("this surprise.SVD has not been fitted: call its fit() first")
    ratings = _ratings(fitted.trainset)
    settings = SvdSettings(
        engine=None,
        factors=fitted.n_factors,
        epochs=fitted.n_epochs,
        learning_rate=fitted.lr_pu,
        regularisation=fitted.reg_pu,
        seed=None,
        regularisers={
            "p": fitted.reg_pu,
            "q": fitted.reg_qi,
            "b_u": fitted.reg_bu,
            "b_i": fitted.reg_bi,
        },
    )
    return Svd(
        "svd-biased" if fitted.biased else "svd",
        ratings,
        settings,
        checked_parameters(surprise_parameters(fitted), settings.learning_rate, "SVD"),
    )


def _ratings(trainset: Any) -> Ratings:
    """The trainset's ratings, checked like a file's, in Surprise's rows as the factors are."""
    user_ids = _as_text(map(trainset.to_raw_uid, trainset.all_users()), "user")
    item_ids = _as_text(map(trainset.to_raw_iid, trainset.all_items()), "item")
    users, items, values = map(np.array, zip(*trainset.all_ratings(), strict=True))
    for row in np.flatnonzero(~np.isfinite(values.astype(float)))[:1]:
        where = f"user {user_ids[users[row]]!r}, item {item_ids[items[row]]!r}"
        raise InputError(f"{_SOURCE}, {where}: the rating is missing or infinite")
    columns = {"user": (users, user_ids), "item": (items, item_ids)}
    entries = pd.DataFrame(
        {axis: pd.Categorical.from_codes(c, pd.Index(ids)) for axis, (c, ids) in columns.items()}
    )
    entries["rating"] = values
    rows = resolve_duplicates(_SOURCE, entries, ["user", "item"], "last").index.to_numpy()
    scale = _covering(trainset.rating_scale, values)
    return Ratings(users[rows], items[rows], values[rows], user_ids, item_ids, None, scale)


def _covering(declared: tuple[float, float], values: np.ndarray) -> tuple[float, float] | None:
    """The declared scale if it holds the ratings. `surprise.Reader()` always declares 1 to 5."""
    low, high = map(float, declared)
    if low <= values.min() and values.max() <= high:
        return low, high
    _log.warning(
        "%s declares a scale of %g to %g, and its ratings run from %g to %g: going by the ratings",
        *(_SOURCE, low, high, values.min(), values.max()),
    )
    return None


def _as_text(raw_ids: Iterable[object], axis: str) -> tuple[str, ...]:
    raw = pd.Series(list(raw_ids), dtype=object)
    ids = tuple(id_text(id_).strip() for id_ in raw.fillna(""))
    if "" in ids:
        raise InputError(f"{_SOURCE}: the {axis} of a rating is missing")
    if len(set(ids)) < len(ids):
        raise InputError(f"two {axis} ids of this model are the same as text, such as 7 and '7'")
    return ids
