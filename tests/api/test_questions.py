"""Lists, "why X?", "why X rather than Y?", and many users at once."""

import threading
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift import InputError
from contrashift.api.explanation import Explanation, Reason, Recommendation, Verification
from contrashift.explain.registry import built_in_methods
from contrashift.models.lists import Candidates, Lister
from contrashift.models.registry import train_model
from contrashift.models.svd import screening

USER = 4


@pytest.fixture(scope="module")
def ranked(frame, fit_surprise, ranked_by):
    return ranked_by(fit_surprise(frame, biased=False), frame, USER)


@pytest.fixture(scope="module")
def retrained(frame, fit_surprise, ranked_by):
    """Gives Surprise's scores without an explanation's reasons."""

    def scores(found):
        without = [(USER, int(reason.item)) for reason in found.reasons]
        return ranked_by(fit_surprise(frame, without, biased=False), frame, USER)

    return scores


def test_a_list_is_surprise_s_with_the_same_settings(frame, fit_surprise, ranked_by):
    settings = {"epochs": 7, "learning_rate": 0.02, "regularisation": 0.1}
    ours = contrashift.train(frame, "svd-biased", factors=8, seed=3, **settings).recommend(USER)
    theirs = ranked_by(fit_surprise(frame, n_epochs=7, lr_all=0.02, reg_all=0.1), frame, USER)
    assert [each.item for each in ours] == theirs.index[:10].tolist()
    assert [each.score for each in ours] == pytest.approx(theirs.iloc[:10].tolist(), abs=1e-4)


def test_a_list_ends_with_the_unrated_items(recommender, ranked):
    assert len(recommender.recommend(USER, 10**9)) == len(ranked)


def test_why_x_is_verified_against_the_items_behind_it(recommender, ranked, retrained):
    outcomes = set()
    for place, method, size in [(3, None, 8), (6, "margin", 8), (2, "random", 1), (4, "random", 1)]:
        item = ranked.index[place - 1]
        found = recommender.explain(USER, item=item, method=method, size=size, verify=True)
        assert (found.recommendation.item, found.place) == (item, place)
        winner = retrained(found)[ranked.index[place - 1 :]].idxmax()
        assert (found.verified.changed, found.verified.recommendation.item) == (
            winner != item,
            winner,
        )
        outcomes.add(found.verified.changed)
    assert outcomes == {True, False}


def test_why_x_rather_than_y_is_verified_against_y_alone(recommender, ranked, retrained):
    outcomes, x = set(), ranked.index[2]
    for y in ranked.index[[3, 5, -1]]:
        found = recommender.explain(USER, item=x, instead_of=y, size=8, verify=True)
        after = retrained(found)
        assert found.instead_of.score == pytest.approx(ranked[y], abs=1e-4)
        assert found.verified.changed == (after[y] > after[x])
        outcomes.add(found.verified.changed)
    assert outcomes == {True, False}


def test_the_smallest_explanation_lets_y_pass_x(recommender, ranked, retrained):
    x, y = ranked.index[[2, 4]]
    found = recommender.smallest_explanation(USER, item=x, instead_of=y)
    after = retrained(found)
    assert after[y] > after[x]
    assert (found.verified.changed, found.verified.recommendation.item) == (True, y)


@pytest.mark.parametrize("name", built_in_methods())
def test_every_method_answers_many_users_as_it_answers_one(name, recommender):
    if name == "lxr":
        pytest.importorskip("torch")
    users = range(1, 20)
    many = recommender.explain_many(users, method=name, verify=True, threads=2)
    assert list(many) == [recommender.explain(user, method=name, verify=True) for user in users]


def test_many_lists_and_smallest_explanations_equal_single_ones(recommender):
    listed = dict(recommender.recommend_many(top=2, threads=2))
    assert list(listed) == list(recommender.ratings.user_ids)
    assert all(found == recommender.recommend(user, 2) for user, found in listed.items())
    many = recommender.smallest_explanations([5, 4, 3], threads=2)
    assert list(many) == [recommender.smallest_explanation(user) for user in (5, 4, 3)]


def test_all_users_leaves_out_who_rated_the_item_and_says_so(frame, recommender, caplog):
    raters = frame["user"][frame["item"] == frame["item"][0]].astype(str)
    found = recommender.explain_many(item=frame["item"][0], method="margin")
    assert {each.user for each in found} == set(recommender.ratings.user_ids) - set(raters)
    assert f"leaving out {len(raters)} of 150 users" in caplog.text


def test_a_question_that_makes_no_sense_says_why(frame, recommender, ranked):
    rated, (first, second, *_, last) = frame["item"][frame["user"] == USER].iloc[0], ranked.index
    for asked, message in [
        ({"item": "nothing"}, "unknown item 'nothing'"),
        ({"item": rated}, f"has already rated item '{rated}'"),
        ({"instead_of": rated}, f"has already rated item '{rated}'"),
        ({"item": second, "instead_of": first}, f"'{second}' is not ahead of item '{first}'"),
        ({"instead_of": first}, "is itself the recommendation"),
        ({"item": first, "instead_of": first}, "cannot be ahead of itself"),
        ({"item": last}, "no place to lose"),
    ]:
        for explain in (recommender.explain, recommender.smallest_explanation):
            with pytest.raises(InputError, match=message):
                explain(USER, **asked)
    with pytest.raises(InputError, match="users must be a list"):
        recommender.explain_many("42")


X, Y = Recommendation("1", "Alien", 4.5), Recommendation("2", "Heat", 4.25)
UP = Reason("3", "Up", 5, 0.5, "liked")


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({}, 'we recommend "Alien" (score 4.50).'),
        ({"place": 7}, 'we rank "Alien" (score 4.50) at number 7.'),
        ({"instead_of": Y}, 'rather than "Heat" (score 4.25).'),
        ({"verified": Verification(True, Y, 5)}, "Without them it would be 5th."),
        ({"verified": Verification(True, Y, 112)}, "Without them it would be 112th."),
        ({"verified": Verification(False, X, 1)}, "Even without them it would stay first."),
        ({"verified": Verification(False, X, 1, 9)}, "Without them it would tie for first."),
        (
            {"place": 7, "verified": Verification(True, Y, 22)},
            'Without them, "Heat" would pass it, and it would be 22nd.',
        ),
        ({"place": 7, "verified": Verification(False, X, 3)}, "Without them it would be 3rd."),
        ({"instead_of": Y, "verified": Verification(True, Y, 2)}, '"Heat" would pass it.'),
        ({"instead_of": Y, "verified": Verification(False, X, 1, 1)}, '"Heat" would tie with it.'),
        ({"instead_of": Y, "verified": Verification(False, X, 1)}, 'stay ahead of "Heat".'),
    ],
)
def test_the_sentence_promises_only_what_retraining_showed(fields, ending):
    assert Explanation("u", "replay", X, (UP, UP), **fields).sentence.endswith(ending)


def test_a_smallest_set_that_is_not_proved_has_both_bounds():
    found = Explanation("u", "smallest", X, (UP,) * 3, Verification(True, Y, 2), at_least=2)
    assert str(found).endswith("The smallest set that does this has 2 to 3 ratings.")
    assert found.to_dict().items() >= {"at_least": 2, "proved": False}.items()


def test_equal_ratings_are_neither_liked_nor_disliked():
    rows = pd.DataFrame([("a", "x", 4), ("b", "x", 4), ("b", "y", 4)])
    recommender = contrashift.train(rows, clicks=False)
    assert recommender.explain("a", size=1).reasons[0].opinion == "lukewarm"


@pytest.mark.parametrize("model", ["ease", "svd", "svd-biased"])
def test_a_rating_that_counts_against_the_item_is_no_reason(frame, model):
    recommender = contrashift.train(frame.groupby("user").head(4), model)
    found = list(recommender.explain_many(size=4, threads=1))
    assert any(len(each.reasons) < 4 for each in found)
    found += recommender.smallest_explanations(range(1, 30), threads=1)
    assert min(reason.weight for each in found for reason in each.reasons) > 0


def test_replay_is_told_the_size(recommender):
    model, replay, differs = recommender._model, built_in_methods()["replay"], []
    for user in range(12):
        found = recommender.explain(model.ratings.user_ids[user], size=2)
        history = model.ratings.items[model.ratings.history(user)]
        told, untold = (
            {model.ratings.item_ids[item] for item in history[ranking.order[:2]]}
            for ranking in (
                replay.rank(model, recommender._abilities.probe, user, **size)
                for size in ({"size": 2}, {})
            )
        )
        assert {reason.item for reason in found.reasons} == told
        differs.append(told != untold)
    assert any(differs)


def test_all_users_gives_its_first_answer_before_it_scores_the_others(frame, monkeypatch):
    recommender, scored = contrashift.train(frame), set()
    scores = recommender._model.scores
    monkeypatch.setattr(recommender._model, "scores", lambda user: scored.add(user) or scores(user))
    next(recommender.explain_many(threads=1))
    assert scored == {0}


def test_a_model_on_a_gpu_is_retrained_from_one_thread(recommender, monkeypatch):
    model, threads = recommender._model, set()
    # A copy goes on training on the CPU.
    retrain = replace(model).retrain

    def watched(retrainings):
        threads.add(threading.get_ident())
        return retrain(retrainings)

    monkeypatch.setattr(model, "settings", replace(model.settings, device="cuda"))
    monkeypatch.setattr(model, "retrain", watched)
    list(recommender.explain_many(range(1, 40), method="random", verify=True, threads=4))
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("model", ["svd", "svd-biased"])
@pytest.mark.parametrize(("groups", "top"), [(18, 5), (2048, 5), (7, 500)])
def test_screened_lists_are_those_of_scoring_every_item(frame, model, groups, top, monkeypatch):
    monkeypatch.setattr(screening, "_GROUPS", groups)
    monkeypatch.setattr(screening, "_ENTRIES_AT_ONCE", 400)
    recommender = contrashift.train(frame.groupby("user").head(12), model)
    ratings = recommender.ratings
    for user, (_, found) in enumerate(recommender.recommend_many(top=top)):
        scores = pd.Series(recommender._model.scores(user), ratings.item_ids)
        rated = [ratings.item_ids[item] for item in ratings.items[ratings.history(user)]]
        expected = scores.drop(rated).nlargest(top)
        assert [(each.item, each.score) for each in found] == list(expected.items())


def test_screened_lists_keep_an_order_that_single_precision_cannot_see(planted):
    model, random = train_model("svd", planted, {"epochs": 1}), np.random.default_rng(0)
    q = model.parameters["q"]
    near = q[0] * (1 + 1e-7 * random.integers(-2, 3, q.shape))
    model = replace(model, parameters=model.parameters | {"q": near.astype(q.dtype)})
    lists, _ = Lister(model, Candidates.unrated(planted)).best(np.arange(40), 5)
    for user, items in enumerate(lists):
        order = np.argsort(-model.scores(user), kind="stable")
        assert list(items) == list(order[~np.isin(order, planted.items[planted.history(user)])][:5])


def test_an_own_model_that_only_ranks_can_say_so(frame, caplog):
    def fit(ratings, kept, seed, **attributes):
        totals = np.bincount(ratings.items, kept, ratings.n_items)
        return SimpleNamespace(scores=lambda user: totals, **attributes)

    assert not contrashift.train(frame, partial(fit, predicts_ratings=False)).predicts_ratings
    assert not caplog.text
    assert contrashift.train(frame, fit).predicts_ratings
    assert "setting its predicts_ratings to False" in caplog.text


def test_an_own_model_recommends_and_is_never_saved(frame, tmp_path):
    class Totals:
        def __init__(self, ratings, kept, seed):
            self.totals = np.bincount(ratings.items, ratings.values * kept, ratings.n_items)

        def scores(self, user):
            return self.totals

    recommender = contrashift.train(frame, Totals)
    totals = frame.groupby("item")["rating"].sum().drop(frame["item"][frame["user"] == USER])
    assert recommender.recommend(USER)[0].score == totals.max()
    with pytest.raises(InputError, match="neither gradients nor item embeddings"):
        recommender.explain(USER)
    with pytest.raises(InputError, match="needs a record of the training"):
        recommender.smallest_explanation(USER)
    with pytest.raises(InputError, match="cannot be saved"):
        recommender.save(tmp_path / "model.npz")
