"""Describes a machine without naming it, since the description is published."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any

import psutil

from contrashift import formats


def this_machine() -> dict[str, Any]:
    return {
        "cpu": _cpu_name(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": _gpu_names(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def note_node(folder: Path) -> None:
    """Leave one file for each kind of machine that has run a cluster job."""
    machine = this_machine()
    path = folder / f"{hashlib.sha256(json.dumps(machine).encode()).hexdigest()[:12]}.json"
    if not path.exists():
        formats.MACHINE.save_json(path, machine)


def noted_nodes(folder: Path) -> list[dict[str, Any]]:
    return [formats.MACHINE.load_json(path) for path in sorted(folder.glob("[!.]*.json"))]


def free_megabytes(folder: Path) -> float:
    return shutil.disk_usage(folder if folder.exists() else Path.cwd()).free / 1e6


def output_of(*command: str | Path) -> str | None:
    """What a command prints, or None if it is not installed or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def _cpu_name() -> str:
    listing = Path("/proc/cpuinfo")
    for line in listing.read_text("utf-8").splitlines() if listing.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return output_of("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()


def _gpu_names() -> list[str]:
    return (output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader") or "").splitlines()
