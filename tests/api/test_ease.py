"""The default model, as the library's users meet it."""

import pandas as pd
import pytest

import contrashift
from contrashift import InputError


@pytest.fixture(scope="module")
def clicks(frame):
    return frame[frame["rating"] >= 3][["user", "item"]]


@pytest.mark.parametrize(
    ("settings", "model"),
    [({}, "ease"), ({"penalty": 9}, "ease"), ({"seed": 0}, "svd"), ({"epochs": 2}, "svd")],
)
def test_a_setting_asks_for_its_model(frame, settings, model):
    assert repr(contrashift.train(frame, **settings)).startswith(f"Recommender({model},")


def test_the_place_is_that_in_a_model_trained_without_the_reasons(clicks):
    recommender, places = contrashift.train(clicks), set()
    for user in range(1, 12):
        found = recommender.explain(user, size=user)
        named = [reason.item for reason in found.reasons]
        is_named = (clicks["user"] == user) & clicks["item"].astype(str).isin(named)
        fresh = contrashift.train(clicks[~is_named]).recommend(user, 200)
        ranked = [each.item for each in fresh if each.item not in named]
        assert found.verified.place == ranked.index(found.recommendation.item) + 1
        assert found.verified.recommendation.item == ranked[0]
        places.add(found.verified.place)
    assert places > {1, 2}


def test_clicks_are_spoken_of_as_choices(clicks):
    text = str(contrashift.train(clicks).explain(1))
    assert text.startswith("Because you chose item")
    assert text.endswith("Scores rank the items, and are not ratings.")
    assert "rating" not in text.removesuffix("ratings.")


def test_a_tie_is_no_change():
    # Without x, nothing speaks for y or z. The lower row, z, must not pass for the winner.
    rows = pd.DataFrame([("c", "z"), ("a", "x"), ("b", "x"), ("b", "y")], columns=["user", "item"])
    recommender = contrashift.train(rows)
    found = recommender.explain("a", size=1)
    assert (found.recommendation.item, found.verified.changed) == ("y", False)
    assert found.sentence.endswith("Without this choice we would have nothing to go on.")
    smallest = recommender.smallest_explanation("a")
    assert (smallest.reasons, smallest.at_least, smallest.proved) == ((), 2, False)
    assert smallest.sentence.endswith("No removal of clicks lets another item pass it.")


def test_items_that_are_left_out_are_counted_and_never_listed(frame, caplog, tmp_path):
    rare = pd.DataFrame({"user": [999], "item": [999], "rating": [5]})
    data, titles = pd.concat([rare, frame]), {i: f"Film {i}" for i in frame["item"]}
    contrashift.train(data, max_items=40).save(tmp_path / "model.npz")
    recommender = contrashift.Recommender.load(tmp_path / "model.npz", data, titles=titles)
    assert caplog.text.count("keeps the 40 most rated of the 121 items") == 2
    lists, counts = dict(recommender.recommend_many(top=100)), frame["item"].value_counts()
    assert lists["999"] == recommender.recommend(history=[], top=100)
    assert min(counts[int(each.item)] for each in lists["1"]) >= counts.iloc[39]
    rated = frame[frame["user"] == 1].set_index("item")["rating"]
    for reason in recommender.explain(1).reasons:
        assert (reason.title, reason.rating) == (f"Film {reason.item}", rated[int(reason.item)])
    with pytest.raises(InputError, match="'999' is not among the 40 items"):
        recommender.explain(1, item=999)


def test_many_users_are_answered_as_one_is(frame):
    recommender, users = contrashift.train(frame), range(1, 40)
    assert list(recommender.explain_many(users, threads=2)) == [*map(recommender.explain, users)]
    assert recommender.explain(1).recommendation == recommender.recommend(1)[0]


def test_a_user_who_shares_no_item_is_told_so_and_given_no_reason(frame):
    alone = pd.DataFrame({"user": [999], "item": [999], "rating": [5]})
    found = contrashift.train(pd.concat([frame, alone])).explain(999)
    assert (found.recommendation.basis, found.reasons) == ("popularity", ())


def test_a_tied_item_that_is_listed_ahead_cannot_pass():
    # v and w tie for a, who chose x and y. Without y, only v is still linked to a's choices.
    pairs = ["ax", "ay", "bx", "bv", "cy", "cw", "dz"]
    recommender = contrashift.train(pd.DataFrame(map(tuple, pairs), columns=["user", "item"]))
    v, w, _ = recommender.recommend("a")
    assert (v.item, w.item, v.score) == ("v", "w", w.score)
    found = recommender.explain("a", item="w", size=1)
    assert (found.place, found.reasons[0].item) == (2, "y")
    assert found.verified.recommendation.item != "v"
    assert found.sentence.endswith("it would tie for 2nd.")


def test_users_whose_items_lead_to_no_other_are_told_so(caplog):
    # a and b chose only x. c's y leads to z through d, whose own items lead nowhere.
    pairs = ["ax", "bx", "cy", "dy", "dz"]
    clicks = pd.DataFrame(map(tuple, pairs), columns=["user", "item"])
    ease, bpr = contrashift.train(clicks), contrashift.train(clicks, "bpr")
    for user in "abcd":
        caplog.clear()
        bpr.recommend(user)
        assert ("say nothing on what to recommend" in caplog.text) == (user != "c")
        assert (ease.recommend(user)[0].basis == "popularity") == (user != "c")


def test_a_setting_of_svd_on_clicks_is_named_as_the_cause(clicks):
    with pytest.raises(InputError, match=r"seed asks for svd.*choose the model bpr"):
        contrashift.train(clicks, seed=1)
