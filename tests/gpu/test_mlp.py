import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from contrashift import formats
from contrashift.benchmarks.plain_mlp import train_plainly
from contrashift.data.planted import planted_ratings
from contrashift.errors import InputError
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import MODEL_FILE, stored_model
from contrashift.models.base import Retraining
from contrashift.models.mlp import RECIPES
from contrashift.models.registry import load_model, save_model, train_model

cuda_engine = pytest.importorskip("contrashift.models.mlp.cuda_engine", reason="needs Triton")

NOTHING = np.empty(0, np.int64)
ONE_STEP = {"factors": 5, "epochs": 1, "batch_size": 100, "device": "cuda"}

pytestmark = pytest.mark.usefixtures("use_card")

# Compiles what the engine really launches, in place of running it.
COMPILE = """
import json
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.errors import OutOfResources
from contrashift.data.planted import planted_ratings
from contrashift.errors import InputError
from contrashift.kernels import cuda
from contrashift.models.mlp import cuda_engine
from contrashift.models.registry import train_model

TYPES = {"float32": "*fp32", "float64": "*fp64", "int8": "*i8", "int32": "*i32", "int64": "*i64"}

class Compiling:
    def __init__(self, kernel):
        self.kernel = kernel

    def __getitem__(self, grid):
        return self.compile

    def compile(self, *arguments, **options):
        constants = {name: options.pop(name) for name in list(options) if name.isupper()}
        types = ["i32" if type(a) is int else TYPES[str(a.dtype)[6:]] for a in arguments]
        kinds = types + ["constexpr"] * len(constants)
        signature = dict(zip(self.kernel.arg_names, kinds, strict=True))
        aligned = {(n,): [["tt.divisibility", 16]] for n, kind in enumerate(types) if "*" in kind}
        source = triton.compiler.ASTSource(self.kernel, signature, constants, aligned)
        compiled = triton.compile(source, GPUTarget("cuda", capability, 32), options)
        assert compiled.asm["cubin"] and "fma.rn" in compiled.asm["ptx"]
        assert "ld.global.v4" in compiled.asm["ptx"], "rows are not loaded 16 bytes a thread"
        if compiled.metadata.shared > 1024 * kilobytes:
            raise OutOfResources(compiled.metadata.shared, 1024 * kilobytes, "shared memory")
        products[factors] = constants["PRODUCTS"]

cuda.card = lambda: cuda.Card("cpu", "card", 1, 10**9)
cuda_engine.through_layers = Compiling(cuda_engine.through_layers)
cuda_engine.update_rows = Compiling(cuda_engine.update_rows)
products = {}
for name, factors in [("mlp", 16), ("mlp-smooth", 32), ("mlp", 64), ("mlp-smooth", 128)]:
    settings = {"factors": factors, "epochs": 2, "batch_size": 1024, "device": "cuda"}
    try:
        train_model(name, planted_ratings(users=9, items=14), settings)
    except InputError as error:
        products[factors] = str(error)
print(json.dumps(list(products.values())))
"""


def distance(first, second):
    return max(np.abs(a - b).max() for a, b in zip(first, second, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "factors", "batch_size"),
    [("mlp-smooth", 1, 10**6), ("mlp", 20, 7), ("mlp", 35, 40), ("mlp-smooth", 128, 10**6)],
)
def test_training_equals_the_plain_torch_loop_in_float64(name, factors, batch_size):
    ratings = planted_ratings(users=9, items=14, seed=1).select(np.s_[:45])
    sizes = {"factors": factors, "batch_size": batch_size, "epochs": 2, "seed": 3}
    model = train_model(name, ratings, sizes | {"device": "cuda"})
    plain = train_plainly(ratings, model.settings, NOTHING, np.float64)
    assert distance(model.network, plain) < 5e-5
    assert {array.dtype for array in model.parameters.values()} == {np.dtype(np.float32)}


@pytest.mark.slow
def test_seeds_train_together_and_agree_with_the_cpu(few, monkeypatch):
    sizes = {"factors": 5, "epochs": 2, "batch_size": 5, "learning_rate": 0.05}
    on_gpu, on_cpu = (
        train_model("mlp-smooth", few, sizes | {"device": d}) for d in ("cuda", "cpu")
    )
    work = [
        Retraining(1, np.array([2, 9]), seed=7, sharing=[3]),
        Retraining(0, np.array([4, 0, 4]), sharing=[4, 2]),
        Retraining(4, NOTHING, seed=8),
        Retraining(1, np.array([5]), seed=7),
    ]
    grouping = Mock(wraps=cuda_engine.group_by_seed)
    monkeypatch.setattr(cuda_engine, "group_by_seed", grouping)
    scores = on_gpu.retrain(work, threads=2)
    assert grouping.call_count == 1
    np.testing.assert_allclose(scores, on_cpu.retrain(work), atol=1e-5, rtol=0)
    assert np.abs(scores[0] - scores[-1]).max() > 1e-3
    np.testing.assert_array_equal(on_gpu.retrain(work[-1:])[0], scores[-1])


@pytest.mark.parametrize("name", RECIPES)
def test_too_many_factors_are_refused(few, name):
    with pytest.raises(InputError, match="at most 128 factors, not 129"):
        train_model(name, few, ONE_STEP | {"factors": 129})


def test_replicas_may_still_be_given_and_changes_nothing(few):
    plain, given = (train_model("mlp", few, ONE_STEP | more) for more in ({}, {"replicas": 4}))
    assert given.fingerprint == plain.fingerprint


@pytest.mark.parametrize("earlier", [{}, {"replicas": 256}], ids=["0.2", "0.3"])
def test_a_model_of_the_first_engine_opens_but_is_never_mixed_with_this_one(few, earlier, tmp_path):
    model, path = train_model("mlp", few, ONE_STEP), tmp_path / MODEL_FILE
    stored = ONE_STEP | {"seed": 0, "learning_rate": 0.01} | earlier
    save_model(replace(model, settings=stored), path)
    assert formats.MODEL.load(path)[0]["settings"] == stored
    old = load_model(path, few)
    np.testing.assert_array_equal(old.scores(0), model.scores(0))
    with pytest.raises(InputError, match="train it again"):
        old.retrain([Retraining(0, NOTHING)])
    new = stored_model(tmp_path, "mlp", few, stored)
    assert load_model(path, few).fingerprint == new.fingerprint == model.fingerprint
    assert Store(tmp_path, new).source != Store(tmp_path, old).source


@pytest.mark.slow
@pytest.mark.parametrize(
    ("capability", "kilobytes", "at_128"),
    [(90, 227, "tf32x3"), (80, 163, "ieee"), (89, 99, "ieee"), (75, 64, "too little shared")],
    ids=["H100", "A100", "RTX 4090", "T4"],
)
def test_the_kernels_compile_and_fit_the_cards_shared_memory(
    run_with_compiler, capability, kilobytes, at_128
):
    printed = run_with_compiler(f"capability, kilobytes = {capability}, {kilobytes}\n{COMPILE}")
    *narrower, widest = json.loads(printed)
    assert narrower == ["tf32x3"] * 3
    assert at_128 in widest
