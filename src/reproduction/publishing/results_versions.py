"""The version of each branch's results. Runs with the same version give the same numbers."""

from collections.abc import Mapping
from typing import Any

from reproduction.names import listed

# To raise a branch's version, append what has changed, in words that follow "a change to".
# tests/known/ fails until you do. The first entry makes version 2.
CHANGES: dict[str, list[str]] = {
    "study": [
        "LXR's training, ACCENT's dampings and models, and the steps of POS@K and NEG@K",
        "the intervals of values on which all users agree",
        "the unit in which EASE measures ratings",
    ],
    "completion": ["the unit in which EASE measures ratings"],
    "benchmarks": [],
}
RESULTS_VERSIONS = {branch: 1 + len(changes) for branch, changes in CHANGES.items()}


def version_of(record: Mapping[str, Any], branch: str) -> int:
    """A branch's version in a run's record. Records of release 0.3.0 and earlier name none."""
    return record.get("results_version", {}).get(branch, 1)


def outdated_note(oldest: Mapping[str, int]) -> str:
    """What has changed since the oldest published version of each branch; empty if nothing."""
    changes = (
        each for branch, version in oldest.items() for each in CHANGES[branch][version - 1 :]
    )
    # One change may touch several branches.
    since = list(dict.fromkeys(changes))
    if not since:
        return ""
    return (
        f"Some published results were computed before a change to {listed(since, 'and to')}."
        " No other result is affected. The published tables/runs.csv has each setting's version."
    )
