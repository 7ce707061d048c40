from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from contrashift.completion.api import complete
from contrashift.completion.comparison import training_mask
from contrashift.completion.fit import fit_tensor
from contrashift.completion.list_changes import Changes, everyones_lists
from contrashift.completion.tensor import Tensor
from contrashift.errors import InputError
from reproduction.completion.methods import Fitter
from reproduction.completion.shift import ShiftStudy, histogram_of
from reproduction.completion.tables import (
    describe_lists,
    describe_matrix,
    split_errors,
    summarise_gaps,
)
from reproduction.completion.three_way import (
    planted_tensor,
    read_depaulmovie,
    three_way_errors,
)

METHODS = Fitter(svd_factors=8, puresvd_rank=8, seed=0)


@pytest.fixture(scope="module")
def matrix(planted):
    return Tensor.from_ratings(planted)


@pytest.mark.parametrize("method", ["baseline", "svd", "svd-biased"])
def test_comparisons_equal_surprise(matrix, every_cell, method):
    surprise = pytest.importorskip("surprise")
    rows = pd.DataFrame({"user": matrix.index[0], "item": matrix.index[1], "r": matrix.values})
    trainset = surprise.Dataset.load_from_df(rows, surprise.Reader()).build_full_trainset()
    svd = surprise.SVD(n_factors=8, biased=method == "svd-biased", random_state=0)
    theirs = (surprise.BaselineOnly(verbose=False) if method == "baseline" else svd).fit(trainset)
    cells = every_cell((30, 40))
    expected = [theirs.predict(u, i, clip=False).est for u, i in zip(*cells, strict=True)]
    np.testing.assert_allclose(METHODS.fit(method, matrix).estimate(cells), expected, atol=1e-4)


def test_svd_answers_on_the_ratings_own_scale(matrix):
    stars = METHODS.fit("svd-biased", matrix).estimate(matrix.index)
    percent = METHODS.fit("svd-biased", matrix.with_values(25 * matrix.values - 25))
    np.testing.assert_allclose(percent.estimate(matrix.index), 25 * stars - 25, atol=1e-6)


@pytest.mark.parametrize(("shape", "rank"), [((20, 30), 4), ((30, 20), 4), ((6, 9), 50)])
def test_puresvd_equals_a_dense_truncated_svd(random_tensor, every_cell, shape, rank):
    tensor, dense = random_tensor(shape, 0.4, 0), np.zeros(shape)
    dense[tensor.index] = tensor.values
    u, s, vt = np.linalg.svd(dense, full_matrices=False)
    found = Fitter(8, rank, 0).fit("puresvd", tensor).estimate(every_cell(shape))
    np.testing.assert_allclose(found, (u[:, :rank] * s[:rank] @ vt[:rank]).ravel(), atol=1e-9)


def test_splits_are_nested_and_differ_between_repeats():
    small, large = training_mask(1000, 0.2, 0, 0), training_mask(1000, 0.7, 0, 0)
    assert (small.sum(), large.sum(), (small & large).sum()) == (200, 700, 200)
    assert (small != training_mask(1000, 0.2, 0, 1)).any()


def test_errors_are_on_held_out_determined_entries_and_gaps_are_paired(matrix):
    splits = split_errors(matrix, 0.06, 4, METHODS).assign(dataset="planted")
    sc, uc = (splits[splits["method"] == method] for method in ("sc", "uc"))
    mask = training_mask(len(matrix), 0.06, 0, 0)
    test = matrix.take(~mask)
    errors = fit_tensor(matrix.take(mask)).predict(test.index) - test.values
    assert sc.iloc[0]["undetermined"] == np.isnan(errors).sum() > 0
    assert sc.iloc[0]["rmse"] == pytest.approx(np.sqrt(np.nanmean(errors**2)))
    assert sc.iloc[0]["mae"] == pytest.approx(np.nanmean(np.abs(errors)))
    gap = summarise_gaps(splits).query("method == 'uc' and metric == 'mae'").iloc[0]
    expected = stats.ttest_rel(uc["mae"], sc["mae"]).confidence_interval()
    assert (gap["ci_low"], gap["ci_high"]) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["sc", "uc"])
def test_everyones_lists_equal_the_librarys_even_in_disconnected_data(planted, matrix, method):
    kept = planted.users % 2 == planted.items % 2
    halves = matrix.take(kept)
    fit = METHODS.with_fixed_hyperparameters(method, halves)(halves)
    lists = everyones_lists(method, halves, 50)(fit)
    ratings = replace(planted, users=halves.index[0], items=halves.index[1], values=halves.values)
    completion = complete(ratings, method=method)
    assert (lists < 0).any()
    for user in range(0, planted.n_users, 7):
        listed = [planted.item_ids[item] for item in lists[user] if item >= 0]
        assert listed == completion.top_n(planted.user_ids[user], 50, min_ratings=1).index.tolist()


def test_sc_ranks_alike_for_everyone(matrix):
    rankings = describe_lists(matrix, METHODS).set_index("method")["distinct_rankings"]
    assert rankings["sc"] == rankings["uc"] == 1 < rankings["puresvd"]


def test_changes_worked_out_by_hand():
    before = np.array([[1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3]])
    after = np.array([[1, 2, 3], [2, 1, 3], [1, 2, 9], [1, 3, 2]])
    changes = Changes(before, after, np.zeros((4, 3)))
    totals = [changes.totals(n) for n in (1, 2, 3)]
    assert [(t["users_changed"], t["sets_changed"]) for t in totals] == [(1, 1), (2, 1), (3, 1)]
    bins = [(each["users"], each["users_by_set"]) for each in histogram_of(changes, 3)]
    assert bins == [(1, 3), (1, 1), (2, 0), (0, 0)]


def test_only_the_invariant_method_leaves_others_alone(planted):
    study = ShiftStudy(planted, METHODS, 1, [5, 50])
    users = study.chosen_users(None, 3)
    assert [planted.values[planted.history(user)].max() for user in users] == [4, 4, 4]
    table, histogram = study.run(users)
    worst = table.groupby(["experiment", "method"])[["users_changed", "largest_score_change"]].max()
    for (experiment, method), (changed, moved) in worst.iterrows():
        invariant = experiment == "none" or (experiment, method) in [
            ("shift", "sc"),
            ("shift", "sc-svd"),
            ("shift", "centred-svd"),
            ("scale", "uc"),
        ]
        assert (changed == 0, moved < 1e-9) == (invariant, invariant)
    assert set(histogram.groupby(["method", "top_n"])["users"].sum()) == {planted.n_users - 1}


def test_the_large_rank_is_the_same_shift_at_a_share_of_the_smaller_dimension(planted):
    shared = ShiftStudy(planted, METHODS, 1, [50], puresvd_share=0.15)
    direct = ShiftStudy(planted, Fitter(svd_factors=8, puresvd_rank=18, seed=0), 1, [50])
    ours, theirs = (study.run(study.chosen_users(None, 1))[0] for study in (shared, direct))
    moved = [
        table.query("method == 'puresvd' and experiment == @name")["largest_score_change"].item()
        for table, name in ((ours, "shift-large-rank"), (theirs, "shift"), (ours, "shift"))
    ]
    assert moved[0] == moved[1] != moved[2]


def test_a_named_user_comes_first_and_must_be_eligible(planted):
    study = ShiftStudy(planted, METHODS, 1, [5])
    eligible = study.eligible_users()
    users = study.chosen_users(planted.user_ids[eligible[-1]], 1000)
    assert users == [eligible[-1], *eligible[:-1]]
    with pytest.raises(InputError, match="needs a highest rating of 4"):
        study.chosen_users(planted.user_ids[planted.users[planted.values.argmax()]], 3)


def test_table_1_worked_out_by_hand():
    matrix = Tensor((np.array([0, 0, 1]), np.array([0, 1, 2])), np.array([0, 2, 5]), (2, 3))
    assert describe_matrix(matrix).iloc[0].tolist() == [2, 3, 3, 50, 0, 5, 2, False]


def test_pairwise_shifts_find_planted_pairwise_effects():
    table = three_way_errors(planted_tensor(), 0.8, 2, 0)
    sc = table.query("method == 'sc' and metric == 'rmse'").set_index("model")
    assert sc.loc["k=1", "value"] < 0.8 * sc.loc[["k=2", "matrix"], "value"].min()
    assert sc.loc["k=1", "undetermined"] > sc.loc["k=2", "undetermined"] == 0


def test_depaulmovie_is_read_whole(real_data):
    tensor = read_depaulmovie(real_data("depaulmovie") / "ratings.txt")
    assert (tensor.shape, len(tensor)) == ((97, 79, 13), 5043 - 14)
