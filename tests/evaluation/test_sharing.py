"""Several users in one retraining."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from contrashift.evaluation.counterfactuals import Counterfactuals
from contrashift.evaluation.design import Design
from contrashift.evaluation.outcomes import retrain
from contrashift.evaluation.removals import Sampler
from contrashift.evaluation.shards import Series, Shard
from contrashift.models.base import Retraining
from contrashift.models.registry import train_model
from reproduction.contra.sharing import check_sharing

WIDE = Design(
    "planted",
    ["contra", "blind", "margin"],
    users=14,
    tuning_users=6,
    subsets=12,
    sizes=[1, 3],
    users_per_retraining=4,
    users_alone=20,
    placebos=2,
    tuning={"svd": {"gamma": [0.5], "target": [1]}},
)


@pytest.fixture(scope="module")
def model(planted):
    return train_model("svd", planted, {"learning_rate": 0.03})


@pytest.fixture(scope="module")
def wide(model, run_study):
    return run_study(model, WIDE)


def groups_of(planted, part, design=WIDE):
    block, sampler = design.block(part), Sampler(planted, "planted", 0.1, design.fresh_seeds)
    return sampler.groups(block.series, block.whole, design.draw_users(planted))


def test_each_user_is_in_one_group_of_each_number_and_groups_are_drawn_anew(planted):
    groups = groups_of(planted, "scored")
    assert sorted({len(group) for group in groups}) == [3, 4] and len(groups) == 4 * 12
    scored = WIDE.draw_users(planted)[6:]
    drawn = Counter((each.user, each.number) for group in groups for each in group)
    assert drawn == {(user, number): 1 for user in scored for number in range(12)}
    assert len({tuple(each.user for each in group) for group in groups}) > 40


def test_a_shared_subset_is_the_one_that_is_retrained_alone(planted):
    shared, alone = (
        {(r.user, r.number): r.removed.tolist() for g in groups_of(planted, "scored", d) for r in g}
        for d in (WIDE, replace(WIDE, users_per_retraining=1))
    )
    assert shared == alone


def test_a_placebo_takes_as_much_from_as_many_other_users(planted):
    placebos = [group for group in groups_of(planted, "controls") if group[0].number >= 2]
    assert len(placebos) == 4 * 2
    for group in placebos:
        donors = {int(user) for each in group for user in planted.users[each.removed]}
        assert len(donors) == len(group) and not donors & {each.user for each in group}
        assert all(len(r.removed) == round(len(planted.history(r.user)) / 10) for r in group)


@pytest.mark.parametrize("part", ["scored", "controls"])
def test_a_group_has_one_seed(planted, part):
    seeds = [{r.seed for r in g} for g in groups_of(planted, part, replace(WIDE, fresh_seeds=True))]
    assert {len(each) for each in seeds} == {1} and len(set.union(*seeds)) > 10


def test_each_user_reads_what_surprise_gives_without_the_whole_group(planted, model):
    group = groups_of(planted, "scored")[0]
    surprise = train_model("svd", planted, {**model.settings, "engine": "surprise"})
    removed = np.concatenate([each.removed for each in group])
    for removal, outcome in zip(group, retrain(model, [group]), strict=True):
        (scores,) = surprise.retrain([Retraining(removal.user, removed)])
        assert outcome.base_scores == pytest.approx(scores[outcome.base_items], abs=1e-4)
        assert outcome.removed_scores == pytest.approx(
            scores[planted.items[removal.removed]], abs=1e-4
        )
        (alone,) = retrain(model, [[removal]])
        assert outcome.base_scores != pytest.approx(alone.base_scores, abs=1e-4)


def test_names_of_series_and_shards_read_back():
    block = replace(WIDE, fresh_seeds=True).block("controls")
    assert block.series.name == "controls-fresh-seeds-by4-of-users6-19"
    assert (Series.parse(block.series.name), Shard.parse(block.whole.name)) == (
        block.series,
        block.whole,
    )


def test_no_model_lacks_two_explanations_of_one_user(model, wide):
    explained = {name: study.explanations for name, study in wide.studies.items()}
    groups = Counterfactuals(model, WIDE, wide.studies["main-wide"].users).groups(explained)
    assert all(3 <= len({each.user for each in group}) == len(group) <= 4 for group in groups)


def test_a_methods_rows_do_not_depend_on_the_other_methods(model, wide, run_study):
    fewer = run_study(model, replace(WIDE, methods=["margin"])).tables["explanations"]
    own = wide.tables["explanations"].query("method == 'margin'").reset_index(drop=True)
    pd.testing.assert_frame_equal(fewer, own)


def test_the_check_on_sharing_agrees_with_a_study_that_retrains_alone(model, wide):
    alone = retrain(
        model, [[r] for p in ("tuning", "scored") for g in groups_of(model.ratings, p) for r in g]
    )
    shared = retrain(model, [g for p in ("tuning", "scored") for g in groups_of(model.ratings, p)])
    for name, variant in WIDE.variants.items():
        a, b = (np.array([each.changed(variant) for each in side]) for side in (alone, shared))
        rows = (
            check_sharing(wide.steps)["sharing"].query(f"variant == {name!r}").set_index("metric")
        )
        assert 50 < rows["value"]["agreement"] == pytest.approx(100 * np.mean(a == b))
        assert rows["value"]["among_changes"] == pytest.approx(100 * (a & b).sum() / (a | b).sum())
        assert (a != b).any() and list(rows.loc["m_contra_difference", "method"]) == WIDE.methods


def test_as_printed_is_a_study_in_which_removed_items_may_return(model, wide, run_study):
    returning = run_study(model, replace(WIDE, removed_may_return=True, as_printed=False))
    for name in ("explanations", "controls", "examples", "comebacks"):
        printed = wide.tables[name].query("variant == 'as-printed-wide'").reset_index(drop=True)
        pd.testing.assert_frame_equal(
            returning.tables[name].assign(variant="as-printed-wide", as_printed=True), printed
        )
    changed = wide.tables["controls"].query("control == 'own_subset'").set_index("variant")["value"]
    assert changed["main-wide"] < changed["as-printed-wide"]


def test_too_few_tuning_users_for_a_group_leave_the_check_to_scored_ones(model, run_study):
    design = replace(WIDE, tuning_users=2, users=8, users_alone=3, methods=["blind"], subsets=4)
    assert design.block("alone").indices == range(2, 5)
    rows = check_sharing(run_study(model, design).steps)["sharing"].query("metric == 'agreement'")
    assert set(zip(rows["users"], rows["largest_group"], strict=True)) == {(3, 4)}
