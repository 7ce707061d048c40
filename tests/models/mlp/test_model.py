import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from contrashift.benchmarks.plain_mlp import PlainMlp
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.base import Retraining
from contrashift.models.mlp.cpu import CpuEngine
from contrashift.models.registry import load_model, save_model, train_model

NOTHING = np.empty(0, np.int64)


def test_scores_are_those_of_the_torch_module(mlp):
    items = torch.arange(mlp.ratings.n_items)
    expected = PlainMlp(mlp.network)(torch.full_like(items, 7), items).detach().numpy()
    np.testing.assert_allclose(mlp.scores(7), expected, atol=1e-12)
    np.testing.assert_array_equal(mlp.scores(0, p_u=mlp.network.p[7]), mlp.scores(7))


def test_a_replica_with_nothing_removed_is_the_stored_model(mlp, planted, tmp_path):
    save_model(mlp, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz", planted)
    np.testing.assert_array_equal(loaded.retrain([Retraining(5, NOTHING)])[0], mlp.scores(5))


def test_rows_depend_on_neither_grouping_nor_threads(mlp, planted, monkeypatch):
    asked = [Retraining(u, planted.history(u)[:3], seed=9 if u == 2 else None) for u in range(7)]
    one_by_one = np.concatenate([mlp.retrain([each]) for each in asked])
    np.testing.assert_array_equal(mlp.retrain(asked), one_by_one)
    monkeypatch.setattr(CpuEngine, "group_size", lambda *_: 2)
    np.testing.assert_array_equal(mlp.retrain(asked[::-1], threads=3)[::-1], one_by_one)
    assert not np.array_equal(one_by_one[0], mlp.scores(0))


def test_users_who_share_a_retraining_read_the_same_model(mlp, planted):
    removed = np.concatenate([planted.history(1)[:3], planted.history(4)[:3]])
    asked = [Retraining(1, removed, 9, sharing=[4, 2]), Retraining(0, NOTHING, sharing=[3])]
    alone = [Retraining(user, each.removed, each.seed) for each in asked for user in each.users]
    np.testing.assert_array_equal(mlp.retrain(asked), mlp.retrain(alone))


def test_the_settings_of_mlp_are_those_that_stored_shards_hash(planted):
    model = train_model("mlp", planted, {"factors": 8, "batch_size": 500})
    assert model.settings == {
        "factors": 8,
        "seed": 0,
        "learning_rate": 0.01,
        "epochs": 6,
        "batch_size": 500,
        "device": "cpu",
    }


def test_too_many_factors_are_refused_before_any_training(name, planted):
    with pytest.raises(InputError, match=r"factors .* to 2,048, not 5000"):
        train_model(name, planted, {"factors": 5000})


def test_a_removed_rating_reaches_the_model_through_the_start_alone(mlp, planted):
    """Swapping two values keeps the mean, which is where the output's bias starts."""
    removed = np.array([planted.values.argmin(), planted.values.argmax()])
    values = planted.values.copy()
    values[removed] = values[removed[::-1]]
    swapped = train_model(mlp.name, replace(planted, values=values), mlp.settings)
    asked = [Retraining(0, removed)]
    np.testing.assert_array_equal(swapped.retrain(asked), mlp.retrain(asked))
    assert not np.array_equal(swapped.scores(0), mlp.scores(0))


def test_another_seed_gives_the_model_trained_with_it(mlp, planted):
    other = train_model(mlp.name, planted, {**mlp.settings, "seed": 4})
    np.testing.assert_array_equal(mlp.retrain([Retraining(1, NOTHING, 4)])[0], other.scores(1))
    assert np.abs(other.scores(1) - mlp.scores(1)).max() > 0.01


def test_the_defaults_learn_from_few_ratings(name, tiny):
    model = train_model(name, tiny, {"factors": 16, "seed": 0})
    scores = np.array([model.scores(user) for user in range(tiny.n_users)])
    assert np.std(scores[tiny.users, tiny.items] - tiny.values) < 0.8 * tiny.values.std()


def test_one_rating_and_one_factor_are_enough():
    ratings = Ratings(np.array([0]), np.array([0]), np.array([4.0]), ("ann",), ("film",))
    assert train_model("mlp", ratings, {"factors": 1}).scores(0) == pytest.approx([4], abs=1)


@pytest.mark.parametrize("rate", [30.0, 1e30])
def test_divergence_is_an_error(name, planted, rate):
    with pytest.raises(ConvergenceError, match="learning rate"):
        train_model(name, planted, {"factors": 8, "learning_rate": rate, "epochs": 1})


@pytest.mark.parametrize(
    "wrong",
    [{"factors": 0}, {"epochs": 2.5}, {"learning_rate": -1}, {"device": "tpu"}, {"rate": 0.1}],
)
def test_a_wrong_setting_is_named(planted, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        train_model("mlp", planted, wrong)


@pytest.mark.parametrize("position", [-1, 10**6])
def test_a_position_outside_the_ratings_is_refused(mlp, position):
    with pytest.raises(InputError, match="positions"):
        mlp.retrain([Retraining(0, np.array([position]))])


def test_training_on_the_cpu_imports_neither_torch_nor_the_probe(mlp):
    program = (
        "import sys\n"
        "from contrashift.data.planted import planted_ratings\n"
        "from contrashift.models.registry import train_model\n"
        f"print(train_model({mlp.name!r}, planted_ratings(), {dict(mlp.settings)}).fingerprint)\n"
        "print('torch' in sys.modules, 'contrashift.models.mlp.probe' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == [mlp.fingerprint, "False", "False"]
