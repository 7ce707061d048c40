"""EASE as one of the methods that the theorems' checks and the audit try."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.factors import as_ratings
from contrashift.completion.tensor import Index, Tensor
from contrashift.models.registry import train_model


class EaseScores:
    """Its scores for a matrix. They rank items, and are NaN for those that it leaves out."""

    def __init__(self, matrix: Tensor, settings: Mapping[str, Any]) -> None:
        ratings, self._columns = as_ratings(matrix)
        self._model = train_model("ease", ratings, settings)
        # These ratings' ids are the numbers of the columns.
        self._kept = np.array(self._model.ratings.item_ids, dtype=int)

    def of_user(self, user: int) -> Floats:
        scores = np.full(self._columns.size, np.nan)
        if len(self._model.ratings.history(user)):
            scores[self._kept] = self._model.scores(user)
        return scores

    def estimate(self, index: Index) -> Floats:
        columns, scores = self._columns.find(index), np.empty(len(index[0]))
        order = np.argsort(index[0], kind="stable")
        users, starts = np.unique(index[0][order], return_index=True)
        for user, entries in zip(users.tolist(), np.split(order, starts[1:]), strict=False):
            scores[entries] = self.of_user(user)[columns[entries]]
        return np.where(columns >= 0, scores, np.nan)
