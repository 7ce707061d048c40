"""The scored users' explanations, each timed, and the removals that put them to the test."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from contrashift import formats
from contrashift.arrays import Floats, Ints
from contrashift.explain.method import Method
from contrashift.models.base import Model
from contrashift.models.registry import probe_model
from contrashift.seeds import derive_seed
from contrashift.studies.contra.removals import Removal
from contrashift.studies.contra.tuning import mean_notes

_RANDOM_DRAWS = 200


@dataclass(frozen=True)
class Explanations:
    """One method's. `picks[user, draw, :k]` indexes the history; only `random` has many draws."""

    picks: Ints
    # CPU time for each user, and for the work that is done once a model.
    seconds: Floats
    setup_seconds: float
    notes: dict[str, float]


def explain_users(
    model: Model, method: Method, users: Sequence[int], size: int, options: Mapping[str, Any]
) -> Explanations:
    started = time.process_time()
    probe = probe_model(model)
    method.rank(model, probe, users[0], **options)
    first_call = time.process_time() - started
    rankings, seconds = [], []
    for user in users:
        started = time.process_time()
        rankings.append(method.rank(model, probe, user, **options))
        seconds.append(time.process_time() - started)
    draws = [rankings] + [
        method.rank_users(model, probe, users, **options, draw=draw)
        for draw in range(1, _RANDOM_DRAWS if method.is_random else 1)
    ]
    picks = np.array([[ranking.order[:size] for ranking in draw] for draw in draws]).swapaxes(0, 1)
    setup_seconds = max(first_call - seconds[0], 0)
    return Explanations(picks, np.array(seconds), setup_seconds, mean_notes(rankings))


def explanation_removals(
    model: Model, user: int, picks: Sequence[Ints], sizes: Sequence[int], fresh_seeds: bool
) -> list[Removal]:
    """One removal for each distinct explanation: methods that agree share a retraining."""
    distinct = sorted({removed_positions(model, user, row[:k]) for row in picks for k in sizes})
    return [
        Removal(user, n, np.array(removed), derive_seed("fresh", *removed) if fresh_seeds else None)
        for n, removed in enumerate(distinct)
    ]


def removed_positions(model: Model, user: int, explanation: Ints) -> tuple[int, ...]:
    return tuple(sorted(model.ratings.history(user)[explanation].tolist()))


def save_explanations(path: Path, by_method: Mapping[str, Explanations]) -> None:
    header: dict[str, Any] = {}
    arrays: dict[str, Any] = {}
    for name, each in by_method.items():
        header[name] = {"setup_seconds": each.setup_seconds, "notes": each.notes}
        arrays |= {f"{name}.picks": each.picks, f"{name}.seconds": each.seconds}
    formats.EXPLANATIONS.save(path, {"methods": header}, arrays)


def load_explanations(path: Path) -> dict[str, Explanations]:
    header, arrays = formats.EXPLANATIONS.load(path)
    return {
        name: Explanations(arrays[f"{name}.picks"], arrays[f"{name}.seconds"], **facts)
        for name, facts in header["methods"].items()
    }
