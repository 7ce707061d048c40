"""A `surprise.SVD` that the user has already fitted, taken as it is."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.svd.model import Svd, checked_parameters
from contrashift.models.svd.surprise_engine import surprise_parameters


def from_surprise(fitted: Any) -> Svd:
    """The model cannot be retrained or replayed: its start is not on record."""
    if not any(kind.__name__ == "SVD" for kind in type(fitted).__mro__):
        raise InputError(f"expected a surprise.SVD, not a {type(fitted).__name__}")
    if not hasattr(fitted, "pu"):
        raise InputError("this surprise.SVD has not been fitted: call its fit() first")
    trainset = fitted.trainset
    users, items, values = map(np.array, zip(*trainset.all_ratings(), strict=True))
    user_ids = _as_text(map(trainset.to_raw_uid, trainset.all_users()), "user")
    item_ids = _as_text(map(trainset.to_raw_iid, trainset.all_items()), "item")
    settings = {
        "factors": fitted.n_factors,
        "seed": None,
        "epochs": fitted.n_epochs,
        "learning_rate": fitted.lr_pu,
        "regularisation": fitted.reg_pu,
        "engine": None,
    }
    return Svd(
        "svd-biased" if fitted.biased else "svd",
        Ratings(users, items, values, user_ids, item_ids),
        settings,
        checked_parameters(surprise_parameters(fitted), settings),
    )


def _as_text(raw_ids: Iterable[object], axis: str) -> tuple[str, ...]:
    ids = tuple(map(str, raw_ids))
    if len(set(ids)) < len(ids):
        raise InputError(f"two {axis} ids of this model are the same as text, such as 7 and '7'")
    return ids
