"""Every user's top-N list, and how personal and how popular those lists are."""

from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats, Ints
from contrashift.completion.factors import Factors
from contrashift.completion.fit import METHODS, TIE
from contrashift.completion.lists import Ranker
from contrashift.completion.tensor import Tensor
from contrashift.evaluation.completion.ease_scores import EaseScores
from contrashift.evaluation.completion.methods import RECOMMENDERS, Methods, value_range, why_not

_DESCRIBED_LENGTH = 10


class Lister:
    """Ranks all the items of one matrix for all its users."""

    def __init__(self, matrix: Tensor, length: int) -> None:
        self._length, self._ranker = length, Ranker(matrix, TIE * value_range(matrix))
        self._users, self._items = map(np.arange, matrix.shape)

    def lists(self, method: str, fit: Factors | EaseScores, *, with_rated: bool = False) -> Ints:
        """One row a user, best first and padded with -1. SC and UC list what they determine."""

        def scores_of(users: Ints) -> Floats:
            if isinstance(fit, Factors):
                return fit.left[users] @ fit.right.T
            return np.array([*map(fit.of_user, users.tolist())])

        return self._ranker.best(
            scores_of,
            self._users,
            self._items,
            self._length,
            connected_only=method in (*METHODS, "sc-svd"),
            with_rated=with_rated,
        )


def describe_lists(matrix: Tensor, methods: Methods) -> pd.DataFrame:
    lister = Lister(matrix, _DESCRIBED_LENGTH)
    popularity = matrix.counts(1)
    rows = []
    for method in RECOMMENDERS:
        note = why_not(method, matrix)
        found = (
            {} if note else _describe(lister, method, methods.factors(method, matrix), popularity)
        )
        row = {"method": method, "top_n": _DESCRIBED_LENGTH, "users": matrix.shape[0]}
        rows.append(row | found | {"note": note})
    return pd.DataFrame(rows)


def _describe(lister: Lister, method: str, factors: Factors, popularity: Ints) -> dict[str, Any]:
    lists = lister.lists(method, factors)
    listed = lists[lists >= 0]
    return {
        "distinct_rankings": len(np.unique(lister.lists(method, factors, with_rated=True), axis=0)),
        "distinct_lists": len(np.unique(lists, axis=0)),
        "distinct_items": len(np.unique(listed)),
        "median_item_ratings": np.median(popularity[listed]) if len(listed) else np.nan,
    }
