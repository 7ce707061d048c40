"""Any history and any allowed items, against training again on the changed ratings."""

import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import contrashift
from contrashift import InputError
from contrashift.models.ease import inverse

VISITOR = {3: 5, 10: 4, 17: 1, 25: 3, 31: 5, 44: 2}
STOCK = list(range(1, 121, 2))


def with_history(frame, user, history):
    rows = pd.DataFrame([(user, *each) for each in history.items()], columns=frame.columns)
    return pd.concat([frame[frame["user"] != user], rows])


def scores_of(found):
    return {each.item: each.score for each in found}


def fresh_list(frame, user, history, among, **options):
    """The list of a model that is trained on the ratings with this history."""
    fresh = contrashift.train(with_history(frame, user, history), **options)
    return fresh.recommend(user, 999, among=among, history=None if history else [])


@pytest.fixture(scope="module")
def ease(frame):
    return contrashift.train(frame, titles={i: f"Film {min(i, 119)}" for i in frame["item"]})


@pytest.mark.parametrize("among", [None, STOCK])
@pytest.mark.parametrize("user", [None, 7])
@pytest.mark.parametrize(("users", "clicks"), [(150, False), (40, False), (150, True), (40, True)])
def test_a_list_and_its_checks_are_those_of_training_again(frame, users, clicks, user, among):
    history = dict.fromkeys(VISITOR, 1) if clicks else VISITOR
    data = frame[frame["user"] <= users]
    data, name = data.assign(rating=1) if clicks else data, user or 999
    recommender, asked = contrashift.train(data), {"history": history, "among": among}
    expected = fresh_list(data, name, history, among)
    listed = recommender.recommend(user, 999, **asked)
    assert scores_of(listed) == pytest.approx(scores_of(expected), abs=1e-10)
    explained = recommender.explain_list(user, 4, **asked)
    assert [each.recommendation.item for each in explained] == [e.item for e in expected[:4]]
    for found in [*explained, recommender.smallest_explanation(user, **asked)]:
        named, item = [reason.item for reason in found.reasons], found.recommendation.item
        left = {i: rating for i, rating in history.items() if str(i) not in named}
        after = [each.item for each in fresh_list(data, name, left, among)]
        assert named and not found.estimate
        assert found.verified.place == [i for i in after if i not in named].index(item) + 1
        if found.verified.recommendation.basis == "history":
            assert {*found.verified.removed_ahead} == {*after[: after.index(item)]} & {*named}


@pytest.mark.parametrize(("users", "rows_kept"), [(150, 999), (40, 999), (40, 5)])
@pytest.mark.parametrize(
    "asked",
    [
        {"user": 7},
        {"user": 7, "history": VISITOR, "among": STOCK},
        {"history": VISITOR, "size": 9},
        {"history": {3: 5, 17: 1}},
        {"history": [3]},
    ],
)
def test_a_whole_list_is_explained_as_each_item_is(frame, users, rows_kept, asked, monkeypatch):
    recommender = contrashift.train(frame[frame["user"] <= users])
    monkeypatch.setattr(inverse, "_ENTRIES_KEPT", rows_kept * recommender.ratings.n_items)
    for found in recommender.explain_list(**asked):
        single = recommender.explain(item=found.recommendation.item, **asked)
        assert (found.sentence, found.place) == (single.sentence, single.place)
        assert found.verified == replace(
            single.verified, recommendation=found.verified.recommendation
        )
        for ours, theirs in [
            (found.verified.recommendation, single.verified.recommendation),
            *zip(found.reasons, single.reasons, strict=True),
        ]:
            assert vars(ours) == pytest.approx(vars(theirs), abs=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_on_tiny_files_a_proof_holds_of_every_changed_file(seed):
    random = np.random.default_rng(seed)
    users, items = np.nonzero(random.random((6, 7)) < 0.5)
    data = pd.DataFrame({"user": users, "item": items, "rating": random.integers(1, 6, len(users))})
    options, user = {"penalty": 1, "clicks": False}, int(users[0])
    history = dict(data[data["user"] == user][["item", "rating"]].to_numpy().tolist())
    unrated = sorted({*items.tolist()} - {*history})
    found = contrashift.train(data, **options).smallest_explanation(user)

    def changes(removed):
        left = {item: rating for item, rating in history.items() if item not in removed}
        after = scores_of(fresh_list(data, user, left, unrated, **options))
        return max(after.values()) > after[found.recommendation.item]

    if found.recommendation.basis == "popularity":
        assert (found.reasons, found.at_least) == ((), None)
        return
    assert not found.reasons or changes([int(reason.item) for reason in found.reasons])
    for size in range(1, found.at_least):
        assert not any(map(changes, itertools.combinations(history, size)))


def test_no_proof_overlooks_a_removal_that_leaves_every_score_at_0():
    # c's one star is 0 in X, so without w nothing links a to y or z.
    rows = ["aw4", "ax4", "by4", "cw4", "cy3", "cz4", "cx1"]
    data = pd.DataFrame([(u, i, int(r)) for u, i, r in rows], columns=["user", "item", "rating"])
    found = contrashift.train(data).smallest_explanation("a")
    after = fresh_list(data, "a", {"x": 4}, ["y", "z"])[0]
    assert (found.recommendation.item, after.item, found.at_least) == ("z", "y", 1)


def test_no_proof_is_claimed_where_one_user_decides_the_unit_or_the_items(frame):
    narrow = with_history(frame, 999, {3: 10, 10: 1, 17: 9})
    recommender = contrashift.train(narrow, scale=(1, 10))
    assert recommender.smallest_explanation(1).proved
    found = recommender.smallest_explanation(999)
    assert (found.estimate, found.at_least, "proved" in str(found)) == (True, None, False)

    limited, counts = contrashift.train(frame, max_items=40), frame["item"].value_counts()
    safe = dict.fromkeys(counts.index[:5], 5) | {counts.index[-1]: 1}
    assert limited.smallest_explanation(history=safe).proved
    assert scores_of(limited.recommend(history=safe, top=999)) == pytest.approx(
        scores_of(fresh_list(frame, 999, safe, None, max_items=40)), abs=1e-10
    )
    assert limited.smallest_explanation(history=safe | {counts.index[40]: 5}).at_least is None


def test_the_sentence_names_a_removed_item_that_would_be_ahead(ease):
    found = next(each for each in ease.explain_many() if each.verified.removed_ahead)
    title = next(r.title for r in found.reasons if r.item == found.verified.removed_ahead[0])
    assert f', not counting "{title}"' in found.sentence
    assert found.sentence.startswith(found.short_sentence[:-1] + ", we recommend")
    assert "score" not in found.short_sentence


@pytest.mark.parametrize("model", ["ease", "svd"])
@pytest.mark.parametrize("history", [[], {}, ["unknown"], {3: 1, 10: 2}, {3: np.nan, 10: None}])
def test_without_anything_to_go_on_the_most_liked_are_listed(frame, model, history):
    recommender = contrashift.train(frame, model)
    liked = frame[frame["rating"] >= frame.groupby("user")["rating"].transform("mean")]
    counts = liked["item"].value_counts().drop(list(history), errors="ignore")
    found = recommender.explain_list(history=history)
    assert [each.recommendation.score for each in found] == counts.iloc[:10].tolist()
    for each in [*found, recommender.explain(history=history)]:
        best = each.recommendation
        assert (best.basis, best.score, each.reasons) == ("popularity", counts[int(best.item)], ())
        assert "because" not in f"{each} {each.short_sentence}".lower()


def test_a_known_user_with_dislikes_alone_is_given_no_reason(frame):
    found = contrashift.train(with_history(frame, 999, {3: 1, 10: 1})).explain(999)
    assert (found.recommendation.basis, found.reasons) == ("popularity", ())


def test_a_replaced_history_no_longer_counts_toward_popularity(frame, ease):
    expected = fresh_list(frame, 7, {3: 1}, None)
    assert scores_of(ease.recommend(7, 999, history={3: 1})) == scores_of(expected)
    counts = scores_of(fresh_list(frame, 7, {}, None))
    del counts["3"]
    for found in [*ease.explain_list(7, history=[3]), ease.explain(7, history=[3])]:
        own = counts[found.recommendation.item]
        assert found.verified.place == 1 + sum(count > own for count in counts.values())


@pytest.mark.parametrize("shift", [-7, 0.1, 1, 30])
def test_a_shift_moves_nobody_else(ease, shift):
    ratings = ease.ratings
    moved = contrashift.train(replace(ratings, values=ratings.values + shift * (ratings.users < 3)))
    for history in ([], {3: 2}, {3: 3}, VISITOR):
        before, after = (each.recommend(history=history, top=999) for each in (ease, moved))
        assert scores_of(after) == pytest.approx(scores_of(before), abs=1e-10)


@pytest.mark.parametrize(
    "history",
    [
        ["3", 10, 3, 10.0],
        np.array([3, 10]),
        (each for each in ("Film 3", " 10", "nothing")),
        pd.Series([3, 10], [40, 7], name="item"),
        pd.Series(["3", "10"]),
        pd.Series({"3": 4, "10": 4}),
        pd.Series([4, 4], pd.Index([3, 10], name="item")),
        {3: 1, "10": np.float32(5), "3": 5},
    ],
)
def test_a_history_may_come_in_many_forms(ease, history):
    assert ease.recommend(history=history) == ease.recommend(history=[3, 10])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "give a user or a history"),
        ({"history": "310"}, r"must be a list of items, such as \['310'\]"),
        ({"history": 3}, "must be a list of items"),
        ({"history": [(3, 5)]}, "give ratings as a dict"),
        ({"history": [[3, 5]]}, "must hold the items' ids or titles"),
        ({"history": pd.DataFrame({"item": [3]})}, "not a frame"),
        ({"history": pd.Series({3: 5, 10: 4})}, "may hold ids or ratings"),
        ({"history": ["Film 119"]}, "is the title of the items"),
        ({"history": {3: 9}}, "outside the model's scale, 1 to 5"),
        ({"history": {3: 0}}, "outside the model's scale"),
        ({"history": {3: np.inf}}, "outside the model's scale"),
        ({"history": {3: "good"}}, "not a number"),
        ({"history": [3], "among": np.ones(120, bool)}, "must hold the items' ids"),
        ({"history": [3], "among": []}, "nothing is left"),
        ({"history": [3], "among": [3, "nothing"]}, "nothing is left"),
        ({"history": [3], "among": [4, 5], "item": 6}, "not among the items that may be listed"),
        ({"history": {3: 5, 4: None}, "item": 4}, "has already seen item '4'"),
        ({"history": [3], "method": "jaccard"}, "a new history is explained only by"),
    ],
)
def test_bad_input_is_named(ease, asked, message):
    with pytest.raises(InputError, match=message):
        ease.explain(**asked)


def test_unknown_items_are_reported_and_a_changed_stock_is_noticed(ease, caplog):
    stock = [4, "gone"]
    assert [e.item for e in ease.recommend(history=[3, "new"], among=stock)] == ["4"]
    assert "history: leaving out 1 of 2 items" in caplog.text and "'gone'" in caplog.text
    stock[0] = 5
    assert [e.recommendation.item for e in ease.explain_list(history=[3], among=stock)] == ["5"]
    assert ease.recommend(history=[3], among=[]) == ease.explain_list(history=[3], among=[3]) == []


@pytest.mark.parametrize("model", ["ease", "svd"])
def test_places_and_rivals_are_among_the_allowed_items(frame, model):
    recommender = contrashift.train(frame, model)
    stock = [each.item for each in recommender.recommend(4, 40)[9::10]]
    assert [e.item for e in dict(recommender.recommend_many([4], among=stock))["4"]] == stock
    found = recommender.explain_list(4, among=stock, verify=True)
    assert [(each.recommendation.item, each.place) for each in found] == [*zip(stock, range(1, 5))]  # noqa: B905
    assert {each.verified.recommendation.item for each in found} <= {*stock}
    assert (
        recommender.smallest_explanation(4, among=stock).verified.recommendation.item in stock[1:]
    )


@pytest.mark.parametrize("settings", [{}, {"max_items": 60}, {"model": "bpr"}])
def test_an_item_that_was_rated_too_low_for_a_click_is_never_listed(frame, settings, tmp_path):
    contrashift.train(frame, clicks_from=4, **settings).save(tmp_path / "m", with_ratings=True)
    recommender = contrashift.Recommender.load(tmp_path / "m")
    own = frame[frame["user"] == 4].astype({"item": str})
    everything = {each.item for each in recommender.recommend(history=[], top=999)}
    assert {each.item for each in recommender.recommend(4, 999)} == everything - {*own["item"]}
    with pytest.raises(InputError, match="has already seen"):
        recommender.explain(4, item=min(everything & {*own["item"][own["rating"] < 4]}))
    with pytest.raises(InputError, match="trained on clicks"):
        recommender.recommend(history={3: 5})


@pytest.mark.parametrize("also_clicks", [True, False])
def test_a_low_rating_in_newer_data_counts_though_nobody_clicks_the_item_there(
    frame, also_clicks, tmp_path
):
    trained = contrashift.train(frame, clicks_from=4)
    trained.save(tmp_path / "m", with_ratings=True)
    liked = frame[frame["rating"] >= 4]
    clicks = liked[liked["user"].isin([4, 5] if also_clicks else [5])]
    history = clicks[clicks["user"] == 4]["item"].tolist()
    listed = (int(each.item) for each in trained.recommend(4, 999, history=history))
    disliked = next(item for item in listed if item not in clicks["item"].values)
    newer = pd.concat([clicks, pd.DataFrame({"user": [4], "item": [disliked], "rating": [1]})])
    contrashift.read_ratings(newer, clicks_from=4).save(tmp_path / "newer")
    loaded = contrashift.Recommender.load(
        tmp_path / "m", contrashift.Ratings.load(tmp_path / "newer")
    )
    expected = trained.recommend(4, 999, history=dict.fromkeys(history, 1) | {disliked: 0})
    assert loaded.recommend(4, 999) == expected
    assert str(disliked) not in {each.item for each in expected}


def test_a_saved_model_does_not_name_a_person_without_clicks(frame, tmp_path):
    stranger = pd.DataFrame({"user": ["stranger"], "item": [3], "rating": [1]})
    data = pd.concat([frame, stranger])
    contrashift.train(data, clicks_from=4).save(tmp_path / "m", with_ratings=True)
    assert b"stranger" not in (tmp_path / "m").read_bytes()
    with pytest.raises(InputError, match="unknown user"):
        contrashift.Recommender.load(tmp_path / "m", data, clicks_from=4).recommend("stranger")


@pytest.mark.parametrize("model", ["svd", "svd-biased", "bpr"])
def test_a_factor_model_fits_the_visitor_to_fixed_items(frame, model):
    clicks = model == "bpr"
    recommender = contrashift.train(frame, model, factors=4, clicks=clicks)
    ids, found = recommender.ratings.item_ids, recommender._model.parameters
    rows, q, p = [ids.index(str(item)) for item in VISITOR], found["q"].astype(float), found["p"]
    base = 0 if clicks else found["mean"] + found["b_i"].astype(float)
    if model == "svd-biased":
        q, p = np.c_[q, np.ones(len(q))], np.c_[p, found["b_u"]]

    def loss(theta):
        scores = base + q @ theta
        leads = scores[rows, None] - np.delete(scores, rows)
        errors = scores[rows] - [*VISITOR.values()]
        fit = np.logaddexp(0, -leads).mean(axis=1).sum() if clicks else errors @ errors / 2
        prior = (1 if clicks else 10) * ((theta - p.mean(axis=0)) ** 2).sum()
        return fit + (0.02 * len(rows) * theta @ theta + prior) / 2

    expected = pd.Series(base + q @ minimize(loss, np.zeros(q.shape[1])).x, ids)
    history = list(VISITOR) if clicks else VISITOR
    listed = recommender.recommend(history=history, top=999)
    assert scores_of(listed) == pytest.approx(dict(expected.drop(map(str, VISITOR))), abs=1e-4)
    first = recommender.explain_list(history=history)[0]
    assert (first.recommendation, first.verified, listed[0].estimate) == (listed[0], None, True)
    assert first.reasons and "estimate" in first.sentence and "Without" not in first.sentence
    for ask, more in [
        (recommender.explain, {"verify": True}),
        (recommender.smallest_explanation, {}),
    ]:
        with pytest.raises(InputError, match="only estimates"):
            ask(history=history, **more)


def test_a_visitor_s_percentages_are_moved_as_the_training_s_were(frame, recommender):
    percent = contrashift.train(frame.assign(rating=frame["rating"] * 20), factors=8, seed=3)
    found = percent.recommend(history={item: 20 * rating for item, rating in VISITOR.items()})
    expected = {e.item: 20 * e.score for e in recommender.recommend(history=VISITOR)}
    assert scores_of(found) == pytest.approx(expected)


def test_a_model_that_takes_no_history_says_so(frame):
    def fit(ratings, kept, seed):
        return np.ones((ratings.n_users, 1)), np.bincount(ratings.items, kept)[:, None]

    own = contrashift.train(frame, fit)
    with pytest.raises(InputError, match="cannot take a new history"):
        own.recommend(history=[3])


def test_a_model_with_its_ratings_opens_alone_and_takes_newer_histories(frame, tmp_path):
    load, path = contrashift.Recommender.load, tmp_path / "model.npz"
    timed = frame.assign(
        timestamp=1e9 + np.arange(len(frame)), title=frame["item"].map("F{}".format)
    )
    trained = contrashift.train(timed)
    trained.save(path, with_ratings=True)
    assert load(path).explain(1) == load(path, frame[::-1]).explain(1) == trained.explain(1)
    assert load(path).ratings.times.tolist() == timed["timestamp"].tolist()
    newer = with_history(with_history(frame, 7, VISITOR), 999, VISITOR | {500: 5})
    served = load(path, newer[newer["user"] != 2])
    lists = dict(served.recommend_many())
    assert lists["7"] == trained.recommend(7, history=VISITOR)
    assert (lists["999"], lists["2"]) == (trained.recommend(history=VISITOR), trained.recommend(2))
    with pytest.raises(InputError, match="newer data are clicks"):
        load(path, frame, clicks=True)
    with pytest.raises(InputError, match="outside the model's scale"):
        load(path, frame.assign(rating=frame["rating"] * 2))
    trained.save(path)
    assert set(np.load(path)) == {"header", "item_inverse", "spread"}
    with pytest.raises(InputError, match="holds no ratings"):
        load(path)


def test_a_factor_model_estimates_only_for_users_whose_history_changed(
    frame, recommender, tmp_path
):
    recommender.save(tmp_path / "model.npz", with_ratings=True)
    served = contrashift.Recommender.load(tmp_path / "model.npz", with_history(frame, 7, VISITOR))
    expected = [recommender.explain(6), recommender.explain(history=VISITOR, user=7)]
    assert list(served.explain_many([6, 7])) == expected
    assert [each.estimate for each in expected] == [False, True]


def test_threads_agree_and_memory_stays_level_while_kept_rows_are_replaced(frame, monkeypatch):
    recommender, random = contrashift.train(frame[frame["user"] <= 40]), np.random.default_rng(0)
    ids = recommender.ratings.item_ids
    asked = [
        {"history": random.choice(ids, 6), "among": random.choice(ids, 50)} for _ in range(100)
    ]
    expected = [recommender.explain_list(**each) for each in asked]
    monkeypatch.setattr(inverse, "_ENTRIES_KEPT", 20 * len(ids))
    recommender = contrashift.train(recommender.ratings)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda each: recommender.explain_list(**each), asked)) == expected
    assert len(recommender.explain_list(history=ids[:21])) == 10
    tracemalloc.start()
    for each in asked:
        recommender.explain_list(**each)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000
