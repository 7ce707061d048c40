import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.models.base import Retraining
from contrashift.models.registry import load_model, probe_model, save_model, train_model
from contrashift.models.svd import SvdSettings, cuda_engine

NOTHING = np.empty(0, dtype=int)
SETTINGS = {"factors": 20, "epochs": 2, "learning_rate": 0.05, "regularisation": 0.1, "seed": 3}

pytestmark = pytest.mark.usefixtures("triton", "use_card")

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from contrashift.models.svd.cuda_kernel import kernel_shape, run_epoch

types = "*fp32 *fp32 *fp32 *fp32 *fp32 *i32 *i32 *fp32 *i32 *i64 i32 i32 fp32 fp32".split()
signature = dict(zip(run_epoch.arg_names, types + ["constexpr"] * 3, strict=True))
aligned = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(types) if "*" in kind}
for factors, biased, card in [(32, False, 90), (32, True, 90), (2048, True, 90), (32, True, 75)]:
    options = kernel_shape(factors)
    constants = {"BLOCK": options.pop("BLOCK"), "WIDTH": options.pop("WIDTH"), "BIASED": biased}
    source = triton.compiler.ASTSource(run_epoch, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", card, 32), options)
    assert kernel.asm["cubin"] and f".target sm_{card}" in kernel.asm["ptx"]
    assert "ld.global.v4" in kernel.asm["ptx"], "rows are not loaded 16 bytes a thread"
    assert "fma.rn" in kernel.asm["ptx"], "the environment has changed the rounding"
"""


@pytest.fixture(scope="module")
def few():
    """The interpreter is slow. A user's last items are the next one's first, and one has none."""
    histories = [[0, 1, 2, 3, 4], [4, 3, 0], [], [0], [0, 5, 1, 2]]
    users = np.repeat(np.arange(5), [len(history) for history in histories])
    values = np.random.default_rng(0).integers(1, 6, len(users))
    return Ratings(users, np.concatenate(histories), values, tuple("abcde"), tuple("uvwxyz"))


@pytest.mark.parametrize(
    ("name", "factors"), [("svd", 20), ("svd-biased", 20), ("svd-biased", 1), ("svd", 130)]
)
@pytest.mark.slow
def test_retrainings_equal_the_cpus(few, name, factors):
    work = [
        Retraining(0, np.array([4, 0, 1, 4]), sharing=[1, 2, 3, 4]),
        Retraining(1, few.history(1), seed=11),
        Retraining(4, np.array([5, 8, 12])),
    ]
    on_cpu, on_gpu = (
        train_model(name, few, SETTINGS | {"factors": factors, "device": device})
        for device in ("cpu", "cuda")
    )
    for key, array in on_cpu.parameters.items():
        np.testing.assert_allclose(on_gpu.parameters[key], array, atol=1e-6, rtol=0, strict=True)
    np.testing.assert_allclose(on_gpu.retrain(work), on_cpu.retrain(work), atol=1e-5, rtol=0)


def test_place_company_and_card_change_no_bit(few, monkeypatch, use_card, tmp_path):
    save_model(train_model("svd-biased", few, SETTINGS | {"device": "cuda"}), tmp_path / "m.npz")
    monkeypatch.setattr(cuda_engine, "_WARPS_A_PROCESSOR", 2)
    use_card(processors=1)
    model, some = load_model(tmp_path / "m.npz", few), Retraining(0, np.array([2, 9]))
    work = [some, *(Retraining(0, np.array([n])) for n in range(6)), Retraining(0, NOTHING)]
    scores = model.retrain([*work, work[3], some], threads=2)
    assert model._engine.group_size == 8
    np.testing.assert_array_equal(scores[7:], [model.scores(0), scores[3], scores[0]])
    assert len(np.unique(scores, axis=0)) == 8


def test_threads_and_torchs_default_dtype_change_no_bit(few):
    """The interpreter keeps a launch's state in globals, so two launches at once go wrong."""
    model = train_model("svd", few, SETTINGS | {"device": "cuda"})
    work = [[Retraining(0, np.array([n]))] for n in range(3)]
    expected = list(map(model.retrain, work))
    torch.set_default_dtype(torch.float64)
    try:
        with ThreadPoolExecutor(3) as pool:
            np.testing.assert_array_equal(list(pool.map(replace(model).retrain, work)), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_triton_of_an_old_torch_is_refused(few, triton, monkeypatch):
    monkeypatch.setattr(triton, "__version__", "3.2.0")
    with pytest.raises(InputError, match=r"Triton than 3\.2\.0: install torch 2\.7"):
        train_model("svd", few, {"device": "cuda"})


def test_the_group_fits_the_free_memory(planted, use_card):
    use_card(processors=132, memory=50e6)
    size = cuda_engine.CudaEngine(planted, SvdSettings(**SETTINGS), biased=True).group_size
    assert 30e6 < size * (planted.n_users + planted.n_items) * 33 * 4 < 50e6


def test_replay_explains_a_gpus_model_as_it_does_the_cpus(few):
    models = [train_model("svd", few, SETTINGS | {"device": each}) for each in ("cpu", "cuda")]
    on_cpu, on_gpu = (find_method("replay").rank(m, probe_model(m), 1).weights for m in models)
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-3)


def test_a_repeated_rating_is_refused(few):
    repeated = replace(few, items=np.where(few.items == 5, 0, few.items))
    with pytest.raises(InputError, match="twice"):
        train_model("svd", repeated, {"device": "cuda"})


@pytest.mark.slow
def test_the_kernel_compiles_for_an_h100_and_a_t4_and_always_fuses(tmp_path):
    changes = {
        "TRITON_INTERPRET": "0",
        "TRITON_DEFAULT_FP_FUSION": "0",
        "TRITON_CACHE_DIR": str(tmp_path),
    }
    environment = os.environ | changes | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
