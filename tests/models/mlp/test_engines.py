from dataclasses import replace

import numpy as np
import pytest

from contrashift.benchmarks.plain_mlp import train_plainly
from contrashift.models.mlp import MlpSettings
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.mlp.network import starting_network, visiting_order

NOTHING = np.empty(0, np.int64)


def train(ratings, settings, removals, dtype=np.float64):
    engine = CpuEngine(ratings, settings, removals, dtype=dtype)
    for epoch in range(settings.epochs):
        engine.train_epoch(epoch)
    return [engine.network(index) for index in range(len(removals))]


def distance(first, second):
    return max(np.abs(a - b).max() for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize(
    "settings",
    [
        MlpSettings(factors=35, epochs=3, batch_size=150),
        MlpSettings(factors=34, epochs=5, batch_size=10**6, seed=3),
        # Rare items wait for hundreds of steps, past the last term that Adam's sum keeps.
        MlpSettings(factors=36, epochs=1, batch_size=5, learning_rate=0.001),
    ],
    ids=["uneven batches", "one batch", "long waits"],
)
def test_the_engine_equals_the_plain_torch_loop_in_float64(planted, settings):
    removed = planted.history(3)[::2]
    without, whole = train(planted, settings, [removed, NOTHING])
    assert distance(without, train_plainly(planted, settings, removed, np.float64)) < 1e-10
    assert distance(without, whole) > 1e-4


def test_a_batch_with_every_rating_removed_is_still_a_step_of_adam(tiny):
    settings = MlpSettings(factors=35, epochs=2, batch_size=3)
    removed = visiting_order(tiny, settings, 0)[3:9]
    (network,) = train(tiny, settings, [removed])
    assert distance(network, train_plainly(tiny, settings, removed, np.float64)) < 1e-10


def test_single_precision_follows_the_plain_loop(planted):
    settings = MlpSettings(factors=12, epochs=1, batch_size=500, learning_rate=0.001)
    (network,) = train(planted, settings, [NOTHING], np.float32)
    assert distance(network, train_plainly(planted, settings, NOTHING, np.float64)) < 1e-5
    assert distance(network, starting_network(planted, settings)) > 5e-3


def test_moments_never_become_denormal(planted):
    settings = MlpSettings(factors=12, epochs=2, batch_size=4)
    engine = CpuEngine(planted, replace(settings, learning_rate=0.05), [planted.history(0)])
    for epoch in range(settings.epochs):
        engine.train_epoch(epoch)
    table, dense, _ = engine.replicas[0]
    moments = np.abs(np.concatenate([table[:, 1:].ravel(), dense[1:].ravel()]))
    assert moments[moments > 0].min() >= np.finfo(np.float32).tiny
