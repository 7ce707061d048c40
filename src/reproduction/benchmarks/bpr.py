"""BPR beside `implicit`'s: the seconds of one training on one core, and its top tens' quality."""

import importlib.util
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from contrashift.arrays import Floats
from contrashift.benchmarks.timing import beside_peer, fastest
from contrashift.data.ratings import Ratings
from contrashift.models.base import best_items
from contrashift.models.registry import train_model
from contrashift.seeds import random_stream

_log = logging.getLogger(__name__)

_HELD_OUT, _TOP = 0.2, 10
_PEERS_DEFAULT_EPOCHS = 100
# The peer gets whichever of these is best on the held-out clicks. Ours keeps its default.
_PEERS_RATES = (0.0025, 0.005, 0.01, 0.02, 0.04)


def bpr_rows(ratings: Ratings, dataset: str, repeats: int) -> Iterator[dict[str, Any]]:
    """Every rating counts as a click. The columns `error` and `peer_error` are 1 − nDCG@10."""
    held = random_stream("bpr benchmark", dataset).random(len(ratings)) < _HELD_OUT
    training, held_out = (
        replace(
            ratings,
            users=ratings.users[part],
            items=ratings.items[part],
            values=np.ones(part.sum()),
            kind="clicks",
        )
        for part in (~held, held)
    )
    quality = partial(_ndcg, training, held_out)
    model = train_model("bpr", training, {})
    seconds = fastest(lambda: train_model("bpr", training, {}), repeats)
    setting = f"{model.settings['factors']} factors"
    row: dict[str, Any] = {"task": "bpr training", "dataset": dataset, "setting": setting}
    row["error"] = 1 - quality(model.parameters["p"], model.parameters["q"])
    if importlib.util.find_spec("implicit") is None:
        _log.warning("implicit is not installed, so its row is empty")
        yield row | beside_peer("implicit", seconds, np.nan) | {"note": "not installed"}
        return
    matrix = csr_matrix(
        (training.values, (training.users, training.items)),
        (training.n_users, training.n_items),
        np.float32,
    )
    for epochs in (model.settings["epochs"], _PEERS_DEFAULT_EPOCHS):
        fit = partial(_implicit_factors, matrix, {**model.settings, "epochs": epochs})
        best, rate = max((quality(*fit(rate)), rate) for rate in _PEERS_RATES)
        peer = f"implicit, {epochs} epochs"
        timing = beside_peer(peer, seconds, fastest(partial(fit, rate), repeats))
        yield row | timing | {"peer_error": 1 - best, "note": f"the peer's rate is {rate}"}


def _implicit_factors(
    matrix: Any, settings: Mapping[str, Any], rate: float
) -> tuple[Floats, Floats]:
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    peer = BayesianPersonalizedRanking(
        settings["factors"],
        rate,
        iterations=settings["epochs"],
        num_threads=1,
        random_state=settings["seed"],
    )
    peer.fit(matrix, show_progress=False)
    return peer.user_factors, peer.item_factors


def _ndcg(training: Ratings, held_out: Ratings, p: Floats, q: Floats) -> float:
    """The mean over the users who have a held-out click."""
    discounts, gains = 1 / np.log2(np.arange(_TOP) + 2), []
    for user in np.unique(held_out.users):
        wanted = held_out.items[held_out.history(user)]
        listed = best_items(q @ p[user], training.items[training.history(user)], _TOP)
        found = discounts[np.flatnonzero(np.isin(listed, wanted))]
        gains.append(found.sum() / discounts[: len(wanted)].sum())
    return float(np.mean(gains))
