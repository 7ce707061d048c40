"""SC, UC and the recommenders that they are compared with, behind one interface."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.factors import (
    Factors,
    additive_factors,
    as_ratings,
    svd_factors,
    unfolding,
)
from contrashift.completion.fair import FairFit, choose_regularisation, fit_fair_svd
from contrashift.completion.fit import (
    FAIR_SVDS,
    METHODS,
    UnusableValueError,
    check_values,
    fit_tensor,
)
from contrashift.completion.tensor import Index, Tensor
from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.ease_scores import EaseScores
from contrashift.models.puresvd import pure_svd
from contrashift.models.svd.model import Svd

# Each SVD is given to the experiments both as the paper's plain product and as Surprise's default.
PLAIN_SVDS = ("svd", "svd-biased")
RECOMMENDERS = (*METHODS, *PLAIN_SVDS, "puresvd", *FAIR_SVDS)


class Estimator(Protocol):
    def estimate(self, index: Index) -> Floats:
        """The method's unclipped value at any entry, known or not; NaN where it has none."""


@dataclass(frozen=True)
class Methods:
    """Fits any method by its name. The seed sets where an iterative one starts."""

    svd_factors: int
    puresvd_rank: int
    seed: int
    # For the plain SVDs, in place of Surprise's defaults.
    training: Mapping[str, Any] = field(default_factory=dict)
    # For EASE, in place of its defaults.
    ease: Mapping[str, Any] = field(default_factory=dict)
    # What `held` fixes.
    fair_regularisation: float | None = None
    scale_of: Ratings | None = None

    def held(self, method: str, matrix: Tensor) -> Self:
        """For changed copies of `matrix`: whatever the method chooses from the data stays fixed."""
        if method in FAIR_SVDS:
            chosen = choose_regularisation(matrix, method, self.svd_factors, self.seed)
            return replace(self, fair_regularisation=chosen)
        return replace(self, scale_of=as_ratings(matrix)[0])

    def fit(self, method: str, tensor: Tensor) -> Estimator:
        if method in METHODS:
            return fit_tensor(tensor, method, seed=self.seed)
        if method in FAIR_SVDS:
            return self._fair_svd(method, tensor)
        return self.for_lists(method, tensor)

    def for_lists(self, method: str, matrix: Tensor) -> Factors | EaseScores:
        return EaseScores(matrix, self.ease) if method == "ease" else self.factors(method, matrix)

    def factors(self, method: str, tensor: Tensor) -> Factors:
        """Those with shifts have factors for a matrix only, which ignore what is undetermined."""
        if method in FAIR_SVDS:
            fit = self._fair_svd(method, tensor)
            a, b, *_ = *fit.shifts, np.zeros(tensor.shape[1])
            return fit.svd.plus(a, b)
        if method in METHODS:
            a, b = fit_tensor(tensor, method).shifts
            if method == "sc":
                return Factors(*additive_factors(a, b), unfolding(tensor))
            return Factors(np.exp(a)[:, None], np.exp(b)[:, None], unfolding(tensor))
        ratings, columns = as_ratings(tensor)
        if method == "baseline":
            return Factors(*additive_factors(*bias_baseline(ratings)), columns)
        if method == "puresvd":
            return Factors(*pure_svd(ratings, self.puresvd_rank, self.seed), columns)
        return Factors(*self._plain_svd(method, ratings), columns)

    def _fair_svd(self, method: str, matrix: Tensor) -> FairFit:
        return fit_fair_svd(matrix, method, self.svd_factors, self.seed, self.fair_regularisation)

    def _plain_svd(self, name: str, ratings: Ratings) -> tuple[Floats, Floats]:
        # `from_training` is a straight line, which folds into the factors.
        from_training = (self.scale_of or ratings).from_training
        origin, unit = from_training(0.0), from_training(1.0) - from_training(0.0)
        trained_on = replace(ratings, values=(ratings.values - origin) / (unit or 1))
        settings = {**self.training, "factors": self.svd_factors, "seed": self.seed}
        return svd_factors(Svd.train(name, trained_on, settings), origin, unit)


def recommenders_of(tensor: Tensor) -> Sequence[str]:
    if tensor.order == 2:
        return [*RECOMMENDERS, "ease"]
    return [method for method in RECOMMENDERS if method not in FAIR_SVDS]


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
