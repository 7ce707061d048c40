"""The code gives what it gave when the published results of this version were computed."""

import pytest

from reproduction.publishing.results_versions import RESULTS_VERSIONS
from tests.known.cases import CASES
from tests.known.record import is_same, load, updated

RECORD = "run `python -m tests.known.record`"
KNOWN = {branch: load(branch) for branch in CASES}


@pytest.mark.parametrize(("branch", "name"), [(b, name) for b in CASES for name in CASES[b]])
def test_a_case_gives_its_known_values(branch, name):
    assert name in KNOWN[branch]["cases"], f"This case is new: {RECORD}."
    assert is_same(CASES[branch][name](), KNOWN[branch]["cases"][name]["values"]), (
        f"A result has changed. If you meant that, raise RESULTS_VERSIONS[{branch!r}] and {RECORD}."
    )


@pytest.mark.parametrize("branch", CASES)
def test_the_known_values_are_those_of_the_present_version(branch):
    assert KNOWN[branch]["results_version"] == RESULTS_VERSIONS[branch], RECORD
    assert KNOWN[branch]["cases"].keys() == CASES[branch].keys(), RECORD


def test_a_changed_value_is_recorded_only_under_a_higher_version():
    entry = {"since": 1, "values": [1.0, 2.0]}
    known = {"results_version": 1, "cases": {"kept": entry, "moved": entry}}
    cases = {"kept": lambda: [1.0, 2.00001], "moved": lambda: [1.0, 2.01]}
    with pytest.raises(SystemExit, match=r"Changed: moved$"):
        updated(known, cases, 1)
    assert updated(known, cases, 2) == {
        "results_version": 2,
        "cases": {"kept": entry, "moved": {"since": 2, "values": [1.0, 2.01]}},
    }
