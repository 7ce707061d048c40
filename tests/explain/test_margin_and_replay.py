from dataclasses import astuple, replace

import numpy as np
import pytest

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain import replay_race
from contrashift.explain.case import Case
from contrashift.explain.influence import influence
from contrashift.explain.margin import margin
from contrashift.explain.replay import replay
from contrashift.explain.smallest import smallest_explanations
from contrashift.models.base import Retraining, best_items
from contrashift.models.registry import probe_model, train_model


@pytest.fixture(scope="module")
def cases(svd):
    probe = probe_model(svd)
    return [Case(svd, probe, user) for user in range(40)]


@pytest.fixture(scope="module")
def calm_cases(svd, planted):
    """At a third of the rate, no one rating moves the model too far for a derivative."""
    model = train_model(svd.name, planted, {"learning_rate": 0.01})
    probe = probe_model(model)
    return [Case(model, probe, user) for user in range(40)]


def recommended_without(case, removals):
    scores = case.model.retrain([Retraining(case.user, case.positions[r]) for r in removals])
    return np.array([best_items(row, case.history, 1)[0] for row in scores])


def changes(cases, orders):
    return np.array(
        [recommended_without(c, [o[:5]])[0] != c.item for c, o in zip(cases, orders, strict=True)]
    )


def case_with(name, history, items):
    """User 0 rated the first `history` items, and three others rated them all."""
    users = np.repeat(np.arange(4), [history, items, items, items])
    rated = np.concatenate([np.arange(history), *[np.arange(items)] * 3])
    values = np.random.default_rng(0).integers(1, 6, len(users))
    ratings = Ratings(users, rated, values, tuple("abcd"), tuple(map(str, range(items))))
    model = train_model(name, ratings, {"factors": 4, "epochs": 3})
    return Case(model, probe_model(model), 0)


def test_margin_follows_the_real_fall_of_the_lead_better_than_influence(cases):
    ours, theirs = [], []
    for case in cases[:8]:
        scores = case.model.retrain([Retraining(case.user, p[None]) for p in case.positions])
        falls = scores[:, case.rivals(1)[0]] - scores[:, case.item]
        ours.append(np.corrcoef(margin(case).weights, falls)[0, 1])
        theirs.append(np.corrcoef(influence(case, "user").weights, falls)[0, 1])
    assert np.mean(ours) > max(0.6, np.mean(theirs))


def test_replays_five_change_more_recommendations_than_margins(cases):
    by_replay = changes(cases, [replay(case).order for case in cases])
    assert by_replay.sum() > changes(cases, [margin(case).order for case in cases]).sum()


def test_choosing_jointly_changes_more_than_the_five_weightiest(svd, planted):
    probe = probe_model(svd)
    cases = [Case(svd, probe, user) for user in range(planted.n_users)]
    rankings = [replay(case) for case in cases]
    jointly = changes(cases, [ranking.order for ranking in rankings])
    singly = changes(cases, [np.argsort(-ranking.weights) for ranking in rankings])
    assert jointly.sum() > singly.sum()


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
@pytest.mark.parametrize(
    ("history", "items"), [(1, 9), (2, 9), (5, 9), (6, 9), (7, 9), (1, 2), (8, 9), (5000, 5010)]
)
def test_any_length_of_history_and_any_number_of_rivals(name, history, items):
    case = case_with(name, history, items)
    returning = replace(case, removed_may_return=True)
    for ranking in (margin(case), replay(case), margin(returning), replay(returning)):
        assert sorted(ranking.order) == list(range(history))
        assert np.isfinite(ranking.weights).all()
    found = smallest_explanations([case])[0]
    if history == items - 1:
        assert found is None
    elif found and found.confirmed:
        assert recommended_without(case, [found.removed])[0] == found.replacement != case.item


def test_the_smallest_is_what_real_retraining_gives(cases):
    found = smallest_explanations(cases)
    confirmed = [(c, f) for c, f in zip(cases, found, strict=True) if f and f.confirmed]
    assert len(confirmed) > 30
    for case, smallest in confirmed:
        assert recommended_without(case, [smallest.removed])[0] == smallest.replacement != case.item
    case, in_a_batch = confirmed[-1]
    assert smallest_explanations([case])[0].removed.tolist() == in_a_batch.removed.tolist()


def test_the_search_seldom_misses_a_single_rating_that_exhaustive_retraining_finds(cases):
    singles = [np.arange(len(case.history))[:, None] for case in cases]
    possible = [
        c
        for c, s in zip(cases, singles, strict=True)
        if (recommended_without(c, s) != c.item).any()
    ]
    assert len(possible) >= 10
    assert np.mean([len(found.removed) == 1 for found in smallest_explanations(possible)]) > 0.85


def test_the_smallest_keeps_to_its_largest_size_and_to_liked_ratings(cases):
    found = smallest_explanations(cases, largest=1)
    assert {len(f.removed) if f else None for f in found} == {1, None}
    liked = [Case(case.model, case.probe, case.user, "rating") for case in cases[:10]]
    named = [c.ratings[f.removed] for c in liked if (f := smallest_explanations([c])[0])]
    assert np.concatenate(named).min() >= 4
    assert smallest_explanations([Case(cases[0].model, cases[0].probe, 0, "rating", 6)])[0] is None
    with pytest.raises(InputError, match="at least 1"):
        smallest_explanations([cases[0]], largest=0)[0]


def test_a_prediction_that_retraining_contradicts_is_not_confirmed(cases, monkeypatch):
    case = next(case for case in cases if smallest_explanations([case], largest=1)[0])
    monkeypatch.setattr(case.model, "retrain", lambda asked, _: [case.scores] * len(asked))
    found = smallest_explanations([case])[0]
    assert not found.confirmed
    assert found.replacement != case.item


def changes_with_returns(cases, method):
    removals = [method(case).order[:1] for case in cases]
    asked = [Retraining(c.user, c.positions[r]) for c, r in zip(cases, removals, strict=True)]
    return sum(
        best_items(row, np.delete(case.history, removal), 1)[0] != case.item
        for case, removal, row in zip(cases, removals, cases[0].model.retrain(asked), strict=True)
    )


@pytest.mark.parametrize("method", [margin, replay])
def test_counting_removed_items_as_rivals_changes_more_where_they_may_return(calm_cases, method):
    aware = [replace(case, removed_may_return=True) for case in calm_cases]
    assert changes_with_returns(aware, method) > changes_with_returns(calm_cases, method) + 3


def test_the_smallest_and_a_named_rival_let_no_removed_item_return(cases):
    for case in cases[:5]:
        aware = replace(case, removed_may_return=True)
        np.testing.assert_equal(*(astuple(smallest_explanations([c])[0]) for c in (case, aware)))
        both = [replace(c, instead_of=int(case.rivals(3)[-1])) for c in (case, aware)]
        for method in (margin, replay):
            np.testing.assert_array_equal(*(method(c).weights for c in both))


@pytest.mark.parametrize("method", [margin, replay])
def test_why_one_item_rather_than_another_follows_the_real_fall_of_their_gap(cases, method):
    asking, plain = [], []
    for case in cases[:8]:
        asked, *_, rival = case.rivals(12).tolist()
        scores = case.model.retrain([Retraining(case.user, p[None]) for p in case.positions])
        falls = scores[:, rival] - scores[:, asked]
        question = replace(case, asked=asked, instead_of=rival)
        asking.append(np.corrcoef(method(question).weights, falls)[0, 1])
        plain.append(np.corrcoef(method(case).weights, falls)[0, 1])
    assert np.mean(asking) > max(0.6, np.mean(plain) + 0.3)


@pytest.mark.parametrize("names_a_rival", [False, True])
def test_the_smallest_for_a_lower_item_has_it_overtaken_from_behind(cases, names_a_rival):
    questions = [
        replace(c, asked=int(c.rivals(2)[1]), instead_of=c.rivals(5)[4] if names_a_rival else None)
        for c in cases[:15]
    ]
    found = zip(questions, smallest_explanations(questions), strict=True)
    confirmed = [(case, smallest) for case, smallest in found if smallest and smallest.confirmed]
    assert len(confirmed) > 10
    for case, smallest in confirmed:
        after = case.model.retrain([Retraining(case.user, case.positions[smallest.removed])])[0]
        assert case.scores[smallest.replacement] < case.scores[case.asked]
        assert after[smallest.replacement] > after[case.asked]
        assert case.instead_of in (None, smallest.replacement)


def test_the_backward_pass_of_a_long_history_explains_as_well(calm_cases, monkeypatch):
    cases = calm_cases
    forwards = [replay(case) for case in cases]
    monkeypatch.setattr(replay_race, "_LONG_HISTORY", 0)
    backwards = [replay(case) for case in cases]
    pairs = [(a.weights, b.weights) for a, b in zip(forwards, backwards, strict=True)]
    assert 0.95 < np.mean([np.corrcoef(pair)[0, 1] for pair in pairs]) < 1 - 1e-9
    counts = [changes(cases, [r.order for r in each]).sum() for each in (forwards, backwards)]
    assert counts[1] >= counts[0] - 2
