"""`evaluate` and `audit`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrashift
from contrashift import InputError
from contrashift.completion.comparison import training_mask

FAIR = ["sc", "sc-svd", "centred-svd", "ease"]


def test_errors_are_those_of_completing_each_training_set(frame):
    table = contrashift.evaluate(frame, repeats=3, factors=8, threads=2).set_index("method")
    assert table.index.tolist() == ["sc", "uc", "sc-svd", "centred-svd", "svd", "svd-biased"]
    errors = []
    for repeat in range(3):
        mask = training_mask(len(frame), 0.8, 0, repeat)
        completion = contrashift.complete(frame[mask], method="uc")
        errors.append(completion.predict(frame[~mask], allow_unknown=True) - frame["rating"][~mask])
    rmse = [(each**2).mean() ** 0.5 for each in errors]
    interval = stats.ttest_1samp(rmse, 0).confidence_interval()
    expected = [np.mean(rmse), *interval, np.mean([each.abs().mean() for each in errors])]
    found = table.loc["uc", ["rmse", "rmse_ci_low", "rmse_ci_high", "mae"]]
    assert found.tolist() == pytest.approx(expected)


def test_the_training_options_are_the_plain_svds_alone(frame):
    asked = {"methods": ["centred-svd", "svd"], "repeats": 2, "factors": 8}
    usual, brief = (contrashift.evaluate(frame, **asked, epochs=n)["rmse"] for n in (None, 1))
    assert (usual[0] == brief[0], usual[1] < brief[1] - 1) == (True, True)


@pytest.mark.parametrize("clicks", [False, True])
def test_list_quality_is_that_of_training_on_each_split(frame, clicks):
    table = contrashift.evaluate(frame, lists=True, methods=["ease"], repeats=2, clicks=clicks)
    liked, found = clicks | (frame["rating"] >= 4), {"popularity": [], "ease": []}
    for repeat in range(2):
        mask = training_mask(len(frame), 0.8, 0, repeat)
        recommender = contrashift.train(frame[mask], clicks=clicks)
        likes = liked[mask].groupby(frame["item"]).sum()[frame["item"].unique()]
        measured = {"popularity": [], "ease": []}
        for user, wanted in frame[~mask & liked].groupby("user")["item"]:
            unrated = likes.drop(frame["item"][mask & (frame["user"] == user)])
            for method, items in [
                ("popularity", unrated.sort_values(ascending=False, kind="stable").index[:10]),
                ("ease", [int(each.item) for each in recommender.recommend(user)]),
            ]:
                hits, gains = np.isin(items, wanted), 1 / np.log2(np.arange(2, 12))
                ideal = gains[: len(wanted)].sum()
                measured[method].append((hits @ gains / ideal, hits.sum() / len(wanted)))
        for method, rows in measured.items():
            found[method].append(np.mean(rows, axis=0))
    assert table["method"].tolist() == list(found)
    np.testing.assert_allclose(table[["ndcg", "recall"]], np.mean([*found.values()], axis=1))


@pytest.mark.slow
def test_lists_are_compared_for_every_model_that_takes_the_data(frame):
    table = contrashift.evaluate(frame, lists=True, repeats=2, factors=8).set_index("method")
    assert table.index.tolist()[:4] == ["popularity", "ease", "svd", "svd-biased"]
    assert {"mlp", "sc", "centred-svd"} < set(table["ndcg"].dropna().index)


@pytest.mark.parametrize("path", ["ml-100k/u.data", "filmtrust/ratings.txt"])
def test_ease_beats_popularity(real_data, path):
    folder, file = path.split("/")
    table = contrashift.evaluate(real_data(folder) / file, lists=True, methods=["ease"], repeats=2)
    assert table["ndcg"][1] > table["ndcg"][0]


def changed_lists(before, after, user):
    lists = [
        {who: [each.item for each in items] for who, items in recommender.recommend_many()}
        for recommender in (before, after)
    ]
    return [(old, lists[1][who]) for who, old in lists[0].items() if who != user]


def test_the_audit_counts_what_training_again_changes(frame, recommender):
    item = recommender.recommend(1, 12)[-1].item
    table = contrashift.audit(frame, 1, item=item, factors=8, seed=3).set_index("method")
    assert table.loc[FAIR, "users_changed"].tolist() == [0, 0, 0, 0]
    shifted = frame.assign(rating=frame["rating"] + (frame["user"] == 1))
    pushed = pd.concat([frame, pd.DataFrame({"user": [1], "item": int(item), "rating": 5})])
    shift, push = (
        changed_lists(recommender, contrashift.train(each, factors=8, seed=3), "1")
        for each in (shifted, pushed)
    )
    found = table.loc["svd", ["users_changed", "push_users_changed", "push_users_gained"]]
    assert found.min() > 0
    assert found.tolist() == [
        sum(old != new for old, new in shift),
        sum(old != new for old, new in push),
        sum(item in new and item not in old for old, new in push),
    ]


def test_a_push_sways_even_sc_and_finds_the_item_that_rises_most(frame):
    rare = pd.concat([frame, pd.DataFrame({"user": [1], "item": 999, "rating": 1})])
    (row,) = contrashift.audit(rare, 1, methods=["sc"]).itertuples()
    assert (row.pushed_item, row.users_changed, row.push_users_gained) == ("999", 0, 149)
    # SC fits an item's only rating exactly, so all others' scores follow it from 1 to 5.
    assert row.push_score_change == pytest.approx(4)


def test_a_shift_past_ten_does_not_rescale_everyones_ratings(frame):
    doubled = frame.assign(rating=2 * frame["rating"])
    table = contrashift.audit(doubled, 1, shift=1e-6, methods=["svd"], factors=8)
    assert table["largest_score_change"][0] < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 1}, "repeats must be a whole number of at least 2"),
        ({"fraction": 1.0}, "fraction must be"),
        ({"methods": ["knn"]}, "unknown method 'knn'"),
        ({"learning_rate": -1}, "learning_rate must be a positive number"),
        ({"fraction": 1e-9, "factors": 8}, "too few to evaluate on"),
    ],
)
def test_bad_settings_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        contrashift.evaluate(frame, **options)
