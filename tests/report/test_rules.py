from math import nan

import pytest

from contrashift.report.rules import (
    Cell,
    Measured,
    always,
    every,
    most,
)


def cell(value, half=1.0, above=0, **bounds):
    return Cell(Measured("gap", value, value - half, value + half), above, **bounds)


FOR, AGAINST, UNCLEAR, NO_INTERVAL = cell(5), cell(-5), cell(-0.5), cell(5, nan)


@pytest.mark.parametrize(
    ("rule", "cells", "expected", "verdict"),
    [
        (every, [FOR, FOR], None, "holds"),
        (every, [FOR, AGAINST], None, "does not hold"),
        (every, [FOR, UNCLEAR], None, "inconclusive"),
        (every, [NO_INTERVAL], None, "inconclusive"),
        (every, [FOR], 2, "not run"),
        (every, [AGAINST], 2, "does not hold"),
        (every, [], 2, "not run"),
        (every, [cell(1, below=3, above=-3)], None, "holds"),
        (every, [cell(5, below=3, above=-3)], None, "does not hold"),
        (every, [cell(0, 4, below=3, above=-3)], None, "inconclusive"),
        (most, [FOR, FOR, AGAINST], None, "holds"),
        (most, [FOR, AGAINST], None, "does not hold"),
        (most, [FOR, UNCLEAR, AGAINST], None, "inconclusive"),
        (most, [FOR], 3, "not run"),
        (most, [AGAINST], 3, "not run"),
        (most, [], 3, "not run"),
    ],
)
def test_each_rule_gives_each_verdict(rule, cells, expected, verdict):
    assert rule(cells, expected).verdict == verdict


@pytest.mark.parametrize(
    ("checked", "violated", "verdict"),
    [(9, 0, "holds"), (9, 1, "does not hold"), (0, 0, "not run")],
)
def test_always(checked, violated, verdict):
    assert always(checked, violated, "").verdict == verdict


def test_one_unlucky_cell_among_many_does_not_fail_a_claim():
    narrowly_against = cell(-1.2)
    assert every([narrowly_against]).verdict == "does not hold"
    assert every([narrowly_against, *[FOR] * 9]).verdict == "inconclusive"


def test_ten_looks_widen_an_interval_to_the_tabled_quantile():
    assert Measured("", 0, -1.96, 1.96).among(10).high == pytest.approx(2.807, abs=1e-3)


def test_an_inconclusive_finding_says_how_many_times_the_users_would_decide_it():
    assert 4 < every([FOR, cell(0.5)]).times_more < 4.4
    assert every([cell(0)]).times_more is None


def test_no_difference_at_all_is_no_lead():
    assert every([cell(0, half=0)]).verdict == "does not hold"
