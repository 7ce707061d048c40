from math import nan

import pytest
from scipy import stats

from reproduction.verdicts.rules import (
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
    among_many = every([narrowly_against, *[FOR] * 9])
    assert among_many.verdict == "inconclusive"
    assert "0 against. Uncorrected for their number, 9 for and 1 against" in among_many.evidence


def test_a_majority_of_lucky_cells_does_not_carry_a_claim():
    # Ten looks widen a half-width of 1 to 2.807 / 1.96 = 1.43.
    narrowly, clearly = cell(1.4), cell(1.45)
    found = most([narrowly] * 6 + [UNCLEAR] * 4)
    assert found.verdict == "inconclusive" and "their number, 6 for and 0" in found.evidence
    assert most([clearly] * 6 + [UNCLEAR] * 4).verdict == "holds"
    assert every([narrowly] * 10).verdict == "holds"


def test_ten_looks_widen_an_interval_to_the_tabled_quantile():
    assert Measured("", 0, -1.96, 1.96).among(10).high == pytest.approx(2.807, abs=1e-3)


def replicated(value, spread, count, **bounds):
    low, high = stats.t.interval(0.95, count - 1, value, spread / count**0.5)
    return Cell(Measured("gap", value, low, high, count), 0, **bounds)


def test_a_t_interval_is_widened_on_students_scale():
    wide = replicated(0, 3**0.5, 3).measured.among(10)
    assert wide.high == pytest.approx(stats.t.ppf(1 - 0.0025, 2))


@pytest.mark.parametrize("count", [5, 12, 30])
def test_the_power_for_one_measurement_is_that_of_a_t_test(count):
    critical, shift = stats.t.ppf(0.975, count - 1), 0.6 * count**0.5
    exact = stats.nct.sf(critical, count - 1, shift) + stats.nct.sf(critical, count - 1, -shift)
    assert every([replicated(1.2, 2, 4)]).power(count) == pytest.approx(exact, abs=0.025)


def test_the_cut_of_an_interval_does_not_change_the_replicates_needed():
    whole = replicated(50, 50, 3)
    row = {"value": 50, "ci_low": whole.measured.low, "ci_high": 100, "replicates": 3}
    cut = Cell(Measured.of("gap", row | {"half_width": whole.measured.high - 50}), 0)
    assert whole.measured.high > 170
    assert every([cut]).replicates_needed == every([whole]).replicates_needed


def test_an_inconclusive_finding_says_how_many_replicates_would_decide_it():
    # Cohen's table: an effect of one standard deviation needs 10 pairs for 80% power.
    assert every([FOR, replicated(2, 2, 3)]).replicates_needed in (10, 11)
    assert every([replicated(0, 2, 3)]).replicates_needed is None
    assert every([replicated(0, 2, 3, margin=2.5)]).replicates_needed < 15


@pytest.mark.parametrize(
    ("cells", "expected", "verdict"),
    [
        ([FOR, cell(0.2, margin=2.5)], None, "tie"),
        ([cell(0.2, margin=2.5), cell(0.2, 3, margin=2.5)], None, "inconclusive"),
        ([cell(0.2, nan, margin=2.5)], None, "inconclusive"),
        ([cell(0.2)], None, "inconclusive"),
        ([cell(1.2, margin=2.5)], None, "holds"),
        ([cell(-1.2, margin=2.5)], None, "does not hold"),
        ([cell(0.2, margin=2.5)], 2, "not run"),
    ],
)
def test_a_tie_needs_every_open_interval_of_a_lead_within_the_margin(cells, expected, verdict):
    assert every(cells, expected).verdict == verdict


def test_no_difference_at_all_is_no_lead():
    assert every([cell(0, half=0)]).verdict == "does not hold"
