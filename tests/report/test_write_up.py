"""The write-up: each finding stands on the published tables, and gives way when they change."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from reproduction.publishing.merge import published_runs
from reproduction.report.claims import make_report
from reproduction.report.facts import facts
from reproduction.tables import Tables
from reproduction.verdicts.rules import Finding, Verdict

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "results/published"
SVD = "model == 'svd' and seed == 0"
PRINTED, BARRED = f"{SVD} and variant == 'as-printed-wide'", f"{SVD} and variant == 'main-wide'"


@pytest.fixture(scope="module")
def report():
    results, pngs = Tables.in_folder(FOLDER / "tables"), sorted(FOLDER.glob("figures/*.png"))
    return make_report("published", results, pngs, published_runs(FOLDER))


@pytest.fixture(scope="module")
def text(report):
    return written(report)


def written(report, claims=None, **changed):
    """On one line, with some of the pooled tables or the claims replaced."""
    tables = Tables({name: report.results[name] for name in report.results.names()} | changed)
    other = replace(report, facts=facts(tables, claims or report.claims))
    return " ".join(other.render("write_up.md").split())


def test_the_pages_are_what_the_tables_give(report):
    assert report.render("answer.md") in (ROOT / "README.md").read_text("utf-8")
    assert report.render("write_up.md") == (FOLDER / "README.md").read_text("utf-8")
    assert len(" ".join(report.opening).split()) < 200


def test_it_is_short():
    lines = (FOLDER / "README.md").read_text("utf-8").splitlines()
    assert sum(line.startswith("![") for line in lines) <= 5
    assert sum(len(line.split()) for line in lines if not line.startswith(("|", "!["))) < 2200


def test_its_numbers_are_means_over_the_replicates(text):
    rows = pd.read_csv(FOLDER / "tables/replicates.csv.gz", dtype={"size": str}, low_memory=False)
    rows = rows.query(f"{PRINTED} and factors == 32")

    def span(query):
        means = rows.query(query).groupby("dataset")["value"].mean()
        return f"{means.min():.0f} to {means.max():.0f}%"

    at_1 = "metric == 'counterfactual' and size == '1' and dataset != 'netflix-600k'"
    ours, theirs = (span(f"{at_1} and method == '{m}'") for m in ("contra", "influence"))
    assert f"for {ours} of users, against {theirs} for influence" in text
    comebacks = span("source == 'comebacks' and method == 'contra'")
    assert f"Comebacks are {comebacks} of Contra+'s successes" in text
    costly = rows.query("metric == 'all_parameters'")["value"]
    assert f"the cheap one in {(costly == 0).sum()} of {len(costly)} replicates" in text
    unaimed = rows.query("method == 'contra' and metric == 'ignores_item'")["value"]
    assert f"In {(unaimed > 0.5).sum()} of the {len(unaimed)} replicates, our stop" in text


def test_the_example_is_a_named_item_that_came_back(text):
    user, film = re.search(r"Take user (\d+) .*? does change: to \*(.+?)\*", text).groups()
    rows = pd.read_csv(FOLDER / "tables/examples.csv.gz")
    rows = rows.query(f"{PRINTED} and factors == 32 and method == 'contra' and user == {user}")
    assert film in set(rows["title"]) and set(rows["replacement"]) == {film}


@pytest.mark.parametrize(
    ("said", "table", "rows", "shift"),
    [
        ("central result comes out", "comparisons", f"{PRINTED} and baseline == 'random'", -20),
        ("central result comes out", "comparisons", f"{PRINTED} and baseline == 'similarity'", -2),
        ("the two cross", "comparisons", f"{PRINTED} and size == '1'", -15),
        ("the two cross", "comparisons", f"{PRINTED} and size == '5'", 10),
        ("further items add little", "comebacks", f"{PRINTED} and method == 'contra'", -20),
        ("ranks by it alone", "comparisons", f"{PRINTED} and baseline == 'blind'", 3),
        ("close to chance", "summary", f"{BARRED} and method == 'contra'", 2),
        ("close to chance", "comparisons", f"{BARRED} and baseline == 'influence'", 9),
        ("Contra+ does better", "summary", f"{BARRED} and method == 'contra-rating'", -4),
        ("control beats it", "comparisons", "model == 'mlp-smooth' and baseline == 'blind'", 9),
        (
            "Barred, it trails",
            "comparisons",
            "model == 'mlp-smooth' and baseline == 'influence'",
            5,
        ),
        ("the network too", "comparisons", "model == 'mlp-smooth' and baseline == 'influence'", 5),
        ("SC is also more accurate", "completion_gaps", "method == 'uc' and metric == 'mae'", -1),
        ("lower still", "completion_gaps", "method == 'svd-biased'", 0.01),
        ("As the authors propose", "completion_gaps", "method == 'centred-svd'", 0.04),
        ("good stand-in", "masking", "model == 'ease'", -20),
        ("a search finds at most five", "smallest_summary", "model == 'ease'", -50),
    ],
)
def test_a_finding_gives_way_to_the_tables(report, text, said, table, rows, shift):
    moved = report.results[table].copy()
    moved.loc[moved.eval(rows), ["value", "ci_low", "ci_high"]] += shift
    assert said in text and said not in written(report, **{table: moved})


def test_several_rankings_stop_the_price_of_fairness(report, text):
    lists = report.results["completion_lists"].assign(distinct_rankings=7)
    assert "has a price" in text and "has a price" not in written(report, completion_lists=lists)


@pytest.mark.parametrize(
    ("said", "claim"),
    [
        ("It also beats influence functions", "With SVD, Contra+ beats influence"),
        ("pass every numerical check", "SC follows a unanimous ordering"),
        ("no other user's list changes", "no other user's SC list changes"),
        ("Under SVD, many do", "the same shift changes"),
    ],
)
def test_a_finding_gives_way_to_its_claim(report, text, said, claim):
    failed = Finding(Verdict.FAILS, "")
    claims = [replace(c, finding=failed) if claim in c.text else c for c in report.claims]
    assert said in text and said not in written(report, claims)


@pytest.mark.parametrize("kept", ["all parameters", "the user's own parameters"])
def test_speed_needs_one_slow_and_one_fast_kind_of_influence(report, text, kept):
    def alike(claim):
        one = claim.others[f"with influence always on {kept}"]
        return replace(claim, others=dict.fromkeys(claim.others, one))

    claims = [alike(c) if "SVD: influence can take" in c.text else c for c in report.claims]
    assert "as the authors argue" in text and "as the authors argue" not in written(report, claims)


def test_the_leaderboard_counts_wins_and_gains():
    study = {"dataset": "ml-100k", "model": "ease", "factors": 0, "variant": "main"}
    methods = ["replay", "lime", "lime-lead", "shap-lead"]
    scores = [[30, 20, 25, 9], [20, 22, 21, 9], [25, 10, 25, 9]]
    rows = pd.DataFrame(
        study | {"dataset": f"d{n}", "seed": 0, "method": m, "metric": "m_contra", "value": value}
        for n, own in enumerate(scores)
        for m, value in zip(methods, own, strict=True)
    )
    studies = rows.drop_duplicates("dataset")
    board = facts(Tables({"summary": rows, "studies": studies}), [])["leaderboard"]
    assert (board.firsts("replay"), board.firsts("lime")) == (2, 1)
    assert list(board.gains_on_the_lead()) == [5, -1, 15]
    assert list(board.published_scores("shap")) == ["lime", "lime-lead"]


@pytest.mark.parametrize("kept", ["completion", "studies"])
def test_one_paper_alone_gets_its_own_section(report, kept):
    dropped = "studies" if kept == "completion" else "completion"
    text = written(report, **{dropped: pd.DataFrame()})
    assert ("found: Contra+" in text) == (kept == "studies")
    assert ("found: shift-consistent" in text) == (kept == "completion")
