from collections import Counter

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.evaluation.shards import Shard
from planning.config import complete_config
from planning.plan import cover
from planning.studies import plan_studies


def pairs(shards):
    return Counter(pair for shard in shards for pair in shard.slots())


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


def variants(*entries, **overlay):
    config = {"sensitivity": {"variants": list(entries)}, **overlay}
    complete_config(config)
    return plan_studies(config)[1]


OWN = {"name": "own", "fresh_seeds": True, "tuning": {"influence": {"damping": [7]}}}


def test_a_variants_tuning_replaces_only_the_options_that_it_names():
    own, base = (plan.design.tuning for plan in variants(OWN, {"name": "base"}))
    assert own == base | {"influence": {"scope": ["all", "user"], "damping": [7]}} != base


@pytest.mark.parametrize(
    ("entry", "overlay", "differences"),
    [
        (OWN, {}, {"protocol.fresh_seeds", "tuning.influence.damping"}),
        ({}, {"sizes": [1], "svd": {"epochs": 3}}, {"sizes", "svd.epochs"}),
        ({"users_per_retraining": 2}, {}, {"users_per_retraining"}),
        (
            {},
            {"shard_size": 7, "svd": {"engine": "surprise"}, "tuning": {"mlp": {"steps": [1]}}},
            set(),
        ),
    ],
)
def test_a_studys_protocol_has_all_that_changes_its_scores_and_no_more(entry, overlay, differences):
    (base,), (changed,) = variants({"name": "a"}), variants(entry | {"name": "a"}, **overlay)
    assert {
        k for k, choice in changed.protocol.items() if base.protocol.get(k) != choice
    } == differences


def test_further_variants_follow_the_others_and_may_not_repeat_them():
    def with_further(*further):
        return variants(
            sensitivity={"variants": [{"name": "base"}], "further_variants": list(further)}
        )

    assert [p.dataset for p in with_further({"name": "base", "dataset": "ml-1m"})] == [
        "ml-100k",
        "ml-1m",
    ]
    with pytest.raises(InputError, match=r"further_variants\[0\].*listed twice"):
        with_further({"name": "base"})
