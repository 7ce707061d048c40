import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test, ttest_rel

from contrashift.report.leaderboard.board import boards, wide_table
from contrashift.report.leaderboard.latex import as_latex
from contrashift.report.leaderboard.layouts import as_html, as_text
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.results import Results, where
from reproduction.report.latex import overview_as_latex

STUDY = {"dataset": "my_data", "model": "mine", "factors": 0, "seed": 0, "variant": "main"}
LABEL = "[a] <b> 5% & $x_1$ \\input{y}\n\x1b[2J"
VALUES = {"replay": (30, 20), "own": (30, 25), "random": (np.nan, 10), "fia": (9, 9)}


def table(rows):
    return pd.DataFrame(rows).assign(**STUDY)


def estimate(value):
    return {"value": value, "ci_low": value - 1, "ci_high": value + 2}


def from_users(values, **study):
    """A study of one size, in which both metrics have these values for each method's users."""
    means = [{"method": m, "chance": 10, **estimate(np.mean(own))} for m, own in values.items()]
    scores = [
        row | {"metric": m, "size": 1} for row in means for m in ("m_contra", "counterfactual")
    ]
    users = [
        {"method": method, "user": str(user), "m_contra_1": value, "counterfactual_1": value}
        for method, own in values.items()
        for user, value in enumerate(own)
    ]
    facts = [{"users": len(users) // len(values), "subsets": 7, "users_left_out": 0}]
    tables = {"explanations": scores, "summary": scores, "user_scores": users, "studies": facts}
    return Results({name: table(rows).assign(**study) for name, rows in tables.items()})


@pytest.fixture
def results():
    scores = table(
        {"method": method, "metric": metric, "size": size, "chance": 10, **estimate(value + shift)}
        for method, values in VALUES.items()
        for size, value in zip((1, 5), values, strict=True)
        for metric, shift in (("m_contra", 0), ("counterfactual", 40))
    )
    # Each of nine users has the method's mean.
    users = table(
        {"method": method, "user": str(user), "m_contra_1": a, "m_contra_5": b}
        | {"counterfactual_1": a + 40, "counterfactual_5": b + 40}
        for method, (a, b) in VALUES.items()
        for user in range(9)
    )
    return Results(
        {
            "user_scores": users,
            "explanations": scores,
            "summary": where(scores, size=5),
            "studies": table([{"users": 9, "subsets": 7, "users_left_out": 2}]),
            "timings": table([{"method": "own", "label": LABEL, "median_seconds": 0.0123}]),
            "transfer": table([{"method": "own", "metric": "overlap", **estimate(74)}]),
        }
    )


def test_the_wide_table_has_a_row_a_method_and_marks_every_best(results):
    wide = wide_table(boards(results)).set_index("method")
    assert wide["label"].tolist() == ["Replay", LABEL, "Random", "FIA"]
    assert wide["m_contra_1_best"].tolist() == [True, True, False, False]
    assert wide["counterfactual_5_best"].tolist() == [False, True, False, False]
    own = wide.loc["own", ["counterfactual_5_low", "counterfactual_5_high", "recurs", "seconds"]]
    assert own.tolist() == [64, 67, 74, 0.0123]
    assert wide_table(boards(Results({}))).empty


def test_a_column_of_equal_values_has_no_best(results):
    tables = {name: results[name] for name in ("summary", "studies", "user_scores")}
    tables["explanations"] = where(results["explanations"], method=["replay", "own", "random"])
    wide = wide_table(boards(Results(tables)))
    assert not wide["m_contra_1_best"].any() and wide["m_contra_5_best"].sum() == 1


@pytest.mark.parametrize(("users", "is_marked"), [(5, False), (6, True)])
def test_winning_for_every_user_is_marked_only_from_six_users(users, is_marked):
    # By chance, all of n signs agree once in 2**(n - 1).
    (board,) = boards(from_users({"random": [0] * users, "lime": [100] * users}))
    assert ("100.0+*" if is_marked else "100.0  ") in as_text(board)
    assert (r"\textbf" in as_latex(board)) == ("<b>" in as_html(board)) == is_marked


def test_the_highest_value_is_not_best_while_another_is_close():
    values = {"random": [0] * 12, "lime": [80, 100] * 6, "shap": [98, 80] * 6}
    (board,) = boards(from_users(values))
    assert not board.rows["m_contra_1_best"].any()
    assert re.search(r"90.0\+ .*89.0\+ ", as_text(board), re.S)


def test_marks_have_holms_correction_over_the_comparisons_with_one_method_alone():
    base, noise = np.random.default_rng(0).normal(50, 9, 12), np.linspace(-3, 3, 12)
    shifts = {"lime": 4, "shap": -1.8, "fia": 1.35, "random": 0.2}
    values = {"contra": base} | {m: base + noise + shift for m, shift in shifts.items()}
    exact = {
        m: permutation_test((noise + shift,), np.mean, permutation_type="samples").pvalue
        for m, shift in shifts.items()
    }
    assert sorted(exact, key=exact.get) == list(shifts)
    expected = np.maximum.accumulate(
        [n * p for n, p in zip((4, 3, 2, 1), exact.values(), strict=True)]
    )
    # FIA would pass without the correction.
    assert exact["fia"] < 0.05 < expected[2]
    (board,) = boards(from_users(values), "contra")
    np.testing.assert_allclose(board.rows["m_contra_1_p"], [np.nan, *expected], atol=0.012)
    latex = as_latex(board)
    marks = re.findall(r"^\{(\w+).*?\$\^(.)\$", latex, re.M)
    assert marks == [("LIME", "+"), ("SHAP", "-")]
    assert "that of Contra+ (score), with Holm's correction" in latex
    assert r"\label{tab:leaderboard-my-data-mine}" in latex


def test_the_others_are_tested_against_random_or_else_the_first():
    for methods, label in ((["lime", "random"], "Random"), (["lime", "fia"], "LIME")):
        (board,) = boards(from_users(dict.fromkeys(methods, (1, 2))))
        assert board.against_label == label


def test_one_table_holds_all_studies_with_blanks_for_what_was_not_run():
    first = boards(from_users({"random": [0] * 8, "lime": [70] * 8}))
    second = boards(from_users({"random": [20] * 8, "fia": [5] * 8}, dataset="other"))
    latex = overview_as_latex(first + second)
    assert latex.count(r"\begin{table*}") == latex.count(r"\label{tab:leaderboard}") == 1
    best, worse = r"\textbf{70.0}\rlap{$^+$}", r"5.0\rlap{$^-$}"
    assert rf"{{LIME}} & {best} & {best} &  &  \\" in latex
    assert rf"{{FIA}} &  &  & {worse} & {worse} \\" in latex


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs LaTeX")
def test_the_tables_compile_and_show_users_text(results, tmp_path):
    odd = boards(from_users({"random": [0, 1], "lime": [2, 3]}, dataset="[#1] 5% & }$x"))
    tables = "".join([*map(as_latex, boards(results) + odd), overview_as_latex(odd * 8)])
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\\end{{document}}")
    for command in (["pdflatex", "-halt-on-error", "paper.tex"], ["pdftotext", "paper.pdf"]):
        subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    shown = (tmp_path / "paper.txt").read_text()
    assert (
        shown.count("[#1] 5% & }$x") == 9
        and "Table 3: Continued." in shown
        and r"\input{y}" in shown
    )


def test_text_shows_each_value_over_its_interval(results):
    text = as_text(boards(results)[0])
    assert re.search(r"30.0\* +25.0\+\* +70.0\* +65.0\+\* +74.0 +12\n +29.0-32.0 +24.0-27.0 ", text)
    assert re.search(r"Random +n/a +10.0 ", text)
    assert "\x1b" not in text and "ours" not in text and "0 factors" not in text


def test_users_text_stays_text_in_latex_and_html(results):
    latex, html = (layout(boards(results)[0]) for layout in (as_latex, as_html))
    escaped = r"{[a] \textless{}b\textgreater{} 5\% \& \$x\_1\$ \textbackslash{}input\{y\}  [2J}"
    assert escaped + r" & \textbf{30.0} & \textbf{25.0}\rlap{$^+$}" in latex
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
