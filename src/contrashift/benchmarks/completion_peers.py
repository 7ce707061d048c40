"""Other solvers of the same least-squares problem. Each gives the canonical form `A'`."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsmr

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings

# Takes a tolerance. Whatever is done before it is made, such as converting types, is not timed.
Solver = Callable[[float], Floats]


def pyfixest_solver(ratings: Ratings) -> Solver:
    """Its default demeaning, in Rust. Raises `ImportError` without the `benchmarks` extra."""
    from pyfixest.core.demean import demean

    effects = np.asfortranarray(np.column_stack([ratings.users, ratings.items]), np.uint64)
    values, weights = ratings.values[:, None], np.ones(len(ratings))
    return lambda tolerance: demean(values, effects, weights, tolerance)[0][:, 0]


def lsmr_solver(ratings: Ratings) -> Solver:
    """With columns of unit length, without which it needs many times the iterations."""
    columns = np.column_stack([ratings.users, ratings.n_users + ratings.items]).ravel()
    starts = np.arange(0, len(columns) + 1, 2, dtype=np.int32)
    design = csr_array((np.bincount(columns)[columns] ** -0.5, columns, starts))
    values = ratings.values - ratings.values.mean()

    def solve(tolerance: float) -> Floats:
        shifts = lsmr(design, values, atol=tolerance, btol=tolerance, conlim=0, maxiter=10_000)[0]
        return values - design @ shifts

    return solve


PEERS = {"pyfixest demean": pyfixest_solver, "scipy lsmr": lsmr_solver}
