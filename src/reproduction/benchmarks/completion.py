"""SC's fit beside other solvers of the same least-squares problem, at equal accuracy."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsmr

from contrashift.arrays import Floats
from contrashift.completion.fit import fit_tensor
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.seeds import random_stream
from reproduction.benchmarks.synthetic import skewed_ratings
from reproduction.benchmarks.timing import fastest, peak_megabytes_of

# The largest error allowed in any entry of `A'`.
ACCURACY = 1e-8

_TOLERANCES = [10.0**-digits for digits in range(6, 15)]
_COLUMNS = [
    *("task", "dataset", "setting", "peer", "seconds", "peer_seconds", "ratio"),
    *("error", "peer_error", "peak_mb", "note"),
]

# It imports only what a user's program would, so none of the peers.
_COMPLETE = """
from contrashift.completion.api import complete
from contrashift.data.ratings import Ratings

ratings = Ratings.load(pathlib.Path(sys.argv[1]))
complete(ratings).top_n(ratings.user_ids[0])
"""

# A peer: it takes a tolerance, and gives the canonical form `A'`. Whatever is done before it is
# made, such as converting types, is not timed.
Solver = Callable[[float], Floats]

_log = logging.getLogger(__name__)


def benchmark_synthetic(size: int, repeats: int) -> list[dict[str, Any]]:
    """Time ratings sorted by user, which spares our solver a sort, and then shuffled."""
    ratings, name = skewed_ratings(size), f"synthetic-{size}"
    order = random_stream("shuffled ratings").permutation(len(ratings))
    shuffled = benchmark_fit(f"{name}-shuffled", ratings.select(order), repeats)
    return benchmark_fit(name, ratings, repeats) + shuffled


def benchmark_fit(dataset: str, ratings: Ratings, repeats: int) -> list[dict[str, Any]]:
    """One row a peer. We run at our only tolerance, and a peer at its loosest that is accurate."""
    exact = lsmr_solver(ratings)(1e-15)
    ours = _time_ours(ratings, exact, repeats)
    case = {"task": "completion", "dataset": dataset, "setting": f"{len(ratings)} ratings, SC fit"}
    rows = []
    for peer, prepare in PEERS.items():
        try:
            theirs = _time_peer(prepare(ratings), exact, repeats)
        except ImportError as error:
            theirs = {"note": f"not run: {error}; install contrashift[benchmarks]"}
        ratio = theirs.get("peer_seconds", np.nan) / ours["seconds"]
        _log.info("%s, %s: ratio %.2f (%s)", dataset, peer, ratio, theirs["note"])
        rows.append(dict.fromkeys(_COLUMNS, np.nan) | case | ours | theirs)
        rows[-1].update(peer=peer, ratio=ratio)
    return rows


def _time_ours(ratings: Ratings, exact: Floats, repeats: int) -> dict[str, Any]:
    error = np.abs(fit_tensor(Tensor.from_ratings(ratings)).canonical() - exact).max()
    if not error <= ACCURACY:
        raise ConvergenceError(f"the fit differs from lsmr's by {error:.1e}, over {ACCURACY:g}")
    # The peers return `A'`, so working it out is part of our time too.
    seconds = fastest(lambda: fit_tensor(Tensor.from_ratings(ratings)).canonical(), repeats)
    return {"seconds": seconds, "error": error, "peak_mb": peak_megabytes(ratings)}


def _time_peer(solve: Solver, exact: Floats, repeats: int) -> dict[str, Any]:
    for tolerance in _TOLERANCES:
        if (error := np.abs(solve(tolerance) - exact).max()) <= ACCURACY:
            seconds = fastest(partial(solve, tolerance), repeats)
            note = f"tolerance {tolerance:g}"
            return {"peer_seconds": seconds, "peer_error": error, "note": note}
    return {"peer_error": error, "note": f"not timed: never within {ACCURACY:g}"}


def peak_megabytes(ratings: Ratings) -> float:
    """The peak memory of a process that loads, completes and recommends; NaN if unknown."""
    with tempfile.TemporaryDirectory() as folder:
        ratings.save(path := Path(folder) / "ratings.npz")
        return peak_megabytes_of(_COMPLETE, path)


def pyfixest_solver(ratings: Ratings) -> Solver:
    """pyfixest's default demeaning. Raises `ImportError` without the `benchmarks` extra."""
    from pyfixest.core.demean import demean

    effects = np.asfortranarray(np.column_stack([ratings.users, ratings.items]), np.uint64)
    values, weights = ratings.values[:, None], np.ones(len(ratings))
    return lambda tolerance: demean(values, effects, weights, tolerance)[0][:, 0]


def lsmr_solver(ratings: Ratings) -> Solver:
    """SciPy's LSMR, on columns of unit length: otherwise it needs many more iterations."""
    columns = np.column_stack([ratings.users, ratings.n_users + ratings.items]).ravel()
    starts = np.arange(0, len(columns) + 1, 2, dtype=np.int32)
    design = csr_array((np.bincount(columns)[columns] ** -0.5, columns, starts))
    values = ratings.values - ratings.values.mean()

    def solve(tolerance: float) -> Floats:
        shifts = lsmr(design, values, atol=tolerance, btol=tolerance, conlim=0, maxiter=10_000)[0]
        return values - design @ shifts

    return solve


PEERS = {"pyfixest demean": pyfixest_solver, "scipy lsmr": lsmr_solver}
