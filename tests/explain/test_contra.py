import numpy as np
import pytest

from contrashift.data.ratings import Ratings
from contrashift.explain.case import Case
from contrashift.explain.registry import built_in_methods
from contrashift.models.registry import probe_model
from contrashift.models.svd import SvdSettings
from contrashift.models.svd.model import Svd


@pytest.fixture
def by_hand():
    """p = (2, 1) scores the items 4, 5 and 1, which are rated, and 6 and 3, which are not."""
    ratings = Ratings(np.zeros(3), np.arange(3), np.array([4, 5, 1]), ("u",), tuple("abcde"))
    q = np.array([[2, 0], [1, 3], [0, 1], [3, 0], [0, 3]], dtype=float)
    biases = {"b_u": np.zeros(1), "b_i": np.zeros(5), "mean": np.array(0.0)}
    model = Svd("svd", ratings, SvdSettings(), {"p": np.array([[2.0, 1.0]]), "q": q, **biases})
    return model, probe_model(model)


def test_worked_out_on_paper(by_hand):
    # ε = (0.5 · 6 − 1.5) / 9 = 1/6, so p' = (0.5, 0.5), which scores the history 1, 2 and 0.5.
    ranking = built_in_methods()["contra"].rank(*by_hand, 0, gamma=0.5, target=1.5)
    assert ranking.weights == pytest.approx([3, 3, 0.5])
    assert ranking.order.tolist() == [0, 1, 2]


def test_the_rating_variant_measures_the_fall_from_the_rating(svd, planted):
    probe = probe_model(svd)
    by_score, by_rating = (
        built_in_methods()[m].rank(svd, probe, 2) for m in ("contra", "contra-rating")
    )
    case = Case(svd, probe, 2)
    errors = case.ratings - case.scores[case.history]
    assert by_rating.weights - by_score.weights == pytest.approx(errors)


def test_epsilon_never_goes_negative(by_hand):
    ranking = built_in_methods()["contra"].rank(*by_hand, 0, gamma=0.5, target=4)
    assert ranking.weights == pytest.approx([2, 2.5, 0.5])
    assert ranking.notes == {"lost_first_place": 0, "fell_under_liked": 1, "ignores_item": 1}


def test_the_score_falls_to_the_target_biases_included(svd):
    probe = probe_model(svd)
    item = Case(svd, probe, 4).item
    (nudged,) = probe.nudge(np.array([4]), np.array([item]), gamma=0.9, target=2)
    assert svd.scores(4, nudged)[item] == pytest.approx(2, abs=1e-5)


def test_gamma_one_is_item_similarity(svd):
    probe = probe_model(svd)
    for user in range(20):
        similar = built_in_methods()["similarity"].rank(svd, probe, user).order.tolist()
        assert (
            built_in_methods()["contra"].rank(svd, probe, user, gamma=1, target=1).order.tolist()
            == similar
        )


def test_cosine_ignores_an_items_length(by_hand):
    ranking = built_in_methods()["similarity"].rank(*by_hand, 0, measure="cosine")
    assert ranking.weights == pytest.approx([1, 10**-0.5, 0])


@pytest.mark.parametrize("name", ["contra", "contra-rating", "similarity"])
def test_rather_than_another_item_takes_away_that_items_own_weights(svd, name):
    probe, method = probe_model(svd), built_in_methods()[name]
    item, other = Case(svd, probe, 2).rivals(2).tolist()
    both, first = (
        method.rank_cases([Case(svd, probe, 2, asked=item, instead_of=y)])[0] for y in (other, None)
    )
    by_score = built_in_methods()[name.removesuffix("-rating")]
    (second,) = by_score.rank_cases([Case(svd, probe, 2, asked=other)])
    assert both.weights == pytest.approx(first.weights - second.weights)
    assert both.order.tolist() != first.order.tolist()
