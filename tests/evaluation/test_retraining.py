from dataclasses import replace

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.evaluation.outcomes import pack_outcomes, retrain, unpack_outcomes
from contrashift.evaluation.removals import Removal, Sampler, draw_users
from contrashift.models.base import Retraining
from contrashift.models.registry import train_model


@pytest.fixture
def sampler(planted):
    return Sampler(planted, "planted", removed_fraction=0.1, fresh_seeds=False)


def test_more_users_extend_the_same_order(planted):
    few, many = draw_users(planted, "planted", 30, 5), draw_users(planted, "planted", 30, 40)
    assert few == many[:5]
    assert len(set(many)) == 40
    assert min(len(planted.history(user)) for user in many) >= 30


def test_too_few_users_is_a_message_with_the_cure(planted):
    with pytest.raises(InputError, match=r"planted has 150 users.*lower `users`"):
        draw_users(planted, "planted", 20, 151)


def test_a_subset_is_a_tenth_of_that_users_ratings(planted, sampler):
    for user in range(planted.n_users):
        subset = sampler.subset(user, 0)
        assert len(set(subset.removed)) == round(len(planted.history(user)) / 10)
        assert set(planted.users[subset.removed]) == {user}
        assert subset.seed is None


def test_a_subset_depends_on_data_set_user_and_number_alone(sampler):
    first = sampler.subset(3, 4).removed.tolist()
    assert sampler.subset(3, 5).removed.tolist() != first
    assert replace(sampler, dataset="other").subset(3, 4).removed.tolist() != first
    fresh = replace(sampler, fresh_seeds=True)
    assert fresh.subset(3, 4).removed.tolist() == first
    assert len({None, fresh.subset(3, 4).seed, fresh.subset(3, 5).seed}) == 3


def test_the_three_controls(planted, sampler):
    nothing, new_seed, placebo = (sampler.controls([3], number)[0] for number in range(3))
    assert (len(nothing.removed), nothing.seed) == (0, None)
    assert len(new_seed.removed) == 0 and new_seed.seed is not None
    assert len(placebo.removed) == len(sampler.subset(3, 0).removed)
    (other,) = set(planted.users[placebo.removed])
    assert other != 3


def test_stored_outcomes_are_what_surprise_gives(planted, svd, sampler):
    half = replace(sampler, removed_fraction=0.5)
    removals = [half.subset(user, 0) for user in range(12)] + sampler.controls([1], 1)
    outcomes = unpack_outcomes(pack_outcomes(retrain(svd, [[each] for each in removals])))
    surprise = train_model(svd.name, planted, {**svd.settings, "engine": "surprise"})
    for removal, outcome in zip(removals, outcomes, strict=True):
        (scores,) = surprise.retrain([Retraining(removal.user, removal.removed, removal.seed)])
        removed_scores = scores[planted.items[removal.removed]]
        before, rated = surprise.scores(removal.user), planted.items[planted.history(removal.user)]
        before[rated] = scores[rated] = -np.inf
        assert outcome.best_items[0] == scores.argmax()
        assert outcome.changed() == (scores.argmax() != before.argmax())
        assert outcome.base_scores[0] == pytest.approx(scores[before.argmax()], abs=1e-4)
        assert outcome.removed_scores == pytest.approx(removed_scores, abs=1e-4)
    assert {outcome.changed() for outcome in outcomes} == {True, False}


def test_a_batch_is_ranked_as_each_row_alone_with_ties_and_short_lists(svd, monkeypatch):
    few = svd.ratings.select(svd.ratings.items < 12)
    few = replace(few, item_ids=few.item_ids[:12])
    model, users = train_model("svd", few, {"epochs": 1}), draw_users(few, "few", 1, 40)
    scores = np.random.default_rng(0).integers(0, 4, (40, 12)).astype(float)
    monkeypatch.setattr(model, "retrain", lambda *_: scores.copy())
    # Each removal but the first takes another user's rating too.
    removals = [Removal(u, 0, np.union1d(few.history(u), few.history(users[0]))) for u in users]
    outcomes = retrain(model, [removals[:3], removals[3:]])
    for user, row, outcome in zip(users, scores, outcomes, strict=True):
        unrated = sorted(set(range(12)) - set(few.items[few.history(user)]))
        best = sorted(unrated, key=lambda item: -row[item])[:10]
        assert outcome.best_items.tolist() == best + [-1] * (10 - len(best))
        np.testing.assert_equal(outcome.best_scores, [*row[best], *[np.nan] * (10 - len(best))])
        removed = outcome.removal.removed
        own = [row[few.items[at]] if few.users[at] == user else np.nan for at in removed]
        np.testing.assert_equal(outcome.removed_scores, own)
    assert {outcome.best_items[-1] < 0 for outcome in outcomes} == {True, False}
