"""The record of a run: what ran, on which data and machines. It names no host and no folder."""

import json
import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path, PurePath
from typing import Any

from contrashift import formats
from planning.hardware import noted_nodes, output_of, this_machine

NODES_FOLDER = "nodes"

_ROOT = Path(__file__).resolve().parents[2]


def write_record(path: Path, config: Mapping[str, Any], data: Sequence[Path]) -> None:
    """`data` are the records that preprocessing wrote."""
    content = {
        "config": config,
        **_checkout(),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "python": platform.python_version(),
        "packages": _packages(),
        "hardware": this_machine() | {"nodes": noted_nodes(path.parent / NODES_FOLDER)},
        "data": data_records(data),
    }
    formats.RUN.save_json(path, content)


def record_start(workflow: Any, run: Path) -> None:
    """For publishing a study while the run goes on, or after it was cut short."""
    if any(job.output for job in workflow.dag.needrun_jobs()):
        write_record(run / "started.json", json.loads(public_config(workflow.config)), [])


def data_records(paths: Sequence[Path]) -> dict[str, Any]:
    return {each.pop("dataset"): each for each in map(formats.DATASET.load_json, paths)}


def public_config(config: Mapping[str, Any]) -> str:
    """The config as JSON, with each path that leads out of the run's folder cut to its name."""
    return json.dumps(_without_folders(config))


def _without_folders(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    if isinstance(value, str) and value.startswith(("/", "~", "../")):
        return PurePath(value).name or value
    return value


def _checkout() -> dict[str, Any]:
    """Both are None for an unpacked archive, even one that lies inside another repository."""
    git = ("git", "--no-optional-locks", "-C", str(_ROOT))
    commit = output_of(*git, "rev-parse", "HEAD") if (_ROOT / ".git").exists() else None
    if commit is None:
        return {"commit": None, "dirty": None}
    changes = output_of(*git, "status", "--porcelain", "--untracked-files=no", "--", ":!results")
    return {"commit": commit, "dirty": changes != ""}


def _packages() -> dict[str, str]:
    # Of two copies of a package, Python imports the one that it finds first.
    found = [each.metadata for each in distributions()][::-1]
    versions = {each["Name"].lower(): each["Version"] for each in found if "Name" in each}
    return dict(sorted(versions.items()))
