from functools import cache

import numpy as np
import pandas as pd
import pytest
import surprise

from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.base import Retraining, best_items
from contrashift.models.registry import load_model, save_model, train_model
from contrashift.models.svd import engine, kernel
from contrashift.models.svd.fitted import from_surprise
from contrashift.models.svd.tiles import tile_by_tile

NOTHING = np.empty(0, dtype=int)
MODELS = pytest.mark.parametrize("name", ["svd", "svd-biased"])


def fit_surprise(frame, **settings):
    data = surprise.Dataset.load_from_df(frame, surprise.Reader(rating_scale=(1, 5)))
    return surprise.SVD(**settings).fit(data.build_full_trainset())


def as_frame(ratings):
    users, items = np.array(ratings.user_ids), np.array(ratings.item_ids)
    columns = {"user": users[ratings.users], "item": items[ratings.items], "r": ratings.values}
    return pd.DataFrame(columns)


def largest_gap(model, fitted, users):
    ratings = model.ratings
    return max(
        abs(score - fitted.predict(ratings.user_ids[user], item_id, clip=False).est)
        for user in users
        for item_id, score in zip(ratings.item_ids, model.scores(user), strict=True)
    )


def removals(ratings):
    whole_item = np.flatnonzero(ratings.items == ratings.n_items - 1)
    return [
        Retraining(0, ratings.history(0)[:3]),
        Retraining(5, ratings.history(5)[-4:]),
        Retraining(5, ratings.history(5)),
        Retraining(7, whole_item),
        Retraining(9, ratings.history(2)[::2], seed=11),
    ]


@MODELS
@pytest.mark.parametrize("factors", [5, 32, 40])
def test_scores_equal_surprise_fitted_the_usual_way(planted, name, factors):
    model = train_model(name, planted, {"factors": factors, "seed": 3})
    biased = name == "svd-biased"
    fitted = fit_surprise(as_frame(planted), n_factors=factors, biased=biased, random_state=3)
    assert largest_gap(model, fitted, range(0, planted.n_users, 7)) < 1e-4


@MODELS
def test_scores_equal_surprise_on_movielens(real_data, name):
    from contrashift.data.reading.reader import read_ratings

    ratings = read_ratings(real_data("ml-100k") / "u.data")
    model = train_model(name, ratings, {})
    biased = name == "svd-biased"
    fitted = fit_surprise(as_frame(ratings), n_factors=32, biased=biased, random_state=0)
    assert largest_gap(model, fitted, range(0, ratings.n_users, 40)) < 1e-4


@MODELS
def test_retraining_equals_surprise_without_those_ratings(planted, name):
    compiled = train_model(name, planted, {})
    reference = train_model(name, planted, {"engine": "surprise"})
    scores = compiled.retrain(removals(planted))
    np.testing.assert_allclose(scores, reference.retrain(removals(planted)), atol=1e-4, rtol=0)
    assert np.abs(scores[0] - compiled.scores(0)).max() > 1e-2


@MODELS
def test_nothing_removed_gives_the_base_model_exactly(planted, name):
    model = train_model(name, planted, {})
    scores = model.retrain([*removals(planted), Retraining(4, NOTHING)])
    np.testing.assert_array_equal(scores[-1], model.scores(4))


@MODELS
def test_grouping_and_threads_change_nothing(planted, name):
    model = train_model(name, planted, {})
    alone = np.vstack([model.retrain([each]) for each in removals(planted)])
    np.testing.assert_array_equal(model.retrain(removals(planted), threads=2), alone)


@pytest.fixture(scope="module")
def partly_ordered():
    """Users 0 to 29 list their items in one order, 30 to 69 in another, and the rest at random."""
    random = np.random.default_rng(0)
    orders = [random.permutation(60)] * 30 + [random.permutation(60)] * 40
    orders += [random.permutation(60) for _ in range(20)]
    histories = [order[random.random(60) < 0.6] for order in orders]
    users = np.repeat(np.arange(90), [len(history) for history in histories])
    ids = tuple(map(str, range(90)))
    values = random.integers(1, 6, len(users))
    return Ratings(users, np.concatenate(histories), values, ids, ids[:60])


def test_tiles_keep_each_users_and_each_items_sequence(partly_ordered):
    runs = tile_by_tile(partly_ordered, items_in_tile=15)
    for rows in (partly_ordered.users, partly_ordered.items):
        regrouped = runs.positions[np.argsort(rows[runs.positions], kind="stable")]
        np.testing.assert_array_equal(regrouped, np.argsort(rows, kind="stable"))
    visitors = np.repeat(runs.users, np.diff(runs.starts))
    np.testing.assert_array_equal(visitors, partly_ordered.users[runs.positions])
    assert np.bincount(runs.users)[[5, 50, 80]].tolist() == [4, 4, 1]


@MODELS
def test_tiles_change_no_bit(partly_ordered, name, monkeypatch):
    monkeypatch.setattr(engine, "_TILE_BYTES", 15 * 1024)
    model = train_model(name, partly_ordered, {})
    work = [Retraining(user, partly_ordered.history(user)[::3]) for user in range(0, 88, 11)]
    alone = np.vstack([model.retrain([each]) for each in work])
    np.testing.assert_array_equal(model.retrain(work), alone)
    assert len(model._engine._in_tiles.users) > 2 * partly_ordered.n_users


@MODELS
def test_holding_a_row_in_registers_changes_no_bit(planted, name, monkeypatch):
    model, scores = train_model(name, planted, {}), []
    for features in ("+avx512f", "-avx512f"):
        monkeypatch.setattr(kernel, "cpu_features", lambda features=features: features)
        monkeypatch.setattr(engine, "runs_kernel", cache(kernel.runs_kernel.__wrapped__))
        scores.append(model.retrain(removals(planted)))
    np.testing.assert_array_equal(*scores)


def test_users_who_share_a_retraining_get_a_row_each(planted):
    model, removed = train_model("svd", planted, {}), planted.history(3)[:5]
    shared = model.retrain([Retraining(3, removed, sharing=[8, 1]), Retraining(2, NOTHING)])
    alone = [model.retrain([Retraining(user, removed)])[0] for user in (3, 8, 1)]
    np.testing.assert_array_equal(shared, [*alone, model.scores(2)])


@pytest.mark.parametrize("engine_name", ["compiled", "surprise"])
def test_divergence_is_an_error(planted, engine_name):
    with pytest.raises(ConvergenceError, match=r"learning rate 2\.0"):
        train_model("svd", planted, {"learning_rate": 2.0, "engine": engine_name})


@pytest.mark.parametrize(
    "settings",
    [
        *({"factors": 0}, {"seed": -1}, {"factor": 3}, {"engine": "x"}, {"device": "auto"}),
        {"device": "cuda", "engine": "surprise"},
    ],
)
def test_a_wrong_setting_is_named(planted, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        train_model("svd", planted, settings)


def test_naming_the_cpu_leaves_the_fingerprint_as_it_is(planted):
    named, plain = (train_model("svd", planted, given) for given in ({"device": "cpu"}, {}))
    assert "device" not in named.settings
    assert named.fingerprint == plain.fingerprint


def test_a_saved_model_comes_back_and_refuses_other_ratings(planted, tmp_path):
    from contrashift.data.planted import planted_ratings

    model = train_model("svd-biased", planted, {})
    save_model(model, tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz", planted).fingerprint == model.fingerprint
    with pytest.raises(InputError, match="other ratings"):
        load_model(tmp_path / "model.npz", planted_ratings(seed=1))


def test_a_fitted_surprise_model_keeps_its_scores_and_cannot_be_retrained(planted):
    fitted = fit_surprise(as_frame(planted), n_factors=6)
    model = from_surprise(fitted)
    assert largest_gap(model, fitted, [0, 1]) < 1e-12
    with pytest.raises(InputError, match="fitted elsewhere"):
        model.retrain([Retraining(0, NOTHING)])


def test_best_items_skip_the_history_and_give_ties_to_the_lower_row():
    scores = np.array([9.0, 2.0, 7.0, 7.0, 7.0])
    assert best_items(scores, np.array([0]), 2).tolist() == [2, 3]
    assert best_items(scores, np.array([0, 2, 3]), 5).tolist() == [4, 1]
