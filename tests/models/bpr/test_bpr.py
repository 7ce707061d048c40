"""BPR's training against autograd, and its explainers against real retraining."""

from dataclasses import replace

import numpy as np
import pytest

from contrashift import read_ratings
from contrashift.data.planted import planted_ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.explain.case import Case
from contrashift.explain.registry import find_method
from contrashift.models.base import Retraining, best_items
from contrashift.models.bpr.engine import Training, draw
from contrashift.models.losses import PairwiseLogistic
from contrashift.models.registry import probe_model, train_model
from reproduction.benchmarks.bpr import bpr_rows


def as_clicks(ratings):
    return replace(ratings, values=np.ones(len(ratings)), kind="clicks")


FEW = as_clicks(planted_ratings(users=6, items=44))


@pytest.fixture(scope="module")
def bpr(planted):
    return train_model("bpr", as_clicks(planted), {})


@pytest.mark.parametrize("factors", [5, 40])
def test_a_retraining_is_gradient_descent_on_the_kept_clicks(factors):
    torch = pytest.importorskip("torch")
    model = train_model("bpr", FEW, {"factors": factors, "epochs": 3, "seed": 4})
    removed, settings = FEW.history(2)[::2], model.settings
    start = Training(FEW, settings, removed)
    p, q = (torch.tensor(each).double().requires_grad_() for each in (start.p, start.q))
    kept = {(FEW.users[h], FEW.items[h]) for h in range(len(FEW)) if h not in removed}
    for epoch in range(3):
        times, negatives = draw(4, epoch, np.arange(len(FEW)), FEW.n_items)
        descent = torch.optim.SGD([p, q], lr=settings["learning_rate"] * (1 - epoch / 3))
        for h in np.argsort(times):
            u, i, j = FEW.users[h], FEW.items[h], negatives[h]
            if (u, i) in kept and (u, j) not in kept:
                penalty = settings["regularisation"] / 2 * torch.cat([p[u], q[i], q[j]]).square()
                descent.zero_grad()
                (penalty.sum() - (p[u] @ (q[i] - q[j])).sigmoid().log()).backward()
                descent.step()
    (scores,) = model.retrain([Retraining(2, removed)])
    np.testing.assert_allclose(scores, (q @ p[2]).detach(), atol=1e-5)


def test_the_draws_are_uniform_and_new_in_every_epoch_and_seed():
    positions = np.arange(50_000)
    drawn = [draw(seed, epoch, positions, 10) for seed, epoch in ((0, 0), (0, 1), (1, 0))]
    np.testing.assert_allclose(np.bincount(drawn[0][1]), 5000, rtol=0.05)
    columns = np.array([positions, *(column for pair in drawn for column in pair)], dtype=float)
    np.testing.assert_allclose(np.corrcoef(columns), np.eye(7), atol=0.02)


def test_another_users_removal_seldom_changes_a_recommendation_and_a_new_seed_does(bpr):
    clicks, users = bpr.ratings, range(1, bpr.ratings.n_users)

    def changed(removed, seed=None):
        rows = bpr.retrain([Retraining(users[0], removed, seed, users[1:])])
        best = [
            [best_items(s, clicks.items[clicks.history(u)], 1)[0] for s in (row, bpr.scores(u))]
            for u, row in zip(users, rows, strict=True)
        ]
        return np.mean([after != before for after, before in best])

    assert changed(clicks.history(0)[:3]) < 0.05
    assert changed(clicks.history(0)[:0], seed=1) > 0.5


@pytest.mark.parametrize(
    ("settings", "tolerance"), [({"epochs": 8, "learning_rate": 0.1}, 0.1), ({}, 0.3)]
)
@pytest.mark.parametrize("user", [13, 18])
def test_replay_foresees_retraining(user, settings, tolerance):
    """Replay leaves out how other users react, which grows with the length of the training."""
    bpr = train_model("bpr", as_clicks(planted_ratings(users=600, items=500)), settings)
    case, random = Case(bpr, probe_model(bpr), user), np.random.default_rng(user)
    # More masks than one block of lanes, the first of which keeps everything.
    kept = random.random((40, len(case.history))) > 0.1
    kept[0] = True
    items = np.array([case.item, *case.rivals(2), case.history[0]])
    real = bpr.retrain([Retraining(user, case.positions[~mask]) for mask in kept])[:, items]
    predicted = case.probe.replay(user).scores(kept, items)
    assert predicted[0].tolist() == case.scores[items].tolist()
    assert np.linalg.norm(predicted - real) < tolerance * np.linalg.norm(real - case.scores[items])


@pytest.mark.parametrize("name", ["influence", "fia", "lime", "shap"])
def test_gradient_methods_follow_the_falls_of_real_retraining(bpr, name):
    probe, correlations = probe_model(bpr), []
    for user in range(4):
        case = Case(bpr, probe, user)
        real = bpr.retrain([Retraining(user, each) for each in case.positions[:, None]])
        weights = find_method(name).rank(bpr, probe, user).weights
        correlations.append(np.corrcoef(weights, -real[:, case.item])[0, 1])
    assert np.mean(correlations) > 0.5


def written_out_terms(torch, p, q, user, penalty):
    clicked = FEW.items[FEW.history(user)]
    others = np.setdiff1d(np.arange(FEW.n_items), clicked)
    scores, lengths = q @ p[user], q.square().sum(dim=1)
    data = -torch.nn.functional.logsigmoid(scores[clicked, None] - scores[others]).mean(dim=1)
    return data + penalty / 2 * (p[user] @ p[user] + lengths[clicked] + lengths[others].mean())


def test_the_curvature_and_slopes_in_all_parameters_are_those_of_the_loss(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("contrashift.models.losses._NEGATIVES_A_CLICK", 2000)
    model = train_model("bpr", FEW, {"factors": 3, "epochs": 5})
    curvature, penalty = probe_model(model).curvature(0.5), model.settings["regularisation"]
    p, q = (torch.tensor(model.parameters[name]).double() for name in "pq")
    vector = np.random.default_rng(0).normal(size=p.numel() + q.numel())
    dp, dq = torch.tensor(vector).reshape(-1, 3).split([len(p), len(q)])

    _, slopes = torch.autograd.functional.jvp(
        lambda p, q: written_out_terms(torch, p, q, 2, penalty), (p, q), (dp, dq)
    )
    np.testing.assert_allclose(curvature.loss_slopes(2, vector), slopes, atol=1e-5)

    def linearised_loss(distance):
        """With scores linear in the parameters, the Hessian is the Gauss-Newton matrix."""
        scores = p @ q.T + distance * (dp @ q.T + p @ dq.T)
        total = 0
        for user in range(FEW.n_users):
            moved = (p + distance * dp, q + distance * dq, user)
            total += (
                written_out_terms(torch, *moved, penalty) - written_out_terms(torch, *moved, 0)
            ).sum()
            total += written_out_terms(torch, scores, torch.eye(len(q)).double(), user, 0).sum()
        return total

    along = torch.autograd.functional.hessian(linearised_loss, torch.tensor(0.0).double())
    found = vector @ curvature.product(vector) - 0.5 * vector @ vector
    assert found == pytest.approx(float(along), rel=0.01)


def test_tracin_multiplies_the_gradients_of_the_loss_and_the_score():
    torch = pytest.importorskip("torch")
    model = train_model("bpr", FEW, {"factors": 3, "epochs": 4})
    case = Case(model, probe_model(model), 2)
    p, q = (torch.tensor(model.parameters[name]).double() for name in "pq")
    of_score = torch.autograd.functional.jacobian(lambda p, q: p[2] @ q[case.item], (p, q))
    _, slopes = torch.autograd.functional.jvp(
        lambda p, q: written_out_terms(torch, p, q, 2, model.settings["regularisation"]),
        (p, q),
        of_score,
    )
    last_rate = model.settings["learning_rate"] / 4
    np.testing.assert_allclose(case.probe.traced_gains(2, case.item)[-1], -last_rate * slopes)


def test_a_user_who_clicked_everything_takes_no_steps():
    users, items = np.append(FEW.users, [6] * FEW.n_items), np.append(FEW.items, range(FEW.n_items))
    all_of_them = replace(
        FEW, users=users, items=items, values=np.ones(len(users)), user_ids=(*FEW.user_ids, "all")
    )
    model = train_model("bpr", all_of_them, {})
    assert (
        model.parameters["p"][6].tolist() == Training(all_of_them, model.settings, []).p[6].tolist()
    )
    assert np.isfinite(find_method("influence").rank(model, probe_model(model), 2).weights).all()


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"factors": 0}, InputError, "factors must be a whole number from 1"),
        ({"regularisation": -1}, InputError, "regularisation must be 0 or a positive"),
        ({"learning_rate": 500}, ConvergenceError, "BPR training diverged"),
    ],
)
def test_bad_settings_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        train_model("bpr", FEW, settings)


@pytest.mark.slow
@pytest.mark.realdata
def test_its_top_tens_are_as_good_as_those_of_implicits_bpr(real_data):
    pytest.importorskip("implicit")
    ratings = read_ratings(real_data("ml-100k") / "u.data")
    errors = [(row["error"], row["peer_error"]) for row in bpr_rows(ratings, "ml-100k", repeats=1)]
    assert len(errors) == 2
    assert all(ours <= theirs < 0.8 for ours, theirs in errors)


def test_tracing_several_items_weighs_the_negatives_once_a_checkpoint(monkeypatch):
    model = train_model("bpr", FEW, {"factors": 4, "epochs": 4})
    probe, items, calls = probe_model(model), np.arange(FEW.n_items), []
    alone = [probe.traced_gains(2, item) for item in items]
    misranking = PairwiseLogistic.misranking
    monkeypatch.setattr(
        PairwiseLogistic, "misranking", lambda *given: calls.append(1) or misranking(*given)
    )
    np.testing.assert_allclose(probe.traced_gains_of(2, items), alone, atol=1e-14)
    assert len(calls) == 4
