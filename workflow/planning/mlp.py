"""The MLP's grid, and the device that its jobs ask for."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from contrashift.errors import InputError

# A cluster job reads the Snakefile again on its node, and inherits this from the submitting host.
_AUTO_DEVICE = "CONTRASHIFT_AUTO_DEVICE"
_DEVICE_FILES = Path("/dev")


def resolve_device(config: Mapping[str, Any]) -> str:
    """`cpu` or `cuda`. `auto` is settled once, on the machine where the run starts."""
    if config["device"] != "auto":
        return config["device"]
    if os.environ.get(_AUTO_DEVICE) not in ("cpu", "cuda"):
        os.environ[_AUTO_DEVICE] = "cuda" if _gpu_is_visible() and _torch_has_cuda() else "cpu"
    return os.environ[_AUTO_DEVICE]


def mlp_datasets(config: Mapping[str, Any]) -> list[str]:
    experiments = config.get("experiments", [])
    return list(dict.fromkeys(each["dataset"] for each in experiments if each["model"] == "mlp"))


def grid_cells(config: Mapping[str, Any]) -> list[str]:
    return _cells(config["mlp"]["factors"], config["mlp"]["learning_rates"])


def eligible_cells(config: Mapping[str, Any]) -> list[str]:
    grid, among = config["mlp"], config["mlp"]["choose_among"]
    for key, values in among.items():
        for value in set(values) - set(grid[key]):
            raise InputError(f"mlp.choose_among.{key}: {value} is not in mlp.{key}")
    return _cells(*(among[key] or grid[key] for key in ("factors", "learning_rates")))


def _cells(factors: list[int], learning_rates: list[float]) -> list[str]:
    return [f"{size}_{float(rate)}" for size in factors for rate in learning_rates]


def _gpu_is_visible() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")
    return not hidden and any(_DEVICE_FILES.glob("nvidia[0-9]*"))


def _torch_has_cuda() -> bool:
    """Read from torch's version file, since importing torch takes seconds."""
    spec = find_spec("torch")
    if not spec or not spec.origin:
        return False
    version = Path(spec.origin).with_name("version.py").read_text("utf-8")
    return bool(re.search(r"^cuda\b[^=\n]*=\s*['\"]", version, re.MULTILINE))
