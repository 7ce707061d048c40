import numpy as np
import pytest
import torch

from contrashift.benchmarks.plain_mlp import train_plainly
from contrashift.models.mlp import SmoothSettings
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.network import activated, slopes


def test_the_unit_is_near_gelu_and_its_slope_is_autograds():
    z = torch.linspace(-5, 5, 1001, dtype=torch.float64, requires_grad=True)
    unit = activated(z, smooth=True)
    unit.sum().backward()
    assert (unit - torch.nn.functional.gelu(z)).abs().max() < 0.06
    np.testing.assert_allclose(slopes(z.detach().numpy(), smooth=True), z.grad, atol=1e-12)
    assert z.grad.diff().abs().max() < 0.01


@pytest.mark.parametrize(
    "settings",
    [
        SmoothSettings(factors=35, epochs=6, batch_size=150, learning_rate=0.05),
        SmoothSettings(factors=34, epochs=5, batch_size=10**6, seed=3),
        SmoothSettings(factors=36, epochs=1, batch_size=5, learning_rate=0.001),
    ],
    ids=["units beyond the bend", "one batch", "long waits"],
)
def test_the_compiled_engine_equals_the_plain_torch_loop_in_float64(planted, settings):
    removed = planted.history(3)[::2]
    engine = CpuEngine(planted, settings, [removed, removed[:0]], dtype=np.float64)
    for epoch in range(settings.epochs):
        engine.train_epoch(epoch)
    without, whole = (engine.network(index) for index in range(2))
    plain = train_plainly(planted, settings, removed, np.float64)
    # Adam's large steps magnify rounding, which differs by CPU, to about 1e-10.
    for ours, expected in zip(without, plain, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-8)
    assert np.abs(without.p - whole.p).max() > 1e-4
