from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from contrashift.errors import InputError
from planning.config import check_config
from planning.studies import methods_json, plan_experiments, plan_sensitivity

ROOT = Path(__file__).parents[2]


def planned(overlay):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, overlay)
    check_config(config)
    methods_json(config)
    return plan_experiments(config) + plan_sensitivity(config)


@pytest.mark.parametrize(
    "preset", sorted(ROOT.glob("workflow/presets/*.yaml")), ids=lambda p: p.stem
)
def test_each_preset_is_valid_and_has_its_own_folder(preset):
    assert planned(yaml.safe_load(preset.read_text()))[0].config["name"] == preset.stem


def test_the_default_is_the_papers_full_protocol():
    study = planned({})[0]
    assert (study.dataset, study.model, study.users, study.subsets) == ("ml-100k", "svd", 100, 100)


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
        ({"methods": ["kontra"]}, "methods: unknown method 'kontra'"),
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
