from dataclasses import replace

import numpy as np
import pytest
import torch

from contrashift.data.planted import planted_ratings
from contrashift.explain import influence as influence_module
from contrashift.explain.case import Case
from contrashift.explain.influence import influence, influences, slopes_by_products
from contrashift.models.base import Retraining
from contrashift.models.registry import probe_model, train_model
from reproduction.benchmarks.explainers import influence_rows, long_history_rows


def dense_falls(case, damping, scope):
    """The same estimate from autograd's Jacobians and a dense solve."""
    model, ratings = case.model, case.model.ratings
    given = {name: torch.tensor(array).double() for name, array in model.parameters.items()}
    theta = torch.cat([given["p"], given["q"]])
    if model.biased:
        theta = torch.column_stack([theta, torch.cat([given["b_u"], given["b_i"]])])
    users, items = torch.tensor(ratings.users), torch.tensor(ratings.items) + ratings.n_users
    factors = model.settings["factors"]
    usual = dict.fromkeys(["p", "q", "b_u", "b_i"], model.settings["regularisation"])
    reg = model.settings.get("regularisers", usual)

    def score(theta, u, i):
        biases = (theta[u, factors:] + theta[i, factors:]).sum(-1) + given["mean"]
        return (theta[u, :factors] * theta[i, :factors]).sum(-1) + biases

    def penalties(theta):
        p, q = theta[users].square(), theta[items].square()
        of_factors = reg["p"] * p[:, :factors] + reg["q"] * q[:, :factors]
        of_biases = reg["b_u"] * p[:, factors:] + reg["b_i"] * q[:, factors:]
        return (of_factors.sum(-1) + of_biases.sum(-1)) / 2

    def losses(theta):
        errors = torch.tensor(ratings.values) - score(theta, users, items)
        return (errors.square() / 2 + penalties(theta))[case.positions]

    free = torch.zeros_like(theta, dtype=torch.bool)
    free[case.user if scope == "user" else slice(None)] = True
    jacobian = torch.func.jacrev(lambda t: score(t, users, items))(theta)[:, free]
    ridge = torch.func.jacrev(torch.func.grad(lambda t: penalties(t).sum()))(theta)[free][:, free]
    hessian = jacobian.T @ jacobian + ridge + damping * torch.eye(len(ridge))
    gradient = torch.func.grad(score)(theta, case.user, ratings.n_users + case.item)[free]
    if case.instead_of is not None:
        rival = ratings.n_users + case.instead_of
        gradient -= torch.func.grad(score)(theta, case.user, rival)[free]
    slopes = torch.func.jacrev(losses)(theta)[:, free]
    return -(slopes @ torch.linalg.solve(hessian, gradient)).numpy()


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
@pytest.mark.parametrize("scope", ["all", "user"])
@pytest.mark.parametrize(("factors", "asking"), [(3, False), (3, True), (26, False)])
def test_equals_a_dense_solve(name, scope, factors, asking):
    model = train_model(name, planted_ratings(20, 24), {"factors": factors, "learning_rate": 0.03})
    case = Case(model, probe_model(model), 2)
    if asking:
        asked, instead_of = case.rivals(2).tolist()
        case = replace(case, asked=asked, instead_of=instead_of)
    expected = dense_falls(case, 1.0, scope)
    weights = influence(case, scope, damping=1.0).weights
    np.testing.assert_allclose(weights, expected, atol=0.01 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
@pytest.mark.parametrize("scope", ["all", "user"])
@pytest.mark.slow
def test_predicts_real_leave_one_out_retraining(planted, name, scope):
    """Influence assumes a minimum of the loss, so this model is trained until it is near one."""
    model = train_model(name, planted, {"factors": 3, "epochs": 600})
    for user in range(3):
        case = Case(model, probe_model(model), user)
        retrained = model.retrain([Retraining(user, np.array([h])) for h in case.positions])
        real = case.scores[case.item] - retrained[:, case.item]
        predicted = influence(case, scope, damping=0.1).weights
        assert np.corrcoef(real, predicted)[0, 1] > 0.9
        assert 0.6 < np.polyfit(predicted, real, 1)[0] < 1.8


def cases_of(model, count):
    probe = probe_model(model)
    return [Case(model, probe, user) for user in range(count)]


@pytest.mark.parametrize("damping", [0.1, 1, 10, 100])
def test_the_solver_of_svd_agrees_with_scipys_at_every_damping(svd, damping):
    cases = cases_of(svd, 4)
    cases[0] = replace(cases[0], instead_of=int(cases[0].rivals(3)[-1]))
    for case, ranking in zip(cases, influences(cases, damping=damping), strict=True):
        slopes, converged = slopes_by_products(case.probe.curvature(damping), case)
        assert converged
        assert ranking.notes == {"solver_converged": 1}
        np.testing.assert_allclose(ranking.weights, -slopes, atol=0.01 * np.abs(slopes).max())


def test_a_users_weights_keep_their_bits_in_any_batch(svd):
    cases = cases_of(svd, 21)
    forwards, backwards = influences(cases), influences(cases[::-1])[::-1]
    np.testing.assert_equal([r.weights for r in forwards], [r.weights for r in backwards])
    np.testing.assert_array_equal(influence(cases_of(svd, 21)[20]).weights, forwards[20].weights)


def test_a_solver_that_stops_short_says_so(svd, monkeypatch):
    monkeypatch.setattr(influence_module, "_MOST_STEPS", 1)
    assert influence(cases_of(svd, 1)[0], damping=0.1).notes == {"solver_converged": 0}


@pytest.mark.parametrize("scope", ["all", "user"])
@pytest.mark.parametrize("biases", [{"b_u": 0.02, "b_i": 0.3}, {"b_u": 0.5, "b_i": 0.0}])
def test_a_model_of_surprise_keeps_its_four_regularisers(scope, biases):
    model = train_model("svd-biased", planted_ratings(20, 24), {"factors": 3})
    model.settings = replace(model.settings, regularisers={"p": 0.02, "q": 0.3, **biases})
    case = Case(model, probe_model(model), 2)
    expected = dense_falls(case, 1.0, scope)
    weights = influence(case, scope, damping=1.0).weights
    np.testing.assert_allclose(weights, expected, atol=0.003 * np.abs(expected).max())


def test_the_benchmark_times_each_explainer_beside_its_peer(planted):
    rows = [*influence_rows(planted, "planted", "svd", 4, 1), *long_history_rows(0, 200)]
    assert [row["peer"] for row in rows] == [*["scipy cg"] * 3, "similarity"]
    assert all(row["seconds"] > 0 and row["ratio"] > 0 for row in rows)
