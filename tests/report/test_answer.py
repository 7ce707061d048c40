"""The short answer that a run prints."""

from dataclasses import replace

import pandas as pd
import pytest

from reproduction.publishing import results_versions
from reproduction.report.agreement import agreement, agreement_in_words
from reproduction.report.claims import answers, judge_claims
from reproduction.report.page import Report
from reproduction.tables import Tables
from reproduction.verdicts.rules import Finding, Verdict
from tests.workflow.runs import ROOT

HOLDS, FAILS, NOT_RUN = Verdict.HOLDS, Verdict.FAILS, Verdict.NOT_RUN


@pytest.fixture(scope="module")
def not_run():
    return judge_claims(Tables({}))


def with_verdicts(claims, verdicts):
    assert set(verdicts) <= {claim.id for claim in claims}
    return [replace(c, finding=Finding(verdicts.get(c.id, NOT_RUN), "")) for c in claims]


def test_the_figures_own_claims_are_main_and_the_conclusions_milder_one_is_not(not_run):
    contra = [claim for claim in not_run if claim.paper == "Contra+"]
    figures = [c for c in contra if c.section in ("Figure 2", "Figure 3") and "beats" in c.id]
    assert len(figures) == 9 and all(claim.is_main for claim in figures)
    assert not any(claim.is_main for claim in contra if claim.section == "Sections 1 and 5")


def test_a_main_claim_that_was_not_run_gives_way_to_that_on_one_data_set(not_run):
    gists = {claim.id: claim.gist for claim in not_run}
    verdicts = {
        "mlp-beats-random": HOLDS,
        "mlp-on-par-with-simple-ml-100k": FAILS,
        "mlp-on-par-with-influence-ml-100k": FAILS,
        "svd-as-cheap-as-similarity": HOLDS,
    }
    contra, completion = answers(Tables({}), with_verdicts(not_run, verdicts))
    *judged, (last, count) = contra.lines
    assert judged == [
        (HOLDS, gists["mlp-beats-random"]),
        (FAILS, gists["mlp-on-par-with-influence-ml-100k"]),
    ]
    assert last == NOT_RUN and count.startswith("12 of the 13") and not completion.lines


def test_every_main_claim_has_a_line(not_run):
    judged = with_verdicts(not_run, {claim.id: FAILS for claim in not_run})
    lines = {line for answer in answers(Tables({}), judged) for line in answer.lines}
    assert {(FAILS, claim.gist) for claim in not_run if claim.is_main} <= lines


@pytest.mark.slow
def test_the_answer_on_ml_100k_alone_names_its_failure_and_fits_one_screen():
    published = Tables.in_folder(ROOT / "results/published/tables")
    names = [name for name in published.names() if "dataset" in published[name]]
    tables = Tables({name: published.rows(name, dataset="ml-100k") for name in names})
    lines = Report("default", tables, published=published).text().splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert lines[0] == "Contra+ reproduces in part."
    assert any(FAILS in line and "beats influence" in line for line in lines)


@pytest.mark.parametrize(
    ("main", "other", "word"),
    [
        (HOLDS, HOLDS, "reproduces."),
        (HOLDS, FAILS, "in its main claims"),
        (FAILS, HOLDS, "does not reproduce"),
        (NOT_RUN, HOLDS, "reproduces."),
        (NOT_RUN, NOT_RUN, "not tested"),
    ],
)
def test_the_main_claims_decide_the_headline(not_run, main, other, word):
    verdicts = {claim.id: main if claim.is_main else other for claim in not_run}
    assert word in answers(Tables({}), with_verdicts(not_run, verdicts))[0].headline


@pytest.mark.parametrize("dataset", ["planted", "books"])
def test_synthetic_and_own_data_get_no_verdict(study_tables, dataset):
    said = Report("run", Tables(study_tables(dataset=dataset)), published=Tables({})).text()
    assert HOLDS not in said and "reproduces" not in said


@pytest.mark.parametrize(
    ("score", "other", "stars", "words"),
    [
        (20, 20, "4", ["agrees", "exactly"]),
        (21, 20, "4", ["agrees", "not equal"]),
        (20, 30, "4", ["differs", "1 of 2", "exactly"]),
        (20, 30, "3", ["1 of 2", "another protocol"]),
        (30, 30, "3", ["differs", "2 of 2"]),
    ],
)
def test_the_answer_says_whether_the_run_agrees(study_tables, stacked, score, other, stars, words):
    ours = Tables(
        stacked(study_tables(score=score), study_tables(score=other, variant="main", stars=stars))
    )
    published = Tables(stacked(study_tables(), study_tables(variant="main")))
    said = agreement_in_words(agreement(ours, published), ours.studies()[:1], is_outdated=False)
    assert all(word in said for word in words)


def test_published_results_of_an_earlier_version_are_still_compared(study_tables, monkeypatch):
    monkeypatch.setitem(results_versions.CHANGES, "study", ["the old thing", "LXR"])
    runs = pd.DataFrame({"branch": ["study", "study", "completion"], "results_version": [2, 3, 1]})
    monkeypatch.setitem(results_versions.CHANGES, "completion", [])
    report = Report(
        "run", Tables(study_tables()), published=Tables(study_tables() | {"runs": runs})
    )
    assert "LXR" in report.version_note and "old thing" not in report.version_note
    assert "exactly" in report.text() and "changed" not in report.text()
