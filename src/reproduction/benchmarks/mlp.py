"""The CPU time of one MLP retraining, against the plain torch loop with fused Adam."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from contrashift.data.ratings import Ratings
from contrashift.models.base import Retraining
from contrashift.models.devices import require_torch
from contrashift.models.mlp import MlpSettings, SmoothSettings
from contrashift.models.mlp.model import Mlp
from reproduction.benchmarks.timing import beside_peer, fastest

# Retrained in one call, as in a shard; they share the preparation of their batches.
_REPLICAS = 8
_REPEATS = 2


def benchmark_retraining(dataset: str, ratings: Ratings, settings: MlpSettings) -> dict[str, Any]:
    """Time both with the same start, batches and epochs. Only ours also scores the items."""
    require_torch("timing the MLP against its peer")
    from contrashift.benchmarks.plain_mlp import train_plainly

    ratings = ratings.for_training()
    seconds, removed = _retraining_seconds(ratings, settings), ratings.history(0)[::10]
    with _torch_at_its_best():
        warm_up = replace(settings, epochs=1, batch_size=len(ratings) // 4 + 1, factors=2)
        train_plainly(ratings, warm_up, removed)
        peer_seconds = fastest(lambda: train_plainly(ratings, settings, removed), _REPEATS)
    return _row(dataset, settings, "torch.nn loop, fused Adam", seconds, peer_seconds)


def benchmark_smooth(dataset: str, ratings: Ratings, settings: MlpSettings) -> dict[str, Any]:
    """`mlp-smooth` beside the `mlp` of these settings, so with the same epochs and batches."""
    ratings, smooth = ratings.for_training(), SmoothSettings(**settings)
    seconds, peer_seconds = (_retraining_seconds(ratings, each) for each in (smooth, settings))
    return _row(dataset, smooth, settings.model, seconds, peer_seconds)


def _retraining_seconds(ratings: Ratings, settings: MlpSettings) -> float:
    model = Mlp.train(settings.model, ratings, settings)
    users = range(min(_REPLICAS, ratings.n_users))
    retrainings = [Retraining(user, ratings.history(user)[::10]) for user in users]
    return fastest(lambda: model.retrain(retrainings), _REPEATS) / len(retrainings)


def _row(
    dataset: str, settings: MlpSettings, peer: str, seconds: float, peer_seconds: float
) -> dict[str, Any]:
    return {
        "task": f"{settings.model} retraining",
        "dataset": dataset,
        "setting": (
            f"{settings.factors} factors, {settings.epochs} epochs, "
            f"batches of {settings.batch_size}"
        ),
        **beside_peer(peer, seconds, peer_seconds),
    }


@contextmanager
def _torch_at_its_best() -> Iterator[None]:
    """Give torch one thread, so that it spends no CPU time waiting, and no denormal numbers."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
