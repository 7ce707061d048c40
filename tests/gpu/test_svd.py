from dataclasses import replace

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.models.base import Retraining
from contrashift.models.registry import probe_model, train_model

NOTHING = np.empty(0, dtype=int)
SETTINGS = {"factors": 20, "epochs": 2, "learning_rate": 0.05, "regularisation": 0.1, "seed": 3}

pytestmark = pytest.mark.usefixtures("use_card")

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from contrashift.models.svd.cuda_kernel import kernel_shape, run_epoch

types = "*fp32 *fp32 *fp32 *fp32 *fp32 *i32 *i32 *fp32 *i32 *i64 i32 i32 fp32 fp32".split()
signature = dict(zip(run_epoch.arg_names, types + ["constexpr"] * 3, strict=True))
aligned = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(types) if "*" in kind}
cases = [(32, False, 90), (2048, True, 90), *((32, True, card) for card in (90, 80, 89, 75))]
for factors, biased, card in cases:
    options = kernel_shape(factors)
    constants = {"BLOCK": options.pop("BLOCK"), "WIDTH": options.pop("WIDTH"), "BIASED": biased}
    source = triton.compiler.ASTSource(run_epoch, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", card, 32), options)
    assert kernel.asm["cubin"] and f".target sm_{card}" in kernel.asm["ptx"]
    assert "ld.global.v4" in kernel.asm["ptx"], "rows are not loaded 16 bytes a thread"
    assert "fma.rn" in kernel.asm["ptx"], "the environment has changed the rounding"
    assert kernel.metadata.shared <= 64 * 1024
    print(card)
"""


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


def test_the_triton_of_an_old_torch_is_refused(few, triton, monkeypatch):
    monkeypatch.setattr(triton, "__version__", "3.2.0")
    with pytest.raises(InputError, match=r"Triton than 3\.2\.0: install torch 2\.7"):
        train_model("svd", few, {"device": "cuda"})


def test_replay_explains_a_gpus_model_as_it_does_the_cpus(few):
    models = [train_model("svd", few, SETTINGS | {"device": each}) for each in ("cpu", "cuda")]
    on_cpu, on_gpu = (find_method("replay").rank(m, probe_model(m), 1).weights for m in models)
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-3)


def test_a_repeated_rating_is_refused(few):
    repeated = replace(few, items=np.where(few.items == 5, 0, few.items))
    with pytest.raises(InputError, match="twice"):
        train_model("svd", repeated, {"device": "cuda"})


@pytest.mark.slow
def test_the_kernel_compiles_for_four_cards_and_always_fuses(run_with_compiler):
    assert run_with_compiler(COMPILE).split() == ["90", "90", "90", "80", "89", "75"]
