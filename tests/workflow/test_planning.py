import json
from collections import Counter
from itertools import product

import numpy as np
import pytest
import yaml
from contrashift.studies.contra.shard import Shard

from contrashift.errors import InputError
from planning.shards import cover
from planning.studies import plan_experiments, plan_sensitivity
from tests.workflow.runs import ROOT


def pairs(shards):
    return Counter(pair for shard in shards for pair in product(shard.places, shard.numbers))


@pytest.mark.parametrize(("size", "jobs"), [(1000, 10), (100, 100), (1, 10_000)])
def test_shards_go_down_to_one_a_user_and_one_a_model(size, jobs):
    assert len(cover(Shard(range(20, 120), range(100)), [], size)) == jobs


@pytest.mark.parametrize("seed", range(20))
def test_any_run_of_changes_covers_each_retraining_exactly_once(seed):
    random, finished = np.random.default_rng(seed), []
    for _ in range(4):
        first, users, subsets, size = random.integers(1, [5, 12, 12, 40]).tolist()
        block = Shard(range(first, first + users), range(subsets))
        added = cover(block, finished, size)
        assert all(len(shard) <= size and Shard.parse(shard.name) == shard for shard in added)
        assert set(pairs(added)) == set(pairs([block])) - set(pairs(finished))
        assert set(pairs(finished + added).values()) == {1}
        finished += [shard for shard in added if random.random() < 0.7]


def test_a_variants_tuning_replaces_only_the_options_that_it_names():
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    own = {"name": "fixed", "tuning": {"influence": {"damping": [7]}}}
    config["sensitivity"]["variants"] = [own, {"name": "base"}]
    fixed, base = (json.loads(plan.grids_json) for plan in plan_sensitivity(config))
    assert fixed == base | {"influence": {"scope": ["all", "user"], "damping": [7]}} != base


def test_a_studys_protocol_has_its_own_choices_and_nothing_that_leaves_its_scores_alone():
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    own = {"name": "own", "fresh_seeds": True, "tuning": {"influence": {"damping": [7]}}}
    config["sensitivity"]["variants"] = [own, {"name": "base"}]
    changed, base = (json.loads(plan.protocol_json) for plan in plan_sensitivity(config))
    assert dict(base, **{"protocol.fresh_seeds": True, "tuning.influence.damping": [7]}) == changed
    assert base != changed and base["svd.epochs"] == config["svd"]["epochs"]
    config["svd"]["engine"], config["tuning"]["mlp"]["steps"] = "surprise", [1]
    assert json.loads(plan_sensitivity(config)[1].protocol_json) == base


def test_further_variants_follow_the_others_and_may_not_repeat_them():
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    before = [(plan.dataset, plan.variant) for plan in plan_sensitivity(config)]
    config["sensitivity"]["further_variants"] = [{"name": "base", "dataset": "ml-1m"}]
    after = [(plan.dataset, plan.variant) for plan in plan_sensitivity(config)]
    assert after == [*before, ("ml-1m", "base")]
    config["sensitivity"]["further_variants"].append({"name": "base"})
    with pytest.raises(InputError, match=r"further_variants\[1\].*listed twice"):
        plan_sensitivity(config)


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"shard_size": 7}, True),
        ({"sizes": [1]}, False),
        ({"experiments": [{"dataset": "ml-100k", "model": "svd", "fresh_seeds": True}]}, False),
    ],
)
def test_an_experiments_protocol_follows_the_config(change, is_same):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    before, after = (plan_experiments(each)[0].protocol_json for each in (config, config | change))
    assert (before == after) == is_same
