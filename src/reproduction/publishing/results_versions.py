"""The version of each branch's results. Runs with the same version give the same numbers."""

from collections.abc import Mapping
from typing import Any

# To raise a branch's version, append what has changed, in a few words for the report.
# tests/known/ fails until you do. The first entry makes version 2.
CHANGES: dict[str, list[str]] = {
    "study": [
        "LXR's training, ACCENT's dampings and models, and the steps of POS@K and NEG@K",
        "the intervals of values on which all users agree (corrected in the published tables)",
        "the unit in which EASE measures ratings",
        "LXR on models with an embedding for each user",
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
        f"These have changed since some published results were computed: {'; '.join(since)}."
        " No other result is affected. The published tables/runs.csv has each setting's version."
    )
