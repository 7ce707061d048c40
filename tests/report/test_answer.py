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

HOLDS, FAILS, NOT_RUN = Verdict.HOLDS, Verdict.FAILS, Verdict.NOT_RUN


@pytest.fixture(scope="module")
def not_run():
    return judge_claims(Tables({}))


def with_verdicts(claims, verdicts):
    assert set(verdicts) <= {claim.id for claim in claims}
    return [replace(c, finding=Finding(verdicts.get(c.id, NOT_RUN), "")) for c in claims]


def test_a_main_claim_that_was_not_run_gives_way_to_that_on_one_data_set(not_run):
    gists = {claim.id: claim.gist for claim in not_run}
    verdicts = {
        "svd-beats-random": HOLDS,
        "svd-beats-random-ml-100k": FAILS,
        "svd-beats-influence-ml-100k": FAILS,
        "svd-as-cheap-as-similarity": HOLDS,
    }
    contra, completion = answers(Tables({}), with_verdicts(not_run, verdicts))
    *judged, (last, count) = contra.lines
    assert judged == [
        (HOLDS, gists["svd-beats-random"]),
        (FAILS, gists["svd-beats-influence-ml-100k"]),
    ]
    assert last == NOT_RUN and count.startswith("6 of the 7") and not completion.lines


def test_every_main_claim_has_a_line_and_all_fit_one_screen(not_run, study_tables):
    tables = Tables(study_tables())
    report = Report("run", tables, published=tables)
    report.__dict__["claims"] = with_verdicts(not_run, {claim.id: FAILS for claim in not_run})
    lines = report.text().splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    for claim in (claim for claim in not_run if claim.is_main):
        assert claim.gist and any(claim.gist in line and FAILS in line for line in lines)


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
