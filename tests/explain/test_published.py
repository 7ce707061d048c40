"""Each published explainer against its definition, worked out the slow way."""

from dataclasses import replace
from itertools import combinations
from math import comb
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import least_squares

from contrashift.data.ratings import Ratings
from contrashift.explain import masking
from contrashift.explain.accent import smallest_swap
from contrashift.explain.case import Case
from contrashift.explain.fia import score_falls
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model


@pytest.fixture(scope="module")
def case(svd):
    return Case(svd, probe_model(svd), 3)


def weights(name, case, **options):
    return find_method(name).rank_cases([case], **options)[0].weights


def test_fia_is_influence_with_the_dense_hessian_of_the_user_and_the_item(svd, case):
    torch = pytest.importorskip("torch")
    ratings, given = svd.ratings, {k: torch.tensor(v).double() for k, v in svd.parameters.items()}
    users = torch.column_stack([given["p"], given["b_u"]][: 1 + svd.biased])
    items = torch.column_stack([given["q"], given["b_i"]][: 1 + svd.biased])

    def rows(theta, u, i):
        of_user, of_item = theta.chunk(2)
        is_user, is_item = torch.tensor(u == case.user), torch.tensor(i == case.item)
        return of_user.where(is_user[:, None], users[u]), of_item.where(is_item[:, None], items[i])

    def score(p, q):
        return (p * q)[:, :32].sum(1) + (p + q)[:, 32:].sum(1) + given["mean"]

    def losses(theta, at):
        p, q = rows(theta, ratings.users[at], ratings.items[at])
        errors = torch.tensor(ratings.values[at]) - score(p, q)
        return (errors**2 + 0.02 * (p**2 + q**2).sum(1)) / 2

    theta, derive = torch.cat([users[case.user], items[case.item]]), torch.autograd.functional
    involved = np.flatnonzero((ratings.users == case.user) | (ratings.items == case.item))
    hessian = derive.hessian(lambda t: losses(t, involved).mean(), theta) + 0.1 * torch.eye(
        len(theta)
    )
    pair = np.array([case.user]), np.array([case.item])
    gradient = derive.jacobian(lambda t: score(*rows(t, *pair))[0], theta)
    slopes = derive.jacobian(lambda t: losses(t, case.positions), theta)
    expected = -slopes @ torch.linalg.solve(hessian, gradient) / len(involved)
    np.testing.assert_allclose(weights("fia", case, damping=0.1), expected, atol=1e-7)


def test_accents_set_is_the_smallest_that_closes_any_estimated_gap(svd):
    probe, sizes = probe_model(svd), []
    for user in range(60):
        case = Case(svd, probe, user)
        items = np.append(case.item, case.rivals(4))
        falls, swap = score_falls(case, items, 0.01), smallest_swap(case, 5, 0.01)
        sizes.append(swap.size)
        for size in range(1, min(swap.size or 3, 3) + 1):
            sets = np.array(list(combinations(range(len(falls)), size)))
            after = case.scores[items] - falls[sets].sum(axis=1)
            leads = after[:, :1] - after[:, 1:]
            assert (leads.min() < 0) == (size == swap.size)
            if size == swap.size:
                best, rival = np.unravel_index(leads.argmin(), leads.shape)
                assert (set(swap.removed), swap.rival) == (set(sets[best]), items[1 + rival])
    assert {1, 2, 3, None} <= set(sizes)


def test_accents_set_on_ease_is_the_smallest_under_which_masking_lets_a_rival_pass(planted):
    ease = train_model("ease", planted.as_clicks(), {})
    probe, sizes = probe_model(ease), set()
    assert find_method("accent").why_not(ease, probe) is None
    for user in range(30):
        case = Case(ease, probe, user)
        items, swap = np.append(case.item, case.rivals(4)), smallest_swap(case, 5)
        sizes.add(swap.size)
        for size in range(1, min(swap.size or 2, 2) + 1):
            sets = list(combinations(range(len(case.history)), size))
            kept = np.eye(len(case.history))[sets].sum(axis=1) == 0
            assert probe.masked_scores(user, kept, items).argmax(axis=1).any() == (
                size == swap.size
            )
    assert {1, 2, 3} <= sizes


def refitted(case, kept, damping):
    """The item's score once an optimiser has refitted `p_u` on the model's own scores."""
    model, p = case.model, case.model.parameters["p"].astype(float)

    def residuals(p_u):
        errors = (case.ratings - model.scores(case.user, p_u)[case.history])[kept]
        penalty = np.sqrt(case.probe.penalty() * kept.sum()) * p_u
        return np.concatenate([errors, penalty, np.sqrt(damping) * (p_u - p.mean(axis=0))])

    return model.scores(case.user, least_squares(residuals, p[case.user]).x)[case.item]


@pytest.mark.parametrize(("name", "share"), [("svd", 1e-3), ("mlp-smooth", 0.5)])
def test_a_masked_score_is_that_of_a_refitted_user(planted, name, share):
    """Exactly so for SVD. For the MLP, the linear stand-in must explain most of the variance."""
    model = train_model(name, planted, {"factors": 16, "learning_rate": 0.02})
    case = Case(model, probe_model(model), 3)
    kept = (
        np.random.default_rng(0).random((12, len(case.history))) < np.linspace(0.3, 1, 12)[:, None]
    )
    expected = np.array([refitted(case, mask, 1) for mask in kept])
    assert np.std(masking.masked_contrast(case, kept, 1) - expected) < share * expected.std()


def game(n, value):
    """One user with n ratings, of a model that scores the one other item by `value(masks)`."""

    def fit(ratings, kept, seed):
        return SimpleNamespace(
            scores=lambda user: np.full(n + 1, kept.sum()),
            masked_scores=lambda user, masks, items: value(masks)[:, None] * (items == n),
        )

    ratings = Ratings(
        np.arange(n + 1) // n,
        np.arange(n + 1),
        np.ones(n + 1),
        ("a", "b"),
        tuple(map(str, range(n + 1))),
    )
    model = train_model(fit, ratings, {})
    return Case(model, probe_model(model), 0)


def test_shap_gives_shapleys_values_for_a_short_history():
    n, worth = 6, np.random.default_rng(0).normal(size=64)
    expected = [
        sum(
            (worth[s | 1 << h] - worth[s]) / n / comb(n - 1, s.bit_count())
            for s in range(64)
            if not s >> h & 1
        )
        for h in range(n)
    ]
    found = weights("shap", game(n, lambda masks: worth[masks @ 2 ** np.arange(n)]))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_shap_shares_a_joint_effect_equally_in_a_long_history():
    own = np.linspace(-1, 1, 40)
    found = weights("shap", game(40, lambda masks: masks @ own + 3 * masks[:, :3].all(axis=1)))
    np.testing.assert_allclose(found, own + (np.arange(40) < 3), atol=0.2)
    assert found.sum() == pytest.approx(3)


def test_lime_recovers_a_linear_score_and_looks_near_the_whole_history():
    own = np.linspace(-1, 1, 40)
    np.testing.assert_allclose(weights("lime", game(40, lambda m: 5 + m @ own)), own, atol=0.03)
    # Rating 0 counts only in a short history, and rating 1 only in a long one.
    case = game(40, lambda m: np.where(m.sum(axis=1) < 20, m[:, 0] - 0.5, m[:, 1] - 0.5))
    assert weights("lime", case, width=0.1)[:2] == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize("name", ["fia", "accent", "lime", "shap", "tracin"])
def test_a_question_about_two_items_is_answered_by_their_difference(svd, case, name):
    x, y = case.rivals(6)[[1, 5]].tolist()
    plain = "fia" if name == "accent" else name
    of_x, of_y = (weights(plain, Case(svd, case.probe, 3, asked=item)) for item in (x, y))
    found = weights(name, Case(svd, case.probe, 3, asked=x, instead_of=y))
    np.testing.assert_allclose(found, of_x - of_y, atol=1e-8)
    assert np.abs(of_x - of_y).max() > 1e-3


@pytest.mark.parametrize("name", ["fia", "accent", "lime", "shap", "tracin"])
def test_a_history_of_one_rating_and_an_item_without_rivals(name):
    ratings = Ratings([0, 1, 1], [0, 0, 1], [5.0, 1.0, 4.0], ("a", "b"), ("x", "y"))
    model = train_model("svd", ratings, {})
    assert np.isfinite(weights(name, Case(model, probe_model(model), 0))).tolist() == [True]


def test_a_bias_with_a_penalty_of_its_own_is_refitted_under_that(planted):
    model = train_model("svd-biased", planted, {"factors": 8})
    model.settings = replace(model.settings, regularisers={"b_u": 5.0})
    case = Case(model, probe_model(model), 3)
    rows = np.column_stack([model.parameters["q"], np.ones(planted.n_items)])
    users = np.column_stack([model.parameters["p"], model.parameters["b_u"]]).astype(float)
    kept = np.arange(len(case.history)) >= 10
    items, offsets = case.history[kept], case.scores - rows @ users[3]
    matrix = rows[items].T @ rows[items] + np.diag(kept.sum() * np.array([0.02] * 8 + [5]) + 1)
    theta = np.linalg.solve(
        matrix, rows[items].T @ (case.ratings[kept] - offsets[items]) + users.mean(axis=0)
    )
    expected = offsets[case.item] + rows[case.item] @ theta
    assert masking.masked_contrast(case, kept[None], 1)[0] == pytest.approx(expected, abs=1e-4)
    damping = 0.01 * (len(case.history) + np.sum(planted.items == case.item))
    influence = weights("influence", case, scope="user", damping=damping)
    np.testing.assert_allclose(weights("fia", case, damping=0.01), influence, atol=1e-9)
