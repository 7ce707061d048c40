import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from contrashift.report.leaderboard.board import boards, wide_table
from contrashift.report.leaderboard.layouts import as_html, as_latex, as_text
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.results import Results, where

STUDY = {"dataset": "my_data", "model": "mine", "factors": 0, "seed": 0, "variant": "main"}
LABEL = "[a] <b> 5% & $x_1$ \\input{y}\n\x1b[2J"
VALUES = {"replay": (30, 20), "own": (30, 25), "random": (np.nan, 10), "fia": (9, 9)}


def table(rows):
    return pd.DataFrame(rows).assign(**STUDY)


def estimate(value):
    return {"value": value, "ci_low": value - 1, "ci_high": value + 2}


@pytest.fixture
def results():
    scores = table(
        {"method": method, "metric": metric, "size": size, "chance": 10, **estimate(value + shift)}
        for method, values in VALUES.items()
        for size, value in zip((1, 5), values, strict=True)
        for metric, shift in (("m_contra", 0), ("counterfactual", 40))
    )
    return Results(
        {
            "explanations": scores,
            "summary": where(scores, size=5),
            "studies": table([{"users": 9, "subsets": 7, "users_left_out": 2}]),
            "timings": table([{"method": "own", "label": LABEL, "median_seconds": 0.0123}]),
            "transfer": table([{"method": "own", "metric": "overlap", **estimate(74)}]),
        }
    )


def test_the_wide_table_has_a_row_a_method_and_marks_every_best(results):
    wide = wide_table(results).set_index("method")
    assert wide["label"].tolist() == ["Replay", LABEL, "Random", "FIA"]
    assert wide["m_contra_1_best"].tolist() == [True, True, False, False]
    assert wide["counterfactual_5_best"].tolist() == [False, True, False, False]
    own = wide.loc["own", ["counterfactual_5_low", "counterfactual_5_high", "recurs", "seconds"]]
    assert own.tolist() == [64, 67, 74, 0.0123]
    assert wide_table(Results({})).empty


def test_a_column_of_equal_values_has_no_best(results):
    tables = {name: results[name] for name in ("summary", "studies")}
    tables["explanations"] = where(results["explanations"], method=["replay", "own", "random"])
    wide = wide_table(Results(tables))
    assert not wide["m_contra_1_best"].any() and wide["m_contra_5_best"].sum() == 1


def test_text_shows_each_value_over_its_interval(results):
    text = as_text(boards(results)[0])
    assert re.search(r"30.0\* +25.0\* +70.0\* +65.0\* +74.0 +12\n +29.0-32.0 +24.0-27.0 ", text)
    assert re.search(r"Random +n/a +10.0 ", text)
    assert "\x1b" not in text and "ours" not in text and "0 factors" not in text


def test_users_text_stays_text_in_latex_and_html(results):
    latex, html = (layout(boards(results)[0]) for layout in (as_latex, as_html))
    escaped = r"{[a] \textless{}b\textgreater{} 5\% \& \$x\_1\$ \textbackslash{}input\{y\}  [2J}"
    assert escaped + r" & \textbf{30.0} & \textbf{25.0}" in latex
    assert r"\caption{my\_data" in latex
    body = latex.partition("\\midrule\n")[2].partition("\\bottomrule")[0]
    assert {row.count(" & ") for row in body.splitlines()} == {7}
    assert "[a] &lt;b&gt; 5% &amp;" in html


def test_the_figure_calls_nothing_ours(results):
    pytest.importorskip("seaborn")
    from contrashift.report.leaderboard.figure import leaderboard_figure

    left, middle, _ = leaderboard_figure(boards(results)).axes
    assert [tick.get_text() for tick in left.get_yticklabels()][::2] == ["Replay", "Random"]
    assert [dots.lines[0].get_xdata()[0] for dots in middle.containers] == [60, 65, 50, 49]


def test_all_pairs_are_tested_by_user_and_corrected_together():
    random = np.random.default_rng(0)
    base = random.normal(50, 20, (60, 1))
    values = {
        m: base + shift + random.normal(0, 4, (60, 2))
        for m, shift in zip("abc", (0, 1, 8), strict=True)
    }
    rows = [
        {"method": m, "user": str(u), "m_contra_1": x, "m_contra_5": y, "counterfactual_1": 0}
        for m, own in values.items()
        for u, (x, y) in enumerate(own)
    ]
    pairs = all_pairs(Results({"user_scores": table(rows)}))
    means = where(pairs, metric="m_contra", size="mean").set_index(["method", "other"])
    assert means.index.tolist() == [("a", "b"), ("a", "c"), ("b", "c")]
    a, b = values["a"].mean(axis=1), values["b"].mean(axis=1)
    assert means.loc[("a", "b"), "value"] == pytest.approx((a - b).mean())
    assert means.loc[("a", "b"), "p_value"] == pytest.approx(ttest_rel(a, b).pvalue, abs=0.02)
    # No random flip is as extreme, so p is Hoeffding's bound.
    gaps = a - values["c"].mean(axis=1)
    bound = 2 * np.exp(-(gaps.sum() ** 2) / (2 * gaps @ gaps))
    assert means.loc[("a", "c"), "p_value"] == pytest.approx(bound, rel=1e-6, abs=0)
    assert means["p_adjusted"].min() == pytest.approx(3 * means["p_value"].min(), rel=1e-6, abs=0)
    assert set(where(pairs, metric="m_contra")["size"]) == {"1", "5", "mean"}
    assert set(where(pairs, metric="counterfactual")["p_adjusted"]) == {1}


def test_a_clear_lead_passes_holms_correction_among_many_methods():
    study = {"dataset": "d", "model": "svd", "factors": 32, "seed": 0, "variant": "main"}
    rows = [
        study
        | {"method": str(method), "user": user}
        | dict.fromkeys(["m_contra_1", "counterfactual_1"], 100.0 * (method == 0))
        for method in range(33)
        for user in range(40)
    ]
    pairs = where(all_pairs(Results({"user_scores": pd.DataFrame(rows)})), size="mean")
    leads = pairs["method"] == "0"
    # Of 2**40 ways to flip the signs, two are as extreme.
    assert pairs.loc[leads, "p_value"].min() >= 2 / 2**40
    assert ((pairs["p_adjusted"] < 0.05) == leads).all()


@pytest.mark.parametrize(("count", "is_said"), [(3, True), (10, False)])
def test_the_notes_say_when_replicates_are_too_few_for_the_tests(results, count, is_said):
    (board,) = boards(results)
    notes = replace(board, facts={**board.facts, "replicates": count}).notes
    # For the six pairs of four methods, Student's t at 0.05 / 6 and two degrees is 10.9.
    assert any("a lead of 11 standard errors" in note for note in notes) == is_said
