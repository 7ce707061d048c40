"""SC, UC and the recommenders that they are compared with, behind one interface."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.fit import METHODS, UnusableValueError, check_values, fit_tensor
from contrashift.completion.tensor import Index, Numbering, Tensor
from contrashift.data.ratings import Ratings
from contrashift.models.puresvd import pure_svd
from contrashift.models.registry import train_model

# Each SVD is given to the experiments both as the paper's plain product and as Surprise's default.
RECOMMENDERS = ("sc", "uc", "svd", "svd-biased", "puresvd")

_ENTRIES_A_BLOCK = 20_000


class Estimator(Protocol):
    def estimate(self, index: Index) -> Floats:
        """The method's unclipped value at any entry, known or not; NaN where it has none."""


@dataclass(frozen=True)
class Factors:
    """Scores `left @ right.T`. A tensor is unfolded: one column a combination of its later axes."""

    left: Floats
    right: Floats
    columns: Numbering

    def estimate(self, index: Index) -> Floats:
        users, columns = index[0], self.columns.find(index)
        scores = np.empty(len(users))
        for start in range(0, len(users), _ENTRIES_A_BLOCK):
            block = slice(start, start + _ENTRIES_A_BLOCK)
            scores[block] = np.vecdot(self.left[users[block]], self.right[columns[block]])
        return np.where(columns >= 0, scores, np.nan)


@dataclass(frozen=True)
class Methods:
    """Fits any method by its name. The seed sets where an iterative one starts."""

    svd_factors: int
    puresvd_rank: int
    seed: int

    def fit(self, method: str, tensor: Tensor) -> Estimator:
        if method in METHODS:
            return fit_tensor(tensor, method, seed=self.seed)
        return self.factors(method, tensor)

    def factors(self, method: str, tensor: Tensor) -> Factors:
        """SC and UC have factors for a matrix only, and those ignore what is undetermined."""
        columns = Numbering(tensor.index, tensor.shape, range(1, tensor.order))
        if method in METHODS:
            a, b = fit_tensor(tensor, method).shifts
            if method == "sc":
                return Factors(*_additive(a, b), columns)
            return Factors(np.exp(a)[:, None], np.exp(b)[:, None], columns)
        user_ids, item_ids = (tuple(map(str, range(n))) for n in (tensor.shape[0], columns.size))
        ratings = Ratings(tensor.index[0], columns.numbers, tensor.values, user_ids, item_ids)
        if method == "baseline":
            return Factors(*_additive(*bias_baseline(ratings)), columns)
        if method == "puresvd":
            return Factors(*pure_svd(ratings, self.puresvd_rank, self.seed), columns)
        return Factors(*self._svd(method, ratings), columns)

    def _svd(self, name: str, ratings: Ratings) -> tuple[Floats, Floats]:
        model = train_model(name, ratings, {"factors": self.svd_factors, "seed": self.seed})
        p, q, b_u, b_i, mean = (model.parameters[key] for key in ("p", "q", "b_u", "b_i", "mean"))
        # `from_training` is a straight line, which folds into the factors.
        origin = ratings.from_training(0.0)
        unit = ratings.from_training(1.0) - origin
        a, b = _additive(origin + unit * (b_u.astype(float) + mean), unit * b_i.astype(float))
        return np.hstack([unit * p.astype(float), a]), np.hstack([q, b])


def bias_baseline(ratings: Ratings) -> tuple[Floats, Floats]:
    """`μ + b_u` and `b_i` of Surprise's default `BaselineOnly`: 10 epochs of penalised ALS."""
    users, items, mean = ratings.users, ratings.items, ratings.values.mean()
    centred = ratings.values - mean
    user_weights = 15 + np.bincount(users, minlength=ratings.n_users)
    item_weights = 10 + np.bincount(items, minlength=ratings.n_items)
    b_u: Floats = np.zeros(ratings.n_users)
    for _ in range(10):
        b_i = np.bincount(items, centred - b_u[users], ratings.n_items) / item_weights
        b_u = np.bincount(users, centred - b_i[items], ratings.n_users) / user_weights
    return mean + b_u, b_i


def why_not(method: str, tensor: Tensor) -> str:
    """The note for a method that cannot take these values, or else nothing."""
    try:
        check_values(tensor.values, "uc" if method == "uc" else "sc")
    except UnusableValueError as error:
        return f"not applicable: {error}"
    return ""


def value_range(tensor: Tensor) -> float:
    """The yardstick for tolerances; never 0."""
    return float(np.ptp(tensor.values) or abs(tensor.values[0]) or 1)


def _additive(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The factors of `a_u + b_i`."""
    return np.column_stack([a, np.ones(len(a))]), np.column_stack([np.ones(len(b)), b])
