"""The numbers in the README's answer and in the write-up are those of the published tables.

A comment such as `<!-- numbers: comebacks, own-subsets -->` in a paragraph names what the
paragraph's numbers and italic verdicts are, in order. `quantities.py` computes each name.
"""

import re

import numpy as np
import pandas as pd
import pytest

from reproduction.report.claims import answers, judge_claims
from reproduction.tables import Tables
from reproduction.verdicts.rules import Verdict
from tests.report.quantities import (
    PUBLISHED,
    ahead_as_published,
    findings_without_numbers,
    published_quantities,
)
from tests.workflow.runs import ROOT

pytestmark = pytest.mark.slow

FOLDER = ROOT / "results/published"
NAMES = re.compile(r"<!-- numbers: (.*?) -->", re.DOTALL)
# Comments, code, the targets of links, and names with digits in them.
NOT_NUMBERS = re.compile(
    r"<!--.*?-->|`[^`]*`|\]\([^)]*\)|Figures? \d( and \d)?|(ML|MovieLens)-\d+[kM]|600k", re.DOTALL
)
NUMBER = r"[−+-]?\d+(?:,\d{3})*(?:\.\d+)?"
STATED = re.compile(rf"\*({'|'.join(Verdict)})\*|({NUMBER})(?:%?\s+to\s+({NUMBER}))?")


@pytest.fixture(scope="module")
def tables():
    return Tables.in_folder(FOLDER / "tables")


@pytest.fixture(scope="module")
def claims(tables):
    return judge_claims(tables)


@pytest.fixture(scope="module")
def quantities(tables, claims):
    return published_quantities(tables, claims)


def page(name):
    if name == "write-up":
        return (FOLDER / "README.md").read_text("utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    return readme.split("<!-- answer -->")[1].split("<!-- /answer -->")[0]


def is_rounded(value, written):
    """Whether `value` comes to the number as it is written, at that many decimals."""
    number = float(written.replace("−", "-").replace(",", ""))
    return abs(value - number) <= 0.500001 * 10.0 ** -len(written.partition(".")[2])


def matches(stated, expected):
    """A range states the lowest and highest of some values, and one number states them all."""
    verdict, low, high = stated.groups()
    if verdict or isinstance(expected, str):
        return verdict == expected
    return is_rounded(np.min(expected), low) and is_rounded(np.max(expected), high or low)


def wrong_paragraphs(text, quantities):
    wrong = []
    for paragraph in re.split(r"\n\s*\n", text):
        names = re.findall(r"[^,\s]+", " ".join(NAMES.findall(paragraph)))
        expected = [each for name in names for each in quantities[name]]
        stated = list(STATED.finditer(NOT_NUMBERS.sub("", paragraph)))
        if len(stated) != len(expected) or not all(map(matches, stated, expected)):
            wrong.append(f"{paragraph}\nThe tables give: {expected}")
    return wrong


@pytest.mark.parametrize("name", ["answer", "write-up"])
def test_every_number_is_the_tables(quantities, name):
    assert NAMES.search(page(name))
    assert not (wrong := wrong_paragraphs(page(name), quantities)), "\n\n".join(wrong)


@pytest.mark.parametrize("name", ["answer", "write-up"])
def test_the_headlines_follow_from_the_verdicts(tables, claims, name):
    assert all(answer.headline in page(name) for answer in answers(tables, claims))


def test_the_findings_without_numbers_still_hold(tables, claims):
    findings = findings_without_numbers(tables, claims)
    assert [name for name, holds in findings.items() if not holds] == []


def test_the_leaderboard_marks_only_what_paired_tests_put_ahead(tables):
    boards = [part.split("<!--")[0] for part in page("write-up").split("| Model | Data |")[1:]]
    rows = [line.split("|")[3:] for board in boards for line in board.splitlines()[2:]]
    marked = [[m for m, cell in zip(PUBLISHED, row, strict=False) if "†" in cell] for row in rows]
    assert marked == ahead_as_published(tables)


def test_the_published_verdicts_follow_from_the_published_tables(claims):
    stored = pd.read_csv(FOLDER / "tables/claims.csv").set_index("id")["verdict"]
    assert stored.to_dict() == {claim.id: claim.verdict for claim in claims}


@pytest.mark.parametrize(
    ("text", "is_right"),
    [
        ("From 2 to 3.5% on ML-1M, against −1, which *holds*. NAMED", True),
        ("NAMED\nReworded: [2.0% to\n3.5](a1.md), and −1.0 (*holds*).", True),
        ("From 2 to 3.6, against −1, which *holds*. NAMED", False),
        ("From 2 to 3.5, against 1, which *holds*. NAMED", False),
        ("Just 2, against −1, which *holds*. NAMED", False),
        ("From −1, against 2 to 3.5, which *holds*. NAMED", False),
        ("From 2 to 3.5, against −1, which is a *tie*. NAMED", False),
        ("From 2 to 3.5, against −1, which *holds* for 7 users. NAMED", False),
        ("From 2 to 3.5, against −1, which *holds*. NAMED\n\nFor 7 users.", False),
    ],
)
def test_a_changed_or_unnamed_number_fails_and_rewording_does_not(text, is_right):
    known = {"share": [[3.46, 2.04, 3]], "rest": [-1.04, "holds"]}
    text = text.replace("NAMED", "<!-- numbers: share, rest -->")
    assert (not wrong_paragraphs(text, known)) == is_right
