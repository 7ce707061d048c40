"""Which code computed each published setting. Settings of different code can disagree."""

from collections.abc import Mapping, Sequence
from typing import Any

Runs = Sequence[tuple[Mapping[str, Any], Sequence[str]]]


def code_version(record: Mapping[str, Any]) -> str:
    """A digest of the code that computes, so that committing results makes no new version.

    Records of earlier releases have only their commit.
    """
    return str(record.get("code") or record["commit"])


def mixed_code_warning(runs: Runs) -> str:
    """Empty if one version of the code computed everything."""
    versions = {code_version(record) for record, _ in runs}
    if len(versions) < 2:
        return ""
    return (
        f"These results were computed by {len(versions)} different versions of the code, so two "
        "tables can disagree about one study. `tables/runs.csv` names each setting's run."
    )
