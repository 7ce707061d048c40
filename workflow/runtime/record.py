"""The record of a run: what ran, on which data and machines. It names no host and no folder."""

import hashlib
import json
import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path, PurePath
from typing import Any

import psutil

from contrashift import formats
from planning.freshness import ROOT
from reproduction.publishing.results_versions import RESULTS_VERSIONS


def write_record(path: Path, config: Mapping[str, Any], data: Sequence[Path]) -> None:
    """Write the record. `data` are the data sets' own records, which preprocessing wrote."""
    nodes = [
        formats.MACHINE.load_json(node) for node in sorted(path.parent.glob("nodes/[!.]*.json"))
    ]
    content = {
        "config": without_folders(config),
        **_checkout(),
        "results_version": RESULTS_VERSIONS,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "python": platform.python_version(),
        "packages": _packages(),
        "hardware": _this_machine() | {"nodes": nodes},
        "data": data_records(data),
    }
    formats.RUN.save_json(path, content)


def note_node(run: Path) -> None:
    """Leave one file for each kind of machine that has run a cluster job."""
    machine = _this_machine()
    path = run / "nodes" / f"{hashlib.sha256(json.dumps(machine).encode()).hexdigest()[:12]}.json"
    if not path.exists():
        formats.MACHINE.save_json(path, machine)


def output_of(*command: str | Path) -> str | None:
    """What a command prints, or None if it is not installed or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def data_records(paths: Sequence[Path]) -> dict[str, Any]:
    return {each.pop("dataset"): each for each in map(formats.DATASET.load_json, paths)}


def without_folders(value: Any) -> Any:
    """A copy in which each path that leads out of the run's folder is cut to its name."""
    if isinstance(value, Mapping):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    if isinstance(value, str) and value.startswith(("/", "~", "../")):
        return PurePath(value).name or value
    return value


def _checkout() -> dict[str, Any]:
    """The commit, and whether files differ from it. An unpacked archive has neither."""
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


def _this_machine() -> dict[str, Any]:
    gpus = output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader") or ""
    return {
        "cpu": _cpu_name(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": gpus.splitlines(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def _cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    for line in listing.read_text("utf-8").splitlines() if listing.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return output_of("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
