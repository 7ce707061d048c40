import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from contrashift.evaluation.replicates import TIMES
from reproduction.report.claims import claims_table, judge_claims
from reproduction.tables import Tables

BEATS_RANDOM = "svd-beats-random-ml-100k"
STUDY = {
    "dataset": "ml-100k",
    "model": "mlp-smooth",
    "factors": 32,
    "seed": 0,
    "variant": "as-printed",
}


def claim(tables, name):
    frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    (found,) = (each for each in judge_claims(Tables(frames)) if each.id == name)
    return found.row()


def test_without_tables_every_claim_gives_its_command():
    table = claims_table(judge_claims(Tables({})))
    assert list(table.columns[:4]) == ["paper", "claim", "verdict", "evidence"]
    assert set(table["verdict"]) == {"not run"}
    assert table["evidence"].str.contains("snakemake .* workflow/presets/paper.yaml").all()
    assert table["claim"].is_unique and table["id"].is_unique


@pytest.mark.parametrize(("gap", "verdict"), [(5, "holds"), (-5, "does not hold"), (-0.5, "tie")])
def test_figure_3_follows_the_paired_gap(study_tables, gap, verdict):
    row = claim(study_tables(lambda **_: gap), BEATS_RANDOM)
    assert row["verdict"] == verdict and row["scope"].startswith("One replicate")


def test_one_reading_decides_and_the_choices_that_flip_it_are_named(study_tables, stacked):
    printed = study_tables(lambda method, **_: -5 if method == "contra" else 5)
    others = [
        study_tables(lambda **_: 5, variant="main"),
        study_tables(lambda **_: 0.5, model="svd-biased"),
        study_tables(lambda **_: -5, seed=1),
    ]
    row = claim(stacked(printed, *others), BEATS_RANDOM)
    assert row["verdict"] == "does not hold" and row["reading"].startswith("as printed")
    assert row["other_readings"] == (
        "It holds by the ranking of the paper's example or with removed items barred. "
        "It is a tie with biases. The 2 other readings agree."
    )


def test_the_wide_study_decides_and_the_papers_protocol_stands_beside_it(study_tables, stacked):
    wide = study_tables(variant="as-printed-wide", users=700)
    row = claim(stacked(study_tables(lambda **_: 0.5), wide), BEATS_RANDOM)
    assert row["verdict"] == "holds" and "a tie on the paper's few users" in row["other_readings"]


def test_without_the_stated_reading_there_is_no_verdict(study_tables):
    row = claim(study_tables(variant="main"), BEATS_RANDOM)
    assert (row["verdict"], row["other_readings"]) == (
        "not run",
        "It holds with removed items barred.",
    )


def test_an_inconclusive_claim_says_how_many_replicates_would_decide_it(study_tables):
    row = claim(study_tables(lambda **_: 2), "svd-level-with-similarity-at-5")
    assert re.fullmatch(r"at least 1\d replicates would decide it with 80% power", row["to_decide"])


def test_replicates_overrule_the_first_models_verdict(study_tables):
    tables = study_tables()
    assert claim(tables, BEATS_RANDOM)["verdict"] == "holds"
    scores = tables["explanations"].assign(source="explanations")
    tables["replicates"] = pd.concat(
        scores.assign(replicate=number, value=20 + gap * (scores["method"] == "contra"))
        for number, gap in enumerate([5, -9, -8, -10, -9, -11, -9, -10, -9, -8, -9, -10], 1)
    )
    row = claim(tables, BEATS_RANDOM)
    assert (row["verdict"], row["replicates"], row["scope"]) == ("does not hold", 12, "")


def test_dimensions_are_compared_only_at_as_many_subsets(study_tables, stacked):
    tables = stacked(*(study_tables(dataset="ml-1m", factors=d) for d in (32, 64, 128)))
    assert claim(tables, "svd-robust-to-factors")["verdict"] == "holds"
    for name in ("studies", "summary"):
        tables[name].loc[tables[name]["factors"] > 32, "subsets"] = 50
    row = claim(tables, "svd-robust-to-factors")
    assert row["verdict"] == "inconclusive" and "100 at 32 factors; 50 at 64" in row["scope"]


def test_a_count_of_products_that_the_data_lack_does_not_hold():
    row = {"dataset": "ml-1m", "users": 6040, "items": 3706, "ratings": 1_000_209}
    found = claim({"completion_datasets": [row]}, "size-of-ml-1m")
    assert found["verdict"] == "does not hold" and "holds if unrated" in found["other_readings"]


@pytest.mark.parametrize(("is_noise", "said"), [(False, "holds: seed-1"), (True, "")])
def test_a_sensitivity_variant_is_reported_and_decides_nothing(study_tables, is_noise, said):
    variant = study_tables(variant="seed-1")
    own = variant["controls"].assign(control="own_subset", ci_low=6 if is_noise else 20)
    variant["controls"] = pd.concat([variant["controls"], own])
    tables = study_tables(lambda **_: -5) | {f"sensitivity_{n}": t for n, t in variant.items()}
    row = claim(tables, BEATS_RANDOM)
    assert (row["verdict"], row["sensitivity"]) == ("does not hold", said)


@pytest.mark.parametrize(
    ("moved", "users", "is_said"),
    [
        ({"contra": -1.1}, 20, True),
        ({"random": 1.1}, 20, True),
        ({"contra": 0.9}, 20, False),
        ({"contra": 1.1, "replay": 0}, 20, False),
        ({"contra": 5}, 9, False),
        ({"replay": -3}, 20, False),
    ],
)
def test_sharing_is_said_only_if_it_moves_a_compared_method_significantly(
    study_tables, moved, users, is_said
):
    study = STUDY | {"model": "svd", "variant": "as-printed-wide"}
    row = study | {"metric": "m_contra_difference", "users": users}
    rows = [
        row | {"method": method, "value": value, "ci_low": value - 1, "ci_high": value + 1}
        for method, value in moved.items()
    ]
    tables = study_tables(**study) | {"sharing": rows}
    assert ("shared minus retrained alone" in claim(tables, BEATS_RANDOM)["scope"]) == is_said


def test_few_users_do_not_bear_on_a_claim_about_time(study_tables):
    tables = study_tables(users=50)
    assert "50 users" in claim(tables, BEATS_RANDOM)["scope"]
    assert "50 users" not in claim(tables, "svd-as-cheap-as-similarity")["scope"]


@pytest.mark.parametrize(
    ("share", "verdict"), [(60, "holds"), (40, "does not hold"), (51, "inconclusive")]
)
def test_comebacks_have_a_verdict_of_their_own(study_tables, share, verdict):
    row = STUDY | {
        "model": "svd",
        "users": 50,
        "value": share,
        "ci_low": share - 3,
        "ci_high": share + 3,
    }
    rows = [row | {"method": None}, row | {"method": "contra", "ci_high": 0}]
    assert (
        claim(study_tables() | {"comebacks": rows}, "most-changes-are-comebacks-ml-100k")["verdict"]
        == verdict
    )


@pytest.mark.parametrize(("gap", "verdict"), [(0.2, "holds"), (5, "does not hold")])
def test_blind_is_on_par_within_the_margin(study_tables, gap, verdict):
    tables = study_tables(lambda baseline, **_: gap if baseline == "blind" else -9)
    assert claim(tables, "blind-on-par-ml-100k")["verdict"] == verdict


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
    assert claim(tables, "svd-beats-influence-ml-100k")["scope"].count("ML-100k") == doubts + 1


@pytest.mark.parametrize(("gap", "verdict"), [(1, "holds"), (5, "does not hold")])
def test_comparable_is_two_sided(study_tables, gap, verdict):
    assert (
        claim(study_tables(lambda **_: gap), "svd-level-with-similarity-at-5")["verdict"] == verdict
    )


@pytest.mark.parametrize(("seconds", "verdict"), [(0.05, "holds"), (0.001, "does not hold")])
def test_contra_is_as_cheap_as_similarity_within_five_times(study_tables, seconds, verdict):
    tables = study_tables()
    timings = tables["timings"]
    timings.loc[timings["method"] == "similarity", timings.filter(like="seconds").columns] = seconds
    assert claim(tables, "svd-as-cheap-as-similarity")["verdict"] == verdict


def test_the_papers_exception_at_size_5_counts_for_similarity_alone(study_tables):
    tables = study_tables(lambda size, **_: -5 if size == 5 else 5)
    assert claim(tables, "svd-beats-similarity-ml-100k")["verdict"] == "holds"
    assert claim(tables, BEATS_RANDOM)["verdict"] == "does not hold"


def test_figure_2_needs_every_dimension(study_tables, stacked):
    studies = [study_tables(dataset="ml-1m", factors=d, score=d) for d in (32, 64, 128)]
    name = "svd-beats-random-ml-1m"
    assert claim(stacked(*studies[:2]), name)["verdict"] == "not run"
    assert claim(stacked(*studies), name)["verdict"] == "holds"
    assert claim(stacked(*studies), "svd-robust-to-factors")["verdict"] == "does not hold"


def test_a_stand_in_is_judged_apart_and_says_so(study_tables):
    tables = study_tables(dataset="netflix-600k", users=50)
    assert claim(tables, "svd-beats-random-netflix")["verdict"] == "not run"
    row = claim(tables, "svd-beats-random-netflix-600k")
    assert "Substitute data" in row["scope"] and "50 users (50 in M_contra) × 100" in row["scope"]


def test_a_handful_of_users_decides_nothing(study_tables):
    assert claim(study_tables(users=9), BEATS_RANDOM)["verdict"] == "inconclusive"


def test_on_par_allows_a_small_loss_and_a_restricted_mlp_is_said(study_tables):
    tables = study_tables(lambda **_: -1, model="mlp-smooth")
    tables["protocol"] = [STUDY | {"key": "eligible_cells", "choice": '["32_0.01"]'}]
    row = claim(tables, "mlp-on-par-with-influence-ml-100k")
    assert row["verdict"] == "holds" and "1 of the paper's 9" in row["scope"]
    assert "our smooth recipe" in row["scope"]


def timed(tables, seconds=9):
    """Contra+ takes a tenth of a second in tuning, as does the cheap influence that is chosen."""
    cells = [("contra", None, 0.1), ("influence", "all", seconds), ("influence", "user", 0.1)]
    tuning = pd.concat(
        tables["studies"][list(STUDY)].assign(method=m, scope=s, seconds=t, chosen=s != "all")
        for m, s, t in cells
    )
    return tables | {"tuning": tuning}


@pytest.mark.parametrize(("seconds", "verdict"), [(0.6, "holds"), (0.4, "does not hold")])
def test_speed_is_judged_on_all_parameters_whatever_tuning_chose(study_tables, seconds, verdict):
    row = claim(timed(study_tables(model="mlp-smooth"), seconds), "mlp-influence-is-slower")
    assert row["verdict"] == verdict
    assert "on the user's own parameters: does not hold" in row["readings"]


def nudged(study_tables, stacked, metric, by_eta, datasets=("ml-100k", "ml-1m", "netflix")):
    cell = STUDY | {"method": "contra", "liked_by": "rating", "users": 40, "metric": metric}
    rows = [
        cell
        | {"value": value, "ci_low": value - 1, "ci_high": value + 1}
        | {"dataset": dataset, "steps": steps, "eta": eta, "in_paper_grid": eta < 0.001}
        for dataset in datasets
        for steps in (500, 1000, 2000)
        for eta, value in by_eta.items()
    ]
    tables = stacked(*(study_tables(model="mlp-smooth", dataset=name) for name in datasets))
    return tables | {"mlp_sensitivity": rows}


@pytest.mark.parametrize(("gap", "verdict"), [(0, "holds"), (6, "does not hold")])
def test_k_is_decided_within_the_papers_grid(study_tables, stacked, gap, verdict):
    tables = nudged(study_tables, stacked, "minus_most_steps", {0.0005: gap, 0.05: 9})
    row = claim(tables, "mlp-steps-do-not-matter")
    assert row["verdict"] == verdict
    assert ("does not hold at η = 0.05" in row["other_readings"]) == (verdict == "holds")


@pytest.mark.parametrize(("score", "verdict"), [(15, "holds"), (30, "does not hold"), (23, "tie")])
def test_a_higher_eta_is_one_above_the_papers_largest(study_tables, stacked, score, verdict):
    by_eta = {0.0001: 10, 0.0005: 23.5, 0.05: score}
    assert (
        claim(nudged(study_tables, stacked, "m_contra", by_eta), "mlp-higher-eta-is-worse")[
            "verdict"
        ]
        == verdict
    )
    one = nudged(study_tables, stacked, "m_contra", by_eta, ["ml-100k"])
    assert claim(one, "mlp-higher-eta-is-worse")["verdict"] == "not run"


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0.022, "holds"), (0.05, "does not hold"), (0.0145, "inconclusive")]
)
def test_a_captions_gap_is_taken_at_the_usual_fraction(gap, verdict):
    rows = [
        {"dataset": "ml-100k", "method": "uc", "metric": "rmse", "fraction": fraction}
        | {"value": value, "ci_low": value - 0.001, "ci_high": value + 0.001}
        for fraction, value in ((0.1, 0.02), (0.8, gap))
    ]
    assert claim({"completion_gaps": rows}, "rmse-gap-ml-100k")["verdict"] == verdict


@pytest.mark.parametrize(("violated", "verdict"), [(0, "holds"), (1, "does not hold")])
def test_a_theorem_is_judged_on_its_own_method(violated, verdict):
    check = {"dataset": "ml-1m", "theorem": "Theorem 3.3", "checked": 50, "violation": 0.0}
    rows = [
        check | {"method": "sc", "violated": violated},
        check | {"method": "svd", "violated": 9},
    ]
    assert claim({"theorems": rows}, "sc-is-shift-consistent")["verdict"] == verdict


@pytest.mark.parametrize(
    ("counts", "verdict"), [((600, 5, 7), "does not hold"), ((5, 600, 2000), "holds")]
)
def test_figure_7s_range_is_the_median_users(counts, verdict):
    trial = {"dataset": "ml-1m", "experiment": "shift", "method": "puresvd", "top_n": 10}
    rows = [
        trial | {"featured": n == 0, "users_changed": c, "sets_changed": 1}
        for n, c in enumerate(counts)
    ]
    row = claim({"shift_users": rows}, "shift-changes-500-to-1000-lists")
    assert row["verdict"] == verdict
    assert ("our Figure 7: holds" in row["readings"]) == (counts[0] == 600)


@pytest.mark.parametrize(
    ("counts", "verdict"), [((0, 0, 200), "does not hold"), ((0, 3, 4), "holds")]
)
def test_one_user_or_a_longer_list_does_not_show_that_a_shift_moves_svd(counts, verdict):
    trial = {"dataset": "ml-1m", "experiment": "shift", "featured": False, "users_changed": 9}
    rows = [
        trial | {"method": method, "top_n": top_n, "sets_changed": count if top_n == 10 else 50}
        for method in ("svd", "puresvd")
        for top_n in (10, 25)
        for count in counts
    ]
    assert claim({"shift_users": rows}, "shift-changes-svd-lists-ml-1m")["verdict"] == verdict


@pytest.mark.parametrize(("wide", "alone"), [(32, 128), (64, 32)])
def test_the_wide_mlp_decides_whatever_size_was_chosen(study_tables, stacked, wide, alone):
    tables = stacked(
        study_tables(model="mlp-smooth", factors=wide, variant="as-printed-wide"),
        study_tables(lambda **_: -9, model="mlp-smooth", factors=alone),
    )
    row = claim(tables, "mlp-on-par-with-influence-ml-100k")
    assert row["verdict"] == "holds" and row["other_readings"].startswith(
        "It does not hold on the paper's few users, each retrained alone. "
    )


def with_costs(tables, costs):
    """In each replicate, influence takes so many tenths of a second."""
    tables = timed(tables)
    tables["replicates"] = [
        STUDY
        | {"model": "svd", "source": "tuning", "method": method, "metric": metric}
        | {"replicate": n, "value": 0, "size": "mean"}
        | dict.fromkeys(TIMES, tenths / 10)
        for n, cost in enumerate(costs, 1)
        for method, metric, tenths in (("contra", "tried", 1), ("influence", "tried_all", cost))
    ]
    return tables


@pytest.mark.parametrize(
    ("costs", "verdict"),
    [([90, 1] * 5, "inconclusive"), ([90] * 9 + [1], "holds"), ([1, 1.1] * 5, "does not hold")],
)
def test_a_cost_that_varies_widely_between_replicates_decides_nothing(study_tables, costs, verdict):
    row = claim(with_costs(study_tables(), costs), "svd-influence-is-slower")
    assert row["verdict"] == verdict and "Not run on: ML-1M; Netflix." in row["scope"]


def test_a_time_ratio_needs_the_replicates_of_a_t_test_on_its_logarithm(study_tables):
    costs, tables = [400, 2] * 3, study_tables()
    logs = np.log(np.array(costs) / 5)
    counts = np.arange(7, 100)
    shifts = logs.mean() / logs.std(ddof=1) * counts**0.5
    power = stats.nct.sf(stats.t.ppf(0.975, counts - 1), counts - 1, shifts)
    row = claim(with_costs(tables, costs), "svd-influence-is-slower")
    said = int(re.match(r"about (\d+) replicates", row["to_decide"])[1])
    assert row["replicates"] == 6 and said == pytest.approx(counts[power >= 0.8][0], abs=3)


def test_a_reading_that_lacks_a_data_set_does_not_decide_on_speed(study_tables):
    parts = [study_tables(dataset=name, model="mlp-smooth") for name in ("ml-100k", "ml-1m")]
    parts += [study_tables(dataset="netflix", model="mlp-smooth"), study_tables(model="mlp")]
    tables = {name: pd.concat(part[name] for part in parts) for name in parts[0]}
    row = claim(timed(tables), "mlp-influence-is-slower")
    assert row["verdict"] != "not run" and "ReLU" not in row["readings"]


def test_equal_gaps_decide_nothing(study_tables):
    tables = study_tables()
    scores = tables["explanations"].assign(source="explanations")
    tables["replicates"] = pd.concat(
        scores.assign(replicate=n, value=20 + n + (scores["method"] == "contra") / 3)
        for n in (1, 2, 3)
    )
    row = claim(tables, BEATS_RANDOM)
    assert row["verdict"] == "inconclusive" and "no interval" in row["to_decide"]


def test_a_solver_that_stops_short_in_a_later_replicate_is_said(study_tables):
    tables = study_tables()
    note = {"source": "diagnostics", "method": "influence", "metric": "solver_converged"}
    tables["replicates"] = [
        STUDY | note | {"model": "svd", "size": None, "replicate": n, "value": share}
        for n, share in enumerate([1, 0.5, 1], 1)
    ]
    assert "in 1 of its replicates" in claim(tables, "svd-beats-influence-ml-100k")["scope"]
