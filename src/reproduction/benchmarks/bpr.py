"""BPR beside `implicit`'s: the seconds of one training on one core, and its top tens' quality."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from contrashift.api.list_quality import ndcg_and_recall
from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.models.lists import Candidates, Lister
from contrashift.models.registry import train_model
from contrashift.seeds import random_stream
from reproduction.benchmarks import is_installed
from reproduction.benchmarks.timing import beside_peer, fastest

_HELD_OUT, _TOP = 0.2, 10
_PEERS_DEFAULT_EPOCHS = 100
# The peer gets whichever of these is best on the held-out clicks. Ours keeps its default.
_PEERS_RATES = (0.0025, 0.005, 0.01, 0.02, 0.04)


def bpr_rows(ratings: Ratings, dataset: str, repeats: int) -> Iterator[dict[str, Any]]:
    """Time BPR, with every rating as a click. `error` and `peer_error` are 1 − nDCG@10."""
    held = random_stream("bpr benchmark", dataset).random(len(ratings)) < _HELD_OUT
    training, held_out = (ratings.select(part).as_clicks() for part in (~held, held))
    quality = partial(_ndcg, training, held_out)
    model = train_model("bpr", training, {})
    seconds = fastest(lambda: train_model("bpr", training, {}), repeats)
    setting = f"{model.settings['factors']} factors"
    row: dict[str, Any] = {"task": "bpr training", "dataset": dataset, "setting": setting}
    row["error"] = 1 - quality(model.parameters["p"], model.parameters["q"])
    if not is_installed("implicit"):
        yield row | beside_peer("implicit", seconds, np.nan) | {"note": "not installed"}
        return
    shape = training.n_users, training.n_items
    matrix = csr_matrix((training.values, (training.users, training.items)), shape, np.float32)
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
    """The mean nDCG of the users who have a held-out click."""
    users = np.unique(held_out.users)
    lists, _ = Lister((p.astype(float), q), Candidates.unrated(training)).best(users, _TOP)
    wanted = (set(held_out.items[held_out.history(user)]) for user in users)
    return float(np.mean([*map(partial(ndcg_and_recall, _TOP), lists, wanted)], axis=0)[0])
