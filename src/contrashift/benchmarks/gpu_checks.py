"""Checks that a GPU's engine repeats itself and agrees with the CPU's, and its time beside it."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from contrashift.arrays import Floats
from contrashift.benchmarks.plain_mlp import train_plainly
from contrashift.data.ratings import Ratings
from contrashift.errors import ContrashiftError
from contrashift.kernels import cuda
from contrashift.models.base import Model, Retraining
from contrashift.models.mlp.gradients import flattened
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import starting_network
from contrashift.models.registry import train_model

_NOTHING = np.empty(0, dtype=np.int64)
# Retrained on the CPU too: one full group of its SVD engine.
_COMPARED = 8
# The largest gap from the CPU's scores. Training `mlp` is chaotic, so it has none.
_SCORE_TOLERANCES = {"svd": 1e-4, "svd-biased": 1e-4, "mlp-smooth": 1e-3}
# So few steps of an MLP that even `mlp` hardly amplifies rounding, and the gap allowed after them.
_FEW_STEPS, _FEW_STEPS_TOLERANCE = 20, 1e-2


def checked_row(
    ratings: Ratings, dataset: str, name: str, settings: Mapping[str, Any], count: int
) -> dict[str, Any]:
    """The model's row of `benchmarks.csv` for `count` retrainings, or an error if a check fails."""
    on_gpu, on_cpu = (
        train_model(name, ratings, {**settings, "device": d}) for d in ("cuda", "cpu")
    )
    if isinstance(on_gpu, Mlp):
        # Now and then rounding flips a ReLU, which moves one seed's result far more than usual.
        gaps = [_gap_after_few_steps(on_gpu, seed) for seed in range(3)]
        gap = _within(_FEW_STEPS_TOLERANCE, float(np.median(gaps)), "parameters")
    work = _retrainings(on_gpu.ratings, count)
    times, gap_of_scores = _timed_and_compared(on_gpu, on_cpu, work)
    if name in _SCORE_TOLERANCES:
        gap = _within(_SCORE_TOLERANCES[name], gap_of_scores, "scores")
    return _row(on_gpu, dataset, len(work), times, gap)


def _retrainings(ratings: Ratings, count: int) -> list[Retraining]:
    """Retrainings without a tenth of a user's ratings, one with a new seed, and last a control."""
    users = [number % ratings.n_users for number in range(max(count, 3) - 1)]
    work = [Retraining(user, ratings.history(user)[::10]) for user in users]
    work[1] = replace(work[1], seed=1)
    return [*work, Retraining(0, _NOTHING)]


def _timed_and_compared(
    on_gpu: Model, on_cpu: Model, work: Sequence[Retraining]
) -> tuple[tuple[float, float], float]:
    """Seconds a model on each device, and the largest gap between their scores."""
    seconds, scores = _timed(on_gpu, work)
    if not np.array_equal(scores[-1], on_gpu.scores(work[-1].user)):
        raise ContrashiftError("a retraining with nothing removed differs from the base model")
    # Backwards and from all over the group, so that each has another place and other company.
    chosen = np.linspace(len(work) - 1, 0, min(_COMPARED, len(work)), dtype=int)
    chosen[-2] = 1
    sample = [work[number] for number in chosen]
    if not np.array_equal(on_gpu.retrain(sample), scores[chosen]):
        raise ContrashiftError("a retraining depends on which others it is trained beside")
    if not np.array_equal(_from_two_threads(on_gpu, sample), scores[chosen]):
        raise ContrashiftError("a retraining depends on the caller's threads, TF32 or autocast")
    gap = np.abs(on_cpu.retrain(sample) - scores[chosen]).max()
    return (seconds, _timed(on_cpu, sample)[0]), gap


def _from_two_threads(model: Model, work: Sequence[Retraining]) -> Floats:
    """The scores when two threads retrain at once, and the caller has lowered torch's precision."""

    def retrain(part: Sequence[Retraining]) -> Floats:
        with torch.autocast(torch.device(cuda.card().device).type):
            return model.retrain(part)

    precision, half = torch.get_float32_matmul_precision(), len(work) // 2
    torch.set_float32_matmul_precision("high")
    try:
        with ThreadPoolExecutor(2) as pool:
            return np.concatenate(list(pool.map(retrain, [work[:half], work[half:]])))
    finally:
        torch.set_float32_matmul_precision(precision)


def _timed(model: Model, work: Sequence[Retraining]) -> tuple[float, Floats]:
    """Seconds a retraining, and the scores. These are on the host, so the GPU has finished."""
    started = time.perf_counter()
    scores = model.retrain(work)
    return (time.perf_counter() - started) / len(work), scores


def _gap_after_few_steps(model: Mlp, seed: int) -> float:
    """The distance from the plain loop's parameters in float64, as a share of how far they moved.

    Both train for two short epochs, whose last batch is not full.
    """
    few = model.ratings.select(np.s_[: _FEW_STEPS // 2 * model.settings.batch_size - 1])
    short = Mlp.train(model.name, few, replace(model.settings, epochs=2, seed=seed))
    plain = flattened(train_plainly(few, short.settings, _NOTHING, np.float64))
    moved = np.linalg.norm(plain - flattened(starting_network(few, short.settings)))
    return float(np.linalg.norm(flattened(short.network) - plain) / moved)


def _within(tolerance: float, gap: float, what: str) -> float:
    if not gap <= tolerance:
        raise ContrashiftError(f"{what} differ from the CPU's by {gap:.2g}, over {tolerance:g}")
    return gap


def _row(
    model: Model, dataset: str, count: int, times: tuple[float, float], gap: float
) -> dict[str, Any]:
    sizes = f"{model.settings['factors']} factors, {model.settings['epochs']} epochs"
    return {
        "task": f"{model.name} retraining on cuda",
        "dataset": dataset,
        "setting": f"{sizes}, {count} retrainings, {cuda.card().name}",
        "peer": "one CPU core",
        "seconds": times[0],
        "peer_seconds": times[1],
        "ratio": times[1] / times[0],
        "error": gap,
    }
