"""The fit's CPU time against its peers', each as accurate as the others."""

import logging
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.benchmarks.completion_data import skewed_ratings
from contrashift.benchmarks.completion_memory import peak_megabytes
from contrashift.benchmarks.completion_peers import PEERS, Solver, lsmr_solver
from contrashift.completion.fit import fit_tensor
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.seeds import random_stream

# The largest error allowed in any entry of `A'`.
ACCURACY = 1e-8

_TOLERANCES = [10.0**-digits for digits in range(6, 15)]
_COLUMNS = [
    *("task", "dataset", "setting", "peer", "seconds", "peer_seconds", "ratio"),
    *("error", "peer_error", "peak_mb", "note"),
]

_log = logging.getLogger(__name__)


def benchmark_synthetic(size: int, repeats: int) -> list[dict[str, Any]]:
    """Sorted by user and shuffled, since only the first spares our solver a sort."""
    ratings, name = skewed_ratings(size), f"synthetic-{size}"
    order = random_stream("shuffled ratings").permutation(len(ratings))
    columns = {column: getattr(ratings, column)[order] for column in ("users", "items", "values")}
    shuffled = benchmark_fit(f"{name}-shuffled", replace(ratings, **columns), repeats)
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
    seconds = _fastest(lambda: fit_tensor(Tensor.from_ratings(ratings)).canonical(), repeats)
    return {"seconds": seconds, "error": error, "peak_mb": peak_megabytes(ratings)}


def _time_peer(solve: Solver, exact: Floats, repeats: int) -> dict[str, Any]:
    for tolerance in _TOLERANCES:
        if (error := np.abs(solve(tolerance) - exact).max()) <= ACCURACY:
            seconds = _fastest(partial(solve, tolerance), repeats)
            return {
                "peer_seconds": seconds,
                "peer_error": error,
                "note": f"tolerance {tolerance:g}",
            }
    return {"peer_error": error, "note": f"not timed: never within {ACCURACY:g}"}


def _fastest(run: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(run, timer=time.process_time, repeat=repeats, number=1))
