from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from contrashift.errors import ConvergenceError, InputError
from contrashift.kernels import cuda
from contrashift.models.base import Retraining
from contrashift.models.mlp import batched
from contrashift.models.mlp.batched import replicas_for_card, train_group
from contrashift.models.mlp.plain import train_plainly
from contrashift.models.mlp.settings import RECIPES, Settings
from contrashift.models.registry import load_model, save_model, train_model

NOTHING = np.empty(0, np.int64)
SMALL = {"factors": 16, "epochs": 2, "batch_size": 700, "device": "cuda"}
BOTH = pytest.mark.parametrize("name", RECIPES)

pytestmark = pytest.mark.usefixtures("use_card")


class Recording(TorchDispatchMode):
    """Like a CUDA graph: it repeats the same operations on the same memory, and runs no Python."""

    def __init__(self, step):
        super().__init__()
        self.calls = []
        step()
        with self:
            step()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        needs_the_host = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        assert not needs_the_host & set(operation.tags), operation
        assert operation is not torch.ops.aten.lift_fresh.default
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        for operation, args, kwargs, result in self.calls:
            fresh = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                old.copy_(new)


def distance(first, second):
    return max(np.abs(a - b).max() for a, b in zip(first, second, strict=True))


@BOTH
@pytest.mark.parametrize(
    "sizes",
    [
        {"factors": 35, "epochs": 3, "batch_size": 700},
        {"factors": 1, "epochs": 5, "batch_size": 10**6, "seed": 3},
    ],
    ids=["uneven batches", "one batch"],
)
def test_replayed_steps_equal_the_plain_torch_loop_in_float64(planted, name, sizes, monkeypatch):
    monkeypatch.setattr(cuda, "captured", lambda step: nullcontext(Recording(step).replay))
    settings, removed = RECIPES[name](**sizes, device="cuda", replicas=3), planted.history(3)[::2]
    group = train_group(planted, settings, [NOTHING, removed], np.float64)
    whole, without = (each.network for each in group)
    assert distance(without, train_plainly(planted, settings, removed, np.float64)) < 1e-10
    assert distance(without, whole) > 1e-5
    assert without.smooth == settings.smooth


@BOTH
def test_a_replica_depends_on_neither_its_place_nor_its_company(planted, name):
    model, some = train_model(name, planted, SMALL), planted.history(0)[:4]
    removals = [planted.history(1), some, NOTHING, planted.history(2), some, NOTHING]
    scores = model.retrain([Retraining(0, removed) for removed in removals])
    np.testing.assert_array_equal(scores[[2, 5, 4]], [model.scores(0), model.scores(0), scores[1]])
    assert not np.array_equal(scores[1], scores[2])


def test_the_group_suits_the_card(planted, use_card):
    sizes = []
    for processors, memory in [(132, 80e9), (40, 16e9), (132, 1e9), (132, 1e6)]:
        use_card(processors, memory)
        sizes.append(replicas_for_card(planted, Settings()))
    assert sizes == [256, 64, 64, 1]


def test_a_stored_model_keeps_its_group_on_another_card(planted, use_card, monkeypatch, tmp_path):
    save_model(train_model("mlp", planted, SMALL), tmp_path / "model.npz")
    use_card(processors=16)
    widths = []
    monkeypatch.setattr(
        cuda,
        "captured",
        lambda step: widths.append(step.__self__._table.shape[1]) or nullcontext(step),
    )
    model = load_model(tmp_path / "model.npz", planted)
    model.retrain([Retraining(0, NOTHING)])
    assert train_model("mlp", planted, model.settings).fingerprint == model.fingerprint
    assert widths == [4, 4]


def test_a_model_without_a_group_size_is_read_but_not_retrained(planted):
    model = train_model("mlp", planted, SMALL)
    earlier = replace(model, settings={k: v for k, v in model.settings.items() if k != "replicas"})
    np.testing.assert_array_equal(earlier.scores(0), model.scores(0))
    with pytest.raises(InputError, match="earlier version"):
        earlier.retrain([Retraining(0, NOTHING)])


def test_divergence_is_an_error(planted):
    with pytest.raises(ConvergenceError, match="learning rate"):
        train_model("mlp", planted, SMALL | {"learning_rate": 30.0})


def test_a_full_card_names_the_setting_to_lower(planted, monkeypatch):
    def run_out(step):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(cuda, "captured", run_out)
    with pytest.raises(InputError, match=r"no room for 4 replicas.*`replicas`"):
        train_model("mlp", planted, SMALL)


def test_a_new_seed_trains_one_replica_and_agrees_with_the_cpu(planted, monkeypatch):
    on_gpu = train_model("mlp-smooth", planted, SMALL | {"replicas": 4})
    on_cpu = train_model("mlp-smooth", planted, SMALL | {"device": "cpu"})
    groups = Mock(wraps=train_group)
    monkeypatch.setattr(batched, "train_group", groups)
    work = [Retraining(0, np.arange(3), seed=7), Retraining(0, np.arange(3))]
    np.testing.assert_allclose(on_gpu.retrain(work), on_cpu.retrain(work), atol=1e-4)
    assert [call.args[1].replicas for call in groups.call_args_list] == [1, 4]
