"""The methods of the paper's experiments: the library's, and two baselines that only they use."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from contrashift.arrays import Floats
from contrashift.completion import comparison
from contrashift.completion.comparison import PLAIN_SVDS, Estimator, Scores
from contrashift.completion.factors import Factors, additive_factors, as_ratings
from contrashift.completion.fit import FAIR_SVDS, METHODS
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings

# The methods whose errors are measured, and those whose lists are.
PREDICTORS = (*METHODS, *PLAIN_SVDS, "baseline", *FAIR_SVDS)
RECOMMENDERS = (*METHODS, *PLAIN_SVDS, "puresvd", *FAIR_SVDS)


@dataclass(frozen=True)
class Fitter:
    """Fits a method with the config's settings. The seed sets where an iterative one starts."""

    svd_factors: int
    puresvd_rank: int
    seed: int

    def fit(self, method: str, tensor: Tensor) -> Estimator:
        if method == "baseline":
            ratings, columns = as_ratings(tensor)
            return Factors(*additive_factors(*bias_baseline(ratings)), columns)
        if method == "puresvd":
            return self._pure_svd(tensor)
        return comparison.fit_method(method, tensor, self._settings)

    def with_fixed_hyperparameters(self, method: str, matrix: Tensor) -> Callable[[Tensor], Scores]:
        if method == "puresvd":
            return self._pure_svd
        return comparison.with_fixed_hyperparameters(method, matrix, self._settings)

    def _pure_svd(self, tensor: Tensor) -> Factors:
        ratings, columns = as_ratings(tensor)
        return Factors(*pure_svd(ratings, self.puresvd_rank, self.seed), columns)

    @property
    def _settings(self) -> dict[str, int]:
        return {"factors": self.svd_factors, "seed": self.seed}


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


def pure_svd(ratings: Ratings, rank: int, seed: int) -> tuple[Floats, Floats]:
    """`R V` and `V`, from a truncated SVD of the zero-filled `R`. The scores are `R V Vᵀ`.

    This is PureSVD, from "Performance of recommender algorithms on top-N recommendation tasks".
    """
    shape = (ratings.n_users, ratings.n_items)
    r = csr_array((ratings.values, (ratings.users, ratings.items)), shape=shape)
    if not ratings.values.any():
        v = np.zeros((ratings.n_items, 1))
    elif min(shape) <= rank:
        v = np.linalg.svd(r.toarray(), full_matrices=False)[2].T
    else:
        start = np.random.default_rng(seed).normal(size=min(shape))
        v = svds(r, rank, v0=start, return_singular_vectors="vh")[2].T
    return r @ v, v
