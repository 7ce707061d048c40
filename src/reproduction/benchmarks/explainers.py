"""Influence's solver beside SciPy's, and replay on a long history beside similarity."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import draw_users
from contrashift.explain.case import Case
from contrashift.explain.influence import influence, influences, slopes_by_products
from contrashift.models.registry import probe_model, train_model
from reproduction.benchmarks.synthetic import one_long_history
from reproduction.benchmarks.timing import beside_peer, fastest

_USERS, _USERS_OF_PEER = 64, 4
_DAMPING = 10.0  # the default


def influence_rows(
    ratings: Ratings, dataset: str, name: str, factors: int, repeats: int
) -> Iterator[dict[str, Any]]:
    """Seconds a user at the default damping, to one tolerance.

    Only the last row counts the work that either side does once a model.
    """
    model = train_model(name, ratings, {"factors": factors})
    probe = probe_model(model)
    cases = [Case(model, probe, int(user)) for user in draw_users(ratings, dataset, 1, _USERS)]
    curvature, few = probe.curvature(_DAMPING), cases[:_USERS_OF_PEER]
    influences(cases[:1])
    influences(cases)
    slopes_by_products(curvature, cases[0])

    def a_user(solve: Callable[[Case], object]) -> float:
        return fastest(lambda: [solve(case) for case in few], repeats) / len(few)

    def unprepared(case: Case) -> Case:
        return Case(model, probe_model(model), case.user)

    def by_scipy(case: Case) -> object:
        return slopes_by_products(case.probe.curvature(_DAMPING), case)

    peer_seconds = a_user(by_scipy)
    timings = {
        "influence": (fastest(lambda: influences(cases), repeats) / len(cases), peer_seconds),
        "influence alone": (a_user(influence), peer_seconds),
        "influence alone, with set-up": (
            a_user(lambda case: influence(unprepared(case))),
            a_user(lambda case: by_scipy(unprepared(case))),
        ),
    }
    for task, seconds in timings.items():
        row = {"task": task, "dataset": dataset, "setting": f"{name}, {factors} factors"}
        yield row | beside_peer("scipy cg", *seconds)


def long_history_rows(repeats: int, length: int = 20_000) -> Iterator[dict[str, Any]]:
    """Time the whole command, reading included, with its kernels already compiled."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "ratings.csv"
        np.savetxt(
            file, one_long_history(length), "%d", ",", header="user,item,rating", comments=""
        )
        seconds, peer_seconds = (_explaining(file, m, repeats) for m in ("replay", "similarity"))
    row = {"task": "explain by replay", "dataset": "synthetic", "setting": f"{length} ratings"}
    yield row | beside_peer("similarity", seconds, peer_seconds)


def _explaining(file: Path, method: str, repeats: int) -> float:
    command = [sys.executable, "-m", "contrashift", "explain", str(file), "--user", "0"]
    command += ["--model", "svd", "--method", method]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    # One more run than asked for, since the first may compile.
    return fastest(run, repeats + 1, time.perf_counter)
