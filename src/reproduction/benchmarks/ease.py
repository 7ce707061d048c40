"""EASE's fit and retraining, and serving visitors and a large shop, beside Cornac and implicit."""

import collections
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from contrashift.api.recommender import Recommender
from contrashift.arrays import Floats, Ints
from contrashift.completion.api import complete
from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import Sampler, draw_users
from contrashift.models.base import Model, Retraining
from contrashift.models.registry import train_model
from contrashift.seeds import random_stream
from reproduction.benchmarks import cornac_data, is_installed
from reproduction.benchmarks.synthetic import many_short_histories
from reproduction.benchmarks.timing import beside_peer, fastest, peak_megabytes_of

_USERS, _SUBSETS = 20, 100
_USERS_SERVED = 5000
_VISITORS, _HISTORY_LENGTHS = 40, (5, 50, 500)
_RECOMMEND = "from contrashift.cli.main import main; assert not main(['recommend', *sys.argv[1:]])"


def ease_rows(ratings: Ratings, dataset: str, repeats: int) -> Iterator[dict[str, Any]]:
    """Time EASE's fit, and a retraining with its share of the work done once a user."""
    model, row = train_model("ease", ratings, {}), {"dataset": dataset, "setting": "ease"}
    fitting = fastest(lambda: train_model("ease", ratings, {}), repeats)
    fit = _cornac_fit(model)
    timing = beside_peer("cornac", fitting, fastest(fit, repeats) if fit else np.nan)
    yield {"task": "ease fit"} | row | timing | {"note": "" if fit else "not installed"}

    sampler = Sampler(model.ratings, dataset, removed_fraction=0.1, fresh_seeds=False)
    work = [
        [Retraining(user, sampler.subset(user, number).removed) for number in range(_SUBSETS)]
        for user in draw_users(model.ratings, dataset, 20, _USERS)
    ]

    def retrain() -> None:
        # A copy remembers nothing about any user.
        collections.deque(map(replace(model).retrain, work), maxlen=0)

    seconds = fastest(retrain, repeats + 1) / (_USERS * _SUBSETS)
    yield {"task": "ease retraining"} | row | beside_peer("our fresh fit", seconds, fitting)
    yield from visitor_rows(ratings, dataset, repeats)


def visitor_rows(ratings: Ratings, dataset: str, repeats: int) -> Iterator[dict[str, Any]]:
    """Time a visitor's top ten with ten explanations, among all items and among a random half.

    The half is the same for all visitors, so that we look its ids up once, or it is new for each.
    A visitor has some of one user's ratings, and comes again in each repeat, so any rows of P that
    we keep are at hand. We are given ids, and implicit its own row numbers.
    """
    ours = Recommender(train_model("ease", ratings, {}), ratings)
    theirs, ids = _implicit_explaining(ratings), np.array(ratings.item_ids, object)
    random = random_stream("visitors", dataset)
    halves = [np.flatnonzero(random.random(ratings.n_items) < 0.5) for _ in range(_VISITORS)]
    stocks: dict[str, list[Any]] = {
        "": [None] * _VISITORS,
        ", among the same half": halves[:1] * _VISITORS,
        ", among a new half": halves,
    }
    for length, stock in itertools.product(_HISTORY_LENGTHS, stocks):
        users = random.permutation(np.flatnonzero(np.diff(ratings.user_starts) >= length))
        drawn = [random.choice(ratings.history(u), length, False) for u in users[:_VISITORS]]
        if not drawn:
            continue
        calls, peer_calls = [], []
        for each, among in zip(drawn, stocks[stock], strict=False):
            items, values = ratings.items[each], ratings.values[each]
            history = dict(zip(ids[items], values.tolist(), strict=True))
            listed = None if among is None else ids[among].tolist()
            calls.append(partial(ours.explain_list, history=history, among=listed))
            peer_calls += [theirs(items, values, among)] if theirs else []
        seconds, peer = (_seconds_a_call(each, 5 * repeats) for each in (calls, peer_calls))
        setting = f"ease, history of {length}{stock}"
        row = {"task": "explain a visitor's list", "dataset": dataset, "setting": setting}
        yield row | beside_peer("implicit", seconds, peer)


def _seconds_a_call(calls: Sequence[Callable[[], object]], repeats: int) -> float:
    return fastest(lambda: [call() for call in calls], repeats) / len(calls) if calls else np.nan


def _implicit_explaining(ratings: Ratings) -> Callable[..., Callable[[], None]] | None:
    """From a history and the allowed items to ALS's `recommend` and ten calls of `explain`."""
    if not is_installed("implicit"):
        return None
    from implicit.cpu.als import AlternatingLeastSquares

    # More iterations would change its answers, and not their time.
    als = AlternatingLeastSquares(32, iterations=3, num_threads=1, random_state=0)
    matrix = csr_matrix((ratings.values.astype("f"), (ratings.users, ratings.items)))
    als.fit(matrix, show_progress=False)

    def explain(row: csr_matrix, among: Ints | None) -> None:
        weights = None
        for item in als.recommend(0, row, N=10, recalculate_user=True, items=among)[0]:
            weights = als.explain(0, row, item, user_weights=weights, N=3)[2]

    def prepared(items: Ints, values: Floats, among: Ints | None) -> Callable[[], None]:
        row = csr_matrix((values.astype("f"), (0 * items, items)), (1, ratings.n_items))
        return partial(explain, row, among)

    return prepared


def large_data_rows(size: int, repeats: int) -> Iterator[dict[str, Any]]:
    """Time the whole default command for one user, and each user's answer from a model."""
    ratings = many_short_histories(size)
    shape = f"{ratings.n_users} users, {ratings.n_items} items"
    row = {"dataset": f"synthetic-shop-{size}", "setting": f"ease, {shape}"}
    ease = train_model("ease", ratings, {})
    user = ratings.user_ids[ease.ratings.users[0]]
    recommender = Recommender(ease, ratings)
    for task, answers in (
        ("recommend to all", recommender.recommend_many),
        ("explain to all", recommender.explain_many),
    ):
        yield {"task": task} | row | {"seconds": _seconds_a_user(answers, repeats)}
    # Their memory is given back before the command needs its own.
    del ease, recommender, answers
    yield {"task": "recommend from a file"} | row | _whole_command(ratings, user)

    # Its lists come in batches of thousands, so more users are timed, with the setting up.
    completion, users = complete(ratings), ratings.user_ids[: 20 * _USERS_SERVED]
    seconds = fastest(lambda: collections.deque(completion.top_n_many(users), 0), repeats)
    seconds /= len(users)
    yield {"task": "complete for all"} | row | {"setting": f"sc, {shape}", "seconds": seconds}

    svd = train_model("svd", ratings, {})
    seconds = _seconds_a_user(Recommender(svd, ratings).recommend_many, repeats)
    timing = beside_peer("implicit", seconds, _implicit_seconds_a_user(svd, repeats))
    yield {"task": "recommend to all"} | row | {"setting": f"svd, {shape}"} | timing


def _seconds_a_user(answers: Callable[..., Iterator[Any]], repeats: int) -> float:
    """The mean over the first users, leaving out the very first, who pays for the set-up."""
    times = []
    for _ in range(repeats):
        next(stream := answers(threads=1))
        started = time.process_time()
        count = sum(1 for _ in itertools.islice(stream, _USERS_SERVED))
        times.append((time.process_time() - started) / count)
    return min(times)


def _whole_command(ratings: Ratings, user: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        columns = {"user": ratings.users, "item": ratings.items, "rating": ratings.values}
        pd.DataFrame(columns).to_csv(file := Path(folder) / "ratings.csv", index=False)
        started = time.perf_counter()
        peak = peak_megabytes_of(_RECOMMEND, file, "--user", user)
    return {"seconds": time.perf_counter() - started, "peak_mb": peak}


def _cornac_fit(model: Model) -> Callable[[], object] | None:
    if not is_installed("cornac"):
        return None
    import cornac

    data = cornac_data(model.ratings)
    peer = cornac.models.EASE(lamb=model.settings["penalty"], posB=False, verbose=False)
    return lambda: peer.fit(data)


def _implicit_seconds_a_user(svd: Model, repeats: int) -> float:
    """The time of implicit's batch call, given the same factors."""
    if not is_installed("implicit"):
        return np.nan
    from implicit.cpu.als import AlternatingLeastSquares

    ratings, peer = svd.ratings, AlternatingLeastSquares(svd.settings["factors"], num_threads=1)
    peer.user_factors, peer.item_factors = (svd.parameters[k].astype(np.float32) for k in "pq")
    users = np.arange(min(_USERS_SERVED, ratings.n_users))
    rated = csr_matrix((ratings.values, (ratings.users, ratings.items)))[users]
    return fastest(lambda: peer.recommend(users, rated, N=10), repeats) / len(users)
