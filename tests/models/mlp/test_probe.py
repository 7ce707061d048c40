import numpy as np
import pytest
import torch
from scipy.sparse.linalg import LinearOperator, cg
from scipy.stats import spearmanr

from contrashift.benchmarks.plain_mlp import PlainMlp
from contrashift.errors import InputError
from contrashift.explain import influence
from contrashift.explain.influence import solve
from contrashift.models.base import Retraining
from contrashift.models.mlp import RECIPES, MlpSettings
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.curvature import MlpCurvature
from contrashift.models.mlp.gradients import flattened
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import activated, starting_network
from contrashift.models.mlp.replay import TrainingRecord
from contrashift.models.registry import probe_model, train_model


def score_by_torch(net, users, items):
    h_1 = activated(net.p[users] @ net.w_p + net.q[items] @ net.w_q + net.b_1, net.smooth)
    return activated(h_1 @ net.w_2 + net.b_2, net.smooth) @ net.w_3 + net.b_3


def scores_of_flat(model):
    """Every rating's score as a function of all parameters, and those parameters."""

    def scores(flat):
        parts = flat.split([array.size for array in model.network])
        net = model.network._make(
            p.reshape(a.shape) for p, a in zip(parts, model.network, strict=True)
        )
        return score_by_torch(net, model.ratings.users, model.ratings.items)

    return scores, torch.tensor(flattened(model.network))


def as_matrix(product, size):
    return np.array([product(column) for column in np.eye(size)])


def test_nudge_is_gradient_descent_on_the_score(mlp):
    module = PlainMlp(mlp.network)
    descent = torch.optim.SGD([module.p.weight], lr=0.003)
    for _ in range(150):
        descent.zero_grad()
        module(torch.tensor([4]), torch.tensor([9])).backward()
        descent.step()
    (nudged,) = probe_model(mlp).nudge(np.array([4]), np.array([9]), steps=150, eta=0.003)
    np.testing.assert_allclose(nudged, module.network().p[4], atol=1e-12)
    assert mlp.scores(4, nudged)[9] < mlp.scores(4)[9]


def test_a_nudge_does_not_depend_on_its_batch(mlp):
    probe, users, items = probe_model(mlp), np.array([3, 8, 3]), np.array([1, 2, 5])
    options = probe.nudge_defaults()
    alone = [probe.nudge(users[[n]], items[[n]], **options)[0] for n in range(3)]
    np.testing.assert_array_equal(probe.nudge(users, items, **options), alone)


def test_gradients_are_autograds(tiny_mlp, tiny):
    jacobian = torch.autograd.functional.jacobian(*scores_of_flat(tiny_mlp)).numpy()
    probe, history = probe_model(tiny_mlp), tiny.history(2)
    curvature, items = probe.curvature(1.0), tiny.items[history]
    whole = np.array([curvature.score_gradient(2, item) for item in items])
    np.testing.assert_allclose(whole, jacobian[history], atol=1e-12)
    np.testing.assert_allclose(probe.user_gradients(2, items), whole[:, 12:18], atol=1e-12)
    vector = np.random.default_rng(0).normal(size=jacobian.shape[1])
    expected = (tiny_mlp.scores(2)[items] - tiny.values[history]) * (jacobian[history] @ vector)
    np.testing.assert_allclose(curvature.loss_slopes(2, vector), expected, atol=1e-12)


def test_products_are_the_exact_hessian_without_its_residual_term(tiny_mlp, tiny):
    scores, flat = scores_of_flat(tiny_mlp)
    hessian = torch.autograd.functional.hessian
    values, fitted = torch.tensor(tiny.values), scores(flat)
    exact = hessian(lambda x: (scores(x) - values).square().sum() / 2, flat).numpy()
    residual_term = hessian(lambda x: (fitted - values) @ scores(x), flat).numpy()
    ours = as_matrix(MlpCurvature(tiny_mlp, 0.5, np.float64).product, len(flat))
    np.testing.assert_allclose(ours + residual_term, exact + 0.5 * np.eye(len(flat)), atol=1e-10)
    assert np.abs(residual_term).max() > 0.1


def test_single_precision_products_over_several_vector_widths(name, planted):
    model = train_model(name, planted, {"factors": 12, "epochs": 2})
    wide = starting_network(planted, MlpSettings(factors=35))
    for each in (model, Mlp(name, planted, {}, wide._asdict())):
        scores, flat = scores_of_flat(each)
        vector = torch.tensor(np.random.default_rng(0).normal(size=len(flat)))
        change = torch.autograd.functional.jvp(scores, flat, vector)[1]
        expected = (torch.autograd.functional.vjp(scores, flat, change)[1] + vector).numpy()
        product = probe_model(each).curvature(1.0).product(vector.numpy())
        assert np.linalg.norm(product - expected) < 1e-4 * np.linalg.norm(expected)


def test_the_preconditioner_is_symmetric_and_positive_definite(tiny_mlp):
    size = len(flattened(tiny_mlp.network))
    matrix = as_matrix(probe_model(tiny_mlp).curvature(1.0).precondition, size)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-5)
    assert np.linalg.eigvalsh(matrix).min() > 0


@pytest.mark.parametrize("damping", [0.1, 1.0, 10.0, 100.0])
def test_the_preconditioner_leaves_the_solver_few_steps(mlp, damping):
    curvature = probe_model(mlp).curvature(damping)
    gradient = curvature.score_gradient(0, 0)
    matrix, inverse = (
        LinearOperator((len(gradient), len(gradient)), function, dtype=float)
        for function in (curvature.product, curvature.precondition)
    )
    solution, _ = cg(matrix, gradient, M=inverse, rtol=1e-3, maxiter=30)
    residual = curvature.product(solution) - gradient
    assert np.linalg.norm(residual) < 1e-3 * np.linalg.norm(gradient)


def test_a_network_without_an_active_unit_is_solved(tiny):
    start = starting_network(tiny, MlpSettings(factors=4))
    dead = start._replace(b_1=start.b_1 - 100, b_2=start.b_2 - 100)
    curvature = probe_model(Mlp("mlp", tiny, {}, dead._asdict())).curvature(1.0)
    solution, converged = solve(curvature, curvature.score_gradient(0, 0))
    assert converged
    assert solution[-1] == pytest.approx(1 / (len(tiny) + 1))


def test_the_preconditioned_solve_gives_the_converged_influences(mlp):
    curvature = probe_model(mlp).curvature(10.0)
    gradient = curvature.score_gradient(0, 0)
    matrix = LinearOperator((len(gradient), len(gradient)), curvature.product, dtype=float)
    converged, unfinished = cg(matrix, gradient, rtol=1e-5, maxiter=1000)
    assert not unfinished
    expected = curvature.loss_slopes(0, converged)
    solved = curvature.loss_slopes(0, solve(curvature, gradient)[0])
    np.testing.assert_allclose(solved, expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("damping", [0.1, 10.0])
def test_the_solver_stops_once_the_influences_have_settled(mlp, damping, monkeypatch):
    curvature = probe_model(mlp).curvature(damping)
    gradient = curvature.score_gradient(0, 3) - curvature.score_gradient(0, 5)
    matrix = LinearOperator((len(gradient), len(gradient)), curvature.product, dtype=float)
    expected = curvature.loss_slopes(0, cg(matrix, gradient, rtol=1e-6, maxiter=3000)[0])
    # No residual meets a tolerance of 0.
    monkeypatch.setattr(influence, "_TOLERANCE", 0)
    solution, has_settled = solve(curvature, gradient, curvature.stopping_rule(0))
    assert has_settled
    slopes = curvature.loss_slopes(0, solution)
    assert np.linalg.norm(slopes - expected) < 0.01 * np.linalg.norm(expected)
    monkeypatch.setattr(influence, "_MOST_STEPS", 3)
    assert not solve(curvature, gradient, curvature.stopping_rule(0))[1]


def test_curvature_needs_damping(mlp):
    with pytest.raises(InputError, match="damping"):
        probe_model(mlp).curvature(0.0)


@pytest.mark.parametrize("budget", [1 << 30, 1], ids=["every step", "once an epoch"])
def test_replaying_everything_gives_the_models_scores(mlp, planted, budget):
    kept = np.ones((70, len(planted.history(6))), dtype=bool)
    kept[1, 0] = False
    items = np.arange(planted.n_items)
    scores = TrainingRecord(mlp, budget).replay(6).scores(kept, items)
    np.testing.assert_array_equal(scores[[0, 2, 69]], [mlp.scores(6)] * 3)
    assert not np.array_equal(scores[1], scores[0])


def test_replay_is_torchs_adam_on_the_users_embedding_alone(name, tiny):
    """The reference takes everything else, step by step, from a run of the engine."""
    settings = RECIPES[name](factors=35, epochs=2, batch_size=11)
    model = Mlp(name, tiny, settings, starting_network(tiny, settings)._asdict())
    history = tiny.history(2)
    kept = np.arange(len(history)) % 3 > 0
    p_u = torch.tensor(model.network.p[2], requires_grad=True)
    adam = torch.optim.Adam([p_u], eps=settings.epsilon)
    rates = iter(settings.rates(len(tiny)))
    engine = CpuEngine(tiny, settings, [history[:0]], dtype=np.float64)
    for epoch in map(engine.prepare, range(settings.epochs)):
        for step in range(engine.steps_per_epoch):
            net = model.network._make(map(torch.tensor, engine.network(0)))
            net = net._replace(p=p_u[None])
            met = history[kept & (epoch.places[history] // 11 == step)]
            errors = score_by_torch(net, 0, tiny.items[met]) - torch.tensor(tiny.values[met])
            adam.zero_grad()
            adam.param_groups[0]["lr"] = next(rates)
            (errors.square().sum() / min(11, len(tiny) - 11 * step)).backward()
            adam.step()
            engine.train_steps(0, epoch, range(step, step + 1))
    record = TrainingRecord(model, dtype=np.float64)
    replayed = record.redo(2, record.replay(2).visits, np.array([kept, kept | True]))
    np.testing.assert_allclose(replayed[0], p_u.detach(), atol=1e-12)
    np.testing.assert_allclose(replayed[1], engine.network(0).p[2], atol=1e-12)


def test_replay_foresees_real_retraining_where_training_is_calm(planted):
    model = train_model("mlp", planted, {"factors": 12, "learning_rate": 0.001, "epochs": 4})
    history = planted.history(0)
    kept = np.random.default_rng(0).random((25, len(history))) > 0.2
    real = model.retrain([Retraining(0, history[~mask]) for mask in kept])[:, 5]
    predicted = probe_model(model).replay(0).scores(kept, np.array([5]))[:, 0]
    assert spearmanr(real, predicted).statistic > 0.9
