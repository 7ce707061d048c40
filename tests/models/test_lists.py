"""Every route of the lister gives what sorting each user's allowed items gives."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import contrashift
from contrashift.models.lists import Candidates, Lister
from contrashift.models.registry import train_model


@pytest.fixture(scope="module")
def model(planted):
    return train_model("svd", planted, {"factors": 4, "epochs": 2})


@pytest.mark.parametrize("route", ["model", "model with a tolerance", "factors"])
@pytest.mark.parametrize("among", [None, 0, 30])
@pytest.mark.parametrize("parts", [None, 1, 3])
@pytest.mark.parametrize(("users", "top"), [([9], 5), ([7, 0, 7, 40], 10**9), ([], 5)])
def test_lists_are_the_sorted_allowed_items(model, route, among, parts, users, top):
    ratings, random = model.ratings, np.random.default_rng(0)
    candidates, allowed = Candidates.unrated(ratings), np.ones((ratings.n_users, ratings.n_items))
    allowed[ratings.users, ratings.items] = 0
    if among is not None:
        items = np.sort(random.permutation(ratings.n_items)[:among])
        candidates = replace(candidates, among=items)
        allowed *= np.isin(np.arange(ratings.n_items), items)
    if parts:
        labels = (
            random.integers(2, size=ratings.n_users),
            random.integers(parts, size=ratings.n_items),
        )
        candidates = replace(candidates, components=labels)
        allowed *= labels[0][:, None] == labels[1]
    factors = tuple(model.parameters[name].astype(float) for name in "pq")
    lister = Lister(factors if route == "factors" else model, candidates, 1e-13 * ("tol" in route))
    for user, items, scores in zip(users, *lister.best(np.array(users, int), top), strict=True):
        order = np.argsort(-model.scores(user), kind="stable")
        expected = order[allowed[user, order] > 0][:top].tolist()
        assert items.tolist() == expected + [-1] * (len(items) - len(expected))
        assert scores[items >= 0] == pytest.approx(model.scores(user)[expected])


@pytest.mark.slow
def test_one_list_from_a_saved_model_needs_no_numba(planted, tmp_path):
    planted.save(tmp_path / "ratings.npz")
    contrashift.train(planted, "svd", epochs=1).save(tmp_path / "model.npz")
    program = (
        "import sys, contrashift as c; ratings = c.Ratings.load(sys.argv[1] + '/ratings.npz')\n"
        "model = c.Recommender.load(sys.argv[1] + '/model.npz', ratings)\n"
        "assert model.recommend(ratings.user_ids[0]) and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
