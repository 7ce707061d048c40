"""What both GPU engines promise about groups, memory and scoring."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from contrashift.errors import ConvergenceError, InputError
from contrashift.kernels import cuda
from contrashift.models import cuda_engine
from contrashift.models.base import Retraining
from contrashift.models.registry import load_model, save_model, train_model

NOTHING = np.empty(0, np.int64)
SMALL = {"factors": 20, "epochs": 1, "learning_rate": 0.05, "device": "cuda"}
SETTINGS = {"svd-biased": SMALL, "mlp-smooth": SMALL | {"batch_size": 100}}
WORK = [Retraining(n % 4, np.array([n]), sharing=[4]) for n in range(5)]


@pytest.fixture(params=SETTINGS)
def model(request, few, use_card, tmp_path):
    save_model(train_model(request.param, few, SETTINGS[request.param]), tmp_path / "model.npz")
    return load_model(tmp_path / "model.npz", few)


def watch_groups(model, monkeypatch, room=100):
    """Lists the sizes of the groups that are tried, on a card that has room for so many."""
    engine, sizes = type(model._cuda_engine()), []
    train = engine._train

    def watched(self, group):
        sizes.append(len(group))
        if len(group) > room:
            raise torch.OutOfMemoryError
        return train(self, group)

    monkeypatch.setattr(engine, "_train", watched)
    return sizes


def test_groups_fit_the_free_memory_and_change_no_bit(model, use_card, monkeypatch):
    work = [*WORK, Retraining(3, NOTHING)]
    together, sizes = model.retrain(work), watch_groups(model, monkeypatch)
    np.testing.assert_array_equal(together[-1], model.scores(3))
    assert len(np.unique(together, axis=0)) == len(together)
    use_card(memory=5.5 * model._cuda_engine()._bytes_of(WORK[0]))
    monkeypatch.setattr(cuda_engine, "_NUMBERS_AT_ONCE", 4000)
    np.testing.assert_array_equal(model.retrain([work[-1], *WORK]), np.roll(together, 1, axis=0))
    assert sizes == [4, 2]


@pytest.mark.parametrize("seed", [None, 1])
def test_the_estimate_covers_the_memory_that_a_further_replica_takes(model, monkeypatch, seed):
    taken, zeros = [], cuda_engine.CudaEngine._zeros

    def counted(*arguments, **options):
        taken.append((tensor := zeros(*arguments, **options)).nbytes)
        return tensor

    monkeypatch.setattr(cuda_engine.CudaEngine, "_zeros", counted)
    work, totals = [Retraining(0, NOTHING, seed and n + 1) for n in range(8)], []
    for count in (4, 8):
        model.retrain(work[:count])
        totals.append(sum(taken))
        taken.clear()
    estimate = model._cuda_engine()._bytes_of(work[0])
    assert (totals[1] - totals[0]) / 4 == pytest.approx(estimate, rel=0.01)


def test_a_group_is_halved_if_another_program_takes_the_memory(model, monkeypatch):
    expected, sizes = model.retrain(WORK), watch_groups(model, monkeypatch, room=2)
    np.testing.assert_array_equal(model.retrain(WORK), expected)
    assert sizes == [5, 2, 2, 1]


def test_a_full_card_is_an_error_and_is_not_left_locked(model, monkeypatch):
    watch_groups(model, monkeypatch, room=0)
    with pytest.raises(InputError, match="no room for even one"):
        model.retrain(WORK)
    assert not cuda._IN_USE.locked()


def test_scores_on_the_card_are_the_hosts_in_double_precision(model):
    engine, users = model._cuda_engine(), torch.arange(5)
    trained = engine._train(WORK)
    on_host = [replace(model, parameters=engine._parameters(trained, 4 - n)) for n in range(5)]
    expected = [replica.scores(user) for user, replica in enumerate(on_host)]
    np.testing.assert_allclose(engine._scores(trained, 4 - users, users), expected, rtol=1e-13)


def test_only_a_repeat_of_the_base_model_is_fetched_to_the_host(model, monkeypatch):
    engine = type(model._cuda_engine())
    monkeypatch.setattr(engine, "_parameters", fetch := Mock(return_value=model.parameters))
    model.retrain([Retraining(0, NOTHING, seed) for seed in (7, None, model.settings.seed)])
    assert [call.args[1] for call in fetch.call_args_list] == [1, 2]


def test_an_unknown_user_never_reaches_the_card(model, monkeypatch):
    sizes = watch_groups(model, monkeypatch)
    with pytest.raises(IndexError):
        model.retrain([Retraining(5, np.array([1]))])
    assert not sizes


def test_threads_and_torchs_settings_change_no_bit(model):
    """The interpreter keeps a launch's state in globals, so two launches at once go wrong.

    A tensor that is made without the card's device lands on `meta` here, and fails as on a card.
    """

    def retrain(retraining):
        with torch.autocast("cpu"), torch.device("meta"):
            return model.retrain([retraining])

    expected = model.retrain(WORK[:3])
    torch.set_default_dtype(torch.float64)
    try:
        with ThreadPoolExecutor(3) as pool:
            np.testing.assert_array_equal(np.vstack(list(pool.map(retrain, WORK[:3]))), expected)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_is_an_error(model, few):
    with pytest.raises(ConvergenceError, match="learning rate"):
        train_model(model.name, few, SETTINGS[model.name] | {"learning_rate": 30.0, "epochs": 2})
