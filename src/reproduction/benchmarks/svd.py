"""The compiled SVD engine beside Surprise and Cornac's MF: seconds a model, one core each."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import Sampler
from contrashift.models.base import Model, Retraining
from contrashift.models.registry import train_model
from contrashift.models.svd import SvdSettings
from contrashift.models.svd.surprise_engine import SurpriseEngine
from reproduction.benchmarks import cornac_data, is_installed
from reproduction.benchmarks.timing import beside_peer, fastest

_RATINGS_TIMED = 8_000_000  # over all the models of one timing of the engine: a second or more


def svd_rows(
    ratings: Ratings, dataset: str, name: str, factors: int, repeats: int, threads: int
) -> Iterator[dict[str, Any]]:
    """Time our whole retraining, from the mask to the scores, beside each peer's fit."""
    model = train_model(name, ratings, {"factors": factors})
    work = _retrainings(model, dataset, 8 * min(max(_RATINGS_TIMED // len(ratings) // 8, 1), 10))
    model.retrain(work[:8])  # compiles the kernel, and orders the ratings for it
    # Wall time throughout, since the last row compares several threads with one.
    timed = partial(fastest, repeats=repeats, clock=time.perf_counter)
    seconds = timed(lambda: model.retrain(work)) / len(work)
    row = {"task": "svd retraining", "dataset": dataset, "setting": f"{name}, {factors} factors"}
    for peer, fit in (("surprise", _surprise_fit(model)), ("cornac", _cornac_fit(model))):
        peer_seconds, note = (timed(fit), "") if fit else (np.nan, "not installed")
        yield row | beside_peer(peer, seconds, peer_seconds) | {"note": note}
    if threads > 1:
        shared = timed(lambda: model.retrain(work * threads, threads))
        timing = beside_peer("one thread", shared / (len(work) * threads), seconds)
        yield row | {"task": f"svd retraining on {threads} threads"} | timing


def _retrainings(model: Model, dataset: str, count: int) -> list[Retraining]:
    sampler = Sampler(model.ratings, dataset, removed_fraction=0.1, fresh_seeds=False)
    return [Retraining(0, sampler.subset(0, number).removed) for number in range(count)]


def _surprise_fit(model: Model) -> Callable[[], object]:
    engine = SurpriseEngine(
        model.ratings, SvdSettings(**model.settings), model.name == "svd-biased"
    )
    trainset = engine.trainset(np.empty(0, dtype=np.int64))
    return lambda: engine.algorithm().fit(trainset)


def _cornac_fit(model: Model) -> Callable[[], object] | None:
    if not is_installed("cornac"):
        return None
    import cornac

    data, settings = cornac_data(model.ratings.select(model.ratings.by_user)), model.settings
    return lambda: cornac.models.MF(
        k=settings["factors"],
        max_iter=settings["epochs"],
        learning_rate=settings["learning_rate"],
        lambda_reg=settings["regularisation"],
        use_bias=model.name == "svd-biased",
        num_threads=1,
        seed=settings["seed"],
    ).fit(data)
