import pandas as pd
import pytest

from contrashift.report.results import Results
from contrashift.studies.claims import claims_table, judge_claims

BEATS_RANDOM = "ML-100k, SVD: Contra+ beats random"
FAILS_IN_MAIN = "fails under every reading of the main studies"
STUDY = {"dataset": "ml-100k", "model": "mlp", "factors": 32, "seed": 0, "variant": "main"}


def claim(tables, words):
    frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    table = claims_table(judge_claims(Results(frames)))
    (row,) = table[table["claim"].str.contains(words, regex=False)].to_dict("records")
    return row


def test_without_tables_every_claim_gives_its_command():
    table = claims_table(judge_claims(Results({})))
    assert list(table.columns[:4]) == ["paper", "claim", "verdict", "evidence"]
    assert set(table["verdict"]) == {"not run"}
    assert table["evidence"].str.contains("snakemake .* workflow/presets/paper.yaml").all()
    assert table["claim"].is_unique


@pytest.mark.parametrize(
    ("gap", "verdict"), [(5, "holds"), (-5, "does not hold"), (-0.5, "inconclusive")]
)
def test_figure_3_follows_the_paired_gap(study_tables, gap, verdict):
    row = claim(study_tables(lambda **_: gap), BEATS_RANDOM)
    assert (row["verdict"], row["scope"]) == (verdict, "")


def test_failing_takes_every_reading_and_names_them(study_tables, stacked):
    plain = study_tables(lambda **_: -5)
    assert claim(plain, BEATS_RANDOM)["readings"].count("does not hold") == 4
    biased = study_tables(lambda method, **_: -5 if method == "contra" else 5, model="svd-biased")
    row = claim(stacked(plain, biased), BEATS_RANDOM)
    assert row["verdict"] == "holds"
    assert "SVD with biases, 32 factors, Contra+ (rating)" in row["evidence"]


def test_a_sensitivity_variant_that_holds_stops_a_failure(study_tables):
    variant = {f"sensitivity_{n}": t for n, t in study_tables(variant="seed-1").items()}
    row = claim(study_tables(lambda **_: -5) | variant, BEATS_RANDOM)
    assert (row["verdict"], row["sensitivity"]) == ("inconclusive", "holds: seed-1")


@pytest.mark.parametrize(
    ("gap", "verdict", "caveats"),
    [
        (5, "inconclusive", [FAILS_IN_MAIN, "holds in the variant back"]),
        (0, "inconclusive", [FAILS_IN_MAIN, "inconclusive in the variant back"]),
        (-5, "does not hold", []),
    ],
)
def test_a_variant_at_one_dimension_counts_for_figure_2(study_tables, gap, verdict, caveats):
    variant = study_tables(lambda **_: gap, dataset="ml-1m", variant="back")
    tables = study_tables(lambda **_: -5, dataset="ml-1m")
    tables |= {f"sensitivity_{name}": table for name, table in variant.items()}
    claims = judge_claims(Results(tables))
    (found,) = (c for c in claims if c.text.startswith("ML-1M, SVD: Contra+ beats random"))
    assert (found.verdict, found.caveats) == (verdict, caveats)
    assert all(not c.variants for c in claims if "several data sets" in c.text)


def test_a_variant_that_is_all_noise_stops_no_failure(study_tables):
    variant = study_tables(lambda **_: 0, variant="fresh-seeds")
    placebo = variant["controls"]
    variant["controls"] = pd.concat([placebo, placebo.assign(control="own_subset")])
    tables = study_tables(lambda **_: -5) | {f"sensitivity_{n}": t for n, t in variant.items()}
    assert claim(tables, BEATS_RANDOM)["verdict"] == "does not hold"


@pytest.mark.parametrize(("own", "share", "doubts"), [(30, 1, 0), (8, 1, 1), (8, 0.1, 3)])
def test_noise_a_weak_nudge_and_a_cut_solver_are_said(study_tables, own, share, doubts):
    tables = study_tables()
    study = STUDY | {"model": "svd"}
    tables["controls"] = [
        study | {"control": name, "value": value, "ci_low": value - 1, "ci_high": value + 1}
        for name, value in (("placebo", 7), ("own_subset", own))
    ]
    tables["diagnostics"] = [
        study | {"method": method, "note": note, "value": share}
        for method, note in (("contra", "lost_first_place"), ("influence", "solver_converged"))
    ]
    assert claim(tables, "ML-100k, SVD: Contra+ beats infl")["scope"].count("ML-100k") == doubts


@pytest.mark.parametrize(("gap", "verdict"), [(1, "holds"), (5, "does not hold")])
def test_comparable_is_two_sided(study_tables, gap, verdict):
    assert claim(study_tables(lambda **_: gap), "is comparable")["verdict"] == verdict


@pytest.mark.parametrize(("seconds", "verdict"), [(0.05, "holds"), (0.001, "does not hold")])
def test_contra_is_as_cheap_as_similarity_within_five_times(study_tables, seconds, verdict):
    tables = study_tables()
    timings = tables["timings"]
    timings.loc[timings["method"] == "similarity", timings.filter(like="seconds").columns] = seconds
    assert claim(tables, "as cheap as")["verdict"] == verdict


def test_the_papers_exception_at_size_5_counts_for_similarity_alone(study_tables):
    tables = study_tables(lambda size, **_: -5 if size == 5 else 5)
    assert claim(tables, "ML-100k, SVD: Contra+ beats item")["verdict"] == "holds"
    assert claim(tables, BEATS_RANDOM)["verdict"] == "does not hold"


def test_figure_2_needs_every_dimension(study_tables, stacked):
    studies = [study_tables(dataset="ml-1m", factors=d, score=d) for d in (32, 64, 128)]
    words = "ML-1M, SVD: Contra+ beats random"
    assert claim(stacked(*studies[:2]), words)["verdict"] == "inconclusive"
    assert claim(stacked(*studies), words)["verdict"] == "holds"
    assert claim(stacked(*studies), "robust to the latent")["verdict"] == "does not hold"


def test_an_excerpt_is_judged_apart_and_says_so(study_tables):
    tables = study_tables(dataset="netflix-sample", users=50)
    assert claim(tables, "Netflix, SVD: Contra+ beats random")["verdict"] == "not run"
    row = claim(tables, "Netflix excerpt, SVD: Contra+ beats random")
    assert "Substitute data" in row["scope"] and "50 × 100" in row["scope"]


def test_a_handful_of_users_decides_nothing(study_tables):
    assert claim(study_tables(users=9), BEATS_RANDOM)["verdict"] == "inconclusive"


def test_on_par_allows_a_small_loss_and_a_restricted_mlp_is_said(study_tables):
    selection = [{"dataset": "ml-100k", "eligible": n == 0} for n in range(9)]
    tables = study_tables(lambda **_: -1, model="mlp") | {"mlp_selection": selection}
    row = claim(tables, "keeps up with influence")
    assert row["verdict"] == "holds" and "1 of the paper's 9" in row["scope"]


@pytest.mark.parametrize(
    ("seconds", "scope", "verdict"),
    [(1.0, "all", "holds"), (0.2, "all", "does not hold"), (0.2, "user", "inconclusive")],
)
def test_a_cheap_kind_of_influence_cannot_fail_the_speed_claim(
    study_tables, seconds, scope, verdict
):
    tables = study_tables(model="mlp")
    timings = tables["timings"]
    timings.loc[timings["method"] == "influence", timings.filter(like="seconds").columns] = seconds
    tables["tuning"] = [STUDY | {"method": "influence", "chosen": True, "scope": scope}]
    assert claim(tables, "MLP: influence can take")["verdict"] == verdict


@pytest.mark.parametrize(
    ("metric", "gap", "words", "verdict"),
    [
        ("minus_most_steps", 0, "not sensitive to k", "holds"),
        ("minus_most_steps", 6, "not sensitive to k", "does not hold"),
        ("minus_smallest_eta", -3, "higher η", "holds"),
        ("minus_smallest_eta", 3, "higher η", "does not hold"),
    ],
)
def test_k_and_eta(metric, gap, words, verdict):
    cell = {"method": "contra", "liked_by": "rating", "steps": 500, "eta": 0.0005, "users": 40}
    measured = {"metric": metric, "value": gap, "ci_low": gap - 1, "ci_high": gap + 1}
    rows = [
        STUDY | cell | measured | {"in_paper_grid": False, "dataset": dataset, "steps": steps}
        for dataset in ("ml-100k", "ml-1m")
        for steps in (500, 1000, 2000)
    ]
    row = claim({"mlp_sensitivity": rows}, words)
    assert row["verdict"] == verdict
    assert ("no η of the paper's" in row["scope"]) == (verdict == "holds")
    controls = [
        STUDY | {"control": name, "ci_low": 15, "ci_high": 30} for name in ("placebo", "own_subset")
    ]
    noisy = claim({"mlp_sensitivity": rows, "controls": controls}, words)
    assert "placebo" in noisy["scope"] and "placebo" not in row["scope"]
    if "η" in words:
        assert claim({"mlp_sensitivity": rows[:3]}, words)["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0.022, "holds"), (0.05, "does not hold"), (0.0145, "inconclusive")]
)
def test_a_captions_gap_may_be_met_at_any_fraction(gap, verdict):
    rows = [
        {"dataset": "ml-100k", "method": "uc", "metric": "rmse", "fraction": fraction}
        | {"value": value, "ci_low": value - 0.001, "ci_high": value + 0.001}
        for fraction, value in ((0.1, 0.2), (0.9, gap))
    ]
    assert claim({"completion_gaps": rows}, "ML-100k: SC's RMSE is 0.02")["verdict"] == verdict


@pytest.mark.parametrize(("violated", "verdict"), [(0, "holds"), (1, "does not hold")])
def test_a_theorem_is_judged_on_its_own_method(violated, verdict):
    check = {"dataset": "ml-1m", "theorem": "Theorem 3.3", "checked": 50, "violation": 0.0}
    rows = [
        check | {"method": "sc", "violated": violated},
        check | {"method": "svd", "violated": 9},
    ]
    assert claim({"theorems": rows}, "SC is shift-consistent")["verdict"] == verdict


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [((600, 5), "holds"), ((5, 600), "inconclusive"), ((5, 5), "does not hold")],
)
def test_figure_7s_range_fails_only_for_every_eligible_user(counts, verdict):
    trial = {"dataset": "ml-1m", "experiment": "shift", "method": "svd", "top_n": 10}
    rows = [
        trial | {"featured": n == 0, "users_changed": c, "sets_changed": 1, "eligible_users": 2}
        for n, c in enumerate(counts)
    ]
    assert claim({"shift_users": rows}, "500 to 1,000")["verdict"] == verdict


def test_a_claim_that_holds_under_some_readings_alone_says_so(study_tables):
    tables = study_tables(lambda method, **_: 0 if method == "contra" else 5, users=50)
    (found,) = (c for c in judge_claims(Results(tables)) if c.text.startswith(BEATS_RANDOM))
    assert found.caveats == ["holds under 2 of 4 readings", "reduced run"]
