"""PureSVD, from "Performance of recommender algorithms on top-N recommendation tasks"."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings


def pure_svd(ratings: Ratings, rank: int, seed: int = 0) -> tuple[Floats, Floats]:
    """`R V` and `V`, from a truncated SVD of the zero-filled `R`. The scores are `R V Vᵀ`."""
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
