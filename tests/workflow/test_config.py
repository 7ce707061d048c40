import re
from dataclasses import replace
from math import nan
from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from contrashift.errors import InputError
from contrashift.evaluation.design import Design
from planning.config import complete_config
from planning.plan import Plan
from planning.studies import plan_studies

ROOT = Path(__file__).parents[2]


def planned(overlay):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, overlay)
    complete_config(config)
    experiments, variants = plan_studies(config)
    return experiments + variants


@pytest.mark.parametrize(
    "preset", sorted(ROOT.glob("workflow/presets/*.yaml")), ids=lambda p: p.stem
)
def test_each_preset_is_valid_and_has_its_own_folder(preset):
    assert planned(yaml.safe_load(preset.read_text()))[0].config["name"] == preset.stem


def test_the_default_is_the_papers_full_protocol():
    study = planned({})[0]
    assert (study.dataset, study.model) == ("ml-100k", "svd")
    # The library's defaults are the config's, but for grids, which it takes from the methods.
    assert replace(study.design, tuning={}, top=(1,)) == Design(
        "ml-100k", study.design.methods, sizes=[1, 2, 3, 5], liked_by=["rating", "score"]
    )


def test_an_overlay_that_names_its_experiments_gets_the_methods_of_the_first_release():
    methods = planned({"experiments": [SVD]})[0].design.methods
    assert {"margin-liked", "replay-liked", "contra-rating"} <= set(methods)


def test_the_default_run_has_the_first_replicate_of_the_published_svd_study():
    reduced = planned(yaml.safe_load((ROOT / "workflow/presets/reduced.yaml").read_text()))
    ours, published = (
        next(s for s in plans if (s.dataset, s.key) == ("ml-100k", "svd-32-seed0-wide"))
        for plans in (planned({}), reduced)
    )
    assert (ours.design, ours.settings) == (published.design, published.settings)
    assert (len(ours.replicates), len(published.replicates)) == (1, 20)


def test_null_on_the_command_line_is_null():
    shift = {"featured_users": {"ml-1m": "null"}}
    config = planned({"data_folder": "null", "name": "null", "completion": {"shift": shift}})[
        0
    ].config
    assert (config["data_folder"], config["name"]) == (None, "null")
    assert config["completion"]["shift"]["featured_users"] == {"ml-1m": None}


@pytest.mark.parametrize(
    ("overlay", "devices"),
    [
        ({}, ["cpu", "cpu"]),
        ({"device": "auto"}, ["cpu", "cpu"]),
        ({"device": "cuda"}, ["cpu", "cuda"]),
        ({"device": "cuda", "device_for": ["svd", "mlp"]}, ["cuda", "cuda"]),
    ],
)
def test_only_an_explicit_cuda_selects_a_gpu(overlay, devices):
    svd, mlp, *_ = planned({"experiments": [SVD, SVD | {"model": "mlp"}], **overlay})
    assert [svd.settings.get("device", "cpu"), mlp.device] == devices


@pytest.mark.parametrize(
    ("model", "device", "note"),
    [
        ("svd", "cuda", "svd will train on the CPU.*device_for=.mlp,svd."),
        ("ease", "cuda", "No GPU is used.*"),
        ("mlp", "cuda", ""),
        ("svd", "cpu", ""),
    ],
)
def test_a_run_says_what_cuda_leaves_on_the_cpu(model, device, note):
    config = {"experiments": [{"dataset": "planted", "model": model}], "device": device}
    complete_config(config)
    assert re.fullmatch(note, Plan(config).device_note.removesuffix("."))


def test_shards_suit_the_device_unless_their_size_is_given():
    both = {"experiments": [SVD, SVD | {"model": "mlp"}], "device": "cuda"}
    assert [study.shard_size for study in planned(both)[:2]] == [1000, 10_000]
    assert [study.shard_size for study in planned(both | {"shard_size": 7})[:2]] == [7, 7]


def test_only_cells_of_the_grid_can_be_eligible():
    grid = {"factors": [32, 64], "learning_rates": [0.01, 0.00001]}
    mlp = grid | {"choose_among": {"factors": [64], "learning_rates": []}}
    study = planned({"mlp": mlp, "experiments": [SVD | {"model": "mlp"}]})[0]
    assert study.cells() == ["64_0.01", "64_1e-05"] and len(study.cells(eligible=False)) == 4


def test_nested_command_line_values_get_their_types():
    study = planned({"svd": {"factors": "8", "learning_rate": "1e-2"}})[0]
    assert (study.settings["factors"], study.settings["learning_rate"]) == (8, 0.01)


SVD = {"dataset": "planted", "model": "svd"}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"user": 5}, "unknown key 'user'; did you mean 'users'"),
        ({"svd": {"factor": 5}}, "unknown key 'svd.factor'"),
        ({"config_version": 2, "new_key": 5}, "config_version 2 is later than 1: upgrade"),
        ({"users": 0}, "users: 0 is less than"),
        ({"users": 3.0}, "users: 3.0 is not of type 'integer'"),
        ({"subsets": "many"}, "subsets: 'many' is not of type"),
        ({"name": "../up"}, "name: '../up' does not match"),
        ({"name": "published"}, "name: results/published holds"),
        ({"against": "lime"}, "against: 'lime' is not among"),
        ({"methods": ["kontra"]}, "methods: unknown method 'kontra'"),
        ({"tuning": {"svd": {"gamma": [1, 1.0]}}}, "tuning.svd.gamma: .* non-unique"),
        ({"tuning": {"svd": {"gamma": [nan]}}}, r"tuning.svd.gamma\[0\]: nan is not"),
        ({"svd": {"learning_rate": "nan"}}, "svd.learning_rate: nan is not"),
        ({"experiments": [SVD | {"tuning": {"influence": {"damping": [1, 1]}}}]}, "non-unique"),
        ({"mlp": {"choose_among": {"factors": [48]}}}, "48 is not in mlp.factors"),
        ({"experiments": [SVD | {"model": "mlp", "factors": 8}]}, "factors: the size of mlp"),
        ({"experiments": [SVD | {"skip_methods": ["x"]}]}, "skip_methods: unknown method 'x'"),
        ({"sensitivity": {"variants": [{"name": "as-printed"}]}}, "kept for the experiments"),
        (
            {"device": "cuda", "mlp": {"factors": [32, 256], "choose_among": {"factors": []}}},
            "on cuda the MLP takes at most 128 factors, not 256",
        ),
        ({"device_for": ["knn"]}, "device_for: 'knn' is not one of mlp, svd"),
        ({"models": {"svd": "a.py:f"}}, "'svd' is taken"),
        ({"replicates": 0}, "replicates: 0 is less than"),
        ({"sensitivity": {"base": {"replicates": 2}}}, "only an experiment is replicated"),
        ({"experiments": [SVD | {"model": "bpr"}]}, r"experiments\[0\]: bpr .*clicks"),
        ({"sizes": [25]}, "sizes: each must be smaller"),
        ({"experiments": [SVD | {"model": "knn"}]}, r"experiments\[0\].model: unknown model 'knn'"),
        ({"experiments": [SVD, SVD]}, r"experiments\[1\]: .* listed twice"),
        ({"experiments": [{"model": "svd"}]}, r"experiments\[0\]: 'dataset' is a required"),
        ({"explainers": {"mine": "no/such.py:f"}}, "does not exist: no/such.py"),
        ({"explainers": {"contra": "a.py:f"}}, "'contra' is taken"),
    ],
)
def test_a_wrong_key_or_value_gets_one_line_that_names_it(overlay, message):
    with pytest.raises(InputError, match=message) as error:
        planned(overlay)
    assert "\n" not in str(error.value)
