import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrashift
from contrashift.errors import InputError
from contrashift.evaluation.design import Design
from contrashift.report.pooling import Pooled, pooled_table
from contrashift.report.results import Results, where

SMALL = {"users": 12, "subsets": 10, "tuning_users": 3, "sizes": [1, 3], "top": [1, 5]}


def run(planted, folder, replicates):
    methods = ["contra", "random", "similarity"]
    options = {"output": folder, "threads": 1, "learning_rate": 0.03, "allow_noise": True}
    return contrashift.benchmark(planted, "svd", methods, **SMALL, replicates=replicates, **options)


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("models/**/*.npz")}


@pytest.fixture(scope="module")
def runs(planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicates")
    one, before = run(planted, folder, 1), stored(folder)
    return one, run(planted, folder, 3), before, folder


def test_a_case_on_paper():
    study = {"dataset": "d", "model": "svd", "factors": 32, "seed": 0, "variant": "main"}
    cell = study | {"metric": "m_contra", "size": "mean"}
    values = {"contra": [12, 15, 18, np.nan], "random": [10, 11, 12, np.nan]}
    first = {"value": 0, "ci_low": -1, "ci_high": 1}
    tables = {
        "summary": [cell | first | {"method": method} for method in values],
        "comparisons": [cell | first | {"method": "contra", "baseline": "random"}],
        "replicates": [
            cell | {"source": "summary", "method": method, "replicate": number, "value": value}
            for method, own in values.items()
            for number, value in enumerate(own, 1)
        ],
    }
    table = pooled_table(Pooled.of(Results({n: pd.DataFrame(t) for n, t in tables.items()})))
    # The gaps 2, 4 and 6 have a standard deviation of 2, and t for two degrees is 4.3027.
    half = 4.3027 / 3**0.5
    expected = [
        [mean, mean - sd * half, mean + sd * half, 3] for mean, sd in ((15, 3), (11, 1), (4, 2))
    ]
    found = table[["value", "ci_low", "ci_high", "replicates"]]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("replicates", [1, 2])
def test_every_interval_of_a_study_of_few_users_is_possible(planted, replicates):
    small = {"users": 5, "subsets": 8, "tuning_users": 2, "sizes": [1, 5], "threads": 1}
    result = contrashift.benchmark(
        planted, "ease", ["random", "leave-one-out"], **small, replicates=replicates
    )
    ends = []
    for name, table in (result.tables | {"scores": result.scores}).items():
        least = -100 if name in ("comparisons", "pairs", "pooled", "datamodel") else 0
        for low in table.filter(regex="_low$"):
            own = table[[low, low.replace("_low", "_high")]].dropna().to_numpy()
            assert ((least <= own[:, 0]) & (own[:, 0] < own[:, 1]) & (own[:, 1] <= 100)).all()
            ends += own.ravel().tolist()
    assert {-100 if replicates > 1 else 0, 100} <= set(ends)
    assert replicates > 1 or not result.tables["leaderboard"].filter(like="_best").any(axis=None)


def test_replicates_draw_other_users_and_subsets(planted):
    first, second = (Design("planted", ["random"], 20, 5, replicate=n) for n in (1, 2))
    assert set(first.draw_users(planted)) != set(second.draw_users(planted))
    ours, theirs = (
        [each.sampler(planted).subset(0, n).removed.tolist() for n in range(5)]
        for each in (first, second)
    )
    assert ours != theirs


@pytest.mark.slow
def test_more_replicates_leave_the_first_as_it_was(runs):
    one, three, before, folder = runs
    assert before.items() <= stored(folder).items()
    assert len(list(folder.glob("models/*/*/model.npz"))) == 3
    assert three.tables["replicates"]["base_seed"].nunique() == 3
    for name in ("explanations", "summary", "comparisons", "user_scores", "controls"):
        pd.testing.assert_frame_equal(one.tables[name], three.tables[name])


@pytest.mark.slow
def test_one_replicate_keeps_the_bootstrap_and_says_so(runs):
    one = runs[0]
    own = one.tables["pooled"].query("baseline.isna() and size != 'mean'")
    columns = ["value", "ci_low", "ci_high"]
    np.testing.assert_array_equal(own[columns], one.tables["explanations"][columns])
    assert set(own.dropna(subset="ci_low")["interval"]) == {"bootstrap"}
    assert "bootstrap" in str(one) and set(own["replicates"]) == {1}


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["m_contra", "counterfactual", "masked"])
@pytest.mark.parametrize("size", ["3", "mean"])
def test_pooled_values_and_tests_are_scipys(runs, metric, size):
    tables, cell = runs[1].tables, {"variant": "main", "metric": metric, "size": size}
    ours, theirs = (
        where(tables["replicates"], method=m, **cell)["value"].to_numpy()
        for m in ("contra", "random")
    )
    rows = where(tables["pooled"], method="contra", **cell).fillna({"baseline": ""})
    for baseline, values in (("", ours), ("random", ours - theirs)):
        (row,) = where(rows, baseline=baseline).itertuples()
        assert len(values) == row.replicates == 3 and values.std() > 0
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        interval = np.clip(interval, -100 if baseline else 0, 100)
        assert (row.value, row.ci_low, row.ci_high) == pytest.approx((values.mean(), *interval))
    if metric != "masked":
        (pair,) = where(tables["pairs"], method="contra", other="random", **cell).itertuples()
        assert pair.p_value == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)


@pytest.mark.slow
def test_the_table_and_the_scores_are_the_pooled_ones(runs):
    three = runs[1]
    wanted = {"method": "contra", "metric": "counterfactual"}
    for top, variant in ((1, "main"), (5, "main-top5")):
        each = where(three.tables["replicates"], variant=variant, size="3", **wanted)["value"]
        score = where(three.scores, top=top, size=3, **wanted)
        board = where(three.tables["leaderboard"], variant=variant, method="contra")
        assert [score["value"].item(), board["counterfactual_3"].item()] == pytest.approx(
            [each.mean()] * 2
        )
    times = where(three.tables["replicates"], source="timings", variant="main", method="contra")
    seconds = where(three.scores, top=1, size=3, **wanted)["seconds"].item()
    assert seconds == pytest.approx(stats.gmean(times["median_seconds"]))
    assert "95% t intervals over 3 replicates" in " ".join(str(three).split())


def test_no_replicate_is_refused(planted):
    with pytest.raises(InputError, match="replicates"):
        contrashift.benchmark(planted, replicates=0)


@pytest.mark.slow
def test_every_replicate_keeps_both_kinds_of_influence_and_what_caveats_need(planted):
    options = SMALL | {"top": [1], "threads": 1, "learning_rate": 0.03, "allow_noise": True}
    tables = contrashift.benchmark(planted, "svd", ["influence"], replicates=2, **options).tables
    kept = where(tables["replicates"], variant="main", method="influence")
    for scope in ("all", "user"):
        rows = where(kept, metric=f"tried_{scope}")
        tried = where(tables["tuning"], variant="main", method="influence", scope=scope)
        assert rows["replicate"].tolist() == [1, 2]
        assert rows[["value", "median_seconds"]].iloc[0].tolist() == pytest.approx(
            [tried["value"].max(), tried["seconds"].median()]
        )
    assert len(where(kept, source="diagnostics", metric="first_pick_not_liked")) == 2
    counted = where(kept, source="summary", metric="m_contra", replicate=1)["users"].item()
    assert counted == SMALL["users"] - tables["studies"]["users_left_out"].iloc[0]
