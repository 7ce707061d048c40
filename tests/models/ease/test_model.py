"""EASE against its definition, worked out with a fresh dense inverse, and against Cornac."""

from dataclasses import replace

import numpy as np
import pytest

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.registry import find_method
from contrashift.models import ease as family
from contrashift.models.base import Retraining
from contrashift.models.ease import FAMILY
from contrashift.models.registry import load_model, probe_model, save_model, train_model


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


def all_scores(model):
    return np.array([model.scores(user) for user in range(model.ratings.n_users)])


def test_scores_are_those_of_the_definition(ease, by_definition):
    x, weights = by_definition(ease)
    assert_close(all_scores(ease), x @ weights)


def test_scores_on_clicks_are_cornac_s(planted):
    cornac = pytest.importorskip("cornac")
    clicks = replace(planted, values=np.ones(len(planted)), kind="clicks")
    triples = zip(clicks.users.tolist(), clicks.items.tolist(), clicks.values, strict=True)
    data = cornac.data.Dataset.from_uir(list(triples))
    theirs = cornac.models.EASE(lamb=300, posB=False, verbose=False).fit(data)
    ours = train_model("ease", clicks, {})
    columns = [data.iid_map[item] for item in range(clicks.n_items)]
    for user in range(0, clicks.n_users, 10):
        assert_close(ours.scores(user), np.ravel(theirs.score(data.uid_map[user]))[columns])


@pytest.mark.parametrize("count", [0, 1, 5, -1, None])
def test_retraining_one_user_equals_a_fresh_inverse(ease, by_definition, count):
    removed = np.random.default_rng(0).permutation(ease.ratings.history(7))[:count]
    x, weights = by_definition(ease, removed)
    assert_close(ease.retrain([Retraining(7, removed, seed=5)])[0], x[7] @ weights)


@pytest.mark.parametrize("losers", [[3], [3, 7], [9, 11, 12], range(0, 60, 2)])
def test_any_users_may_lose_ratings_and_any_may_be_read(ease, by_definition, losers):
    histories = [ease.ratings.history(user) for user in losers]
    removed = np.concatenate([histories[0], *(each[::3] for each in histories[1:])])
    x, weights = by_definition(ease, removed)
    assert_close(ease.retrain([Retraining(7, removed, sharing=[3, 0])]), x[[7, 3, 0]] @ weights)


@pytest.mark.parametrize("factor", [0.25, 1, 16])
def test_no_user_s_shift_and_no_doubling_of_the_scale_moves_a_score(planted, factor):
    shifts = np.random.default_rng(0).normal(size=planted.n_users)[planted.users]
    moved = replace(planted, values=(planted.values + shifts) * factor - 70)
    assert_close(*(all_scores(train_model("ease", each, {})) for each in (planted, moved)))


def test_ratings_that_are_all_alike_count_as_clicks(planted):
    models = [
        train_model("ease", replace(planted, values=np.full(len(planted), value)), {})
        for value in (1, 0.1, 0)
    ]
    assert_close(all_scores(models[1]), all_scores(models[0]))
    assert_close(all_scores(models[2]), all_scores(models[0]))


def test_the_most_rated_items_are_kept_and_a_saved_model_keeps_the_same(planted, tmp_path):
    model = train_model("ease", planted, {"max_items": 30})
    counts = dict(zip(planted.item_ids, np.bincount(planted.items), strict=True))
    kept = [counts.pop(item) for item in model.ratings.item_ids]
    assert (len(kept), min(kept) >= max(counts.values())) == (30, True)
    assert np.bincount(model.ratings.items).tolist() == kept
    save_model(model, tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz", planted).fingerprint == model.fingerprint


@pytest.mark.parametrize(("largest", "kept"), [(150, 120), (120, 120), (100, 100)])
def test_by_default_items_are_left_out_only_if_both_sides_are_large(
    planted, monkeypatch, largest, kept
):
    monkeypatch.setattr(family, "LARGEST_SIDE", largest)
    assert train_model("ease", planted, {}).ratings.n_items == kept


@pytest.mark.parametrize(
    "settings", [{"penalty": 0}, {"penalty": np.nan}, {"max_items": 1}, {"factors": 8}]
)
def test_a_bad_setting_is_named(planted, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        train_model("ease", planted, settings)


def test_replay_is_real_retraining_and_masking_keeps_the_weights(ease, by_definition):
    probe, positions = probe_model(ease), ease.ratings.history(7)
    items, trained = np.arange(ease.ratings.n_items), by_definition(ease)[1]
    kept = np.random.default_rng(0).random((4, len(positions))) < [[0], [0.3], [0.9], [1]]
    fits = [by_definition(ease, positions[~mask]) for mask in kept]
    assert_close(probe.replay(7).scores(kept, items), [x[7] @ weights for x, weights in fits])
    assert_close(probe.masked_scores(7, kept, items), [x[7] @ trained for x, _ in fits])
    singles = ease.retrain([Retraining(7, each) for each in positions[:, None]])
    assert_close(probe.replay(7).retrained_without_each(items), singles)


def test_leave_one_out_gives_the_fall_under_retraining(ease, by_definition):
    case = Case(ease, probe_model(ease), 7)
    rival = int(case.rivals(3)[-1])
    fits = [by_definition(ease, [position]) for position in case.positions]
    falls = case.scores - [x[7] @ weights for x, weights in fits]
    score, lead = find_method("leave-one-out").rank_cases([case, replace(case, instead_of=rival)])
    assert_close(score.weights, falls[:, case.item])
    assert_close(lead.weights, falls[:, case.item] - falls[:, rival])


def test_contra_nudges_the_row_until_the_score_is_the_target(ease, by_definition):
    (x, weights), case = by_definition(ease), Case(ease, probe_model(ease), 7)
    assert_close(case.probe.item_embeddings(), weights.T)
    (nudged,) = case.probe.nudge(np.array([7]), np.array([case.item]), gamma=0.8, target=0.25)
    assert nudged @ weights[:, case.item] == pytest.approx(0.25 * case.scores[case.item])
    (ranking,) = find_method("contra").rank_cases([case], gamma=0.8, target=0.25)
    assert_close(ranking.weights, ((x[7] - nudged) @ weights)[case.history])


def test_the_lowest_penalty_is_still_accurate_with_fewer_users_than_items(by_definition):
    # Most users share a few items, so XXᵀ is singular, and a small penalty loses many digits.
    random = np.random.default_rng(0)
    clicked = (random.random((300, 400)) < 0.5) & (np.arange(400) < 30)
    clicked[-1] = True
    users, items = np.nonzero(clicked)
    ids = [tuple(map(str, range(count))) for count in clicked.shape]
    ratings = Ratings(users, items, np.ones(len(users)), *ids, kind="clicks")
    model, removed = (
        train_model("ease", ratings, {"penalty": FAMILY.options["penalty"].allowed["minimum"]}),
        np.arange(3),
    )
    x, weights = by_definition(model, removed)
    scores = model.retrain([Retraining(0, removed)])[0]
    np.testing.assert_allclose(scores, x[0] @ weights, rtol=0, atol=1e-7)
