"""Each sentence of the opening: printed where the tables bear it out, and nowhere else."""

import re
from math import nan

import pandas as pd
import pytest

from reproduction.report.claims import make_report
from reproduction.tables import Tables

ALL_DATA = ("ml-100k", "ml-1m", "netflix-600k")
GAPS = {"random": 9, "similarity": 3, "influence": 4, "blind": 0}
SHARES = {"contra": 84, "influence": 3, "contra-rating": 28}


@pytest.fixture
def svd(study_tables):
    """Tables like ours, but for the gaps and shares that are named."""

    def make(dataset="ml-100k", shares=None, barred=-9, at_size_5=-20, **gaps):
        def gap(baseline, metric, size, **_):
            is_late = (baseline, metric, size) == ("influence", "counterfactual", 5)
            return at_size_5 if is_late else (GAPS | gaps)[baseline]

        printed = study_tables(gap, dataset=dataset)
        row = printed["controls"].iloc[0].to_dict() | {"users": 50}
        printed["comebacks"] = pd.DataFrame(
            row | {"method": method, "value": share, "ci_low": share - 3, "ci_high": share + 3}
            for method, share in (SHARES | (shares or {})).items()
        )
        return [printed, study_tables(lambda **_: barred, dataset=dataset, variant="main")]

    return make


def completion(dataset="ml-100k", gap=0.027, violated=0, rankings=1):
    def table(*rows):
        return pd.DataFrame({"dataset": dataset, "method": "sc"} | row for row in rows)

    gaps = {"method": "uc", "fraction": 0.8, "value": gap, "ci_low": gap - 0.001}
    check = {"checked": 9, "violated": violated, "violation": 0.0}
    return {
        "completion": table(
            {"fraction": 0.8, "metric": "rmse", "value": 1, "ci_low": 1, "ci_high": 1}
        ),
        "completion_gaps": table(gaps | {"metric": "rmse", "ci_high": gap + 0.001}),
        "completion_lists": table({"distinct_rankings": rankings}),
        "theorems": table(*(check | {"theorem": f"Theorem {n}"} for n in (3.2, 3.4, 4.1))),
    }


@pytest.fixture
def report(stacked):
    def make(*parts, published=None):
        theirs = Tables(stacked(*published or []))
        return make_report("run", Tables(stacked(*parts)), [], [], theirs)

    return make


@pytest.fixture
def opening(report):
    def say(*parts):
        text = " ".join(report(*parts).opening)
        assert len(text.split()) < 200
        assert len(re.findall(r"(?<![\w.-])\d[\d.]*", text)) <= 12
        return text

    return say


@pytest.mark.slow
def test_every_finding_fits_one_screen(svd, study_tables, report):
    parts = [study_tables(dataset=name, model="mlp-smooth") for name in ALL_DATA]
    for name, share in zip(ALL_DATA, (84, 89, 62), strict=True):
        parts += svd(name, {"contra": share})
    parts += [completion("ml-100k"), completion("ml-1m", 0.028)]
    whole = report(*parts, published=parts)
    text = " ".join(whole.opening)
    assert len(text.split()) < 200
    for words in (
        "**Contra+ reproduces in part.**",
        "(SVD) on MovieLens-100k, MovieLens-1M and part of Netflix.",
        "it beats naming random or similar items. It sometimes beats and sometimes trails",
        "With our neural network, it mostly beats them.",
        "most of its successes (62 to 89%) are a removed item being recommended back, against "
        "3% for influence functions.",
        "other readings give 28%.",
        "With removed items barred, Contra+ trails influence functions.",
        "whatever is recommended, does about as well.",
        "**Shift-consistent completion reproduces.**",
        "This and its other main theorems pass",
        "its typical error is 0.027 to 0.028 stars lower",
        "identically for everyone.",
    ):
        assert words in text
    lines = whole.render("verdicts.txt").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80


@pytest.mark.slow
def test_undecided_findings_stay_under_200_words_too(svd, study_tables, opening):
    parts = [study_tables(lambda **_: 0, dataset=name, model="mlp-smooth") for name in ALL_DATA]
    for number, name in enumerate(ALL_DATA):
        parts += svd(name, {m: share + number for m, share in SHARES.items()}, similarity=0)
    text = opening(*parts, completion("ml-100k"), completion("ml-1m", 0.028))
    assert text.count("The results do not show") == 2


@pytest.mark.parametrize(
    ("changed", "said", "unsaid"),
    [
        ({"random": -9, "similarity": -9}, "not hold here that it beats naming random", "measure"),
        ({"similarity": 0}, "do not show that it beats naming similar", "random or similar"),
        ({"at_size_5": 4}, "It consistently beats influence", "sometimes"),
        ({"influence": -4}, "not hold here that it consistently beats", "sometimes"),
        ({"at_size_5": 0}, "do not show that it consistently beats", "sometimes"),
        ({"shares": {"contra": 52}}, "On SVD, 52% of its successes", "most of its"),
        ({"shares": {"influence": 80}}, "do not show that its successes", "%"),
        ({"shares": {"contra": 3, "influence": 80}}, "not hold here that its successes", "%"),
        ({"shares": {"contra-rating": nan}}, "(84%)", "other readings"),
        ({"barred": 5}, "not hold here that it trails", "barred, Contra+ trails"),
        ({"blind": 2}, "do not show that naming the user's", "about as well"),
        ({"blind": 8}, "not hold here that naming the user's", "about as well"),
    ],
)
def test_a_finding_on_svd_gives_way_to_the_tables(svd, opening, changed, said, unsaid):
    text = opening(*svd(**changed))
    assert said in text and unsaid not in text


def test_one_data_set_that_disagrees_stops_a_sentence(svd, opening):
    assert "most of its" not in opening(*svd(), *svd("ml-1m", {"contra": 30}))


def test_a_data_set_without_a_measurement_stops_a_sentence(svd, opening):
    text = opening(*svd(), svd("ml-1m")[0])
    assert "Whether it trails influence functions once removed items are barred was not" in text


def test_a_handful_of_users_bears_out_nothing(svd, opening):
    printed, barred = svd()
    printed["comebacks"]["users"] = 9
    assert "%" not in opening(printed, barred)


def test_replicates_overrule_the_first_model(svd, opening):
    printed, barred = svd()
    rows = printed["comebacks"].assign(source="comebacks", size=None, metric=None)
    printed["replicates"] = pd.concat(
        rows.assign(replicate=n, value=rows["value"].mask(rows["method"] == "contra", share))
        for n, share in enumerate([84, 20, 50, 30, 40, 46], 1)
    )
    assert "On SVD, 45% of its successes" in opening(printed, barred)


def test_a_partial_set_says_what_it_lacks(svd, opening):
    text = opening(*svd())
    assert "(SVD) on MovieLens-100k." in text
    assert "on neural networks across data sets was not tested." in text
    assert text.endswith("**Shift-consistent completion was not tested in these results.**")


@pytest.mark.parametrize(
    ("gap", "said"),
    [(5, "it mostly beats influence"), (-5, "It does not hold here that it mostly")],
)
def test_the_network_alone(study_tables, opening, gap, said):
    mlps = [study_tables(lambda **_: gap, dataset=name, model="mlp-smooth") for name in ALL_DATA]
    text = opening(*mlps)
    assert said in text and "matrix factorisation, was not run" in text


@pytest.mark.parametrize(
    ("changed", "said", "unsaid"),
    [
        ({"violated": 1}, "not hold here that its main theorems pass", "This and its other"),
        ({"gap": -0.02}, "not hold here that it is more accurate", "stars"),
        ({"gap": 0}, "do not show that it is more accurate", "stars"),
        ({"rankings": 7}, "not hold here that it ranks", "identically"),
    ],
)
def test_a_finding_on_completion_gives_way_to_the_tables(opening, changed, said, unsaid):
    text = opening(completion(**changed))
    assert said in text and unsaid not in text and text.startswith("**Contra+ was not tested")


def test_synthetic_data_gets_no_answer(svd, opening):
    text = opening(*svd("planted"), completion("planted"))
    assert text.count("mean nothing") == 2 and "reproduce" not in text and "%" not in text


def test_own_data_gets_no_answer(svd, report):
    said = report(*svd("books")).render("verdicts.txt")
    assert said.startswith("This run has your own data") and "Contra+" not in said


@pytest.mark.parametrize(
    ("score", "other", "run", "study"),
    [
        (20, 20, "agrees with", "equals the published first replicate"),
        (21, 20, "agrees with", "but not equal"),
        (30, 20, "differs from the published results in 1 of 2", "is one that differs"),
        (20, 30, "differs from the published results in 1 of 2", "equals the published"),
    ],
)
def test_the_end_says_whether_the_run_agrees(study_tables, report, score, other, run, study):
    ours = [study_tables(score=score), study_tables(score=other, variant="main")]
    published = [study_tables(), study_tables(variant="main")]
    (said,) = report(*ours, published=published).paragraphs("agreement.txt")
    assert run in said and study in said


@pytest.mark.parametrize(
    ("score", "said"),
    [(20, "1 of 2 settings agree"), (30, "differs from the published results in 2 of 2")],
)
def test_another_protocol_excuses_only_its_own_setting(study_tables, report, score, said):
    ours = [study_tables(score=score), study_tables(score=30, variant="main", stars="3")]
    published = [study_tables(), study_tables(variant="main")]
    assert said in report(*ours, published=published).paragraphs("agreement.txt")[0]
