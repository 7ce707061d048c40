"""The record of a run: what ran, on which data and machines. It names no host and no folder."""

import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path, PurePath
from typing import Any

from contrashift import formats
from planning.freshness import ROOT
from planning.settings import computing_code
from reproduction.publishing.results_versions import RESULTS_VERSIONS
from runtime.hardware import noted_nodes, output_of, this_machine

NODES_FOLDER = "nodes"


def write_record(path: Path, config: Mapping[str, Any], data: Sequence[Path]) -> None:
    """`data` are the records that preprocessing wrote."""
    content = {
        "config": without_folders(config),
        **_checkout(),
        **computing_code(),
        "results_version": RESULTS_VERSIONS,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "python": platform.python_version(),
        "packages": _packages(),
        "hardware": this_machine() | {"nodes": noted_nodes(path.parent / NODES_FOLDER)},
        "data": data_records(data),
    }
    formats.RUN.save_json(path, content)


def data_records(paths: Sequence[Path]) -> dict[str, Any]:
    return {each.pop("dataset"): each for each in map(formats.DATASET.load_json, paths)}


def without_folders(value: Any) -> Any:
    """With each path that leads out of the run's folder cut to its name."""
    if isinstance(value, Mapping):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    if isinstance(value, str) and value.startswith(("/", "~", "../")):
        return PurePath(value).name or value
    return value


def _checkout() -> dict[str, Any]:
    """Both are None for an unpacked archive, even one that lies inside another repository."""
    git = ("git", "--no-optional-locks", "-C", str(ROOT))
    commit = output_of(*git, "rev-parse", "HEAD") if (ROOT / ".git").exists() else None
    if commit is None:
        return {"commit": None, "dirty": None}
    changes = output_of(*git, "status", "--porcelain", "--untracked-files=no", "--", ":!results")
    return {"commit": commit, "dirty": changes != ""}


def _packages() -> dict[str, str]:
    # Of two copies of a package, Python imports the one that it finds first.
    found = [each.metadata for each in distributions()][::-1]
    versions = {each["Name"].lower(): each["Version"] for each in found if "Name" in each}
    return dict(sorted(versions.items()))
