"""Top-K lists and masked histories, against whole rankings that are worked out here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from contrashift.evaluation.design import Design, Variant
from contrashift.evaluation.masking import mask_rankings
from contrashift.evaluation.outcomes import retrain
from contrashift.evaluation.removals import Sampler
from contrashift.explain.case import Case
from contrashift.models.base import Retraining
from contrashift.models.registry import probe_model, train_model
from contrashift.report.results import where

DESIGN = Design(
    "planted",
    ["random", "similarity", "leave-one-out"],
    users=10,
    tuning_users=4,
    subsets=8,
    sizes=[1, 6],
    top=[1, 3],
    placebos=1,
    removed_fraction=0.3,
)


@pytest.fixture(scope="module")
def ease(planted):
    clicks = replace(planted, values=np.ones(len(planted)), kind="clicks")
    return train_model("ease", clicks, {"penalty": 20, "seed": 0})


@pytest.fixture(scope="module")
def finished(ease, run_study):
    return run_study(ease, DESIGN)


def rank_of(item, scores, excluded):
    order = np.argsort(-scores, kind="stable")
    return [each for each in order if each not in excluded].index(item)


@pytest.mark.parametrize("may_return", [False, True])
def test_leaving_the_list_is_what_the_whole_ranking_says(svd, planted, may_return):
    sampler, seen = Sampler(planted, "planted", 0.7, fresh_seeds=False), set()
    removals = [sampler.subset(user, 0) for user in range(40)]
    for removal, outcome in zip(removals, retrain(svd, [[r] for r in removals]), strict=True):
        (scores,) = svd.retrain([Retraining(removal.user, removal.removed)])
        barred = np.setdiff1d(planted.history(removal.user), removal.removed if may_return else [])
        rank = rank_of(outcome.base_items[0], scores, planted.items[barred])
        for top in (1, 2, 5, 10):
            assert outcome.changed(Variant(may_return, top)) == (rank >= top)
            seen.add((top, rank >= top))
    assert {(1, False), (5, True), (5, False)} <= seen


def test_masks_give_what_a_dense_ease_gives(ease):
    ratings, stream = ease.ratings, np.random.default_rng(0)
    x = np.zeros((ratings.n_users, ratings.n_items))
    x[ratings.users, ratings.items] = 1
    inverse = np.linalg.inv(x.T @ x + 20 * np.eye(ratings.n_items))
    weights = np.eye(ratings.n_items) - inverse / np.diag(inverse)
    cases = [Case(ease, probe_model(ease), user) for user in range(8)]
    orders = [[stream.permutation(len(case.history)) for case in cases] for _ in range(2)]

    def rank(case, hidden, may_return=False):
        kept = np.delete(case.history, hidden)
        return rank_of(case.item, weights[kept].sum(axis=0), kept if may_return else case.history)

    for masked, own in zip(mask_rankings(cases, orders, [2, 9]), orders, strict=True):
        for row, (case, order) in enumerate(zip(cases, own, strict=True)):
            for variant in (Variant(), Variant(True, 3)):
                ranks = [rank(case, order[:size], variant.removed_may_return) for size in (2, 9)]
                expected = [each >= variant.list_length for each in ranks]
                assert masked.changed(variant)[row].tolist() == expected
            counts = np.cumsum([0, *map(len, np.array_split(order, 10))])
            shares = masked.shares(Variant(list_length=5))
            for found, ranking in ((shares["pos"], order), (shares["neg"], order[::-1])):
                assert found[row] == np.mean([rank(case, ranking[:n]) < 5 for n in counts])


def test_masking_nothing_changes_nothing_where_the_user_is_refitted(svd):
    cases = [Case(svd, probe_model(svd), user) for user in range(30)]
    (masked,) = mask_rankings(cases, [[np.arange(len(case.history)) for case in cases]], [0, 15])
    nothing, many = masked.changed(Variant()).T
    assert not nothing.any() and many.any()


def test_a_longer_list_adds_rows_and_no_subset_and_leaves_the_others_alone(
    ease, finished, run_study
):
    first = run_study(ease, replace(DESIGN, top=[1]))
    table = finished.tables["explanations"]
    pd.testing.assert_frame_equal(
        table[table["variant"] != "main-top3"].reset_index(drop=True), first.tables["explanations"]
    )
    changed = where(finished.tables["controls"], control="own_subset").set_index("variant")["value"]
    assert 0 < changed["main-top3"] < changed["main"]


def test_the_table_on_masking_follows_from_the_two_metrics(finished):
    study = finished.studies["main"]
    masked = np.array([each.masked.changed(Variant()) for each in study.explanations.values()])
    retrained = np.reshape(
        [
            study.counterfactuals[method][user][size].changed()
            for method in study.explanations
            for user in range(10)
            for size in DESIGN.sizes
        ],
        masked.shape,
    )
    rows = where(finished.tables["masking"], variant="main")
    overall = rows[rows["method"].isna()].set_index("metric")["value"]
    assert overall["agreement"] == pytest.approx(100 * np.mean(masked == retrained))
    both, either = (masked & retrained).sum(), (masked | retrained).sum()
    assert overall["among_changes"] == pytest.approx(100 * both / either)
    means = (each.mean(axis=(1, 2)) for each in (masked, retrained))
    assert overall["rank_correlation"] == pytest.approx(spearmanr(*means).statistic)
    pos = where(rows, metric="pos").set_index("method")["value"]
    assert pos["leave-one-out"] < pos["random"]
