from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from contrashift.evaluation.counterfactuals import Counterfactuals
from contrashift.evaluation.design import Design, Variant
from contrashift.evaluation.explanations import explain_users
from contrashift.evaluation.further import datamodel, from_another_seed, transfer
from contrashift.evaluation.metrics import Trials, m_contra
from contrashift.evaluation.outcomes import retrain
from contrashift.evaluation.removals import Sampler
from contrashift.evaluation.statistics import rank_correlation
from contrashift.evaluation.study import Study
from contrashift.explain.case import Case
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model
from reproduction.contra.ceiling import ceiling, held_out_half, in_sample
from reproduction.contra.further import smallest_by_user, smallest_summary

USERS, SIZES = range(12), [1, 5]
METHODS = [find_method(name) for name in ("random", "influence", "margin", "replay-liked")]
OPTIONS = {method.name: {} for method in METHODS} | {"replay-liked": {"liked_by": "score"}}


@pytest.fixture(scope="module")
def study(svd, planted):
    sampler = Sampler(planted, "planted", 0.1, fresh_seeds=False)
    explained = {m.name: explain_users(svd, m, USERS, 5, OPTIONS[m.name])[0] for m in METHODS}
    subsets = [retrain(svd, [[sampler.subset(user, n)] for n in range(20)]) for user in USERS]
    design = Design("planted", list(explained), sizes=SIZES, as_printed=False)
    counterfactuals = Counterfactuals(svd, design, USERS)
    without = retrain(svd, counterfactuals.groups({"main": explained}))
    matched = counterfactuals.match(explained, [[each] for each in without])
    return Study(svd, svd, design, Variant(), USERS, explained, subsets, matched)


def random_subsets(stream, count, history, size):
    return stream.random((count, history)).argsort(axis=1) < size


def values(rows, *keys):
    return pd.DataFrame(rows).set_index(list(keys))["value"]


@pytest.mark.parametrize("seed", range(5))
def test_the_in_sample_bound_against_every_explanation(seed):
    stream = np.random.default_rng(seed)
    trials = Trials(random_subsets(stream, 30, 8, 3), stream.random(30) < 0.4)
    for size in (1, 2, 3):
        every = [np.array(each) for each in combinations(range(8), size)]
        assert in_sample(trials, [size]) == pytest.approx(max(m_contra(trials, e) for e in every))
        literal = max(m_contra(trials, e, "literal") for e in every)
        assert literal - 1e-12 <= in_sample(trials, [size], "literal")[0] <= 1 / size


def test_the_held_out_half_finds_a_planted_cause():
    removed = random_subsets(np.random.default_rng(0), 200, 20, 2)
    assert held_out_half(Trials(removed, removed[:, 7]), [1]) == [1]


def test_on_noise_the_held_out_half_is_at_chance_and_the_in_sample_bound_far_above():
    stream = np.random.default_rng(0)
    noise = [
        Trials(random_subsets(stream, 100, 30, 3), stream.random(100) < 0.15) for _ in range(100)
    ]
    assert np.mean([held_out_half(t, [1]) for t in noise]) == pytest.approx(0.1, abs=0.02)
    assert np.mean([in_sample(t, [1]) for t in noise]) > 0.2


def test_the_ceiling_leaves_out_the_users_that_m_contra_does(study):
    unchanged = sum(not trials.changed.any() for trials in study.trials)
    assert 0 < unchanged < len(USERS)
    assert {row["users_left_out"] for row in ceiling(study)} == {unchanged}


def test_rank_correlation_is_spearmans_with_ties():
    a, b = np.random.default_rng(0).integers(0, 5, (2, 40))
    assert rank_correlation(a, b) == pytest.approx(spearmanr(a, b).statistic)
    assert np.isnan(rank_correlation(a, 0 * b))


def test_replay_predicts_retrained_scores_best(study):
    table = datamodel(study, METHODS, OPTIONS, {})
    scores = values(table, "method", "target", "prediction")
    assert 0.3 < scores["influence", "score", "sum"] < scores["replay", "score", "sum"]
    assert 0.3 < scores["margin", "lead", "sum"] < scores["replay", "lead", "sum"]
    assert scores["replay", "lead", "whole"] > 0.95


def test_datamodel_takes_the_tuned_options_and_skips_methods_that_predict_nothing(study):
    light, heavy = (
        datamodel(study, METHODS[1:2], {"influence": {"scope": "user", "damping": d}}, {})
        for d in (1, 1e3)
    )
    assert light["value"].item() != heavy["value"].item()
    assert datamodel(study, [find_method("contra")], {"contra": {}}, {}).empty


def test_everything_carries_over_to_the_same_model(study):
    assert {row["value"] for row in transfer(study, study.model, METHODS, OPTIONS, {})} == {100}


def test_a_part_carries_over_to_another_seed(study):
    rows = pd.DataFrame(transfer(study, from_another_seed(study.model), METHODS, OPTIONS, {}))
    found = values(rows, "method", "metric")
    chances = rows[rows["metric"] == "overlap"].set_index("method")["chance"]
    lengths = np.diff(study.model.ratings.user_starts)[USERS]
    assert chances["random"] == pytest.approx(np.mean(500 / lengths))
    assert chances["replay-liked"] > chances["margin"]
    assert chances["influence"] < found["influence", "overlap"] < 100


def test_a_given_items_rivals_are_those_behind_it(svd):
    case = Case(svd, probe_model(svd), 3)
    given = Case(svd, case.probe, 3, asked=int(case.rivals(2)[1]))
    assert given.rivals(3).tolist() == case.rivals(5)[2:].tolist()


def test_a_smallest_explanation_of_one_goes_with_a_single_rating_that_changes_it(study):
    table = smallest_by_user(study.model, probe_model(study.model), USERS)
    changed = [study.counterfactuals["margin"][user][1].changed() for user in USERS]
    assert any(changed)
    assert (table["size"][changed] == 1).all()
    assert (table["replacement"] != table["recommendation"]).all()


def test_the_smallest_are_refused_on_a_model_that_retraining_does_not_repeat(svd):
    shifted = replace(svd, parameters={**svd.parameters, "p": svd.parameters["p"] + 1e-4})
    with pytest.raises(ValueError, match="nothing removed differs"):
        smallest_by_user(shifted, probe_model(shifted), [0])


def test_the_summary_worked_out_on_paper():
    by_user = pd.DataFrame(
        {
            "found": [True, True, True, True, False],
            "size": pd.array([1, 2, 9, 1, None], "Int64"),
            "confirmed": [True, True, True, False, False],
            "predicted_size": pd.array([1, 3, 8, 1, None], "Int64"),
        }
    )
    summary = values(smallest_summary(by_user), "metric")
    assert summary[["found", "confirmed", "confirmed_as_predicted"]].tolist() == [80, 75, 50]
    assert summary[["at_most_1", "at_most_5", "at_most_10"]].tolist() == [20, 40, 60]
    assert summary[["mean_size", "median_size"]].tolist() == [4, 2]
    assert np.isnan(values(smallest_summary(by_user[4:]), "metric")["median_size"])
