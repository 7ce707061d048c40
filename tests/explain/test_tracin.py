"""TracIn against autograd, at checkpoints that come from training for fewer epochs."""

import numpy as np
import pytest

from contrashift.explain.case import Case
from contrashift.explain.registry import find_method
from contrashift.models.probe import kept_epochs
from contrashift.models.registry import probe_model, train_model

torch = pytest.importorskip("torch")


def step_gains(case, parameters, score, penalty=lambda h: 0):
    """`−∇ℓ_h · ∇s(u, i)` for each rating."""

    def gradient(value):
        parts = torch.autograd.grad(value, parameters, materialize_grads=True)
        return torch.cat([part.ravel() for part in parts])

    losses = [
        (r - score(h)) ** 2 / 2 + penalty(h)
        for h, r in zip(case.history.tolist(), case.ratings.tolist(), strict=True)
    ]
    return np.array([-gradient(loss) @ gradient(score(case.item)) for loss in losses])


def svd_gains(case, model):
    p, q, b_u, b_i = (
        torch.tensor(model.parameters[k], dtype=float, requires_grad=True)
        for k in ("p", "q", "b_u", "b_i")
    )
    u, mean = case.user, float(model.parameters["mean"])
    return step_gains(
        case,
        [p, q, b_u, b_i],
        lambda i: p[u] @ q[i] + model.biased * (mean + b_u[u] + b_i[i]),
        lambda i: 0.01 * (p[u] @ p[u] + q[i] @ q[i] + b_u[u] ** 2 + b_i[i] ** 2),
    )


def mlp_gains(case, model):
    from contrashift.benchmarks.plain_mlp import PlainMlp

    mlp = PlainMlp(model.network)
    return step_gains(
        case, list(mlp.parameters()), lambda i: mlp(torch.tensor([case.user]), torch.tensor([i]))[0]
    )


@pytest.mark.parametrize(
    ("name", "gains"), [("svd", svd_gains), ("svd-biased", svd_gains), ("mlp", mlp_gains)]
)
def test_weights_sum_the_products_of_gradients_over_the_epochs(planted, name, gains):
    models = [
        train_model(name, planted, {"factors": 16, "epochs": n, "learning_rate": 0.02})
        for n in (1, 2, 3, 4)
    ]
    case = Case(models[-1], probe_model(models[-1]), 3)
    by_epoch = 0.02 * np.array([gains(case, model) for model in models])
    for part, expected in (("all", by_epoch), ("early", by_epoch[:2]), ("late", by_epoch[2:])):
        found = find_method("tracin").rank_cases([case], checkpoints=part)[0].weights
        np.testing.assert_allclose(found, expected.sum(axis=0), rtol=1e-3, atol=1e-6)


def test_a_falling_rate_counts_as_the_mean_of_its_epoch(planted):
    """The rate falls from 0.04 to 0, so its mean over the last quarter is an eighth of that."""
    model = train_model("mlp-smooth", planted, {"factors": 16, "epochs": 4, "learning_rate": 0.02})
    case = Case(model, probe_model(model), 3)
    last = case.probe.traced_gains(3, case.item)[-1]
    np.testing.assert_allclose(last, 0.04 / 8 * mlp_gains(case, model), rtol=0.03, atol=1e-6)


def test_a_long_or_large_training_keeps_evenly_spaced_epochs():
    assert kept_epochs(60, 1000) == list(range(2, 60, 3))
    assert kept_epochs(20, 100_000_000) == [4, 9, 14, 19]
