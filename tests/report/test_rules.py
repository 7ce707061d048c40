from math import nan

import pytest

from contrashift.report.rules import (
    Cell,
    Finding,
    Measured,
    across_readings,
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
        (every, [FOR], 2, "inconclusive"),
        (every, [AGAINST], 2, "does not hold"),
        (every, [], 2, "not run"),
        (every, [cell(1, below=3, above=-3)], None, "holds"),
        (every, [cell(5, below=3, above=-3)], None, "does not hold"),
        (every, [cell(0, 4, below=3, above=-3)], None, "inconclusive"),
        (most, [FOR, FOR, AGAINST], None, "holds"),
        (most, [FOR, AGAINST], None, "does not hold"),
        (most, [FOR, UNCLEAR, AGAINST], None, "inconclusive"),
        (most, [FOR], 3, "inconclusive"),
        (most, [AGAINST], 3, "inconclusive"),
        (most, [], 3, "not run"),
    ],
)
def test_each_rule_gives_each_verdict(rule, cells, expected, verdict):
    assert rule(cells, expected).verdict == verdict


@pytest.mark.parametrize(
    ("checked", "violated", "verdict"),
    [(9, 0, "holds"), (9, 1, "does not hold"), (0, 0, "inconclusive")],
)
def test_always(checked, violated, verdict):
    assert always(checked, violated, "").verdict == verdict


def test_one_unlucky_cell_among_many_does_not_fail_a_claim():
    narrowly_against = cell(-1.2)
    assert every([narrowly_against]).verdict == "does not hold"
    assert every([narrowly_against, *[FOR] * 9]).verdict == "inconclusive"


def test_ten_looks_widen_an_interval_to_the_tabled_quantile():
    assert Measured("", 0, -1.96, 1.96).among(10).high == pytest.approx(2.807, abs=1e-3)


@pytest.mark.parametrize(
    ("readings", "verdict"),
    [
        (["does not hold", "holds"], "holds"),
        (["does not hold", "inconclusive"], "inconclusive"),
        (["does not hold", "does not hold", "not run"], "does not hold"),
        ([], "not run"),
    ],
)
def test_the_authors_get_their_best_reading(readings, verdict):
    assert across_readings([Finding(each, "") for each in readings]) == verdict
