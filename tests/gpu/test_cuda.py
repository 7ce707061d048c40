"""The refusal of a card that torch cannot use, and a caller's choice of precision in torch."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.kernels import cuda
from contrashift.kernels.precision import full_precision
from contrashift.models.registry import probe_model, train_model


class PrecisionOfProducts(TorchDispatchMode):
    """TF32 changes nothing on a CPU, so this notes what a GPU would have been told."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if "mm" in operation.__name__:
            self.seen.add((args[0].dtype, torch.backends.cuda.matmul.allow_tf32))
        return operation(*args, **(kwargs or {}))


def torch_settings():
    backends = torch.backends
    levels = (backends, backends.cuda.matmul, backends.mkldnn.matmul)
    try:
        overall = torch.get_float32_matmul_precision()
    except RuntimeError:
        overall = "mixed"
    of_thread = [torch.is_autocast_enabled(device) for device in ("cpu", "cuda")]
    return overall, [each.fp32_precision for each in levels], of_thread, torch.get_default_dtype()


@pytest.fixture
def reset_torch():
    yield
    torch.set_float32_matmul_precision("highest")
    for level in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
        level.fp32_precision = "none"
    for device in ("cpu", "cuda"):
        torch.set_autocast_enabled(device, False)
    torch.set_default_dtype(torch.float32)


CALLERS = {
    "none": lambda: None,
    "allow_tf32": lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
    "medium precision": lambda: torch.set_float32_matmul_precision("medium"),
    "tf32 for cuda": lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
    "tf32 for all": lambda: setattr(torch.backends, "fp32_precision", "tf32"),
    "autocast": lambda: torch.set_autocast_enabled("cpu", True),
}


class OwnNetwork(torch.nn.Module):
    loss = "squared"

    def __init__(self, ratings, kept, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.user_embedding = torch.nn.Embedding(ratings.n_users, 4)
        self.item_embedding = torch.nn.Embedding(ratings.n_items, 4)
        self.layer = torch.nn.Linear(4, 4)
        self(
            *(torch.tensor(rows[kept]) for rows in (ratings.users, ratings.items))
        ).mean().backward()
        torch.optim.SGD(self.parameters(), 0.1).step()

    def forward(self, users, items):
        return (self.layer(self.user_embedding(users)) * self.item_embedding(items)).sum(dim=1)


@pytest.mark.usefixtures("reset_torch")
@pytest.mark.parametrize("caller", CALLERS)
def test_a_callers_precision_changes_no_own_torch_model_or_explanation(planted, caller):
    def results():
        model = train_model(lambda *given: OwnNetwork(*given), planted, {})
        methods = map(find_method, ["influence", "margin"])
        return [model.scores(0), *(m.rank(model, probe_model(model), 0).weights for m in methods)]

    expected = results()
    CALLERS[caller]()
    before = torch_settings()
    with PrecisionOfProducts() as products:
        found = results()
    assert torch_settings() == before
    assert products.seen == {(torch.float32, False)}
    np.testing.assert_equal(found, expected)


@pytest.mark.usefixtures("reset_torch")
def test_a_caller_can_still_switch_off_what_was_on_during_a_training():
    torch.backends.fp32_precision = "tf32"
    torch.set_autocast_enabled("cuda", True)
    with full_precision():
        assert not torch.is_autocast_enabled("cuda")
    assert torch.is_autocast_enabled("cuda")
    torch.backends.fp32_precision = "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == "ieee"


@pytest.mark.usefixtures("reset_torch")
def test_the_precision_stays_full_until_the_last_thread_has_left():
    torch.set_float32_matmul_precision("high")
    first, second = full_precision(), full_precision()
    with ThreadPoolExecutor(1) as other_thread:
        first.__enter__()
        other_thread.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert torch.get_float32_matmul_precision() == "highest"
        other_thread.submit(second.__exit__, None, None, None).result()
    assert torch.get_float32_matmul_precision() == "high"


@pytest.mark.parametrize(
    ("built_for", "remedy"),
    [(None, "a CUDA build"), ("13.0", "driver 580"), ("12.6", "driver 525"), ("14.0", "driver")],
)
def test_without_a_gpu_the_error_says_what_this_torch_needs(monkeypatch, built_for, remedy):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", built_for)
    with pytest.raises(InputError, match=remedy):
        cuda.card()


def test_a_v100_is_refused_by_a_torch_without_kernels_for_it(monkeypatch):
    v100 = SimpleNamespace(name="Tesla V100", major=7, minor=0, multi_processor_count=80)
    architectures = ["sm_100", "sm_75", "sm_90a", "compute_120"]
    answers = {
        "is_available": True,
        "current_device": 1,
        "get_device_properties": v100,
        "get_arch_list": architectures,
        "mem_get_info": (5, 9),
        "memory_reserved": 3,
        "memory_allocated": 1,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, Mock(return_value=answer))
    with pytest.raises(InputError, match=r"capability 7\.5 or later, and the Tesla V100 has 7\.0"):
        cuda.card()
    architectures.append("sm_70")
    assert cuda.card() == cuda.Card("cuda:1", "Tesla V100", 80, 7)
